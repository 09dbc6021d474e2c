"""`/` on integer tensors truncated; now it gives floats.

It becomes `torch.div(..., rounding_mode="trunc")`. `//` would not do: it rounds negative numbers the other way.
Where the dtype is unknown, the rewrite is made if the result is used as an index.
"""

import ast

from torch_migrate.transforms.domain.values import ELEMENT, FLOATS, INTEGERS, Value
from torch_migrate.transforms.facts import Facts, flow, lookups, operations, syntax
from torch_migrate.transforms.ruleset.edits import Arguments, Edit, Replace
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, assumed, fix, manual, unless_sure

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
    releases=Releases(before=(1, 6)),
)

MESSAGE = "dividing an integer tensor truncated, and now gives floats"
TRUNCATE = 'rounding_mode="trunc"'


@rule.on(ast.BinOp)
def operator(node: ast.BinOp, facts: Facts) -> Report | None:
    if not isinstance(node.op, ast.Div):
        return None
    if _differs_between_calls(node.left, facts):
        if not facts.era.legacy:
            return None
        message = f"{MESSAGE}; this is given integer tensors, and other values too"
        return manual(node, message, f"use `torch.div(..., {TRUNCATE})` for those")
    edit = Replace(node, f"${{torch.div}}($0, $1, {TRUNCATE})", node.left, node.right)
    return _divide(node, facts[node.left], facts[node.right], edit, facts)


def _differs_between_calls(dividend: ast.expr, facts: Facts) -> bool:
    variants = facts.variants(dividend)
    truncated = any(value.is_tensor and value.rank != 0 and value.dtype in INTEGERS for value in variants)
    return truncated and any(value.is_number or value.dtype in FLOATS for value in variants)


@rule.on(ast.AugAssign)
def in_place(node: ast.AugAssign, facts: Facts) -> Report | None:
    if not isinstance(node.op, ast.Div) or not facts[node.target].is_tensor:
        return None
    edit = Replace(node, f"$0.div_($1, {TRUNCATE})", node.target, node.value)
    return _divide(node, facts[node.target], facts[node.value], edit, facts)


@rule.on_method("div", "div_")
@rule.on_call("torch.div")
def method(node: ast.Call, facts: Facts) -> Report | None:
    operands = operations.operands(node, facts)
    if len(operands) != 2 or syntax.has_stars(node) or syntax.argument(node, None, "rounding_mode"):
        return None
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
    if tensor.dtype not in INTEGERS:
        return None
    if divisor.is_tensor and divisor.dtype is not None and divisor.dtype not in INTEGERS:
        return None
    if divisor.dtype == "float":
        return _by_float(node, tensor, divisor, facts)
    if may_be_number:
        return _if_used_as_index(node, edit, facts)
    return fix(node, MESSAGE, unless_sure(tensor, "it holds integers"), edit)


def _by_float(node: ast.AST, tensor: Value, divisor: Value, facts: Facts) -> Report | None:
    if facts.era.legacy and tensor.variable is not True:
        return None  # This raised, so it must have been a number.
    is_whole = isinstance(divisor.const, float) and divisor.const.is_integer()
    if not is_whole and divisor.const is not None:
        return None
    return manual(node, f"{MESSAGE}; the divisor was truncated too", "call `.float()` first if a fraction was meant")


def _if_used_as_index(node: ast.AST, edit: Edit, facts: Facts) -> Report | None:
    if any(_is_index(use, facts) for use in flow.aliases(node, facts)):
        return assumed(node, MESSAGE, "the result is used as an index", edit)
    return None


def _is_index(use: ast.AST, facts: Facts) -> bool:
    call = facts.parents[use]
    if isinstance(call, ast.Call) and (found := lookups.lookup(call, facts)):
        return found.indices is use
    return flow.is_index(use, facts)
