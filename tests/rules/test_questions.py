"""Questions of `facts` that many rules share."""

import ast

import pytest

from support.rule_fixtures import migrator
from torch_migrate.transforms.facts import flow, guards
from torch_migrate.transforms.facts.guards import Guard

IMPORTS = "import functools\nimport sys\nimport time\nimport torch\nimport torch.nn as nn\n"


def mention(code, dotted):
    """The first place where the code names this, and the file's facts."""
    facts = migrator({"main.py": f"{IMPORTS}{code}\n"}).plan("main.py").facts
    places = (node for node in facts.nodes if isinstance(node, ast.Attribute | ast.alias))
    return next(node for node in places if facts.name(node) == dotted), facts


@pytest.mark.parametrize(
    ("code", "guard"),
    [
        ("time.clock()", Guard.NONE),
        ("if verbose:\n    time.clock()\nelse:\n    pass", Guard.NONE),
        ("if model.version > 2:\n    time.clock()", Guard.NONE),
        ("if hasattr(time, 'sleep'):\n    time.clock()", Guard.NONE),
        ("if torch.__version__ < '0.4':\n    time.clock()", Guard.NONE),
        ("try:\n    time.clock()\nexcept ValueError:\n    pass", Guard.NONE),
        ("if hasattr(time, 'clock'):\n    time.clock()", Guard.SKIPS),
        ("if sys.version_info < (3, 3):\n    if verbose:\n        time.clock()", Guard.SKIPS),
        ("try:\n    time.clock()\nexcept AttributeError:\n    pass", Guard.SKIPS),
        ("try:\n    from time import clock\nexcept ImportError:\n    pass", Guard.SKIPS),
        ("now = time.clock if hasattr(time, 'clock') else time.time", Guard.FALLS_BACK),
        ("if sys.version_info >= (3, 3):\n    time.time()\nelse:\n    time.clock()", Guard.FALLS_BACK),
        ("try:\n    now = time.clock\nexcept AttributeError:\n    now = time.time", Guard.FALLS_BACK),
        ("try:\n    from time import clock\nexcept ImportError:\n    clock = time.time", Guard.FALLS_BACK),
    ],
)
def test_version_guard(code, guard):
    node, facts = mention(code, "time.clock")
    assert guards.version_guard(node, "time.clock", facts) is guard
    assert guards.has_fallback(node, "time.clock", facts) is (guard is Guard.FALLS_BACK)


def test_torchs_own_names_are_repaired_behind_any_guard():
    node, facts = mention("solve = torch.gesv if hasattr(torch, 'gesv') else None", "torch.gesv")
    assert guards.version_guard(node, "torch.gesv", facts) is Guard.FALLS_BACK
    assert not guards.has_fallback(node, "torch.gesv", facts)


@pytest.mark.parametrize(
    ("code", "guard"),
    [
        ("loss.item() if hasattr(loss, 'item') else torch.ones(1).data[0]", Guard.FALLS_BACK),
        ("try:\n    value = torch.ones(1).data[0]\nexcept AttributeError:\n    pass", Guard.NONE),
    ],
)
def test_attribute_of_anything_is_guarded_only_by_a_test_for_it(code, guard):
    node, facts = mention(code, "torch.ones")
    assert guards.version_guard(node, ".item", facts) is guard


@pytest.mark.parametrize(
    ("code", "is_passed"),
    [
        ("build(nn.BatchNorm2d)", True),
        ("build(norm=nn.BatchNorm2d)", True),
        ("functools.partial(nn.BatchNorm2d, affine=False)", True),
        ("norm = nn.BatchNorm2d", True),
        ("norms = {'batch': nn.BatchNorm2d}", True),
        ("def block(norm=nn.BatchNorm2d): pass", True),
        ("nn.BatchNorm2d(64)", False),
        ("from torch.nn import BatchNorm2d", False),
        ("nn.BatchNorm2d.__name__", False),
        ("type(layer) == nn.BatchNorm2d", False),
        ("class Frozen(nn.BatchNorm2d): pass", False),
        ("isinstance(layer, nn.BatchNorm2d)", False),
        ("issubclass(kind, (nn.Linear, nn.BatchNorm2d))", False),
    ],
)
def test_is_passed_as_value(code, is_passed):
    assert flow.is_passed_as_value(*mention(code, "torch.nn.BatchNorm2d")) is is_passed
