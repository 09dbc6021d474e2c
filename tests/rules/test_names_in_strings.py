"""Code that names something in a string, or depends on which object a name stands for, goes on working."""

import doctest
import types

import pytest

from support.rule_fixtures import migrate, migrator
from torch_migrate.transforms.model import Kind

HEAD = "from unittest import mock\nimport torch\nimport torch.nn.init as start\nfrom torch.nn import init\n"


def imported(code):
    module = types.ModuleType("main")
    exec(code, vars(module))
    return module


@pytest.mark.parametrize(
    "patch",
    [
        'mock.patch("torch.nn.init.constant")',
        'mock.patch.object(init, "constant")',
        'mock.patch.object(start, "constant")',
        pytest.param(f'mock.patch.object(init, {" " * 2000}"constant")', id="long call"),
    ],
)
def test_a_patched_function_is_still_the_one_that_is_called(patch):
    outcome = migrate(f"{HEAD}with {patch} as fill:\n    init.constant(torch.ones(1), 2)\ninit.eye(torch.ones(1, 1))\n")
    assert imported(outcome.text).fill.call_count == 1
    assert "init.eye_(" in outcome.text
    assert [finding.kind for finding in outcome.findings if "main.py:5 patches it" in finding.message] == [Kind.NOTE]


@pytest.mark.parametrize(
    ("test", "is_kept"),
    [
        ('mock.patch("app.train.clip_grad_norm")', True),
        ('monkeypatch.setattr("torch.nn.utils.clip_grad_norm", spy)', True),
        ("torch.nn.utils.clip_grad_norm = spy", True),
        ('mock.patch("app.other.clip_grad_norm")', False),
        ('print("torch.nn.utils.clip_grad_norm")', False),
        ("options.clip_grad_norm = 5", False),
        ('# mock.patch("app.train.clip_grad_norm")', False),
    ],
)
def test_a_patch_in_a_file_that_does_not_import_it(test, is_kept):
    code = "from torch.nn.utils import clip_grad_norm\nclip_grad_norm(weights, 1)\n"
    project = migrator({"app/train.py": code, "tests/test_train.py": f"{test}\n"})
    assert (project.migrate("app/train.py").text == code) is is_kept


def test_a_patch_of_a_name_that_is_gone_is_reported():
    (finding,) = migrate('from unittest import mock\nmock.patch("torchvision.transforms.Scale")\n').findings
    assert finding.kind is Kind.MANUAL and "transforms.Resize" in finding.help


@pytest.mark.parametrize("table", ["{init.eye, init.dirac}", "{init.eye: 1}", "[init.eye]"])
def test_later_code_may_tell_an_old_name_from_its_successor(table):
    code = f"{HEAD}OLD = {table}\ndef is_old(f):\n    return f in OLD\nanswers = is_old(init.eye), is_old(init.eye_)\n"
    assert imported(migrate(code, pin=(1, 4)).text).answers == (True, False)


def test_later_code_that_only_passes_it_on_is_renamed():
    assert "[init.eye_]" in migrate(f"{HEAD}for fill in [init.eye]:\n    fill(w)\n", pin=(1, 4)).text


@pytest.mark.parametrize(
    ("example", "keeps_import"),
    [
        (">>> half(Variable(torch.ones(1) + 3) * 2).tolist()\n[4.0]", False),
        (">>> x = Variable(torch.ones(1), requires_grad=True)\n>>> half(x).backward()\n>>> x.grad.item()\n0.5", False),
        (">>> (Variable(torch.ones(1)) + Variable(Variable(torch.ones(1)))).item()\n2.0", False),
        (">>> isinstance(half(torch.ones(1)), Variable)\nTrue", True),
        (">>> half(\n...     Variable(torch.ones(1))).item()\n0.5", True),
        (">>> F.relu(torch.ones(1)).item()\n1.0", False),
    ],
)
@pytest.mark.parametrize("opening", ['"""\n', 'r"""'])
def test_doctests_still_pass(opening, example, keeps_import):
    code = (
        "import torch\nimport torch.nn.functional as F\nfrom torch.autograd import Variable\n"
        f'def half(x):\n    {opening}{example}\n"""\n    return x / 2\ny = F.tanh(Variable(torch.ones(1)))\n'
    )
    migrated = migrate(code).text
    results = doctest.testmod(imported(migrated))
    assert results.attempted and not results.failed
    assert ("import Variable" in migrated) is keeps_import
    assert ("as F" in migrated) is ("F." in example)
    assert migrate(migrated).text == migrated


@pytest.mark.parametrize(
    "use", ['def f(x: "List[Variable]"): pass', "def f(x):\n    # type: (Variable) -> None\n    pass"]
)
def test_a_type_in_a_string_or_a_comment_keeps_its_import(use):
    assert "import Variable" in migrate(f"from torch.autograd import Variable\ny = Variable(x)\n{use}\n").text
