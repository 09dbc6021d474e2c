"""A backward pass that was given a Variable as its gradient kept the graph, and built one for the gradients.

`create_graph` now defaults to False whatever is passed, so a second pass raises, and a penalty on the result of
`autograd.grad` has no gradient. `grad` gets `create_graph=True`, and `backward` gets `retain_graph=True`.
"""

import ast

from torch_migrate.transforms.domain.values import leaves
from torch_migrate.transforms.facts import Facts, operations, syntax
from torch_migrate.transforms.ruleset.edits import Arguments
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Report, Rule, safe

rule = Rule(
    "kept-graph",
    __doc__,
    example=Example(
        "autograd.grad(y, x, Variable(ones))",
        "autograd.grad(y, x, ones, create_graph=True)",
        setup="from torch import autograd\nfrom torch.autograd import Variable",
    ),
    releases=LEGACY_ONLY,
)


@rule.on_call("torch.autograd.grad")
def build_graph(node: ast.Call, facts: Facts) -> Report | None:
    if not _kept_by_default(node, facts, gradient_at=2):
        return None
    return safe(node, "given a Variable, this built a graph", Arguments(node, add=["create_graph=True"]))


@rule.on_call("torch.autograd.backward")
def function(node: ast.Call, facts: Facts) -> Report | None:
    return _retain_graph(node, facts, gradient_at=1)


@rule.on_method("backward")
def method(node: ast.Call, facts: Facts) -> Report | None:
    if not operations.is_tensor_method(node, facts, distinctive=True):
        return None
    return _retain_graph(node, facts, gradient_at=0)


def _retain_graph(call: ast.Call, facts: Facts, gradient_at: int) -> Report | None:
    retain_graph = syntax.argument(call, gradient_at + 1, "retain_graph", "retain_variables")
    if retain_graph or not _kept_by_default(call, facts, gradient_at):
        return None
    return safe(call, "given a Variable, this kept the graph", Arguments(call, add=["retain_graph=True"]))


def _kept_by_default(call: ast.Call, facts: Facts, gradient_at: int) -> bool:
    """In all three signatures, the gradient is followed by `retain_graph` and then `create_graph`."""
    gradient = syntax.argument(call, gradient_at, "gradient", "grad_variables", "grad_outputs")
    create_graph = syntax.argument(call, gradient_at + 2, "create_graph")
    if gradient is None or create_graph or syntax.has_stars(call):
        return False
    if syntax.attribute_name(gradient) == "grad":
        return False  # A `.grad` was volatile.
    return any(leaf.is_tensor and leaf.variable and not leaf.volatile for leaf in leaves(facts[gradient]))
