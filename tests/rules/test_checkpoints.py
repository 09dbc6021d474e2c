"""`weights_only=False` is added where something ties the load to a save of objects, and nowhere else."""

import subprocess
import sys

import pytest

from support.rule_fixtures import migrator
from torch_migrate.transforms.facts.project import ProjectFacts
from torch_migrate.transforms.model import Kind

TRAIN = "import os\nimport torch\nfrom paths import BEST\nnet = torch.nn.Linear(1, 1)\nnet.train()\n"


def findings(save, load, pin=(0, 3), **others):
    files = {"train.py": f"{TRAIN}{save}\n", "use.py": f"import os\nimport torch\nfrom paths import BEST\n{load}\n"}
    files |= {f"{name}.py": code for name, code in others.items()}
    outcome = migrator(files, pin=pin).migrate("use.py")
    return [finding.kind for finding in outcome.findings if finding.rule == "checkpoint-objects"]


@pytest.mark.parametrize(
    ("save", "load"),
    [
        ("torch.save(net, 'out/net.pt')", "x = torch.load(os.path.join(folder, 'net.pt'))"),
        ("torch.save(net, BEST)", "x = torch.load(BEST)"),
        ("with open(args.save, 'wb') as f:\n    torch.save(net, f)", "x = torch.load(open(args.save, 'rb'))"),
        ("torch.save(net, args.out)", "x = torch.load(args.model)\nx.eval()"),
        ("torch.save({'net': net, 'epoch': 1}, out)", "x = torch.load(path)\nprint(x.get('epoch'))"),
        ("def keep(it, to='a.pt'):\n    torch.save(it, to)\nkeep(net)", "x = torch.load('a.pt')"),
        ("torch.save(net, out)", "if resume:\n    x = torch.load(path)\nelse:\n    x = build()\nx.train()"),
        (
            "class Net:\n    def encode_all(self): pass\ntorch.save(Net(), out)",
            "a.x = torch.load(path)\na.x.encode_all()",
        ),
        ("import torch as th\nth.save(net, 'a.pt')", "x = torch.load('a.pt')"),
    ],
)
def test_tied(save, load):
    assert findings(save, load) == [Kind.ASSUMED]


@pytest.mark.parametrize(
    ("save", "load"),
    [
        ("torch.save(net, 'net.pt')", "x = torch.load('vectors.pt')"),
        ("torch.save(net, out)\ntorch.save(net.state_dict(), BEST)", "x = torch.load(BEST)"),
        ("torch.save({'net': net, 'epoch': 1}, out)", "x = torch.load(path)\nprint(x['epoch'], x['a'], x['b'])"),
        ("torch.save(net, out)", "print(torch.load(path)['vectors'])"),
    ],
)
def test_unrelated(save, load):
    assert findings(save, load) == []


@pytest.mark.parametrize(("pin", "kinds"), [((0, 3), [Kind.MANUAL]), ((2, 7), [])])
def test_nothing_to_go_by(pin, kinds):
    assert findings("torch.save(net, out)", "def read(path):\n    return torch.load(path)", pin) == kinds


def test_a_model_is_not_a_dict_that_holds_objects():
    assert findings("torch.save({'net': net}, out)", "torch.load(path).eval()") == [Kind.MANUAL]


@pytest.mark.parametrize(("saved", "is_allowed"), [("net", True), ("net.state_dict()", False)])
def test_saved_through_two_helpers_in_other_files(saved, is_allowed, tmp_path):
    files = {
        "disk.py": "import torch\nclass Disk:\n    def write(self, it, to):\n        torch.save(it, to)\n",
        "keep.py": "from disk import Disk\ndef keep(thing):\n    Disk().write(thing, 'kept.pt')\n",
        "train.py": f"import torch\nimport keep\nnet = torch.nn.Linear(1, 1)\nnet.train()\nkeep.keep({saved})\n",
        "use.py": "import torch\nloaded = torch.load('kept.pt')\n",
    }
    project = migrator(files)
    for path in files:
        (tmp_path / path).write_text(project.migrate(path).text)
    assert ("weights_only=False" in (tmp_path / "use.py").read_text()) is is_allowed
    done = subprocess.run([sys.executable, "-c", "import train, use"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_work_does_not_multiply_with_helpers_that_call_one_another(monkeypatch):
    helper = "import torch\nimport store0, store1\ndef keep(it, to):\n    torch.save(it, to)\n    inner.keep(it, to)\n"
    files = {f"store{number}.py": helper for number in range(8)} | {"use.py": "import torch\ntorch.load(path)\n"}
    asked, ask = [], ProjectFacts.files_that_may_call
    monkeypatch.setattr(ProjectFacts, "files_that_may_call", lambda *args: asked.append(args) or ask(*args))
    migrator(files).migrate("use.py")
    assert 0 < len(asked) <= 4 * len(files)
