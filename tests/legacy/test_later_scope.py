"""Whom the model of 0.4 to 1.13 reaches, what it refuses, and what no recording can hold."""

import pytest

from torch_migrate.legacy import later
from torch_migrate.legacy.later import patching
from torch_migrate.legacy.later.table import Kind

QUOTIENT = "import torch\ndef quotient(): return (torch.tensor([7]) / 2).item()\n"


@pytest.mark.parametrize(("release", "expected"), [("0.4", "3"), ("1.5.1", "3"), ("1.6", "3.5"), ("2.0", "3.5")])
def test_a_reversal_ends_at_the_release_that_changed_it(printed, release, expected):
    assert printed(QUOTIENT + "print(quotient())", options=["--from", release]) == [expected]


def test_the_users_modules_are_old_and_an_installed_library_is_not(printed):
    script = """
        import sys; sys.path.append('site-packages')
        import library, mine
        print(mine.quotient(), library.quotient(), library.call(mine.quotient))
    """
    files = {"mine.py": QUOTIENT, "site-packages/library.py": QUOTIENT + "def call(function): return function()"}
    assert printed(script, options=["--from", "1.4"], files=files) == ["3 3.5 3"]


def test_a_removed_name_is_hidden_from_an_installed_library(printed):
    check = "import torch\nfound = hasattr(torch, 'rfft'), hasattr(torch.ones(2), 'rfft')\n"
    script = check + "import sys; sys.path.append('site-packages')\nimport library\nprint(*found, *library.found)"
    lines = printed(script, options=["--from", "1.4"], files={"site-packages/library.py": check})
    assert lines == ["True True False False"]


def test_a_library_can_step_an_optimizer_that_old_code_has_stepped(printed):
    script = """
        import sys; sys.path.append('site-packages')
        import library, torch
        w = torch.zeros(1, requires_grad=True)
        optimizer = torch.optim.Adam([w], lr=1)
        w.backward()
        optimizer.step()
        library.step(optimizer)
        optimizer.step()
        print(optimizer.state[w]['step'], '%.2f' % w.item())
    """
    files = {"site-packages/library.py": "def step(optimizer): optimizer.step()"}
    assert printed(script, options=["--from", "1.4"], files=files) == ["3 -3.00"]


def test_patched_functions_survive_pickling_and_being_kept_by_a_class(printed):
    script = """
        import pickle, torch
        import torch.nn.functional as F
        class Net:
            divide = torch.div
        divide, relu = pickle.loads(pickle.dumps((torch.div, F.relu)))
        x = torch.tensor([7])
        print(Net().divide(x, 2).item(), divide(x, 2).item(), relu is F.relu)
    """
    assert printed(script, options=["--from", "1.4"]) == ["3 3 True"]


def test_torchscript_keeps_the_old_meaning(printed):
    script = """
        import torch
        @torch.jit.script
        def half(x):
            return x / 2
        print(half(torch.tensor([7])).item())
    """
    assert printed(script, options=["--from", "1.4"]) == ["3"]


@pytest.mark.parametrize(("options", "expected"), [((), "False 0.0307"), (("--no-exact",), "True 0.5000")])
def test_exact_is_the_default(printed, options, expected):
    script = """
        import torch
        w = torch.zeros(1, requires_grad=True)
        (-w).backward()
        torch.optim.Adam([w], lr=1, eps=1).step()
        print(bool((torch.nn.BatchNorm1d(9).weight == 1).all()), '%.4f' % w.item())
    """
    assert printed(script, options=["--from", "1.0", *options]) == [expected]


def test_what_only_0_4_did(printed):
    script = """
        import torch
        ones = torch.ones(100)
        largest = torch.nn.ConvTranspose1d(100, 1, 4).weight.abs().max().item()
        print(ones.sum().data[0].item(), torch.nn.functional.dropout(ones).equal(ones), 0.04 < largest <= 0.05)
    """
    assert printed(script, options=["--from", "0.4"]) == ["100.0 True True"]


@pytest.mark.parametrize(
    ("release", "statement", "name"),
    [
        ("0.4", "from torch.utils.serialization import load_lua; load_lua('x')", "load_lua"),
        ("1.0", "torch.nn.Linear(1, 1)._backend.Embedding", "_backend.Embedding"),
        ("1.1", "torch.eye(2).pstrf()", "pstrf"),
        ("1.4", "torch.jit.script(torch.nn.ReLU()).save('x')", "saving TorchScript"),
    ],
)
def test_what_is_not_modelled_is_named_and_cannot_be_swallowed(run, release, statement, name):
    result = run(f"import torch\ntry:\n    {statement}\nexcept Exception:\n    pass", options=["--from", release])
    assert result.status == 2
    assert f"{name} is not modelled" in result.stderr


def test_something_that_is_no_release_is_a_usage_error(run):
    result = run("print('ran')", options=["--from", "latest"])
    assert (result.status, result.stdout) == (2, "")
    assert "is not a torch release" in result.stderr


def exists(target):
    return callable(getattr(*patching.locate(target), None))


def test_every_changed_target_exists_today():
    """One that is misspelt, or that torch has moved, would be passed over in silence."""
    changed = [reversal for reversal in later.reversals() if reversal.kind is Kind.CHANGED]
    targets = {target for reversal in changed for target in reversal.targets}
    methods = {target.replace("torch.Tensor.", "torch.") for target in targets if target.startswith("torch.Tensor.")}
    assert [target for target in sorted(targets - methods) if not exists(target)] == []
