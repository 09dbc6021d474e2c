"""A backward pass that was given a Variable as its gradient kept the graph, and built one for the gradients.

`create_graph` now defaults to False whatever is passed, so a second pass raises, and a penalty on the result of
`autograd.grad` has no gradient. `grad` gets `create_graph=True`, and `backward` gets `retain_graph=True`.
"""

import ast

from torch_migrate.transforms.domain.values import leaves
from torch_migrate.transforms.facts import Facts, operations, syntax
from torch_migrate.transforms.ruleset.edits import Arguments
from torch_migrate.transforms.ruleset.rule import Report, Rule, safe

rule = Rule(
    "kept-graph",
    __doc__,
    example=("autograd.grad(y, x, Variable(ones))", "autograd.grad(y, x, ones, create_graph=True)"),
    legacy_only=True,
)

GRADIENT_AT = {"torch.autograd.grad": 2, "torch.autograd.backward": 1, "": 0}


@rule.on_call("torch.autograd.grad", "torch.autograd.backward")
@rule.on_method("backward")
def keep(node: ast.Call, facts: Facts) -> Report | None:
    name = facts.callee(node)
    if (
        name not in GRADIENT_AT
        or syntax.has_stars(node)
        or not (name or operations.is_tensor_method(node, facts, True))
    ):
        return None
    at = GRADIENT_AT[name]
    gradient = syntax.argument(node, at, "gradient", "grad_variables", "grad_outputs")
    if gradient is None or syntax.argument(node, at + 2, "create_graph") or getattr(gradient, "attr", "") == "grad":
        return None
    if not any(leaf.is_tensor and leaf.variable and not leaf.volatile for leaf in leaves(facts[gradient])):
        return None
    if name.endswith(".grad"):
        return safe(node, "given a Variable, this built a graph", Arguments(node, add=["create_graph=True"]))
    if syntax.argument(node, at + 1, "retain_graph", "retain_variables"):
        return None
    return safe(node, "given a Variable, this kept the graph", Arguments(node, add=["retain_graph=True"]))
