"""An empty tensor had no dimensions; now it has at least one, of size 0.

So `x.dim() == 0`, the usual test for an empty selection, is never true. It becomes a test of `numel()`.
"""

import ast

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.edits import Rename, Replace
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Report, Rule, safe

rule = Rule(
    "empty-tensor",
    __doc__,
    example=Example(
        "found_none = kept.dim() == 0", "found_none = kept.numel() == 0", setup="import torch\nkept = torch.nonzero(x)"
    ),
    releases=LEGACY_ONLY,
)

MESSAGE = "only an empty tensor had no dimensions; now only a scalar has none"


def _is_test_for_zero(node: ast.AST, facts: Facts) -> bool:
    match parent := facts.parents[node]:
        case ast.Compare(left, [ast.Lt() | ast.GtE()], [bound]) if left is node:
            return syntax.is_constant(bound, 1)
        case ast.Compare(left, [_], [bound]) if left is node:
            return syntax.is_constant(bound, 0)
        case ast.UnaryOp(ast.Not()):
            return True
    return syntax.is_test_of(node, parent)


@rule.on_method("dim", "ndimension")
def dimensions(node: ast.Call, facts: Facts) -> Report | None:
    if facts.function_name(node).startswith(("_unbox", "_divide")):  # An earlier run's helpers.
        return None
    if facts[syntax.receiver(node)].is_tensor and _is_test_for_zero(node, facts):
        return safe(node, MESSAGE, Rename(syntax.method_of(node), "numel"))
    return None


@rule.on_call("builtins.len")
def length_of_size(node: ast.Call, facts: Facts) -> Report | None:
    """`len(x.size())` and `len(x.shape)`"""
    if not node.args:
        return None
    size = node.args[0]
    if isinstance(size, ast.Call) and not size.args:
        size = size.func
    if not isinstance(size, ast.Attribute) or size.attr not in ("size", "shape"):
        return None
    if facts[size.value].is_tensor and _is_test_for_zero(node, facts):
        return safe(node, MESSAGE, Replace(node, "$0.numel()", size.value))
    return None
