"""What a run shows settles what the analysis cannot see, and nothing else."""

import pytest

from support.commands import code_cells, notebook, run, snapshot, write
from support.runs import code, differences
from torch_migrate.transforms.model import Kind
from torch_migrate.verify.model import Result

# `hidden` gives its argument back, by a way that no analysis follows.
HIDING = """\
import pickle

import torch
import torch.nn.functional as F
from torch.autograd import Variable


def hidden(value):
    return pickle.loads(pickle.dumps(value))


"""


@pytest.mark.parametrize(
    ("value", "use", "migrated"),
    [
        ("Variable(torch.randn(2, 3))", "F.softmax(x).data.tolist()", "F.softmax(x, dim=1).tolist()"),
        ("Variable(torch.randn(2, 3, 2))", "F.softmax(x).data.tolist()", "F.softmax(x, dim=0).tolist()"),
        ("torch.LongTensor([7, -7])", "(x / 2).tolist()", 'torch.div(x, 2, rounding_mode="trunc").tolist()'),
        ("torch.FloatTensor([7, -7])", "(x / 2).tolist()", "(x / 2).tolist()"),
        ("torch.LongTensor([7, 1])", "{7: 'a'}.get(x[0])", "{7: 'a'}.get(x[0].item())"),
        ("[7, 1]", "{7: 'a'}.get(x[0])", "{7: 'a'}.get(x[0])"),
    ],
)
def test_a_hidden_value_gets_the_plain_edit(fix, value, use, migrated):
    outcome = fix(f"{HIDING}x = hidden({value})\nprint({use})\n")
    assert code().endswith(f"print({migrated})\n")
    assert (outcome.verdict.result, outcome.runs, differences(outcome)) == (Result.EQUIVALENT, 3, [])
    assert not outcome.report.has_undecided


def test_an_edit_says_what_the_run_showed_unless_the_code_proves_it(fix):
    outcome = fix(HIDING + "x, y = hidden(torch.LongTensor([7, 1])), torch.LongTensor([5])\nprint(x / 2, y / 2)\n")
    of_x, of_y = (each.finding for _, each in outcome.report.findings() if each.finding.rule == "integer-division")
    assert (of_x.kind, of_y.kind) == (Kind.ASSUMED, Kind.SAFE)
    assert "in the run, `x` was a long plain tensor of rank 1" in of_x.message


def test_a_value_that_changes_late_in_a_hot_loop_is_seen(fix):
    loop = """\
for step in range(3000):
    x = hidden(torch.LongTensor([7, 1]) if step == 2500 else 3.0)
    half = x / 2
    if step == 2500:
        print(half.tolist())
"""
    outcome = fix(HIDING + loop)
    assert outcome.verdict.result is Result.EQUIVALENT
    assert "half = x / 2\n" not in code()


def test_what_was_seen_reaches_a_branch_that_did_not_run(fix):
    outcome = fix(HIDING + "x = hidden(torch.LongTensor([7, 1]))\nprint(x / 7)\nif len(x) > 2:\n    print(x / 2)\n")
    assert code().endswith('    print(torch.div(x, 2, rounding_mode="trunc"))\n')
    assert [place.source for place in outcome.verdict.not_reached] == ['print(torch.div(x, 2, rounding_mode="trunc"))']


def test_what_a_helper_gave_one_caller_says_nothing_of_another(fix):
    program = """\
def never_called(path):
    return hidden(path) / 2


print(hidden(torch.LongTensor([7, 1])) / 2)
"""
    outcome = fix(HIDING + program)
    assert "    return hidden(path) / 2\n" in code()
    assert outcome.report.has_undecided


def test_what_one_model_was_given_says_nothing_of_another(fix):
    program = """\
class Halving(torch.nn.Module):
    def forward(self, counts):
        return counts / 2


class Scaling(torch.nn.Module):
    def forward(self, pixels):
        return pixels / 255


model = {"halving": Halving, "scaling": Scaling}[hidden("halving")]()
print(model(hidden(torch.LongTensor([7, 1]))))
"""
    assert fix(HIDING + program).verdict.result is Result.EQUIVALENT
    assert 'torch.div(counts, 2, rounding_mode="trunc")' in code()
    assert "return _divide(pixels, 255)\n" in code()  # As without the run.


def test_a_value_that_is_a_list_or_a_tensor_gets_the_edit_for_both(fix):
    outcome = fix(HIDING + "for rows in ([torch.ones(2)], torch.ones(1, 2)):\n    print(torch.stack(hidden(rows)))\n")
    assert (outcome.verdict.result, differences(outcome)) == (Result.EQUIVALENT, [])
    assert "torch.stack(tuple(hidden(rows)))" in code()


def test_a_guess_that_the_run_contradicts_is_dropped(fix):
    program = """\
x = torch.ones(2) if hidden(False) else eval("torch.nn.Parameter(torch.ones(2))") * 2
print(x[:1].data.numpy())
"""
    outcome = fix(HIDING + program)
    assert (outcome.verdict.result, differences(outcome)) == (Result.EQUIVALENT, [])


def test_a_function_that_never_ran_keeps_the_edit_that_is_right_for_every_rank(fix):
    program = """\
scores = hidden(Variable(torch.randn(2, 3)))
print(F.softmax(scores))


def never_called():
    return F.log_softmax(scores)
"""
    fix(HIDING + program)
    assert "F.softmax(scores, dim=1)" in code()
    assert "F.log_softmax(scores, dim=0 if scores.dim() in (1, 3) else 1)" in code()


def test_a_second_fix_changes_nothing(fix):
    fix(HIDING + "x = hidden(Variable(torch.LongTensor([[7, 1]])))\nprint((x / 2).data[0][0])\n")
    once = snapshot(".")
    run("fix", ".", "--from", "0.3")
    assert snapshot(".") == once


def test_a_notebook(fix):
    write(".", {"lesson.ipynb": notebook(HIDING, "%matplotlib inline\nx = hidden(torch.LongTensor([7]))", "x / 2")})
    outcome = fix({}, "lesson.ipynb")
    assert outcome.verdict.result is Result.EQUIVALENT
    assert code_cells(code("lesson.ipynb"))[-1] == 'torch.div(x, 2, rounding_mode="trunc")'


def test_python_2(fix):
    outcome = fix(HIDING + "x = hidden(torch.LongTensor([7, 1]))\nprint 'half', (x / 2).tolist(), 7 / 2\n")
    assert outcome.verdict.result is Result.EQUIVALENT
    assert "torch.div(x, 2, rounding_mode='trunc').tolist(), 7 // 2)" in code()


def test_a_suite(fix):
    files = {
        "halving.py": "import torch\n\n\ndef half(x):\n    return x / 2\n",
        "test_halving.py": HIDING
        + "import halving\n\n\ndef test_half():\n"
        + "    assert halving.half(hidden(torch.LongTensor([7]))).tolist() == [3]\n",
    }
    outcome = fix(files, "-m pytest -q")
    assert (outcome.verdict.result, outcome.verdict.devices[0].compared["test"]) == (Result.EQUIVALENT, 1)
    assert 'rounding_mode="trunc"' in code("halving.py")
