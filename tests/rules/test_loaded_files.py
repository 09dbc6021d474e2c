"""`fix` looks inside the checkpoints that the code loads."""

import argparse
import collections
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from support.commands import run, snapshot, write
from support.rule_fixtures import ROOT
from torch_migrate import api
from torch_migrate.transforms.model import Kind

PROGRAMS = ROOT / "fixtures/checkpoints/programs"
OPTIONS = {"options": argparse.Namespace(width=3), "epoch": 4}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    write(".", {"requirements.txt": "torch==0.3.1\n"})
    yield
    sys.modules.pop("nets", None)


def save(value, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    torch.save(value, path)


def place(program, name, path=None):
    """A file that a real old release saved."""
    Path(path or name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(PROGRAMS / program / name, path or name)


def fix(code, name="main.py"):
    """The migrated text, and the findings by rule. A second run must change nothing."""
    write(".", {name: f"import os\nimport torch\n{code}\n"})
    report = api.migrate_paths(["."], write=True, jobs=1)
    assert not report.errors and not api.migrate_paths(["."], jobs=1).changed
    return Path(name).read_text(), {located.finding.rule: located.finding for _, located in report.findings()}


def variables(name="main.py"):
    return runpy.run_path(name, run_name="__main__")


@pytest.mark.parametrize(
    "load",
    [
        "state = torch.load('runs/best.pth')",
        "state = torch.load(os.path.join(os.path.dirname(__file__), 'runs', 'best.pth'))",
        "FOLDER = './runs/'\nstate = torch.load(FOLDER + 'best.pth')",
        "with open('requirements.txt') as f:\n    pass\n"
        "with open('runs/best.pth', 'rb') as f:\n    state = torch.load(f)",
        "import pathlib\nstate = torch.load((pathlib.Path('runs') / 'best.pth').open('rb'))",
        "def restore(name):\n    return torch.load('runs/%s.pth' % name)\nstate = restore('BEST'.lower())",
        "folder = os.environ.get('RUNS_OF_THIS_TEST', 'runs')\nstate = torch.load(f'{folder}/best.pth')",
        "import argparse\nparser = argparse.ArgumentParser()\n"
        "parser.add_argument('--resume-from', default='runs/best.pth')\n"
        "state = torch.load(parser.parse_args([]).resume_from)",
    ],
)
def test_the_file_is_found_however_its_path_is_built(load):
    save(OPTIONS, "runs/best.pth")
    text, _ = fix(load)
    assert "safe_globals([argparse.Namespace])" in text and "weights_only" not in text
    assert variables()["state"]["options"].width == 3


@pytest.mark.parametrize(
    "code",
    [
        "def f(name):\n    return name\nf('weights.pt')\nname = 'options.%s.data' % 1\nstate = torch.load(name)",
        "name = 'weights.pt'\nweights = torch.load(name)\nname = 'options.1.data'\nstate = torch.load(name)",
        "name = 'weights.pt'\ndef load(name='options.1.data'):\n    return torch.load(name)\nstate = load()",
        "for name in ['options.1.data']:\n    if name:\n        state = torch.load(name)\nname = 'weights.pt'",
    ],
)
def test_a_variable_is_not_confused_with_its_namesake(code):
    save(collections.deque(), "weights.pt")
    save(OPTIONS, "options.1.data")
    text, _ = fix(code)
    assert text.count("safe_globals([argparse.Namespace])") == 1
    assert variables()["state"]["epoch"] == 4


def test_a_path_starts_in_the_scripts_folder_or_one_above():
    save(OPTIONS, "tools/best.pth")
    save({"epoch": 4}, "best.pth")
    assert "safe_globals" in fix("state = torch.load('best.pth')", "tools/show.py")[0]
    assert "safe_globals" not in fix("state = torch.load('best.pth')", "other/show.py")[0]


@pytest.mark.parametrize(
    "load",
    [
        "state = torch.load('weights.pt')",
        "state = torch.load('other.pt')",
        "state = torch.load('options.pt', weights_only=False)",
        "import pickle\nstate = torch.load('options.pt', pickle_module=pickle)",
        "import argparse\ntorch.serialization.add_safe_globals([argparse.Namespace])\nstate = torch.load('options.pt')",
    ],
)
def test_loads_that_need_nothing_are_left(load):
    save(torch.nn.Linear(2, 1).state_dict(), "weights.pt")
    save(OPTIONS, "options.pt")
    text, found = fix(load)
    assert text.endswith(f"{load}\n") and set(found) == {"stale-pin"}


def test_layers_numpy_and_the_projects_classes_are_listed_by_names_that_work():
    write(".", {"nets.py": "import torch\nclass Net(torch.nn.Sequential):\n    pass\n"})
    from nets import Net

    layers = [torch.nn.Conv1d(1, 2, 1), torch.nn.BatchNorm1d(2), torch.nn.ReLU(), torch.nn.MultiheadAttention(2, 1)]
    save({"net": torch.nn.DataParallel(Net(*layers)), "mean": np.ones(2, "f4"), "best": np.float64(0.5)}, "all.pt")
    text, _ = fix("def restore():\n    state = torch.load('all.pt')\n    return state\nstate = restore()")
    assert "nets.Net" in text and "torch.nn.Conv1d" in text and "weights_only" not in text
    assert max(map(len, text.splitlines())) <= 100
    assert type(variables()["state"]["net"].module) is Net


def test_a_class_of_the_script_itself():
    define = "class Net(torch.nn.Module):\n    size = 3\n"
    subprocess.run([sys.executable, "-c", f"import torch\n{define}torch.save(Net(), 'net.pt')"], check=True)
    text, _ = fix(f"{define}print(torch.load('net.pt').size)")
    assert "safe_globals([Net])" in text
    assert subprocess.run([sys.executable, "main.py"], capture_output=True, text=True).stdout == "3\n"


@pytest.mark.parametrize(
    "load",
    [
        "restore = lambda: torch.load('net.pt')\nnet = restore()",
        "for net in [torch.load('net.pt')]:\n    pass",
        "net = torch.load('net.pt')\nnet = torch.nn.Sequential(net)\ntorch.save(net, 'net.pt')",
    ],
    ids=["put off", "in a header", "saved anew with other layers"],
)
def test_where_a_list_will_not_do_the_file_is_trusted(load):
    save(torch.nn.Linear(2, 1), "net.pt")
    text, _ = fix(load)
    assert "weights_only=False" in text and "safe_globals" not in text
    assert all(isinstance(variables()["net"], torch.nn.Module) for _ in range(2))


def filled(container):
    container["a"] = 1
    return container


@pytest.mark.parametrize(
    "value",
    [
        filled(collections.defaultdict(int)),
        collections.deque([1]),
        torch.optim.Adam(torch.nn.Linear(1, 1).parameters()),
        torch.nn.TransformerEncoderLayer(2, 1, 2),
        torch.nn.LSTM(2, 1),
        Path("runs"),
        np.array(["a", None]),
        frozenset([1]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_whatever_the_file_holds_the_chosen_load_works(value):
    save({"value": value}, "state.pt")
    fix("state = torch.load('state.pt')")
    assert type(variables()["state"]["value"]) is type(value)


class Planted:
    def __reduce__(self):
        return os.mkdir, ("planted",)


def test_a_file_that_runs_code_is_neither_run_nor_trusted():
    save({"net": Planted()}, "net.pt")
    text, found = fix("net = torch.load('net.pt')\nnet.eval()\ntorch.save(net, 'net.pt')")
    assert "weights_only" not in text and "safe_globals" not in text and not Path("planted").exists()
    assert found["checkpoint-objects"].kind is Kind.MANUAL and "mkdir" in found["checkpoint-objects"].message


def test_the_values_in_a_file_decide_edits():
    save({"counts": torch.tensor([7, 9]), "rates": torch.tensor([7.0, 9.0]), "pair": (3, torch.tensor([[7]]))}, "s.pt")
    text, found = fix(
        "s = torch.load('s.pt')\n_, grid = s['pair']\n"
        "halves = [x.tolist() for x in (s['counts'] / 2, s['rates'] / 2, grid / 2)]"
    )
    assert variables()["halves"] == [[3, 4], [3.5, 4.5], [[3]]]
    assert "s['rates'] / 2" in text and "undecided" not in found


def test_a_file_that_has_changed_is_read_again():
    from torch_migrate.checkpoints.catalog import Catalog

    catalog = Catalog(Path.cwd())
    save({"epoch": 4}, "state.pt")
    assert catalog.at("state.pt").is_plain
    save(OPTIONS, "state.pt")
    assert catalog.at("state.pt").classes == {"argparse.Namespace"}


def test_text_without_a_path_looks_at_no_file():
    save(OPTIONS, "state.pt")
    code = "import torch\nstate = torch.load('state.pt')\n"
    assert api.migrate_source(code).text == code
    assert "safe_globals" in api.migrate_source(code, path="main.py").text


@pytest.mark.parametrize(
    ("code", "location"),
    [
        ("net = torch.nn.Linear(3, 2)\nnet.load_state_dict(torch.load('weights.pt'))", "map_location='cpu'"),
        ("weights = torch.load('weights.pt')\ntotal = weights['bias'] + 1", "map_location=device"),
        ("weights = torch.load('weights.pt', lambda storage, _: storage)", "lambda storage, _: storage)"),
    ],
)
def test_a_file_from_a_gpu_loads_without_one(code, location):
    place("saved_on_a_gpu", "weights.pt")
    text, found = fix(code)
    assert location in text and "old-checkpoint" not in found
    assert variables()


def test_a_file_from_the_cpu_gets_no_location():
    place("instance_norm_weights", "style.pt")
    assert "map_location" not in fix("weights = torch.load('style.pt')")[0]


def test_a_file_that_was_converted_first_still_goes_back_to_the_gpu():
    place("saved_on_a_gpu", "weights.pt")
    assert run("convert", ".").exit_code == 0
    assert "map_location=device" in fix("weights = torch.load('weights.pt')\nprint(weights['bias'])")[0]


@pytest.mark.parametrize(
    ("load", "is_reported"),
    [
        ("torch.load('models/net.h5')", True),
        ("torch.load(os.environ['NAME'] + '.h5')", True),
        ("torch.load(os.environ['FILE'])", True),
        ("torch.load('models/other.h5')", False),
    ],
)
def test_a_file_that_needs_converting_is_work_left_until_it_is(load, is_reported):
    place("whole_conv_net", "model.pt", "models/net.h5")
    _, found = fix(f"state = {load}")
    assert ("old-checkpoint" in found) == is_reported
    if is_reported:
        assert found["old-checkpoint"].kind is Kind.MANUAL and "convert models/net.h5" in found["old-checkpoint"].help
        migrated = Path("main.py").read_text()
        assert run("convert", ".").exit_code == 0
        assert run("fix", ".").exit_code == 0 and Path("main.py").read_text() == migrated


def test_a_file_that_the_code_saves_in_another_protocol_stays_loadable():
    torch.save({"epoch": 4}, "state.pt", pickle_protocol=4)
    _, found = fix("state = torch.load('state.pt')\ntorch.save(state, 'state.pt', pickle_protocol=4)")
    assert variables()["state"] == variables()["state"] == {"epoch": 4} and "old-checkpoint" not in found


def test_a_run_is_verified_on_converted_copies():
    write(".", snapshot(PROGRAMS / "whole_language_model"))
    old = Path("model.pt").read_bytes()
    result = run("fix", ".", "--run", "main.py", "--device", "cpu")
    assert "equivalent" in result.output and "converted copies" in result.output
    assert result.exit_code == 1 and Path("model.pt").read_bytes() == old


def test_a_file_that_cannot_be_read_gets_a_note():
    write(".", {"net.pt": "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"})
    _, found = fix("state = torch.load('net.pt')")
    assert found["old-checkpoint"].kind is Kind.NOTE and "LFS" in found["old-checkpoint"].message


NET = """
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.out = torch.nn.Conv2d(1, 3, 3), torch.nn.{}(3, affine=True), torch.nn.Conv2d(3, 1, 1)
        self.spare = torch.nn.InstanceNorm2d
net = Net()
"""
RESUMES = """saved = torch.load('style.pt')
net.load_state_dict({key: value for key, value in saved.items()})
optimizer = torch.optim.SGD(net.parameters(), 0.1)
optimizer.load_state_dict(optimizer.state_dict())"""


@pytest.mark.parametrize("norm", ["InstanceNorm2d", "BatchNorm2d"])
def test_only_instance_norm_loses_its_running_statistics(norm):
    place("instance_norm_weights", "style.pt")
    fix(NET.format(norm) + RESUMES)
    saved, net = torch.load("style.pt"), variables()["net"]
    assert torch.equal(net.norm.weight, saved["norm.weight"])
    if norm == "BatchNorm2d":
        assert torch.equal(net.norm.running_var, saved["norm.running_var"])


def test_without_the_file_the_statistics_get_a_note():
    text, found = fix(NET.format("InstanceNorm2d") + RESUMES)
    assert text.endswith(RESUMES + "\n") and found["edge-cases"].kind is Kind.NOTE


@pytest.mark.parametrize(
    "error",
    [
        "AttributeError: 'LSTM' object has no attribute '_flat_weights'",
        "AttributeError: 'Conv2d' object has no attribute 'padding_mode'",
        "AttributeError: 'Linear' object has no attribute '_state_dict_hooks'",
        "AttributeError: 'BatchNorm2d' object has no attribute 'track_running_stats'",
    ],
)
def test_explain_sends_the_errors_of_old_pickles_to_convert(error):
    result = run("explain", error)
    assert result.exit_code == 0 and "[old-checkpoint]" in result.stdout and "torch-migrate convert ." in result.stdout


@pytest.mark.parametrize("program", ["whole_conv_net", "whole_language_model", "whole_model_of_1_0", "python2_pickle"])
def test_explain_knows_what_each_old_file_really_raises(program):
    write(".", snapshot(PROGRAMS / program))
    api.migrate_paths(["."], write=True, jobs=1)
    failed = subprocess.run([sys.executable, "main.py"], capture_output=True, text=True)
    assert failed.returncode and "torch-migrate convert" in run("explain", stdin=failed.stderr).stdout
