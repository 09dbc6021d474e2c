"""`round` took halves away from zero; now it takes them to the even neighbour.

0.5 gave 1 and gives 0, which matters wherever values are quantised. A small function rounds as before.
`floor(x + 0.5)` would not do: it is wrong for negative halves, just below a half, and for large odd numbers.
"""

import ast

from torch_migrate.transforms.facts import Facts, operations, syntax
from torch_migrate.transforms.ruleset import renames
from torch_migrate.transforms.ruleset.edits import Helper, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, fix, manual, note, safe

rule = Rule("round-half", __doc__, example=("levels = x.round()", "levels = _round_half_away(x)"), legacy_only=True)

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
    parent = facts.parents[node]
    if isinstance(parent, ast.Call) and parent.func is node and parent.keywords:
        return manual(node, MESSAGE, "pass just the tensor, by position, and run again")
    edit = renames.inlining(node, facts, ROUND)
    return safe(node, MESSAGE, edit) if edit else None


@rule.on_method("round", "round_")
def method(node: ast.Call, facts: Facts) -> Report | None:
    x, in_place = syntax.receiver(node), syntax.method_name(node) == "round_"
    if node.args or node.keywords or facts.callee(node):
        return None
    if not operations.is_tensor_method(node, facts, distinctive=in_place):
        may_be_tensor = facts[x].is_unknown and facts.mentions_torch
        return (
            note(node, f"if this is a tensor: {MESSAGE}", "write `torch.round(x)` and run again")
            if may_be_tensor
            else None
        )
    if not in_place:
        doubt = None if facts[x].sure else "as far as its origin is known, it is a tensor"
        return fix(node, MESSAGE, doubt, Replace(node, "$1($0)", x, ROUND))
    return safe(node, MESSAGE, Replace(node, "$1($0)", x, ROUND_IN_PLACE))
