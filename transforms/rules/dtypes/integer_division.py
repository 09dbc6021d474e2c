"""`/` on integer tensors truncated; now it gives floats.

It becomes `torch.div(..., rounding_mode="trunc")`. `//` would not do: it rounds negative numbers the other way. Where
the dtype is unknown, the rewrite is made if the result is used as an index. Where the value is an integer tensor only
in some calls or rounds, or may be one, the choice is made at run time. Until 1.13, `//` on any tensor truncated too; it
is left where the result is an index, which is taken not to be negative.
"""

import ast

from torch_migrate.transforms.domain.dtypes import PROMOTED_SINCE, TRUE_DIVISION_SINCE
from torch_migrate.transforms.domain.values import ELEMENT, FLOATS, INTEGERS, MAYBE_INTEGER, POSSIBLE, Value
from torch_migrate.transforms.facts import Facts, lookups, operations, syntax, tensors
from torch_migrate.transforms.ruleset import templates
from torch_migrate.transforms.ruleset.edits import Arguments, Code, Edit, Helper, Rename, Replace
from torch_migrate.transforms.ruleset.rule import (
    Example,
    Releases,
    Report,
    Rule,
    assumed,
    fix,
    manual,
    safe,
    unless_proved,
)

rule = Rule(
    "integer-division",
    __doc__,
    example=Example(
        "beam = best_ids / vocabulary",
        'beam = torch.div(best_ids, vocabulary, rounding_mode="trunc")',
        setup="import torch\nbest_scores, best_ids = torch.rand(20).topk(5)",
    ),
    errors=(
        r"Integer division of tensors using div or / is no longer supported",
        r"result type Float can't be cast to the desired output type (Long|Int|Byte)",
        r"tensors used as indices must be long",
        r"index_select\(\): Expected dtype int32 or int64",
    ),
    releases=Releases(before=TRUE_DIVISION_SINCE),
)

MESSAGE = "dividing an integer tensor truncated, and now gives floats"
TRUNCATE = 'rounding_mode="trunc"'
BY_DTYPE = 'rounding_mode=None if $0.is_floating_point() else "trunc"'
DOUBT = "it may be one of the project's integer tensors"
_DIVIDE = "_divide"


@rule.on(ast.BinOp)
def operator(node: ast.BinOp, facts: Facts) -> Report | None:
    if not isinstance(node.op, ast.Div):
        return None
    edit = Replace(node, f"${{torch.div}}($0, $1, {TRUNCATE})", node.left, node.right)
    if not _is_in_doubt(node.left, node.right, facts):
        return _divide(node, facts[node.left], facts[node.right], edit, facts)
    if facts.function_name(node).startswith(_DIVIDE):
        return None
    if facts[node.left].is_tensor and (report := _if_used_as_index(node, edit, facts)):
        return report
    return assumed(node, MESSAGE, DOUBT, Replace(node, "${_divide}($0, $1)", node.left, node.right, _helper(facts)))


def _is_in_doubt(dividend: ast.expr, divisor: ast.expr, facts: Facts) -> bool:
    """It is an integer tensor on some paths, and may be something else on others."""
    value = facts[dividend]
    if not value.may_be(MAYBE_INTEGER) or facts[divisor].dtype in FLOATS:
        return False
    if facts.era.legacy and value.is_scalar:
        return False
    if (
        facts.era.legacy and value.tags & ELEMENT
    ):  # A number or a row. A sum of a mask's items is nearly always a count.
        return value.dtype != "uint8"
    return value.dtype is None or value.evidence <= POSSIBLE


def _helper(facts: Facts) -> Helper:
    source = f'''
def $name(a, b):
    """`a / b` as old torch had it: the elements of an integer tensor are truncated."""
    if {_was_truncated(facts)}:
        return ${{torch.div}}(a, b, {TRUNCATE})
    return a / b
'''
    return Helper(_DIVIDE, source)


def _in_place_helper(facts: Facts) -> Helper:
    source = f'''
def $name(a, b):
    """`a /= b` as old torch had it: the elements of an integer tensor are truncated."""
    if {_was_truncated(facts)}:
        return a.div_(b, {TRUNCATE})
    a /= b
    return a
'''
    return Helper(f"{_DIVIDE}_", source)


def _was_truncated(facts: Facts) -> str:
    if facts.era.legacy:  # What is 0-d today was a Python number.
        return "${torch.is_tensor}(a) and a.dim() > 0 and not a.is_floating_point()"
    return "${torch.is_tensor}(a) and not a.is_floating_point()"


def _by_dtype(node: ast.AST, dividend: ast.expr, edit: Edit) -> Report:
    """`edit` names the dividend a second time."""
    if syntax.is_repeatable(dividend):
        return assumed(node, MESSAGE, DOUBT, edit)
    return manual(node, f"{MESSAGE}; {DOUBT}", f"pass `{TRUNCATE}` where it is one")


