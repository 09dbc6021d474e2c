import pytest

from support.beliefs import HEADER, belief
from support.rule_fixtures import migrator


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("it = torch.zeros(2, 3).t()[0]", "plain tensor, shape (2), float, cpu"),
        ("it = Variable(torch.zeros(2, 3)).sum()", "Variable, shape (), float"),
        ("it = torch.LongTensor([1, 2]).max()", "number, long"),
        ("it = nn.Linear(3, 1)(Variable(torch.ones(5, 3)))", "Variable, shape (5, 1), float, cpu, has history"),
        ("it = torch.from_numpy(np.zeros((2, 4), 'int32')).cuda()", "plain tensor, shape (2, 4), int, gpu"),
        ("it = torch.ones(3) > 0", "plain tensor, shape (3), bool"),
        ("rows = []\nrows.append(torch.ones(2))\nit = rows[0]", "plain tensor, shape (2)"),
        ("kept = {'n': 1, 'x': torch.ones(2)}\nit = kept['x']", "plain tensor, shape (2)"),
        ("for _, (it, _) in enumerate(zip([torch.ones(4)], [1])): pass", "plain tensor, shape (4)"),
        ("def same(x): return x\nsame(1)\nit = same(torch.ones(2))", "plain tensor, shape (2)"),
        ("def rows():\n    yield torch.ones(2)\nit = next(rows())", "plain tensor, shape (2)"),
        ("it = torch.ones(2) if input() else mystery()", "possibly plain tensor"),
        ("it = torch.ones(2) if input() else 'text'", "mixed, maybe_tensor"),
        ("import collections\nP = collections.namedtuple('P', 'a b')\nit = P(1, torch.ones(2)).b", "plain tensor"),
        ("it = (1, 'a', 1.5)[1:][1]", "number, float"),
        ("def row(**kw): return torch.ones(2).unsqueeze(**kw)\nit = row(dim=0)", "plain tensor, shape (1, 2)"),
        ("first, *rest, it = 1, 'a', 'b', 1.5", "number, float"),
    ],
)
def test_facts_flow(code, expected):
    assert belief(code).startswith(expected)


def test_facts_cross_files_through_attributes_and_star_imports():
    model = """
        from .base import *
        class Net(Base):
            def forward(self, x):
                return self.head(x).mean(), x
    """
    base = """
        from torch import nn as layers
        class Base(layers.Module):
            def __init__(self):
                self.head = layers.Linear(2, 2)
    """
    code = "from kit.model import *\nit, _ = Net()(Variable(torch.ones(3, 2)))"
    assert belief(code, kit__model=model, kit__base=base).startswith("Variable, shape ()")


def test_a_volatile_flag_is_restated_in_the_callers_terms():
    data = "from torch.autograd import Variable\ndef batch(x, test=False): return Variable(x, volatile=test)"
    code = "from data import batch\ndef run(training):\n    it = batch(torch.ones(1), not training)"
    assert belief(code, data=data).endswith("volatile if not training")


def test_import_cycles_and_recursion_end():
    first = "import second\ndef down(x): return second.up([x, x]) if x else x"
    second = "import first\ndef up(x): return first.down((x, lambda: up(x)))"
    assert belief("import first\nfirst.down(1)\nit = 1", first=first, second=second) == "number, long"


def test_one_file_is_analysed_with_its_callers():
    files = {
        "util.py": "def first(batch):\n    return batch.data[0]\n",
        "glue.py": "from util import first\ndef head(x): return first(x)\n",
        "main.py": HEADER + "from glue import head\nhead(Variable(torch.ones(3)))\n",
    }
    alone = migrator(files, targets={"util.py"}).migrate("util.py").text
    assert alone == migrator(files).migrate("util.py").text
    assert "batch[0].item()" in alone


@pytest.mark.parametrize(
    "growth",
    ["x = [x]", "x = x.parent", "x = functools.partial(x, 1)", "x = x * x", "x = x + x", "x.append(x); np.array(x)"],
)
@pytest.mark.parametrize("start", ["np.linalg", "3", "(1, 2)", "[]"])
def test_a_value_that_grows_with_each_call_stops_growing(start, growth):
    code = f"import functools\ndef grow(x):\n    {growth}\n    return grow(x)\ngrow({start})\nit = 1"
    assert belief(code) == "number, long"
