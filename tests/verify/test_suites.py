"""`--run "-m pytest"`: two runs of a project's tests are compared test by test."""

import textwrap

import click
import pytest

from torch_migrate.verify.model import Result, Settings
from torch_migrate.verify.text import as_text

HEADER = "import unittest, numpy as np, pytest, torch\nfrom torch.autograd import Variable\n"
TRAINS = """
def train(rate, steps=2):
    model = torch.nn.Linear(2, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=rate)
    for _ in range(steps):
        optimizer.zero_grad()
        model(Variable(torch.randn(3, 2))).pow(2).mean().backward()
        optimizer.step()
"""


@pytest.fixture
def suites(verifier, tmp_path):
    """Each side is the text of test_it.py, or a dict of files. Without `after`, the project is migrated."""

    def run(before, after=None, command="-m pytest", **settings):
        for side, files in (("old", before), ("new", after or {})):
            for name, text in (files if isinstance(files, dict) else {"test_it.py": files}).items():
                (tmp_path / side / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / side / name).write_text(HEADER * name.endswith(".py") + textwrap.dedent(text).lstrip())
        settings = Settings(**{"release": (0, 3), "device": "cpu", **settings})
        return verifier.runs(tmp_path / "old", after and tmp_path / "new", command, settings)

    return run


@pytest.mark.parametrize("command", ["-m pytest", "pytest -q tests", "python -m pytest --import-mode=importlib"])
def test_test_modules_and_conftest_run_under_the_old_semantics(suites, command):
    files = {
        "tests/conftest.py": "@pytest.fixture\ndef half():\n    print 'old'\n    return torch.LongTensor([7]) / 2\n",
        "tests/test_it.py": "def test_it(half):\n    assert half[0] == 3 and Variable(half).sum().dim() <= 1\n"
        "def test_python_2():\n    assert list(xrange(7 / 2)) == [0, 1, 2]\n",
    }
    verdict = suites(files, command=command)
    assert (verdict.result, verdict.devices[0].compared) == (Result.EQUIVALENT, {"test": 2}), as_text(verdict)


def test_a_test_that_now_fails(suites):
    files = {
        "lib.py": "def first(x):\n    return x.sum().data[0]\n",
        "test_it.py": "import lib\ndef test_fine():\n    pass\n"
        "class Case(unittest.TestCase):\n    def test_first(self):\n        lib.first(Variable(torch.ones(2)))\n",
    }
    verdict = suites(files, files)
    [cpu] = verdict.devices
    [failure] = cpu.failures
    assert (verdict.result, cpu.differing_parts) == (Result.DIFFERS, ["test_it.py::Case::test_first"])
    assert (failure.side, failure.part, str(failure.place)) == ("after", cpu.differing_parts[0], "lib.py:4")
    assert "IndexError: invalid index of a 0-dim tensor" in failure.message
    assert "differs (1 of 2 tests)\n  test_it.py::Case::test_first: after raised" in click.unstyle(as_text(verdict))


def test_training_is_paired_within_each_test_from_the_same_draws(suites):
    code = TRAINS + "def test_a():\n    train(0.1)\n    {}\ndef test_b():\n    train({})\ndef test_c():\n    train(0.1)"
    cpu = suites(code.format("", 0.1), code.format("torch.randn(3, 2), np.random.rand()", 0.2)).devices[0]
    found = cpu.divergence
    assert (found.part, found.what, found.step) == ("test_it.py::test_b", "parameter", 1)
    assert cpu.differing_parts == [found.part]
    assert cpu.losses_after[:2] == cpu.losses_after[4:]


def test_what_fails_before_is_counted_and_verifies_nothing(suites):
    code = """
    def test_fine():
        assert 1 == {0}
    def test_broken():
        x = {0}
        assert False
    def test_beyond_the_model():
        from torch_migrate.legacy import NotModelled
        raise NotModelled('lua')
    @pytest.mark.skip
    def test_skipped():
        pass
    """
    verdict = suites(code.format(1), code.format("1 + 0"), "-m pytest -x -n 2")
    [cpu] = verdict.devices
    assert (verdict.result, cpu.compared, cpu.failures) == (Result.EQUIVALENT, {"test": 1}, []), as_text(verdict)
    assert cpu.notes == [
        "1 of 4 tests not compared (failing before and after): test_it.py::test_broken",
        "1 of 4 tests not compared (not modelled): test_it.py::test_beyond_the_model",
        "1 of 4 tests not compared (skipped before): test_it.py::test_skipped",
    ]
    assert [place.source for place in verdict.not_reached] == ["x = 1 + 0"]


@pytest.mark.parametrize(
    ("before", "after", "result", "words"),
    [
        ("def test_it():\n    1 / 0", None, Result.UNKNOWN, "no test passes before"),
        ("x = 1", None, Result.UNKNOWN, "no test was collected"),
        ("import absent", None, Result.UNKNOWN, "No module named 'absent'"),
        ("def test_it():\n    1 / 0", "def test_it():\n    pass", Result.REPAIRED, "ZeroDivisionError"),
        ("def test_it():\n    pass", "import absent", Result.DIFFERS, "test_it.py:3  import absent"),
        ("def test_it():\n    pass", "def test_other():\n    pass", Result.DIFFERS, "after has no such test"),
        ("def test_it():\n    pass", "def test_it():\n    pytest.skip()", Result.UNKNOWN, "skipped after"),
        ("def test_it():\n    pass", "@pytest.mark.xfail\ndef test_it():\n    1 / 0", Result.DIFFERS, "1 / 0"),
        ("def test_it():\n    pass", "import os\ndef test_it():\n    os._exit(0)", Result.DIFFERS, "test_it: after"),
        ("def test_it():\n    pass", {"conftest.py": "1 / 0"}, Result.DIFFERS, "conftest.py:3  1 / 0"),
    ],
)
def test_endings(suites, before, after, result, words):
    verdict = suites(before, after or before)
    assert verdict.result is result and words in as_text(verdict), as_text(verdict)


def test_an_option_that_pytest_refuses(suites):
    verdict = suites("def test_it():\n    pass", command="-m pytest --absent")
    assert verdict.result is Result.UNKNOWN
    assert "unrecognized arguments: --absent" in as_text(verdict)


def test_parameters_whose_ids_change_are_still_paired(suites):
    code = "@pytest.mark.parametrize('kind', [int, {}])\ndef test_it(kind):\n    pass"
    assert suites(code.format("Variable"), code.format("torch.Tensor")).devices[0].compared == {"test": 2}


def test_steps_stops_each_test(suites):
    code = TRAINS + "def test_a():\n    train(0.1, 10**9)\ndef test_b():\n    train(0.1, 10**9)"
    cpu = suites(code, code, steps=8).devices[0]
    assert cpu.result is Result.EQUIVALENT
    assert cpu.compared == {"test": 2, "loss": 16, "gradient": 20, "parameter": 20}


def test_a_test_that_differs_from_itself(suites):
    code = TRAINS + "def test_it():\n    train(np.random.default_rng().random())"
    cpu = suites(code, code).devices[0]
    assert (cpu.result, cpu.differing_parts) == (Result.UNKNOWN, [])
    assert "test_it.py::test_it: two runs of before differ" in cpu.reason


def test_a_test_for_a_gpu_is_compared_there(suites):
    code = "def test_cpu():\n    pass\ndef test_gpu():\n    assert torch.ones(2).cuda().sum() == 2"
    cpu, gpu = suites(code, code, device="all").devices
    assert (cpu.result, cpu.compared, gpu.result, gpu.compared) == (
        "equivalent",
        {"test": 1},
        "equivalent",
        {"test": 2},
    )
