"""The rule `run-difference`: where the runs disagree, it mends the place, or names it with both values."""

import re
import textwrap

import pytest
import torch

from support.commands import code_cells, notebook, write
from support.runs import code, differences
from torch_migrate.verify.model import Result

HEAD = """\
import pickle

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.autograd import Variable
from torch.distributions import Bernoulli

"""
SOFT_LABEL = "print(Bernoulli(torch.FloatTensor([0.3])).log_prob(torch.FloatTensor([1e-9])).tolist())\n"
NEGATIVE_TARGET = "print(F.kl_div(Variable(-torch.ones(1, 2)), Variable(torch.Tensor([[0.5, -1]]))).data[0])\n"
TIES = "x = Variable(torch.FloatTensor([1, 1, 0]), requires_grad=True)\ntop = x.max()\n(top * 2).backward()\n"


def program(text):
    return HEAD + textwrap.dedent(text).lstrip("\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (SOFT_LABEL, "validate_args=False"),
        ("coin = Bernoulli(torch.ones(1) / 4)\nprint(coin.log_prob(torch.ones(1) / 1e9))\n", "validate_args=False"),
        (NEGATIVE_TARGET, ".clamp(min=0)"),
        ("w = nn.Parameter(torch.ones(2))\ntotal = eval('w.sum().data.numpy()')\nprint(total[0])\n", "total.item()"),
        ("w = nn.Parameter(torch.ones(2))\nrow = eval('[w.data[0]]')\nprint({1.0: 'a'}.get(row.pop()))\n", ".item()"),
        ("print(nn.utils.rnn.pack_padded_sequence(Variable(torch.ones(3, 2)), np.arange(2, 4)[::-1])[0])\n", ".copy()"),
    ],
)
def test_a_rewrite_is_kept_if_the_run_then_agrees(fix, old, new):
    outcome = fix(program(old))
    assert outcome.verdict.result is Result.EQUIVALENT
    assert [kind for kind, _, _ in differences(outcome)] == ["assumed"]
    assert code().count(new) == 1


@pytest.mark.parametrize("lookalike", [SOFT_LABEL.replace("1e-9", "1"), NEGATIVE_TARGET.replace("-1]", "0.5]")])
def test_none_is_made_where_the_data_does_not_need_it(fix, lookalike):
    outcome = fix(program(lookalike))
    assert (outcome.verdict.result, differences(outcome)) == (Result.EQUIVALENT, [])
    assert not re.search("validate_args|clamp", code())


def test_one_that_stops_the_crash_but_gives_other_numbers_is_taken_back(fix):
    outcome = fix(program(SOFT_LABEL.replace("1e-9", "0.5")))  # 0.3 cut the fraction off.
    assert [kind for kind, _, _ in differences(outcome)] == ["manual"]
    assert "validate_args" not in code()


def test_one_difference_after_the_other(fix):
    outcome = fix(program(NEGATIVE_TARGET + SOFT_LABEL))
    assert outcome.verdict.result is Result.EQUIVALENT
    assert [kind for kind, _, _ in differences(outcome)] == ["assumed", "assumed"]


def test_crashes_of_the_old_code_are_repaired_one_after_the_other(fix):
    outcome = fix(
        program("""
        ids, labels = pickle.loads(pickle.dumps([Variable(torch.IntTensor(row)) for row in ([2, 0], [1, 0])]))
        table = Variable(torch.randn(3, 2), requires_grad=True)
        rows = table.gather(0, ids.view(2, 1).repeat(1, 2))
        F.cross_entropy(rows, labels).backward()
        """)
    )
    assert (outcome.verdict.result, outcome.is_verified) == (Result.REPAIRED, True)
    assert outcome.verdict.devices[0].compared["loss"] == 1
    assert code().count(".long()") == 2
    assert sum("its repair is on both sides" in note for note in outcome.verdict.notes) == 2


def test_labels_with_fractions_are_not_cast(fix):
    labels = "pickle.loads(pickle.dumps(Variable(torch.FloatTensor([0.5, 1]))))"
    outcome = fix(program(f"print(F.nll_loss(Variable(torch.ones(2, 2)), {labels}))\n"))
    assert (outcome.verdict.result, outcome.is_verified, differences(outcome)) == (Result.UNKNOWN, False, [])