@rule.on(ast.AugAssign)
def in_place(node: ast.AugAssign, facts: Facts) -> Report | None:
    if not isinstance(node.op, ast.Div) or facts.function_name(node).startswith(_DIVIDE):
        return None
    value = facts[node.target]
    if _is_in_doubt(node.target, node.value, facts):
        if value.is_tensor and value.evidence > POSSIBLE and not value.tags & ELEMENT:
            edit = Replace(node, f"$0.div_($1, {BY_DTYPE})", node.target, node.value)
        else:
            edit = Replace(node, "$0 = ${_divide_}($0, $1)", node.target, node.value, _in_place_helper(facts))
        return _by_dtype(node, node.target, edit)
    if not value.is_tensor:
        return None
    edit = Replace(node, f"$0.div_($1, {TRUNCATE})", node.target, node.value)
    return _divide(node, facts[node.target], facts[node.value], edit, facts)


@rule.on_method("div", "div_")
@rule.on_call("torch.div")
def method(node: ast.Call, facts: Facts) -> Report | None:
    operands = operations.operands(node, facts)
    if len(operands) != 2 or syntax.has_stars(node) or syntax.argument(node, None, "rounding_mode"):
        return None
    if _is_in_doubt(operands[0], operands[1], facts):
        if syntax.is_repeatable(operands[0]) or node.keywords:
            return _by_dtype(node, operands[0], Arguments(node, add=[Code(BY_DTYPE, operands[0])]))
        helper = _in_place_helper(facts) if syntax.method_name(node) == "div_" else _helper(facts)
        return assumed(node, MESSAGE, DOUBT, templates.replace(node, templates.call(helper, *operands)))
    return _divide(node, facts[operands[0]], facts[operands[1]], Arguments(node, add=[TRUNCATE]), facts)


def _divide(node: ast.AST, dividend: Value, divisor: Value, edit: Edit, facts: Facts) -> Report | None:
    tensor = dividend if dividend.is_tensor else divisor
    if not tensor.is_tensor:
        return None
    if facts.era.legacy and tensor.is_scalar and tensor.variable is None:
        return None  # It may have been a Python number.
    may_be_number = bool(tensor.tags & ELEMENT)
    if tensor.dtype is None and not may_be_number:
        return _if_used_as_index(node, edit, facts)
    if not tensors.is_integer(tensor):
        return None
    if divisor.is_tensor and divisor.dtype is not None and divisor.dtype not in INTEGERS:
        return None
    if divisor.dtype == "float":
        return _by_float(node, tensor, divisor, facts)
    if may_be_number:
        return _if_used_as_index(node, edit, facts)
    return fix(node, MESSAGE, unless_proved(tensor, "it holds integers"), edit)


def _by_float(node: ast.AST, tensor: Value, divisor: Value, facts: Facts) -> Report | None:
    if facts.era.legacy and tensor.variable is not True:
        return None  # This raised, so it must have been a number.
    if facts.era.release >= PROMOTED_SINCE:
        return None
    return manual(node, f"{MESSAGE}; the divisor was truncated too", "call `.float()` first if a fraction was meant")


def _if_used_as_index(node: ast.AST, edit: Edit, facts: Facts) -> Report | None:
    if lookups.is_used_as_index(node, facts):
        return assumed(node, MESSAGE, "the result is used as an index", edit)
    return None


FLOOR_TRUNCATED = Releases(since=(0, 4), before=(1, 13))
FLOOR_MESSAGE = "floor division of a tensor rounded towards zero, and now rounds down"


@rule.only_for(FLOOR_TRUNCATED)
@rule.on(ast.BinOp, ast.AugAssign)
def floor_operator(node: ast.BinOp | ast.AugAssign, facts: Facts) -> Report | None:
    if not isinstance(node.op, ast.FloorDiv):
        return None
    if isinstance(node, ast.AugAssign):
        tensor, edit = facts[node.target], Replace(node, f"$0.div_($1, {TRUNCATE})", node.target, node.value)
    else:
        tensor = facts[node.left] if facts[node.left].is_tensor else facts[node.right]
        edit = Replace(node, f"${{torch.div}}($0, $1, {TRUNCATE})", node.left, node.right)
    if not tensor.is_tensor or tensor.evidence is POSSIBLE or lookups.is_used_as_index(node, facts):
        return None
    return fix(node, FLOOR_MESSAGE, unless_proved(tensor, "it is a tensor"), edit)


@rule.only_for(FLOOR_TRUNCATED)
@rule.on_call("torch.floor_divide")
@rule.on_method("floor_divide")
def floor_function(node: ast.Call, facts: Facts) -> Report | None:
    if facts.callee(node) != "torch.floor_divide" and not operations.is_tensor_method(node, facts):
        return None
    rename = Replace(node.func, "${torch.div}") if facts.callee(node) else Rename(syntax.method_of(node), "div")
    return safe(node, FLOOR_MESSAGE, rename, Arguments(node, add=[TRUNCATE]))
