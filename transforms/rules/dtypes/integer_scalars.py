"""A fraction that met an integer Variable was truncated first; now the result is a float tensor.

`counts * 0.5` gave zeros. That was hardly ever meant, so neither result can be assumed, and the place is reported.
"""

import ast

from torch_migrate.transforms.domain.values import INTEGERS
from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.ruleset.rule import Report, Rule, manual

rule = Rule(
    "integer-scalars",
    __doc__,
    example=("weights = counts * 0.5", "weights = counts.float() * 0.5  # by hand, if that was meant"),
    legacy_only=True,
)


@rule.on(ast.BinOp)
def fraction(node: ast.BinOp, facts: Facts) -> Report | None:
    if not isinstance(node.op, ast.Add | ast.Sub | ast.Mult):
        return None
    for tensor, number in ((node.left, node.right), (node.right, node.left)):
        if isinstance(number, ast.Constant) and isinstance(number.value, float) and not number.value.is_integer():
            value = facts[tensor]
            if value.is_tensor and value.sure and value.variable and (value.dtype in INTEGERS or value.is_mask):
                message = f"{number.value} was truncated to {int(number.value)} here, because the tensor holds integers"
                return manual(node, message, "write the whole number, or call `.float()` if the fraction was meant")
    return None
