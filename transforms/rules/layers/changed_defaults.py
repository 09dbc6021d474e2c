"""Defaults that have flipped: `F.avg_pool2d`'s padding, `pairwise_distance`'s shape and LBFGS's tolerance.

`F.avg_pool2d` and `F.avg_pool3d` left padding out of the count, although the layers did not. `pairwise_distance` gave
shape `(n, 1)`, and `(n,)` broadcasts differently. LBFGS stopped at a gradient of 1e-5. The old value is written out.
A distance can still move by about `eps` (1e-6) an element, which is now added before the absolute value is taken.
"""

import ast
from typing import NamedTuple

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import F
from torch_migrate.transforms.ruleset.edits import Arguments
from torch_migrate.transforms.ruleset.rule import Report, Rule, manual, safe

rule = Rule(
    "changed-defaults",
    __doc__,
    example=("F.avg_pool2d(x, 3, 1, 1)", "F.avg_pool2d(x, 3, 1, 1, count_include_pad=False)"),
    legacy_only=True,
)


class Default(NamedTuple):
    position: int
    keyword: str
    old: str
    did: str


_POOLING = Default(5, "count_include_pad", "False", "left padding out of the average")
_DISTANCE = Default(4, "keepdim", "True", "gave shape (n, 1)")
DEFAULTS = {
    F + "avg_pool2d": _POOLING,
    F + "avg_pool3d": _POOLING,
    F + "pairwise_distance": _DISTANCE,
    "torch.nn.PairwiseDistance": _DISTANCE._replace(position=2),
    "torch.optim.LBFGS": Default(4, "tolerance_grad", "1e-5", "stopped at a gradient of 1e-5"),
}


def _by_hand(node: ast.AST, default: Default) -> Report:
    return manual(node, f"by default this {default.did}", f"see that `{default.keyword}={default.old}` is passed")


@calls.on_arguments(rule, *DEFAULTS)
def pin(given: calls.Given, facts: Facts) -> Report | None:
    default = DEFAULTS[given.name]
    if given.get(default.position, default.keyword):
        return None
    if given.has_stars and default.keyword != "keepdim":  # 0.3 had no `keepdim`, so the stars cannot hide one.
        return _by_hand(given.node, default)
    padding = given.get(3, "padding")
    if default is _POOLING and not given.is_partial and (padding is None or syntax.is_constant(padding, 0)):
        return None
    return safe(
        given.node, f"by default this {default.did}", Arguments(given.node, add=[f"{default.keyword}={default.old}"])
    )


@rule.on_name(*DEFAULTS)
def as_value(node: ast.AST, facts: Facts) -> Report | None:
    return _by_hand(node, DEFAULTS[facts.name(node)]) if flow.escapes(node, facts) else None
