"""What counts as a sign of a file's age, and what only looks like one."""

import pytest

from support.rule_fixtures import migrator

HEAD = "import numpy as np\nimport torch\nimport torch.nn as nn\nimport torch.nn.functional as F\n"
IMPORT = "from torch.autograd import Variable\n"


def idioms(code, **others):
    files = {"main.py": HEAD + code + "\n"} | {f"{name}.py": text for name, text in others.items()}
    return migrator(files, pin=None).project.files["main.py"].idioms


@pytest.mark.parametrize(
    "code",
    [
        IMPORT + "Variable(x, volatile=True)",
        "from torch.autograd import Variable as V\nV(\n    x,\n    volatile = flag,\n)",
        "from torch import autograd\nWrap = autograd.Variable\nWrap(x, volatile=True)",
        IMPORT + "x = Variable(x)\nx.volatile = True",
        IMPORT + "ok = type(h) == Variable",
        "def step(d):\n    e = judge(d)\n    e.backward()\n    return e.data[0]",
        "judge = nn.NLLLoss()\ndef step(a, b):\n    return judge(a, b).data[0]",
        "both = F.mse_loss(a, b) + 2 * torch.mean(c)\nprint(both.data[0])",
        "right = (a == b).sum().data[0]",
        "y = x.cuda(async=True)",
        "y.backward(retain_variables=True)",
        "for action in actions:\n    action.reinforce(r)",
        "from fastai.conv_learner import *",
    ],
)
def test_what_stopped_working(code):
    found = idioms(code)
    assert found.only_old and not found.new


@pytest.mark.parametrize(
    ("code", "since"),
    [
        ("from torch import no_grad as quietly", (0, 4)),
        ("import torch as th\n@th.no_grad()\ndef f(): pass", (0, 4)),
        ("from torch.nn import init\ninit.normal_(w)", (0, 4)),
        ("torch.zeros(3, device=where)", (0, 4)),
        ("net.to(args.device)", (0, 4)),
        ("x.cuda(non_blocking=True)", (0, 4)),
        ("F.l1_loss(a, b).item()", (0, 4)),
        ("def f(o):\n    o.backward()\n    return o.item()", (0, 4)),
        ("torch.from_numpy(np.ones(1)).item()", (0, 4)),
        ("torch.tensor(1, dtype=torch.bool)", (1, 1)),
        ("while (n := read()): pass", (1, 4)),
        ("with torch.no_grad():\n    opt.zero_grad(set_to_none=True)", (1, 7)),
        ("from torch.linalg import norm", (1, 7)),
    ],
)
def test_what_came_later(code, since):
    assert idioms(code).since == since


@pytest.mark.parametrize(
    "code",
    [
        "# Variable(x, volatile=True).item()\nprint('torch.no_grad()')",
        "np.load('vocabulary.npy').item()",
        "a = np.ones(1) * 2\nprint(a.sum().item(), x.numpy().item(), a.data[0])",
        "def assert_no_grad(v): pass\nassert_no_grad(x)\nchecks.no_grad(x)",
        "class Variable: pass\nVariable(x, volatile=True)",
        "from chainer import Variable\nVariable(x, volatile='on')",
        "import tensorflow as tf\ntf.Variable(0)\ngetEnvVariable('HOME')",
        IMPORT + "def f(Variable):\n    return Variable(1)",
        IMPORT + "Variable._execution_engine.queue_callback(f)",
        "def f(torch):\n    return torch.device",
        "first = mnist.data[0]\nrow = layer.weight.data[0]",
        "loss_table.data[0] = 1\nloss_table.data[0][1]",
        "cache(key, volatile=True)\nself.volatile = True",
        "Batches(rows, device=self.device, reduction=4, non_blocking=True)",
        "Variable = make()\nVariable(torch.ones(1), requires_grad=True)",
        "class Ledger: pass\nloss = Ledger()\nprint(loss.data[0])",
        "distance.to(metres)",
        "torch.tensor._TensorBase",
        "if torch.__version__ >= '0.4':\n    torch.set_grad_enabled(False)",
        "try:\n    from torch.hub import load\nexcept ImportError:\n    load = None",
        "self._backend.flush()",
    ],
)
def test_what_shows_nothing(code):
    found = idioms(code)
    assert not (found.any_old or found.new)


def test_names_are_followed_through_the_projects_own_modules():
    assert idioms("from common import *\nVariable(x)", common="from base import *", base=IMPORT).old
    assert idioms("import common\ncommon.Variable(x)", common=IMPORT).old
    assert not idioms("from common import *\nVariable(x)", common="from main import *\nclass Variable: pass").old


def test_modules_that_all_star_import_one_another_are_each_asked_once():
    stars = "".join(f"from m{number} import *\n" for number in range(30))
    assert idioms(stars + "Variable(x)", **{f"m{number}": stars for number in range(30)}).old


def test_an_item_of_something_unknown_is_a_tensors_only_where_there_are_no_arrays():
    code = "import torch\ndef number(x):\n    return x.item()\n"
    assert migrator({"a.py": code}).project.files["a.py"].idioms.new
    assert not idioms(code).new and idioms(code).maybe_new
