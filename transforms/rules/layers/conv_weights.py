"""Grouped and transposed convolutions start from another range of weights.

0.3 drew weights and biases within `1 / sqrt(in_channels * kernel size)`. Today's bound divides the channels by
`groups`, and for a transposed convolution counts those that go out. Training from scratch takes another path, which is
rarely a worse one, so by default this is a note. `--exact` scales the starting values to the old range.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Helper, Replace
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, note, safe

rule = Rule(
    "conv-weights",
    __doc__,
    example=Example(
        "nn.Conv2d(8, 8, 3, groups=8)",
        "_old_range(nn.Conv2d(8, 8, 3, groups=8))",
        setup="import torch.nn as nn",
        exact=True,
    ),
    releases=Releases(before=(1, 0)),
)

CONVOLUTIONS = tuple(f"torch.nn.Conv{kind}{rank}d" for kind in ("", "Transpose") for rank in (1, 2, 3))
GROUPS_AT = 6
MESSAGE = "this layer's weights start from another range than they did"
OLD_RANGE = Helper(
    "_old_range",
    '''
def $name(conv):
    """Scale a convolution's starting values to the range that its input channels alone give."""
    with ${torch.no_grad}():
        for values in conv.parameters():
            values *= (conv.weight.size(1) / conv.in_channels) ** 0.5
    return conv
''',
)


@rule.on_call(*CONVOLUTIONS)
def made(node: ast.Call, facts: Facts) -> Report | None:
    groups = syntax.argument(node, GROUPS_AT, "groups")
    is_grouped = groups is not None and facts[groups].integer != 1
    if not is_grouped and "Transpose" not in facts.callee(node):
        return None
    if flow.is_given_to_helper(node, OLD_RANGE.name, facts):
        return None
    if not facts.options.exact:
        return note(node, MESSAGE, "`--exact` restores that")
    return safe(node, MESSAGE, Replace(node, "$1($0)", node, OLD_RANGE))
