"""Each rule's own edit is verified; the same edit, spoiled as people spoil it, is withheld."""

import ast
import dataclasses

import pytest

from torch_migrate.transforms import dispatch
from torch_migrate.transforms.rules import all_rules
from torch_migrate.transforms.ruleset.edits import Arguments, Code, Delete, Enclose, Replace
from torch_migrate.verify.edits.model import Status


def spoil(monkeypatch, name, change):
    """Pass the edits of each of a rule's reports through `change`."""
    real = dispatch.reports

    def reports(facts):
        for rule, report in real(facts):
            if rule is all_rules()[name] and report.edits and not isinstance(report.node, ast.alias):
                report = dataclasses.replace(report, edits=tuple(change(report.edits)))
            yield rule, report

    monkeypatch.setattr(dispatch, "reports", reports)


def template(new):
    return lambda edits: [Replace(edits[0].node, new, *edits[0].code.holes)]


def adding(*arguments):
    return lambda edits: [dataclasses.replace(edit, add=arguments) for edit in edits if isinstance(edit, Arguments)]


def header(new):
    return lambda edits: [Enclose(edits[0].node, edits[0].last, Code(new, *edits[0].header.holes))]


EMBEDDING = """
def embed(layer, words, weight):
    pad = layer.padding_idx
    if pad is None:
        pad = -1
    return layer._backend.Embedding.apply(words, weight, pad, layer.max_norm, layer.norm_type, False, False)
"""
EVALUATION = """
net = nn.Linear(3, 2)
def score(training):
    x = Variable(torch.ones(4, 3), volatile=%s)
    y = net(x)
    return y
"""
DIVISION = "def half(n):\n    return torch.LongTensor(n).random_(9) / 2"

# The rule, the code, how the edit is spoiled, what must stay in the code, and words of the report.
WRONG = {
    "padding_idx=-1 passed on": (
        "backend-embedding",
        EMBEDDING,
        lambda edits: [edit for edit in edits if not isinstance(edit, Delete)],
        "._backend.Embedding.apply",
        ["a gradient", "last row", "`pad` as -1"],
    ),
    "// for truncation": ("integer-division", DIVISION, template("$0 // $1"), " / 2", ["values differ", "negative"]),
    "dropout left on": (
        "dropout-default",
        "def drop(x):\n    return F.dropout(x, 0.5)",
        adding("training=True"),
        "F.dropout(x, 0.5)",
        ["values differ"],
    ),
    "softmax over the last dimension": (
        "softmax-dim",
        "def normalise(x):\n    return F.softmax(x)",
        adding("dim=-1"),
        "F.softmax(x)",
        ["values differ"],
    ),
    "gradients set to None": (
        "zero-grad",
        "opt = torch.optim.SGD(nn.Linear(1, 1).parameters(), 0.1, 0.9)\nopt.zero_grad()",
        adding("set_to_none=True"),
        "opt.zero_grad()",
        ["`.grad`", "None after"],
    ),
    "requires_grad_ without detach": (
        "variable",
        "def leaf(image):\n    return Variable(image, requires_grad=True)",
        template("$0.requires_grad_()"),
        "Variable(image, requires_grad=True)",
        ["the original `image`", "requires_grad"],
    ),
    "history kept": (
        "repackage-hidden",
        "def repackage(h):\n    return Variable(h.data)",
        template("$0"),
        "Variable(h.",
        ["requires_grad"],
    ),
    "squeeze, which fails on a batch of one": (
        "loss-shapes",
        "def loss(n):\n    x, y = Variable(torch.ones(n, 1)), Variable(torch.ones(n))\n"
        "    return F.binary_cross_entropy(x, y)",
        lambda edits: [Replace(x := edits[0].code.holes[1], "$0.squeeze()", x)],
        "F.binary_cross_entropy(x, y)",
        ["raises ValueError", "a batch of one"],
    ),
    "a loss passed around is left to broadcast": (
        "loss-shapes",
        "def criterion():\n    return F.mse_loss",
        template("${torch.nn.functional.mse_loss}"),
        "():\n    return F.mse_loss",
        ["its target"],
    ),
    "a regression target cast to long": (
        "loss-shapes",
        "def loss(x, y):\n    return F.mse_loss(x, y)",
        lambda edits: [Replace(edits[0].node, "$0.long()", edits[0].node)],
        "F.mse_loss(x, y)",
        ["`y`"],
    ),
    "a graph is still built": (
        "volatile",
        EVALUATION % True,
        header("with ${torch.enable_grad}():"),
        "\n    y =",
        ["graph"],
    ),
    "the volatile flag is not negated": (
        "volatile",
        EVALUATION % "training",
        header("with ${torch.set_grad_enabled}($0):"),
        "\n    y =",
        ["graph", "`training` as True"],
    ),
    "an assumed edit with other numbers": (
        "data-index",
        "def add(total, loss):\n    return total + float(loss.data[0])",
        template("$0.item() + 1"),
        "loss.data[0]",
        ["values differ"],
    ),
    "a name that today's NumPy lacks": (
        "numpy-names",
        "import numpy as np\nlimit = np.Inf",
        lambda edits: [Replace(edits[0].node, "${numpy.Infinity}")],
        "np.Inf",
        ["raises AttributeError"],
    ),
}


@pytest.mark.parametrize("rule, code, change, stays, words", WRONG.values(), ids=WRONG)
def test_the_right_edit_is_verified_and_the_wrong_one_withheld(review, monkeypatch, rule, code, change, stays, words):
    text, verdicts = review(code, rule)
    assert [verdict.status for verdict in verdicts] == [Status.VERIFIED]
    assert stays not in text

    spoil(monkeypatch, rule, change)
    text, verdicts = review(code, rule)
    assert [verdict.status for verdict in verdicts] == [Status.DIFFERS]
    assert stays in text
    for word in words:
        assert word in verdicts[0].reason + verdicts[0].details


def test_code_of_a_later_release_is_held_to_the_meaning_that_the_edit_restores(review, monkeypatch):
    assert review(DIVISION, "integer-division", (1, 0))[1][0].status is Status.VERIFIED
    spoil(monkeypatch, "integer-division", template("$0 // $1"))
    assert review(DIVISION, "integer-division", (1, 0))[1][0].status is Status.DIFFERS


def test_a_right_edit_inside_a_wrong_one_is_still_made(review, monkeypatch):
    spoil(monkeypatch, "softmax-dim", adding("dim=-1"))
    text, verdicts = review("def normalise(x):\n    return F.softmax(F.sigmoid(x))", "torch-renamed")
    assert "F.softmax(torch.sigmoid(x))" in text
    assert [verdict.status for verdict in verdicts] == [Status.VERIFIED]


@pytest.mark.parametrize(
    "new, reason",
    [
        ("${builtins.sum}(1 for _ in iter(int, 1))", "ran out of time"),
        ('__import__("os")._exit(3)', "left with status 3"),
    ],
)
def test_a_trial_that_hangs_or_dies_is_not_exercised_and_the_next_still_runs(review, monkeypatch, new, reason):
    spoil(monkeypatch, "integer-division", lambda edits: template(new)(edits) if edits[0].node.lineno < 7 else edits)
    verdicts = review(f"{DIVISION}\n{DIVISION.replace('/ 2', '/ 11')}", "integer-division")[1]
    assert [verdict.status for verdict in verdicts] == [Status.NOT_EXERCISED, Status.VERIFIED]
    assert reason in verdicts[0].reason
