"""Softmax without `dim` is deprecated.

It chose dimension 0 for inputs of rank 1 or 3, and dimension 1 for the rest, so `dim=-1` is not always the same. The
choice is written out: as a number where the rank is known or the layers around it show a batch, and as that very test
where neither is so.
"""

import ast
from collections.abc import Set

from torch_migrate.transforms.domain.values import Value
from torch_migrate.transforms.facts import Facts, ranks, syntax
from torch_migrate.transforms.rules.layers._batches import is_among_sequences, sign_of_batch
from torch_migrate.transforms.ruleset.calls import F
from torch_migrate.transforms.ruleset.edits import Arguments, Code, Helper, Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, note, safe

rule = Rule(
    "softmax-dim",
    __doc__,
    example=Example(
        "F.log_softmax(scores)",
        "F.log_softmax(scores, dim=1)",
        setup="import torch\nimport torch.nn.functional as F\nscores = torch.randn(8, 10)",
    ),
    errors=(r"Implicit dimension choice for \w+ has been deprecated",),
)

# Each layer, and its function.
LAYERS = {
    "torch.nn.Softmax": F + "softmax",
    "torch.nn.LogSoftmax": F + "log_softmax",
    "torch.nn.Softmin": F + "softmin",
}
MESSAGE = "leaving out `dim` is deprecated"
_ON_OLD_DIM = Helper(
    "_on_old_dim",
    '''
def $name(softmax, x):
    """Apply a softmax along the dimension that it used to choose by itself."""
    return softmax(x, dim=0 if x.dim() in (1, 3) else 1)
''',
)
_LAYER_ON_OLD_DIM = Helper(
    "_OnOldDim",
    '''
class $name(${torch.nn.Module}):
    """A softmax along the dimension that it used to choose by itself."""

    def __init__(self, softmax):
        super().__init__()
        self.softmax = softmax

    def forward(self, x):
        return self.softmax(x, dim=0 if x.dim() in (1, 3) else 1)
''',
)


def _dim(inputs: list[Value]) -> int | None:
    """The one `dim` that is right for all of these. -1 serves vectors and matrices alike."""
    seen = {value.rank for value in inputs if value.rank is not None}
    if not inputs or any(value.rank is None for value in inputs):
        return None
    if seen <= {1, 2} and not all(value.is_proved for value in inputs):
        return -1
    return _dim_for(seen)


def _dim_for(possible: Set[int]) -> int | None:
    dims = {0 if rank in (0, 1, 3) else 1 for rank in possible}
    if len(dims) == 1:
        return dims.pop()
    return -1 if possible == {1, 2} else None


def _of_batch(node: ast.Call, inputs: list[Value], facts: Facts) -> Report | None:
    """Nothing may speak against the signs of a batch."""
    if any(value.rank in (0, 1, 3) for value in inputs):
        return None
    sign = sign_of_batch(node, facts)
    return assumed(node, MESSAGE, sign, Arguments(node, add=["dim=1"])) if sign else None


def _likely_dim(node: ast.Call, inputs: list[Value], facts: Facts) -> int | None:
    is_guessed_matrix = any(value.rank == 2 and not value.is_proved for value in inputs)
    return None if is_guessed_matrix and is_among_sequences(node, facts) else _dim(inputs)


def _write(node: ast.Call, inputs: list[Value], facts: Facts, source: ast.expr | None = None) -> Report:
    """`source` is an expression of the input's rank, if there is one at hand."""
    dim = _likely_dim(node, inputs, facts)
    if dim is not None and all(value.is_proved for value in inputs):
        return safe(node, MESSAGE, Arguments(node, add=[f"dim={dim}"]))
    if source and syntax.is_repeatable(source):
        return safe(node, MESSAGE, Arguments(node, add=[Code("dim=0 if $0.dim() in (1, 3) else 1", source)]))
    if dim is not None:
        evidence = f"as far as its origin is known, the input has rank {inputs[0].rank}"
        return assumed(node, MESSAGE, evidence, Arguments(node, add=[f"dim={dim}"]))
    if source and syntax.argument_count(node) == 1:
        return safe(node, MESSAGE, Replace(node, "${_on_old_dim}($0, $1)", node.func, source, _ON_OLD_DIM))
    help = "pass `dim=0` for rank 1 or 3, and otherwise `dim=1`"
    return note(node, f"{MESSAGE}; it still works, with a warning", help)


@rule.on_call(*LAYERS.values())
def function(node: ast.Call, facts: Facts) -> Report | None:
    source = syntax.argument(node, 0, "input")
    if source is None or syntax.has_stars(node) or syntax.argument(node, 1, "dim"):
        return None
    inputs, possible = facts.variants(source), ranks.certain(source, facts)
    if possible and (dim := _dim_for(possible)) is not None:
        return safe(node, MESSAGE, Arguments(node, add=[f"dim={dim}"]))
    if _dim(inputs) is not None and (report := _of_batch(node, inputs, facts)):
        return report
    if isinstance(source, ast.BinOp) and facts[source.right].is_number and syntax.is_repeatable(source.left):
        return _write(node, inputs, facts, source.left)  # Scaling keeps the rank.
    return _write(node, inputs, facts, source)


def _dim_at_calls(construction: ast.Call, facts: Facts) -> int | None:
    """The one `dim` that is certain to be right wherever this file calls the layer."""
    possible: set[int] = set()
    for call in syntax.find(ast.Call, facts.tree):
        if any(made.node is construction for made in facts.made(call.func)):
            found = ranks.certain(call.args[0], facts) if call.args else None
            if found is None:
                return None
            possible |= found
    return _dim_for(possible)


@rule.on_call(*LAYERS)
def layer(node: ast.Call, facts: Facts) -> Report | None:
    if syntax.argument_count(node):
        return None
    inputs = facts.inputs(node)
    if _likely_dim(node, inputs, facts) is not None:
        return _write(node, inputs, facts)
    if (dim := _dim_at_calls(node, facts)) is not None and _dim(inputs) in (dim, -1):
        return assumed(node, MESSAGE, "the calls in this file are all that it has", Arguments(node, add=[f"dim={dim}"]))
    if report := _of_batch(node, inputs, facts):
        return report
    softmax = LAYERS[facts.callee(node)]
    return safe(node, MESSAGE, Replace(node, f"$0(${{{softmax}}})", _LAYER_ON_OLD_DIM))
