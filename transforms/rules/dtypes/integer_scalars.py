"""A fraction that met an integer Variable was truncated first; now the result is a float tensor.

`counts * 0.5` gave zeros. That was hardly ever meant, so neither result can be assumed, and the place is reported.
"""

import ast

from torch_migrate.transforms.domain.values import INTEGERS, Value
from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, manual

rule = Rule(
    "integer-scalars",
    __doc__,
    example=Example(
        "weights = counts * 0.5",
        "weights = counts.float() * 0.5",
        setup="import torch\ncounts = torch.autograd.Variable(torch.LongTensor([1, 2]))",
        by_hand=True,
    ),
    releases=Releases(before=(1, 3)),
)


@rule.on(ast.BinOp)
def fraction(node: ast.BinOp, facts: Facts) -> Report | None:
    if not isinstance(node.op, ast.Add | ast.Sub | ast.Mult):
        return None
    for tensor, other in ((node.left, node.right), (node.right, node.left)):
        match other:
            case ast.Constant(float(number)) if not number.is_integer() and _is_integer_variable(facts[tensor]):
                message = f"{number} was truncated to {int(number)} here, because the tensor holds integers"
                return manual(node, message, "write the whole number, or call `.float()` if the fraction was meant")
    return None


def _is_integer_variable(value: Value) -> bool:
    if not value.is_tensor or not value.is_proved or not value.variable:
        return False
    return value.dtype in INTEGERS or value.is_mask
