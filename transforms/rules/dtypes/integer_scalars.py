"""A float that met an integer tensor was truncated first; now the result is a float tensor.

`counts * 0.5` gave zeros. That was hardly ever meant, so neither result can be assumed, and the place is reported. A
whole float is written as an integer, so that `100. * correct / total` is still truncated. The bounds of `clamp` were
truncated until 1.12, and get an `int()`.
"""

import ast
import math

from torch_migrate.transforms.domain.dtypes import PROMOTED_SINCE
from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import FLOATS
from torch_migrate.transforms.facts import Facts, flow, operations, syntax, tensors
from torch_migrate.transforms.ruleset.edits import Edit, Replace
from torch_migrate.transforms.ruleset.rule import (
    Example,
    Releases,
    Report,
    Rule,
    fix,
    manual,
    safe,
    unless_proved,
)

rule = Rule(
    "integer-scalars",
    __doc__,
    example=Example(
        "weights = counts * 0.5",
        "weights = counts.float() * 0.5",
        setup="import torch\ncounts = torch.autograd.Variable(torch.LongTensor([1, 2]))",
        by_hand=True,
    ),
    errors=(r"result type Float can't be cast to the desired output type (Long|long int)",),
    releases=Releases(before=PROMOTED_SINCE),
)

_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Mod, ast.Pow)
_METHODS = ("add", "sub", "mul", "pow", "fmod", "remainder", "eq", "ne", "lt", "le", "gt", "ge")


@rule.on(ast.BinOp)
def operator(node: ast.BinOp, facts: Facts) -> Report | None:
    if not isinstance(node.op, _OPERATORS):
        return None
    return _arithmetic(node, node.left, node.right, facts) or _arithmetic(node, node.right, node.left, facts)


@rule.on(ast.AugAssign)
def in_place(node: ast.AugAssign, facts: Facts) -> Report | None:
    return _arithmetic(node, node.target, node.value, facts) if isinstance(node.op, _OPERATORS) else None


@rule.on(ast.Compare)
def comparison(node: ast.Compare, facts: Facts) -> Report | None:
    if len(node.ops) > 1:
        return None
    left, right = node.left, node.comparators[0]
    return _compared(node, left, right, facts) or _compared(node, right, left, facts)


@rule.on_method(*_METHODS, *(f"{name}_" for name in _METHODS))
def method(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) != 1 or facts.callee(node):
        return None
    check = _compared if facts[node].is_mask else _arithmetic
    return check(node, syntax.receiver(node), node.args[0], facts)


def _truncated(tensor: ast.expr, number: ast.expr, facts: Facts) -> float | None:
    """The float, if it is known and was made an integer here. In 0.3 a plain tensor refused it."""
    value, const = facts[tensor], facts[number].const
    if not isinstance(const, float) or not math.isfinite(const) or not tensors.is_integer(value) or not value.is_proved:
        return None
    return const if value.variable or not facts.era.legacy else None


def _by_hand(node: ast.AST, number: float) -> Report:
    message = f"{number} was truncated to {int(number)} here, because the tensor holds integers"
    return manual(node, message, "write the whole number, or call `.float()` if the fraction was meant")


def _arithmetic(node: ast.AST, tensor: ast.expr, number: ast.expr, facts: Facts) -> Report | None:
    const = _truncated(tensor, number, facts)
    if const is None:
        return None
    if not const.is_integer():
        return _by_hand(node, const)
    if flow.next_method(node, facts) in operations.having(Trait.CASTS):
        return None
    return safe(node, "the result held integers, and would now hold floats", _as_integer(number))


def _compared(node: ast.AST, tensor: ast.expr, number: ast.expr, facts: Facts) -> Report | None:
    const = _truncated(tensor, number, facts)
    if const is None or const.is_integer() or _is_same_test(node, tensor, const):
        return None
    return _by_hand(node, const)


def _is_same_test(node: ast.AST, tensor: ast.expr, number: float) -> bool:
    """For whole numbers, `x > 0.5` is `x > 0`."""
    if isinstance(node, ast.Compare):
        same = (ast.Gt, ast.LtE) if tensor is node.left else (ast.Lt, ast.GtE)
        return number > 0 and isinstance(node.ops[0], same)
    return number > 0 and syntax.method_name(node) in ("gt", "le")


def _as_integer(number: ast.expr) -> Edit:
    match number:
        case ast.Constant(float(written)):
            return Replace(number, str(int(written)))
    return Replace(number, "int($0)", number)


@rule.only_for(Releases(since=(0, 4), before=(1, 12)))
@rule.on_call("torch.clamp")
@rule.on_method("clamp", "clamp_")
def bounds(node: ast.Call, facts: Facts) -> Report | None:
    tensor, *given = operations.operands(node, facts) or [node]
    if tensor is node or not tensors.is_integer(facts[tensor]):
        return None
    given += [keyword.value for keyword in node.keywords if keyword.arg in ("min", "max")]
    floats = [bound for bound in given if facts[bound].dtype in FLOATS and not facts[bound].rank]
    if not floats or any(facts[bound].const in (math.inf, -math.inf) for bound in floats):
        return None
    message = "a bound was truncated, because the tensor holds integers"
    return fix(node, message, unless_proved(facts[tensor], "it holds integers"), *map(_as_integer, floats))
