"""Code that merely stands nearby, and edits that only look needed."""

import pytest

from support.commands import snapshot, write
from support.layouts import IMPORTS, fix, printed, text

LAYERS = "import torch\nimport torch.nn.functional as F\ndef f(x):\n    return F.dropout(x, 0.5)\n"
NEW = "import torch\nfrom {}layers import f\nwith torch.no_grad():\n    print(f(torch.ones(3)).sum().item())\n"
OLD = IMPORTS + "print(Variable(torch.ones(1), volatile=True).data[0])\n"


@pytest.mark.parametrize(("new", "old", "package"), [("new", "old", ""), ("src", "src/attic", "src.")])
@pytest.mark.parametrize("is_whole", [False, True])
def test_code_that_is_not_connected_has_no_vote(new, old, package, is_whole):
    modern = {f"{new}/layers.py": LAYERS, f"{new}/train.py": NEW.format(package)}
    legacy = {f"{old}/layers.py": LAYERS} | {f"{old}/t{number}.py": OLD for number in range(3)}
    fix({".git/HEAD": ""} | modern | legacy, *(["."] if is_whole else modern))
    assert {path: text(path) for path in modern} == modern
    assert ("training=False" in text(f"{old}/layers.py")) == is_whole


@pytest.mark.parametrize("save", ["torch.save(obj, io.BytesIO())", "torch.save(obj, 'config.bin')"])
def test_a_save_that_a_load_never_reads_is_no_reason_to_edit_it(save):
    saver = (
        f"import io, torch\nimport b\nclass Config: pass\ndef send(obj):\n    with torch.no_grad():\n        {save}\n"
    )
    path = "path" if "BytesIO" in save else "'weights.pth'"
    loader = f"import torch\ndef load(path):\n    return torch.load({path}, map_location=torch.device('cpu'))\n"
    write(".", {"a.py": saver + "send(Config())\n", "b.py": loader})
    before = snapshot(".")
    fix({})
    assert snapshot(".") == before


@pytest.mark.parametrize("arguments", ["buffer, format='ps'", "'loss.eps'", "fname='loss.PS'"])
def test_postscript_keeps_its_paper(arguments):
    code = f"import matplotlib.pyplot as plt\nplt.figure().savefig({arguments}, papertype='a4')\n"
    fix({"plot.py": code})
    assert text("plot.py") == code


@pytest.mark.parametrize(
    "choice",
    [
        "torch.cuda.set_device(0)",
        "def choose(gpu):\n    torch.cuda.set_device(gpu)\nchoose(0)\ntorch.cuda.set_device(0)",
    ],
)
def test_the_device_is_defined_once(choice):
    use = "net = torch.nn.Linear(2, 1).cuda()\nprint(tuple(net(Variable(torch.ones(1, 2).cuda())).size()))\n"
    fix({"main.py": f"{IMPORTS}{choice}\n{use}"})
    assert text("main.py").count("device = ") == 1
    assert printed("main.py") == "(1, 1)\n"
