"""`verify` on fastai 0.7.0 as its wheel has it, beside today's real libraries and with nothing mocked."""

import json
import subprocess
import sys

import pytest

from support.fastai_wheel import fastai_source
from support.real_stack import IS_INSTALLED
from support.rule_fixtures import ROOT

pytestmark = pytest.mark.skipif(not IS_INSTALLED, reason="see `make test-fastai`")

SCRIPTS = ROOT / "fixtures" / "fastai"
CLASSIFIER = """
from fastai.text import *

SENTENCES = ["The film isn't GOOD at all.", "What a fine film, I loved every minute of it!"]
df = pd.DataFrame({"label": np.random.randint(0, 2, 60)})
df["text"] = [" ".join([SENTENCES[label]] * np.random.randint(1, 4)) for label in df.label]
tokens = Tokenizer.proc_all(df.text.values, "en")
itos, stoi = numericalize_tok(tokens)
ids = np.array([[stoi[token] for token in document] for document in tokens])

from sklearn.model_selection import train_test_split
x, val_x, y, val_y = train_test_split(ids, df.label.values, test_size=12)
sampler = SortishSampler(x, key=lambda at: len(x[at]), bs=8)
train = DataLoader(TextDataset(x, y), 8, transpose=True, num_workers=1, pad_idx=1, sampler=sampler)
valid = DataLoader(TextDataset(val_x, val_y), 6, transpose=True, num_workers=1, pad_idx=1)
model = get_rnn_classifer(10, 200, 2, len(itos), emb_sz=16, n_hid=24, n_layers=2, pad_token=1,
                          layers=[48, 10, 2], drops=[0.1, 0.1])
learner = RNN_Learner(ModelData(".", train, valid), TextModel(to_gpu(model)), opt_fn=optim.Adam)
learner.reg_fn, learner.clip, learner.metrics = partial(seq2seq_reg, alpha=2, beta=1), 25.0, [accuracy]
result = learner.fit(1e-3, 3)
"""


@pytest.fixture
def verify(tmp_path):
    """Returns the exit status and the answer."""

    def run(name, text, *options):
        (fastai_source(tmp_path) / name).write_text(text)
        command = [sys.executable, "-m", "torch_migrate", "verify", ".", "--run", name, "--format", "json", *options]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.stdout, done.stderr
        answer = json.loads(done.stdout)
        print(*((device["device"], device["result"], device["compared"]) for device in answer["devices"]), sep="\n")
        return done.returncode, answer

    return run


def assert_equivalent(status, answer, losses):
    assert (status, answer["result"]) == (0, "equivalent"), answer["devices"]
    assert answer["before"].startswith("built-in 0.3 semantics")
    assert any("not about torch" in note and "on both sides" in note for note in answer["notes"])
    for device in answer["devices"]:
        assert (device["result"], device["compared"]["loss"], device["losses_agree"]) == ("equivalent", losses, True)
        assert len(set(device["losses_before"])) == losses


def as_notebook(cells):
    blank = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    made = [{**blank, "source": cell} for cell in cells]
    return json.dumps({"cells": made, "metadata": {}, "nbformat": 4, "nbformat_minor": 2}, indent=1)


def test_language_model(verify):
    assert_equivalent(*verify("train.py", (SCRIPTS / "language_model.py").read_text(), "--steps", "40"), losses=40)


def test_a_long_run_drifts_and_the_migration_is_not_blamed(verify):
    """Adam rounds differently today, and 158 steps at a high rate grow that past any tolerance."""
    status, answer = verify("train.py", (SCRIPTS / "language_model.py").read_text(), "--device", "cpu")
    (cpu,) = answer["devices"]
    assert (status, cpu["result"]) == (2, "could not tell"), cpu
    assert "rounding errors" in cpu["reason"]
    assert cpu["losses_after"] == pytest.approx(cpu["losses_before"], abs=0.05)


def test_classifier(verify):
    assert_equivalent(*verify("train.py", CLASSIFIER), losses=18)


def test_tabular_model_in_a_notebook(verify):
    cells = ["%matplotlib inline", *(SCRIPTS / "tabular.py").read_text().split("\n\n"), "x.head()"]
    status, answer = verify("lesson.ipynb", as_notebook(cells), "--device", "cpu")
    assert_equivalent(status, answer, losses=63)
    assert {"binding", "result"} <= answer["devices"][0]["compared"].keys()
