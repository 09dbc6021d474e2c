"""Layers did not check the rank of their input; now they do.

Any BatchNorm took any rank, so one that is seen to get another's input is renamed. `RNNCell` took the state of an
`RNN`, with a first dimension of 1, and gave it back so: that dimension is taken off for the call.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Code, Replace, append
from torch_migrate.transforms.ruleset.rule import (
    LEGACY_ONLY,
    Example,
    Report,
    Rule,
    fix,
    manual,
    safe,
    unless_proved,
)

rule = Rule(
    "layer-ranks",
    __doc__,
    example=Example(
        "norm = nn.BatchNorm2d(3)",
        "norm = nn.BatchNorm1d(3)",
        setup="import torch\nimport torch.nn as nn\n...\nnorm(torch.autograd.Variable(torch.ones(5, 3)))",
    ),
    errors=(r"expected [2-5]D (or \dD )?input \(got \dD input\)", r"Cell: Expected hidden to be 1D or 2D"),
    releases=LEGACY_ONLY,
)

NORM_BY_RANK = {2: "BatchNorm1d", 3: "BatchNorm1d", 4: "BatchNorm2d", 5: "BatchNorm3d"}


@rule.on_call(*{f"torch.nn.{name}" for name in NORM_BY_RANK.values()})
def norm(node: ast.Call, facts: Facts) -> Report | None:
    inputs = [value for value in facts.inputs(node) if value.rank in NORM_BY_RANK]
    needed = {f"torch.nn.{NORM_BY_RANK[value.rank]}" for value in inputs if value.rank}
    if not needed or needed == {facts.callee(node)}:
        return None
    message = "this layer took an input of any rank, and now only its own"
    if len(needed) == 1 and flow.is_written_out(node.func, facts) and len(inputs) == len(facts.inputs(node)):
        doubt = next(filter(None, (unless_proved(value, f"its input has rank {value.rank}") for value in inputs)), None)
        if doubt is None or _follows_linear(node, facts):
            return fix(node, message, doubt, Replace(node.func, f"${{{needed.pop()}}}"))
    if any(value.is_proved and facts.callee(node) != f"torch.nn.{NORM_BY_RANK[value.rank or 0]}" for value in inputs):
        return manual(node, message, "use the BatchNorm for the rank of each input")
    return None


def _follows_linear(norm: ast.Call, facts: Facts) -> bool:
    """A linear layer of as many features is made in the same function, so a guess that it feeds this one is good."""
    linears = (call for call in facts.words.calls_in_file("Linear") if facts.scope(call) is facts.scope(norm))
    widths = (syntax.argument(linear, 1, "out_features") for linear in linears)
    return bool(norm.args) and any(width and syntax.same(width, norm.args[0]) for width in widths)


@rule.on(ast.Call)
def cell(node: ast.Call, facts: Facts) -> Report | None:
    if not facts.made(node.func) or not facts.is_a(node.func, "torch.nn.RNNCell"):
        return None
    state = syntax.argument(node, 1, "hx")
    if state is None:
        return None
    message = "a cell no longer takes a state of three dimensions"
    if facts[state].rank == 3:
        doubt = unless_proved(facts[state], "the state has three")
        return fix(node, message, doubt, append(state, ".squeeze(0)"), append(node, ".unsqueeze(0)"))
    if facts[state].rank is not None or not _starts_with_three_dimensions(state, facts, set()):
        return None
    if not syntax.is_repeatable(state):
        return manual(node, message, "take the state's first dimension off for the call, and put it back afterwards")
    return safe(node, message, append(state, ".flatten(0, -2)"), append(node, ".view_as($1)", Code(ast.unparse(state))))


def _starts_with_three_dimensions(state: ast.expr, facts: Facts, seen: set[ast.expr]) -> bool:
    """On some path it is made as `zeros(1, batch, size)`, however it is wrapped and kept on the way."""
    if state in seen:
        return False
    seen.add(state)
    shape = facts[state].shape
    if shape is not None:
        return len(shape) == 3 and shape[0] == 1
    return any(_starts_with_three_dimensions(source, facts, seen) for source in _sources(state, facts))


def _sources(state: ast.expr, facts: Facts) -> list[ast.expr]:
    match state:
        case ast.Name():
            return flow.definitions(state, facts)
        case ast.Attribute(ast.Name("self")):
            classes = [outer for outer in facts.ancestors(state) if isinstance(outer, ast.ClassDef)]
            assignments = syntax.find(ast.Assign, *classes[:1])
            return [assignment.value for assignment in assignments if syntax.same(assignment.targets[0], state)]
        case ast.Call(ast.Name(), [wrapped]):
            return [wrapped]
    return []
