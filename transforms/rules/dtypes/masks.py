"""Masks were uint8; comparisons now give bool, and masking operations demand it.

`1 - mask` raises and becomes `~mask`. Adding masks used to count, and is now a logical or; subtracting them raises:
both get `.byte()`. A uint8 tensor that is used as a mask gets `.bool()`, and `~` on one, which would now give 254 and
255, becomes a comparison with 0.
"""

import ast

from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import Value
from torch_migrate.transforms.facts import Facts, flow, operations, syntax
from torch_migrate.transforms.ruleset.edits import Edit, Replace, append
from torch_migrate.transforms.ruleset.rule import Report, Rule, fix, note

rule = Rule(
    "masks",
    __doc__,
    example=("tokens.masked_select(1 - padding)", "tokens.masked_select(~padding)"),
    errors=(
        r"Subtraction, the `-` operator, with (a|two) bool tensors? is not supported",
        r"masked_(fill|select|scatter)_?.*(only supports boolean masks|expected BoolTensor)",
        r"indexing with dtype torch\.uint8 is now deprecated",
        r"Expected object of scalar type Bool but got scalar type Byte",
    ),
)

BOOL_SINCE = (1, 2)


def _report(node: ast.AST, message: str, value: Value, *edits: Edit) -> Report:
    return fix(
        node, message, None if value.sure else "as far as its origin is known, it is a mask of this dtype", *edits
    )


@rule.on(ast.BinOp)
def arithmetic(node: ast.BinOp, facts: Facts) -> Report | None:
    left, right = facts[node.left], facts[node.right]
    if isinstance(node.op, ast.Sub) and right.is_mask and syntax.is_constant(node.left, 1):
        return _report(node, "a bool mask cannot be subtracted", right, Replace(node, "~$0", node.right))
    if isinstance(node.op, ast.Sub) and (left.is_mask or right.is_mask):
        masks = [side for side in (node.left, node.right) if facts[side].is_mask]
        return _report(
            node, "a bool mask cannot be subtracted", facts[masks[0]], *(append(mask, ".byte()") for mask in masks)
        )
    if isinstance(node.op, ast.Add) and left.is_mask and right.is_mask and facts.era.release < BOOL_SINCE:
        return _report(node, "adding masks counted, and is now a logical or", left, append(node.left, ".byte()"))
    if (
        isinstance(node.op, ast.Sub)
        and syntax.is_constant(node.left, 1)
        and right.may_be_tensor
        and right.dtype is None
        and _is_used_as_mask(node, facts)
    ):
        return fix(node, "a bool mask cannot be subtracted", None, Replace(node, "$0 == 0", node.right))
    return None


@rule.on(ast.AugAssign)
def accumulate(node: ast.AugAssign, facts: Facts) -> Report | None:
    target = facts[node.target]
    if (
        isinstance(node.op, ast.Add | ast.Sub)
        and target.is_mask
        and isinstance(node.target, ast.Name)
        and facts.era.release < BOOL_SINCE
    ):
        template = "$0 = $0.byte() + $1" if isinstance(node.op, ast.Add) else "$0 = $0.byte() - $1.byte()"
        return _report(
            node,
            "adding masks counted, and is now a logical or",
            target,
            Replace(node, template, node.target, node.value),
        )
    return None


@rule.on(ast.UnaryOp)
def invert(node: ast.UnaryOp, facts: Facts) -> Report | None:
    value = facts[node.operand]
    if (
        isinstance(node.op, ast.Invert)
        and value.is_tensor
        and value.dtype == "uint8"
        and facts.era.release < BOOL_SINCE
    ):
        return _report(
            node,
            "`~` on uint8 was a logical not, and now gives 254 and 255",
            value,
            Replace(node, "$0 == 0", node.operand),
        )
    return None


def _is_used_as_mask(node: ast.AST, facts: Facts) -> bool:
    calls = ((use, facts.parents[use]) for use in flow.aliases(node, facts))
    return any(
        isinstance(call, ast.Call)
        and syntax.method_name(call) in operations.having(Trait.TAKES_MASK)
        and _mask_of(call, facts) is use
        for use, call in calls
    )


def _mask_of(call: ast.Call, facts: Facts) -> ast.expr | None:
    return syntax.argument(call, 1 if facts.callee(call) else 0, "mask")


def _as_bool(mask: ast.expr, facts: Facts) -> Report:
    if isinstance(mask, ast.Call) and syntax.method_name(mask) == "byte":
        edit = Replace(mask, "$0.bool()", syntax.receiver(mask))
    else:
        edit = append(mask, ".bool()")
    return fix(mask, "a mask must be bool now", None, edit)


def _becomes_bool(mask: ast.expr, facts: Facts) -> bool:
    """Another edit of this rule makes it so."""
    if isinstance(mask, ast.UnaryOp):
        return isinstance(mask.op, ast.Invert) and facts[mask].dtype == "uint8" and facts.era.release < BOOL_SINCE
    return (
        isinstance(mask, ast.BinOp)
        and isinstance(mask.op, ast.Sub)
        and syntax.is_constant(mask.left, 1)
        and facts[mask].dtype is None
    )


@rule.on_method(*operations.having(Trait.TAKES_MASK))
def masking(node: ast.Call, facts: Facts) -> Report | None:
    mask = _mask_of(node, facts)
    if mask is None or not facts[mask].may_be_tensor or facts[mask].dtype == "bool" or _becomes_bool(mask, facts):
        return None
    return _as_bool(mask, facts) if facts[mask].dtype == "uint8" or facts.era.release < BOOL_SINCE else None


@rule.on(ast.Subscript)
def indexing(node: ast.Subscript, facts: Facts) -> list[Report]:
    parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    masks = [
        part
        for part in parts
        if facts[part].is_tensor and facts[part].dtype == "uint8" and not _becomes_bool(part, facts)
    ]
    return [_as_bool(mask, facts) for mask in masks if facts[node.value].may_be_tensor]


@rule.on_method(*operations.having(Trait.NEEDS_NUMBERS))
def as_numbers(node: ast.Call, facts: Facts) -> Report | None:
    mask = syntax.receiver(node)
    if syntax.method_name(node) == "numpy" and flow.next_method(node, facts) in ("sum", "mean", "astype", "any", "all"):
        return None
    if facts.era.legacy and facts[mask].is_mask:
        return _report(
            mask, "this mask held the numbers 0 and 1, and now holds bools", facts[mask], append(mask, ".byte()")
        )
    return None


@rule.on_method("sum")
def wrapped_count(node: ast.Call, facts: Facts) -> Report | None:
    mask = facts[syntax.receiver(node)]
    if facts.era.legacy and mask.is_tensor and mask.dtype in ("bool", "uint8") and (mask.variable or node.args):
        return note(node, "this sum of bytes wrapped around at 256, and is now exact")
    return None
