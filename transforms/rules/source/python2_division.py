"""In Python 2, `/` on two integers floored.

In a file that was Python 2 and did not import `division` from `__future__`, it becomes `//` where both sides are
known to be integers, or where the result is used as a size or an index. It is reported where one side is an integer
and nothing is known of the other.
"""

import ast

from torch_migrate.transforms.domain.values import INTEGERS, Sort, Value
from torch_migrate.transforms.facts import Facts, uses
from torch_migrate.transforms.ruleset.edits import Operator
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, fix, manual

rule = Rule(
    "python2-division",
    __doc__,
    example=Example(
        "nn.Linear(width, width / 2)", "nn.Linear(width, width // 2)", setup='import torch.nn as nn\nprint "Python 2"'
    ),
    errors=(
        r"'float' object cannot be interpreted as an integer",
        r"slice indices must be integers",
        r"indices must be integers or slices, not float",
    ),
)

MESSAGE = "Python 2 floored the division of two integers"


def _is_whole(value: Value) -> bool:
    if not value.is_number and value.sort is not Sort.ARRAY:
        return False
    return value.dtype in INTEGERS or value.dtype == "bool"


@rule.on(ast.BinOp, ast.AugAssign)
def floor(node: ast.BinOp | ast.AugAssign, facts: Facts) -> Report | None:
    if not isinstance(node.op, ast.Div) or not facts.floors_division:
        return None
    if isinstance(node, ast.BinOp):
        sides = facts[node.left], facts[node.right]
    else:
        sides = facts[node.target], facts[node.value]
    if all(map(_is_whole, sides)):
        doubt = None if all(side.is_proved for side in sides) else "as far as their origin is known, both are integers"
        return fix(node, MESSAGE, doubt, Operator(node, "//"))
    if any(side.is_tensor or (side.dtype is not None and not _is_whole(side)) for side in sides):
        return None
    if uses.must_be_integer(node, facts):
        return assumed(node, MESSAGE, "the result is used as a size, a count or an index", Operator(node, "//"))
    help = "write `//` if they are; otherwise nothing needs to change"
    return manual(node, f"{MESSAGE}, and these may be integers", help)
