"""Masks were uint8; comparisons now give bool, and masking operations demand it.

`1 - mask` raises and becomes `~mask`. Adding masks used to count, and is now a logical or; subtracting them raises:
both get `.byte()`. A uint8 tensor that is used as a mask gets `.bool()`, and `~` on one, which would now give 254 and
255, becomes a comparison with 0. Where a value is a mask only in some calls, or may be one, a small function decides at
run time.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.dtypes import BOOL_MASKS_SINCE
from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import FOREIGN, INTEGERS, MAYBE_MASK, POSSIBLE, Value
from torch_migrate.transforms.facts import Facts, flow, operations, syntax, tensors
from torch_migrate.transforms.ruleset.edits import Edit, Helper, Replace, append
from torch_migrate.transforms.ruleset.rule import (
    Example,
    Releases,
    Report,
    Rule,
    assumed,
    fix,
    manual,
    note,
    safe,
    unless_proved,
)

rule = Rule(
    "masks",
    __doc__,
    example=Example(
        "tokens.masked_select(1 - padding)",
        "tokens.masked_select(~padding)",
        setup="import torch\ntokens = torch.LongTensor([4, 2, 0])\npadding = tokens == 0",
    ),
    errors=(
        r"Subtraction, the `-` operator, with (a|two) bool tensors? is not supported",
        r"masked_(fill|select|scatter)_?.*(only supports boolean masks|expected BoolTensor)",
        r"indexing with dtype torch\.uint8 is now deprecated",
        r"only bool and floating types of (key_padding|attn)_mask are supported",
        r"arg(max|min)\(\): does not support bool input|topk does not support bool",
        r"Negation, the `-` operator, on a bool tensor is not supported",
        r"where expected condition to be a boolean tensor|where received a uint8 condition tensor",
        r"Expected object of scalar type Bool but got scalar type Byte",
    ),
)

BYTE_MASKS = Releases(before=BOOL_MASKS_SINCE)
SUBTRACTED = "a bool mask cannot be subtracted"
ADDED = "adding masks counted, and is now a logical or"
HELD_NUMBERS = "this mask held the numbers 0 and 1, and now holds bools"
DOUBT = "it may be one of the project's masks"
_ONE_MINUS = Helper(
    "_one_minus",
    '''
def $name(x):
    """`1 - x`, for a mask too."""
    return ~x if ${torch.is_tensor}(x) and x.dtype == ${torch.bool} else 1 - x
''',
)
_AS_BYTES = Helper(
    "_as_bytes",
    '''
def $name(x):
    """A mask as the zeros and ones that it used to be; anything else as it is."""
    return x.byte() if ${torch.is_tensor}(x) and x.dtype == ${torch.bool} else x
''',
)
_ATTENTION_MASKS = {
    *("attn_mask", "mask", "src_mask", "tgt_mask", "memory_mask"),
    *("key_padding_mask", "src_key_padding_mask", "tgt_key_padding_mask", "memory_key_padding_mask"),
}
# These give the same answer for an array of bools.
_SAME_ON_BOOL_ARRAY = ("sum", "mean", "astype", "any", "all")


def _report(node: ast.AST, message: str, mask: Value, *edits: Edit) -> Report:
    return fix(node, message, unless_proved(mask, "it is a mask of this dtype"), *edits)


def _had_byte_masks(facts: Facts) -> bool:
    return facts.era.release < BOOL_MASKS_SINCE


def _is_in_doubt(node: ast.expr, facts: Facts) -> bool:
    """It is a mask on some paths, and may be something else on others."""
    value = facts[node]
    if not value.may_be(MAYBE_MASK) or syntax.variable_name(getattr(node, "func", None)).startswith(_AS_BYTES.name):
        return False
    return not value.is_mask or value.evidence <= POSSIBLE


def _is_unknown(value: Value) -> bool:
    """Beside a mask it may be another, since 0.3 wanted two tensors to be of one dtype."""
    return value.is_unknown and value.dtype in (None, "bool") and not value.tags & FOREIGN


def _as_bytes_if_masks(node: ast.AST, message: str, operands: list[ast.expr], facts: Facts) -> Report:
    edits = []
    for operand in operands:
        if facts[operand].is_mask and not _is_in_doubt(operand, facts):
            edits.append(append(operand, ".byte()"))
        else:
            edits.append(Replace(operand, "${_as_bytes}($0)", operand, _AS_BYTES))
    return assumed(node, message, DOUBT, *edits)


@rule.on(ast.BinOp)
def arithmetic(node: ast.BinOp, facts: Facts) -> Report | None:
    if isinstance(node.op, ast.Sub):
        return _subtracted(node, facts)
    if isinstance(node.op, ast.Add):
        return _added(node, facts)
    return None


def _added(node: ast.BinOp, facts: Facts) -> Report | None:
    left, right = facts[node.left], facts[node.right]
    if not _had_byte_masks(facts) or tensors.is_tested_for_nonzero(node, facts):  # Bools add up to their `or`.
        return None
    for side, other in ((node.left, right), (node.right, left)):
        if facts[side].is_mask and not _is_in_doubt(side, facts) and _is_unknown(other):
            return _report(node, ADDED, facts[side], append(side, ".byte()"))
    if not left.may_be(MAYBE_MASK) or not right.may_be(MAYBE_MASK):
        return None
    if _is_in_doubt(node.left, facts):
        return _as_bytes_if_masks(node, ADDED, [node.left], facts)
    return _report(node, ADDED, facts[node.left], append(node.left, ".byte()"))


def _subtracted(node: ast.BinOp, facts: Facts) -> Report | None:
    right, is_from_one = facts[node.right], syntax.is_constant(node.left, 1)
    doubtful = [side for side in (node.left, node.right) if _is_in_doubt(side, facts)]
    sides = [node.left, node.right]
    meets_unknown = any(facts[side].is_mask for side in sides) and any(_is_unknown(facts[side]) for side in sides)
    if is_from_one and doubtful:
        return _inverted_if_mask(node, facts)
    if (doubtful or meets_unknown) and _had_byte_masks(facts):
        maybe_masks = [side for side in sides if facts[side].may_be(MAYBE_MASK) or _is_unknown(facts[side])]
        return _as_bytes_if_masks(node, SUBTRACTED, maybe_masks, facts)
    if is_from_one and right.is_mask:
        return _report(node, SUBTRACTED, right, Replace(node, "~$0", node.right))
    if masks := [side for side in (node.left, node.right) if facts[side].is_mask and side not in doubtful]:
        return _report(node, SUBTRACTED, facts[masks[0]], *(append(mask, ".byte()") for mask in masks))
    if is_from_one and right.may_be_tensor and right.dtype is None and _is_used_as_mask(node, facts):
        return safe(node, SUBTRACTED, Replace(node, "$0 == 0", node.right))  # This is right for any dtype.
    return None


def _inverted_if_mask(node: ast.BinOp, facts: Facts) -> Report | None:
    if _is_used_as_mask(node, facts):
        return safe(node, SUBTRACTED, Replace(node, "$0 == 0", node.right))
    if not _had_byte_masks(facts) or facts.function_name(node).startswith(_ONE_MINUS.name):
        return None
    return assumed(node, SUBTRACTED, DOUBT, Replace(node, "${_one_minus}($0)", node.right, _ONE_MINUS))


@rule.on(ast.AugAssign)
def accumulate(node: ast.AugAssign, facts: Facts) -> Report | None:
    total = facts[node.target]
    if not total.is_mask or not isinstance(node.target, ast.Name) or not _had_byte_masks(facts):
        return None
    change = "$1" if facts[node.value].is_number else "$1.byte()"
    if isinstance(node.op, ast.Add):
        return _report(node, ADDED, total, Replace(node, "$0 = $0.byte() + $1", node.target, node.value))
    if isinstance(node.op, ast.Sub):
        return _report(node, SUBTRACTED, total, Replace(node, f"$0 = $0.byte() - {change}", node.target, node.value))
    if isinstance(node.op, ast.Mult) and facts[node.value].is_number:
        return _report(node, HELD_NUMBERS, total, Replace(node, "$0 = $0.byte() * $1", node.target, node.value))
    return None


@rule.only_for(BYTE_MASKS)
@rule.on(ast.UnaryOp)
def negate(node: ast.UnaryOp, facts: Facts) -> Report | None:
    if isinstance(node.op, ast.USub) and facts[node.operand].is_mask and not _is_in_doubt(node.operand, facts):
        return _report(node, HELD_NUMBERS, facts[node.operand], append(node.operand, ".byte()"))
    return None


@rule.only_for(BYTE_MASKS)
@rule.on_call(*(f"torch.{name}" for name in operations.having(Trait.NEEDS_NUMBERS)))
def operands_as_numbers(node: ast.Call, facts: Facts) -> Report | None:
    return _as_bytes(node, node.args, facts)


def _as_bytes(node: ast.AST, operands: list[ast.expr], facts: Facts) -> Report | None:
    masks = [operand for operand in operands if facts[operand].is_mask and not _is_in_doubt(operand, facts)]
    if not masks:
        return None
    return _report(node, HELD_NUMBERS, facts[masks[0]], *(append(mask, ".byte()") for mask in masks))


@rule.on(ast.UnaryOp)
def invert(node: ast.UnaryOp, facts: Facts) -> Report | None:
    if not isinstance(node.op, ast.Invert) or not _is_bytes(node.operand, facts) or not _had_byte_masks(facts):
        return None
    message = "`~` on uint8 was a logical not, and now gives 254 and 255"
    return _report(node, message, facts[node.operand], Replace(node, "$0 == 0", node.operand))


def _is_bytes(node: ast.expr, facts: Facts) -> bool:
    return facts[node].is_tensor and facts[node].dtype == "uint8"


def _is_used_as_mask(node: ast.AST, facts: Facts) -> bool:
    for use in flow.aliases(node, facts):
        call = facts.parents[use]
        takes_mask = syntax.method_name(call) in operations.having(Trait.TAKES_MASK)
        if takes_mask and isinstance(call, ast.Call) and _mask_of(call, facts) is use:
            return True
    return False


def _mask_of(call: ast.Call, facts: Facts) -> ast.expr | None:
    position = 1 if facts.callee(call) else 0  # The function takes the tensor first.
    return syntax.argument(call, position, "mask")


def _as_bool(mask: ast.expr, facts: Facts) -> Report:
    if isinstance(mask, ast.Call) and syntax.method_name(mask) == "byte":
        edit = Replace(mask, "$0.bool()", syntax.receiver(mask))
    else:
        edit = append(mask, ".bool()")
    return safe(mask, "a mask must be bool now", edit)


def _becomes_bool(mask: ast.expr, facts: Facts) -> bool:
    """Another edit of this rule makes it so."""
    match mask:
        case ast.UnaryOp(ast.Invert()):
            return facts[mask].dtype == "uint8" and _had_byte_masks(facts)
        case ast.BinOp(left, ast.Sub()):
            return syntax.is_constant(left, 1) and facts[mask].dtype is None
    return False


@rule.on_method(*operations.having(Trait.TAKES_MASK))
def masking(node: ast.Call, facts: Facts) -> Report | None:
    mask = _mask_of(node, facts)
    if mask is None or not facts[mask].may_be_tensor or facts[mask].dtype == "bool" or _becomes_bool(mask, facts):
        return None
    if facts[mask].dtype in INTEGERS or _had_byte_masks(facts):
        return _as_bool(mask, facts)
    return None


@rule.on_call("torch.where")
def condition(node: ast.Call, facts: Facts) -> Report | None:
    mask = syntax.argument(node, 0, "condition")
    if mask and syntax.argument_count(node) == 3 and _is_bytes(mask, facts) and not _becomes_bool(mask, facts):
        return _as_bool(mask, facts)
    return None


@rule.on(ast.keyword)
def attention(node: ast.keyword, facts: Facts) -> Report | None:
    call = facts.parents[node]
    if node.arg not in _ATTENTION_MASKS or not _is_bytes(node.value, facts) or _becomes_bool(node.value, facts):
        return None
    is_torchs = isinstance(call, ast.Call) and facts.made(call.func) and facts.is_a(call.func, "torch.nn.")
    return _as_bool(node.value, facts) if is_torchs else None


@rule.on(ast.Subscript)
def indexing(node: ast.Subscript, facts: Facts) -> Iterator[Report]:
    for index in syntax.indices(node):
        if _is_bytes(index, facts) and facts[node.value].may_be_tensor and not _becomes_bool(index, facts):
            yield _as_bool(index, facts)


@rule.only_for(BYTE_MASKS)
@rule.on_method(*operations.having(Trait.NEEDS_NUMBERS))
def as_numbers(node: ast.Call, facts: Facts) -> Report | None:
    mask = syntax.receiver(node)
    if not facts[mask].may_be(MAYBE_MASK):
        return None
    if syntax.method_name(node) == "numpy" and flow.next_method(node, facts) in _SAME_ON_BOOL_ARRAY:
        return None
    if syntax.method_name(node) in ("add", "sub") and not facts[mask].is_tensor:
        return None  # Sets and patterns have such methods too.
    if _is_in_doubt(mask, facts):
        return _as_bytes_if_masks(mask, HELD_NUMBERS, [mask], facts)
    return _as_bytes(mask, [mask, *node.args], facts)


@rule.only_for(BYTE_MASKS)
@rule.on_method("add_", "sub_", "addcmul_", "index_add_", "scatter_add_", "mul_", "div_", "fill_")
def counted_in_place(node: ast.Call, facts: Facts) -> Report | None:
    mask = syntax.receiver(node)
    if not facts[mask].is_mask or _is_in_doubt(mask, facts) or not node.args:
        return None
    is_sum, operand = syntax.method_name(node) not in ("mul_", "div_", "fill_"), facts[node.args[0]]
    if not is_sum and (not operand.is_number or operand.const in (0, 1)):
        return None
    if isinstance(mask, ast.Call | ast.Compare):
        return _as_bytes(node, [mask, *node.args], facts)
    return manual(node, HELD_NUMBERS, "call `.byte()` where the mask is made")


@rule.only_for(Releases(since=BYTE_MASKS.before, before=(1, 3)))
@rule.on_call("torch.argmax", "torch.argmin")
@rule.on_method("argmax", "argmin")
def position_in_bools(node: ast.Call, facts: Facts) -> Report | None:
    return _as_bytes(node, operations.operands(node, facts), facts)


@rule.on_method("sum")
def wrapped_count(node: ast.Call, facts: Facts) -> Report | None:
    mask = facts[syntax.receiver(node)]
    if facts.era.legacy and tensors.can_mask(mask) and (mask.variable or node.args):
        return note(node, "this sum of bytes wrapped around at 256, and is now exact")
    return None
