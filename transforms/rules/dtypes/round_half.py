"""`round` took halves away from zero; now it takes them to the even neighbour.

0.5 gave 1 and gives 0, which matters wherever values are quantised. A small function rounds as before.
`floor(x + 0.5)` would not do: it is wrong for negative halves, just below a half, and for large odd numbers.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, operations, syntax
from torch_migrate.transforms.ruleset import renames
from torch_migrate.transforms.ruleset.edits import Helper, Replace
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Report, Rule, fix, manual, safe, unless_proved

rule = Rule(
    "round-half",
    __doc__,
    example=Example("levels = x.round()", "levels = _round_half_away(x)", setup="import torch\nx = torch.rand(4)"),
    releases=LEGACY_ONLY,
)

MESSAGE = "`round` took halves away from zero, and now takes them to the even neighbour"
ROUND = Helper(
    "_round_half_away",
    '''
def $name(x):
    """Round halves away from zero, and not to the even neighbour."""
    return x.trunc() + (2 * x.frac()).trunc().nan_to_num()
''',
)
ROUND_IN_PLACE = Helper(
    "_round_half_away_",
    '''
def $name(x):
    """Round in place, with halves away from zero and not to the even neighbour."""
    return x.copy_(x.trunc() + (2 * x.frac()).trunc().nan_to_num())
''',
)


@rule.on_name("torch.round")
def function(node: ast.AST, facts: Facts) -> Report | None:
    call = flow.call_of(node, facts)
    if call and call.keywords:
        return manual(node, MESSAGE, "pass just the tensor, by position, and run again")
    edit = renames.inlining(node, facts, ROUND)
    if edit is None:
        return None
    return safe(node, MESSAGE, edit)


@rule.on_method("round", "round_")
def method(node: ast.Call, facts: Facts) -> Report | None:
    if syntax.argument_count(node) or facts.callee(node):
        return None
    tensor, in_place = syntax.receiver(node), syntax.method_name(node) == "round_"
    if operations.is_tensor_method(node, facts, distinctive=in_place):
        if in_place:
            return safe(node, MESSAGE, Replace(node, "$1($0)", tensor, ROUND_IN_PLACE))
        return fix(
            node, MESSAGE, unless_proved(facts[tensor], "it is a tensor"), Replace(node, "$1($0)", tensor, ROUND)
        )
    return None
