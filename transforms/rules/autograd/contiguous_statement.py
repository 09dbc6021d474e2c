"""`v.contiguous()` changed a Variable in place; now it only returns a copy.

As a statement of its own it does nothing today, and the `view` that follows it raises.
"""

import ast

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Report, Rule, safe

rule = Rule(
    "contiguous-statement",
    __doc__,
    example=Example("y.contiguous()", "y = y.contiguous()", setup="import torch\ny = torch.autograd.Variable(x).t()"),
    releases=LEGACY_ONLY,
)


@rule.on_method("contiguous")
def assign_back(node: ast.Call, facts: Facts) -> Report | None:
    statement, tensor = facts.parents[node], syntax.receiver(node)
    if not isinstance(statement, ast.Expr) or not syntax.is_repeatable(tensor):
        return None
    if not facts[tensor].is_tensor or facts[tensor].variable is False:
        return None
    return safe(node, "this made the Variable itself contiguous", Replace(statement, "$0 = $1", tensor, node))
