"""`/` on integer tensors truncated; now it gives floats.

It becomes `torch.div(..., rounding_mode="trunc")`. `//` would not do: it rounds negative numbers the other way.
Where the dtype is unknown, the rewrite is made if the result is used as an index.
"""

import ast

from torch_migrate.transforms.domain.values import ELEMENT, FLOATS, INTEGERS, Value
from torch_migrate.transforms.facts import Facts, flow, lookups, syntax
from torch_migrate.transforms.ruleset.edits import Arguments, Edit, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, assumed, fix, manual

rule = Rule(
    "integer-division",
    __doc__,
    example=("beam = best_ids / vocabulary", 'beam = torch.div(best_ids, vocabulary, rounding_mode="trunc")'),
    errors=(
        r"Integer division of tensors using div or / is no longer supported",
        r"result type Float can't be cast to the desired output type (Long|Int|Byte)",
        r"tensors used as indices must be long",
        r"index_select\(\): Expected dtype int32 or int64",
    ),
)

TRUNCATED_UNTIL = (1, 6)
MESSAGE = "dividing an integer tensor truncated, and now gives floats"
TRUNCATE = 'rounding_mode="trunc"'


def _divide(node: ast.AST, a: Value, b: Value, edit: Edit, facts: Facts) -> Report | None:
    tensor = a if a.is_tensor else b
    if (
        facts.era.release >= TRUNCATED_UNTIL
        or not tensor.is_tensor
        or (tensor.is_scalar and tensor.variable is None and facts.era.legacy)
    ):
        return None
    if tensor.dtype is None and not tensor.tags & ELEMENT and _is_index(node, facts):
        return assumed(node, MESSAGE, "the result is used as an index", edit)
    if tensor.dtype not in INTEGERS or (b.is_tensor and b.dtype is not None and b.dtype not in INTEGERS):
        return None
    if b.dtype == "float" and not b.is_tensor:
        exact = isinstance(b.const, float) and b.const.is_integer()
        if tensor.variable is not True and facts.era.legacy:
            return None  # This raised, so it must have been a number.
        return (
            manual(node, f"{MESSAGE}; the divisor was truncated too", "call `.float()` first if a fraction was meant")
            if exact or b.const is None
            else None
        )
    if tensor.tags & ELEMENT:
        return assumed(node, MESSAGE, "the result is used as an index", edit) if _is_index(node, facts) else None
    return fix(node, MESSAGE, None if tensor.sure else "as far as its origin is known, it holds integers", edit)


def _is_index(node: ast.AST, facts: Facts) -> bool:
    for use in flow.aliases(node, facts):
        parent = facts.parents[use]
        if isinstance(parent, ast.Subscript) and use is parent.slice:
            return True
        if isinstance(parent, ast.Call) and (found := lookups.lookup(parent, facts)) and found.indices is use:
            return True
    return False


@rule.on(ast.BinOp)
def operator(node: ast.BinOp, facts: Facts) -> Report | None:
    if not isinstance(node.op, ast.Div):
        return None
    variants = facts.variants(node.left)
    truncated = [value for value in variants if value.is_tensor and value.rank != 0 and value.dtype in INTEGERS]
    if truncated and any(value.is_number or value.dtype in FLOATS for value in variants):
        message = f"{MESSAGE}; this is given integer tensors, and other values too"
        return manual(node, message, f"use `torch.div(..., {TRUNCATE})` for those") if facts.era.legacy else None
    edit = Replace(node, f"${{torch.div}}($0, $1, {TRUNCATE})", node.left, node.right)
    return _divide(node, facts[node.left], facts[node.right], edit, facts)


@rule.on(ast.AugAssign)
def in_place(node: ast.AugAssign, facts: Facts) -> Report | None:
    if not isinstance(node.op, ast.Div) or not facts[node.target].is_tensor:
        return None
    edit = Replace(node, f"$0.div_($1, {TRUNCATE})", node.target, node.value)
    return _divide(node, facts[node.target], facts[node.value], edit, facts)


@rule.on_method("div", "div_")
@rule.on_call("torch.div")
def method(node: ast.Call, facts: Facts) -> Report | None:
    operands = node.args if facts.callee(node) or not syntax.method_name(node) else [syntax.receiver(node), *node.args]
    if len(operands) != 2 or syntax.has_stars(node) or syntax.argument(node, None, "rounding_mode"):
        return None
    return _divide(node, facts[operands[0]], facts[operands[1]], Arguments(node, add=[TRUNCATE]), facts)
