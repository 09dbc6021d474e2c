"""Linear upsampling, `grid_sample` and `affine_grid` aligned the corner pixels; by default they no longer do.

Every interpolated value moves, which spoils trained weights without an error. `align_corners=True` is written out:
for upsampling in 0.3 code, and for the grid functions in code older than 1.4. In code that is known to be later,
the grid functions get `align_corners=False`, which changes no value and is what torch's warning asks for.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import F, Given
from torch_migrate.transforms.ruleset.edits import Arguments, Code
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Releases, Report, Rule, manual, safe

ALIGNED = Releases(before=(1, 4))

rule = Rule(
    "align-corners",
    __doc__,
    example=Example(
        'nn.Upsample(size, mode="bilinear")',
        'nn.Upsample(size, mode="bilinear", align_corners=True)',
        setup="import torch.nn as nn",
    ),
    releases=ALIGNED,
    errors=(r"Default (grid_sample and affine_grid|upsampling) behavior .*changed to align_corners=False",),
)

# The position of `mode`, which `align_corners` follows.
MODE_AT = {F + "upsample": 3, "torch.nn.Upsample": 2}
# The position of `align_corners`, in the grid functions.
FLAG_AT = {F + "grid_sample": 4, F + "affine_grid": 2}
MESSAGE = "this aligned the corners, and no longer does by default"
HELP = "see that `align_corners=True` is passed, unless the mode is `nearest`"


@rule.only_for(LEGACY_ONLY)
@calls.on_arguments(rule, *MODE_AT)
def upsampling(given: Given, facts: Facts) -> Report | None:
    node, mode_at = given.node, MODE_AT[given.name]
    if given.get(mode_at + 1, "align_corners"):
        return None
    mode = given.get(mode_at, "mode")
    if mode is None:
        if given.has_stars:
            return manual(node, MESSAGE, HELP)
        return None
    if syntax.is_constant(mode, "nearest"):
        return None
    if isinstance(mode, ast.Constant):
        return safe(node, MESSAGE, Arguments(node, add=["align_corners=True"]))
    if not syntax.is_repeatable(mode):
        return manual(node, MESSAGE, HELP)
    return safe(node, MESSAGE, Arguments(node, add=[Code('align_corners=None if $0 == "nearest" else True', mode)]))


@calls.on_arguments(rule, *FLAG_AT)
def grid(given: Given, facts: Facts) -> Report | None:
    if given.get(FLAG_AT[given.name], "align_corners"):
        return None
    return safe(given.node, MESSAGE, Arguments(given.node, add=["align_corners=True"]))


@rule.only_for(Releases(since=ALIGNED.before))
@calls.on_arguments(rule, *FLAG_AT)
def later_grid(given: Given, facts: Facts) -> Report | None:
    if facts.era.is_presumed or given.has_stars or given.get(FLAG_AT[given.name], "align_corners"):
        return None
    return safe(
        given.node, "this warns unless `align_corners` is given", Arguments(given.node, add=["align_corners=False"])
    )


@rule.on_name(*MODE_AT, *FLAG_AT)
def as_value(node: ast.AST, facts: Facts) -> Report | None:
    is_affected = facts.name(node) in FLAG_AT or facts.era.legacy
    if is_affected and flow.escapes(node, facts):
        return manual(node, MESSAGE, HELP)
    return None