def test_the_first_value_that_differs_is_named_and_not_the_loss(fix):
    files = {
        "main.py": """
            import torch
            from pooling import last

            weights = torch.arange(3.0, requires_grad=True)
            for row in ([0.0, 0.0, 1.0], [1.0, 1.0, 0.0]):
                loss = weights[last(torch.tensor([row]))].sum()
                loss.backward()
            """,
        "pooling.py": "import torch\n\n\ndef last(present):\n    positions = present.argmax(1)\n    return positions\n",
    }
    outcome = fix(files, release=(1, 4))
    message = "`present.argmax(1)` was tensor([1]), and is now tensor([0])"
    assert differences(outcome) == [("manual", "positions = present.argmax(1)", message)]
    assert (outcome.verdict.result, outcome.is_verified) == (Result.DIFFERS, False)


def test_a_large_value_is_shown_by_one_element(fix):
    ((kind, line, message),) = differences(fix(program("y = nn.InstanceNorm2d(2)(Variable(torch.randn(2, 2, 4)))\n")))
    assert (kind, line) == ("manual", "y = nn.InstanceNorm2d(2)(torch.randn(2, 2, 4))")
    assert re.search(r" was -?[\d.]+ at \[\d, \d, \d\], and is now -?[\d.]+$", message)


def test_a_gradient_is_traced_to_its_operation(fix):
    message = "the gradient that this passes to `x` was 2 at [0], and is now 1"
    assert differences(fix(program(TIES))) == [("manual", "top = x.max()", message)]


def test_a_crash_is_named_with_the_old_value(fix):
    outcome = fix(program("p = Variable(torch.ones(1) / 2)\nloss = nn.BCELoss()(p, p * 2.4)\nprint(loss.data[0])\n"))
    ((kind, line, message),) = differences(outcome)
    assert (kind, line) == ("manual", "loss = nn.BCELoss()(p, p * 2.4)")
    assert "was tensor([0.6931472]), and now raises RuntimeError" in message


def test_what_only_tells_the_release_is_not_blamed(fix):
    outcome = fix(program("VERSION = torch.__version__\nIS_OLD = VERSION.startswith('0.')\n" + TIES))
    assert [line for _, line, _ in differences(outcome)] == ["top = x.max()"]


def test_looking_at_a_tensor_does_not_keep_it_from_being_resized(fix):
    outcome = fix(program("buffer = torch.zeros(1)\nbuffer.resize_(9).zero_()\n" + TIES))
    assert [line for _, line, _ in differences(outcome)] == ["top = x.max()"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="it is about the imitated GPU")
def test_devices_that_the_old_code_mixed_too_get_no_rewrite(fix):
    text = "x = Variable(torch.ones(2))\ny = x.cuda() if torch.cuda.is_available() else x\nprint(torch.dot(x, y))\n"
    outcome = fix(program(text))
    assert (outcome.verdict.devices[1].reason, differences(outcome)) == ("after mixes devices, as before did", [])


def test_in_a_notebook_the_cell_is_named(fix):
    write(".", {"lesson.ipynb": notebook(HEAD, "%time pass\n" + TIES, NEGATIVE_TARGET)})
    outcome = fix({}, "lesson.ipynb")
    (place,) = (each.place for _, each in outcome.report.findings() if each.is_left)
    assert (place.cell, place.line) == (3, 3)
    assert code_cells(code("lesson.ipynb"))[1].splitlines()[2] == "top = x.max()"


def test_each_test_of_a_suite_is_followed_up(fix):
    tests = f"""
def test_soft_label():
    {SOFT_LABEL}

def test_ties():
{textwrap.indent(TIES, "    ")}"""
    outcome = fix({"test_old.py": HEAD + tests}, "-m pytest -q")
    assert [kind for kind, _, _ in differences(outcome)] == ["assumed", "manual"]
    assert outcome.verdict.devices[0].differing_parts == ["test_old.py::test_ties"]


def test_no_rewrite_is_kept_that_there_was_no_run_left_to_try(fix):
    outcome = fix(program(NEGATIVE_TARGET), most_runs=3)
    assert [kind for kind, _, _ in differences(outcome)] == ["manual"]
    assert "clamp" not in code()
    assert any("--max-runs" in note for note in outcome.verdict.notes)


def test_a_program_that_differs_from_itself_gets_no_finding(fix):
    outcome = fix(program("import os\nprint(Variable(torch.ones(1)).data[0], os.urandom(8).hex())\n"))
    assert (outcome.verdict.result, differences(outcome)) == (Result.UNKNOWN, [])
