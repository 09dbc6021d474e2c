"""Defaults that have flipped: `F.avg_pool2d`'s padding, `pairwise_distance`'s shape and LBFGS's tolerance.

`F.avg_pool2d` and `F.avg_pool3d` left padding out of the count, although the layers did not. `pairwise_distance` gave
shape `(n, 1)`, and `(n,)` broadcasts differently. LBFGS stopped at a gradient of 1e-5. The old value is written out. A
distance can still move by about `eps` (1e-6) an element, which is now added before the absolute value is taken. A
convolution's circular padding was half as wide until 1.5: an even width is halved, and any other is reported. So is a
distance between tensors of more than two dimensions.
"""

import ast
from typing import NamedTuple

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import F, Given
from torch_migrate.transforms.ruleset.edits import Arguments, Replace
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Releases, Report, Rule, manual, safe

rule = Rule(
    "changed-defaults",
    __doc__,
    example=Example(
        "F.avg_pool2d(x, 3, 1, 1)",
        "F.avg_pool2d(x, 3, 1, 1, count_include_pad=False)",
        setup="import torch.nn.functional as F",
    ),
    releases=LEGACY_ONLY,
)


class Default(NamedTuple):
    position: int
    keyword: str
    old: str
    did: str

    @property
    def message(self) -> str:
        return f"by default this {self.did}"

    @property
    def argument(self) -> str:
        return f"{self.keyword}={self.old}"


_POOLING = Default(position=5, keyword="count_include_pad", old="False", did="left padding out of the average")
_DISTANCE = Default(position=4, keyword="keepdim", old="True", did="gave shape (n, 1)")
_TOLERANCE = Default(position=4, keyword="tolerance_grad", old="1e-5", did="stopped at a gradient of 1e-5")
DEFAULTS = {
    F + "avg_pool2d": _POOLING,
    F + "avg_pool3d": _POOLING,
    F + "pairwise_distance": _DISTANCE,
    "torch.nn.PairwiseDistance": _DISTANCE._replace(position=2),
}
LBFGS = "torch.optim.LBFGS"
LOOSE_TOLERANCE = Releases(before=(1, 3))


def _by_hand(node: ast.AST, default: Default) -> Report:
    return manual(node, default.message, f"see that `{default.argument}` is passed")


@calls.on_arguments(rule, *DEFAULTS)
def pin(given: Given, facts: Facts) -> Report | None:
    return _pin(given, DEFAULTS[given.name])


@rule.only_for(LOOSE_TOLERANCE)
@calls.on_arguments(rule, LBFGS)
def pin_tolerance(given: Given, facts: Facts) -> Report | None:
    return _pin(given, _TOLERANCE)


def _pin(given: Given, default: Default) -> Report | None:
    if given.get(default.position, default.keyword):
        return None
    if given.has_stars and default.keyword != "keepdim":  # 0.3 had no `keepdim`, so the stars cannot hide one.
        return _by_hand(given.node, default)
    if default is _POOLING and not _may_pad(given):
        return None
    return safe(given.node, default.message, Arguments(given.node, add=[default.argument]))


def _may_pad(pooling: Given) -> bool:
    if pooling.is_partial:
        return True  # Its caller may pass the padding.
    padding = pooling.get(3, "padding")
    return padding is not None and not syntax.is_constant(padding, 0)


@rule.on_name(*DEFAULTS)
def as_value(node: ast.AST, facts: Facts) -> Report | None:
    if flow.escapes(node, facts):
        return _by_hand(node, DEFAULTS[facts.name(node)])
    return None


@rule.only_for(LOOSE_TOLERANCE)
@rule.on_name(LBFGS)
def optimizer_as_value(node: ast.AST, facts: Facts) -> Report | None:
    return _by_hand(node, _TOLERANCE) if flow.escapes(node, facts) else None


@rule.only_for(Releases(since=(1, 1), before=(1, 5)))
@rule.on_call(*(f"torch.nn.Conv{rank}d" for rank in (1, 2, 3)))
def circular(node: ast.Call, facts: Facts) -> Report | None:
    mode = syntax.argument(node, 8, "padding_mode")
    if mode is None or facts[mode].text != "circular":
        return None
    message = "circular `padding` was shared between the two sides, and is now added to each"
    match padding := syntax.argument(node, 4, "padding"):
        case None | ast.Constant(0):
            return None
        case ast.Constant(int(width)) if width % 2 == 0:
            return safe(node, message, Replace(padding, str(width // 2)))
    return manual(node, message, "halve it; if it is odd, pad with `F.pad` first")


@rule.only_for(Releases(since=(0, 4), before=(1, 10)))
@rule.on_call(F + "pairwise_distance")
def distance_along(node: ast.Call, facts: Facts) -> Report | None:
    if not any((facts[side].rank or 0) > 2 for side in node.args[:2]):
        return None
    message = "the distance was taken along dimension 1, and is now taken along the last"
    return manual(node, message, "call `.movedim(1, -1)` on both")
