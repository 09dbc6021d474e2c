"""`F.dropout` was off unless `training=True` was passed; now it is on.

Code that left the argument out never dropped anything, in training or in evaluation, and its results were obtained
that way. The old default is written out. If dropout was meant to work, change it to `training=self.training`.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Arguments
from torch_migrate.transforms.ruleset.rule import Report, Rule, manual, safe

rule = Rule(
    "dropout-default", __doc__, example=("F.dropout(x, 0.5)", "F.dropout(x, 0.5, training=False)"), legacy_only=True
)

DROPOUTS = tuple(f"torch.nn.functional.dropout{suffix}" for suffix in ("", "2d", "3d"))
MESSAGE = "`training` defaulted to False, so this never dropped anything"


@rule.on_call(*DROPOUTS)
def pin_default(node: ast.Call, facts: Facts) -> Report | None:
    if syntax.argument(node, 2, "training"):
        return None
    if syntax.has_stars(node):
        return manual(node, "`training` defaulted to False and now defaults to True", "make sure that it is passed")
    return safe(node, MESSAGE, Arguments(node, add=["training=False"]))


@rule.on_name(*DROPOUTS)
def passed_as_value(node: ast.AST, facts: Facts) -> Report | None:
    if not flow.is_passed_as_value(node, facts) or flow.is_only_called(node, facts):
        return None
    parent = facts.parents[node]
    if isinstance(parent, ast.Call) and facts.callee(parent) == "functools.partial":
        return (
            None
            if syntax.argument(parent, 3, "training")
            else safe(parent, MESSAGE, Arguments(parent, add=["training=False"]))
        )
    return manual(
        node, "`training` defaulted to False and now defaults to True", "make sure that its callers pass `training`"
    )
