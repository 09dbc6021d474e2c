"""An empty tensor had no dimensions; now it has at least one, of size 0.

So `x.dim() == 0`, the usual test for an empty selection, is never true. It becomes a test of `numel()`.
"""

import ast

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.edits import Rename, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, safe

rule = Rule("empty-tensor", __doc__, example=("if kept.dim() == 0:", "if kept.numel() == 0:"), legacy_only=True)

MESSAGE = "only an empty tensor had no dimensions; now only a scalar has none"


def _is_test_for_zero(node: ast.AST, facts: Facts) -> bool:
    parent = facts.parents[node]
    if isinstance(parent, ast.Compare) and len(parent.ops) == 1 and node is parent.left:
        bound = 1 if isinstance(parent.ops[0], ast.Lt | ast.GtE) else 0
        return syntax.is_constant(parent.comparators[0], bound)
    return node is getattr(parent, "test", None) or (isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not))


@rule.on_method("dim", "ndimension")
def dimensions(node: ast.Call, facts: Facts) -> Report | None:
    if facts[syntax.receiver(node)].is_tensor and _is_test_for_zero(node, facts):
        return safe(node, MESSAGE, Rename(syntax.method_of(node), "numel"))
    return None


@rule.on_call("builtins.len")
def length_of_size(node: ast.Call, facts: Facts) -> Report | None:
    size = node.args[0] if node.args else None
    size = size.func if isinstance(size, ast.Call) and not size.args else size
    if (
        isinstance(size, ast.Attribute)
        and size.attr in ("size", "shape")
        and facts[size.value].is_tensor
        and _is_test_for_zero(node, facts)
    ):
        return safe(node, MESSAGE, Replace(node, "$0.numel()", size.value))
    return None
