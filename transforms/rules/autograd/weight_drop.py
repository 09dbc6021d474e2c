"""Weight drop assigns a dropped-out weight to a layer, which fails after one evaluation.

When it is off, dropout now returns its input. That input is a Parameter, so the assignment registers it, and the next
training step cannot assign a plain tensor there. A clone keeps the gradient flowing to the raw weight. The usual port,
`nn.Parameter(w)`, runs without error and stops the raw weight from training.
"""

import ast

from torch_migrate.transforms.domain.values import PARAMETER
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, safe

rule = Rule(
    "weight-drop",
    __doc__,
    example=Example(
        "setattr(rnn, name, F.dropout(raw, p, training))",
        "setattr(rnn, name, F.dropout(raw, p, training).clone())",
        setup='import torch.nn.functional as F\nraw = getattr(rnn, name + "_raw")',
    ),
    errors=(r"cannot assign '[\w.]+Tensor' as parameter",),
)


@rule.on(ast.Call)
def clone(node: ast.Call, facts: Facts) -> Report | None:
    if not node.args:
        return None
    if facts.callee(node) != "torch.nn.functional.dropout" and not facts.is_a(node.func, "torch.nn.Dropout"):
        return None
    is_always_on = syntax.is_constant(syntax.argument(node, 2, "training"), True)
    is_set_by_name = any(facts.callee(user) == "builtins.setattr" for user in flow.consumers(node, facts))
    may_be_parameter = _may_be_parameter(node.args[0], facts) or (is_set_by_name and facts[node.args[0]].is_unknown)
    if is_always_on or not may_be_parameter:
        return None
    if not any(_is_set_on_layer(use, facts) for use in flow.aliases(node, facts)):
        return None
    message = "when it is off, dropout returns the Parameter itself, which the assignment registers"
    return safe(node, message, append(node, ".clone()"))


def _may_be_parameter(node: ast.expr, facts: Facts) -> bool:
    if facts[node].tags & PARAMETER:
        return True
    return any(_is_fetched(origin, facts) for origin in flow.origins(node, facts))


def _is_fetched(node: ast.expr, facts: Facts) -> bool:
    """It is looked up on a layer, under a name that was registered at run time."""
    if isinstance(node, ast.Subscript):
        return syntax.attribute_name(node.value) == "_parameters"
    if isinstance(node, ast.Attribute):
        return facts[node].is_unknown and not facts[node.value].is_tensor
    return facts.callee(node) == "builtins.getattr"


def _is_set_on_layer(node: ast.AST, facts: Facts) -> bool:
    parent = facts.parents[node]
    if isinstance(parent, ast.Assign) and node is parent.value:
        return any(isinstance(target, ast.Attribute) and target.attr != "data" for target in parent.targets)
    return isinstance(parent, ast.Call) and facts.callee(parent) == "builtins.setattr" and parent.args[-1] is node
