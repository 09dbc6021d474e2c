"""`F.dropout` was off unless `training=True` was passed; now it is on.

Code that left the argument out never dropped anything, in training or in evaluation, and its results were obtained
that way. The old default is written out. If dropout was meant to work, change it to `training=self.training`.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.calls import F
from torch_migrate.transforms.ruleset.edits import Arguments
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, manual, safe

rule = Rule(
    "dropout-default",
    __doc__,
    example=Example("F.dropout(x, 0.5)", "F.dropout(x, 0.5, training=False)", setup="import torch.nn.functional as F"),
    releases=Releases(before=(1, 0)),
)

DROPOUTS = (F + "dropout", F + "dropout2d", F + "dropout3d")
TRAINING_AT = 2
MESSAGE = "`training` defaulted to False, so this never dropped anything"
CHANGED = "`training` defaulted to False and now defaults to True"


@rule.on_call(*DROPOUTS)
def pin_default(node: ast.Call, facts: Facts) -> Report | None:
    if syntax.argument(node, TRAINING_AT, "training"):
        return None
    if syntax.has_stars(node):
        return manual(node, CHANGED, "make sure that it is passed")
    return safe(node, MESSAGE, Arguments(node, add=["training=False"]))


@rule.on_name(*DROPOUTS)
def passed_as_value(node: ast.AST, facts: Facts) -> Report | None:
    if not flow.is_passed_as_value(node, facts) or flow.is_only_called(node, facts):
        return None
    partial = facts.parents[node]
    if not isinstance(partial, ast.Call) or facts.callee(partial) != "functools.partial":
        return manual(node, CHANGED, "make sure that its callers pass `training`")
    if syntax.argument(partial, 1 + TRAINING_AT, "training"):  # The function itself comes first.
        return None
    return safe(partial, MESSAGE, Arguments(partial, add=["training=False"]))
