"""Element-by-element operations: no type promotion, truncating division, uint8 comparisons."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
import torch

from torch_migrate.legacy.dispatch import (
    ELEMENTWISE,
    FUNCTIONS,
    METHODS,
    Call,
    add_method,
    define,
    floating,
    method,
    operation,
    paired,
    same_type,
    scalar,
)
from torch_migrate.legacy.values import Raw, Tensor, Variable, class_of, tensor

_FLOATING = """acos asin atan ceil cos cosh erf erfinv exp floor frac lgamma log log1p reciprocal rsqrt sigmoid sin sinh
sqrt tan tanh trunc"""


def _unary(name: str) -> Call:
    def apply(on_variables: bool, input: Raw) -> Any:
        if name in ("abs", "neg") and input.dtype == torch.uint8:
            raise TypeError(f"{name} is not implemented for type {class_of(input).old_name}")
        return getattr(input if name in ("abs", "neg", "sign") else floating(name, input), name)()

    return apply


for _name in [*_FLOATING.split(), "abs", "neg", "sign"]:
    define(_name, _unary(_name), in_place=True)


@operation("round", in_place=True)
def _round(on_variables: bool, input: Raw) -> Raw:
    """Halves go away from zero. Adding 0.5 would be wrong just below a half, and for large odd numbers."""
    kept = floating("round", input).trunc()
    return torch.where((input - kept).abs() >= 0.5, kept + input.sign(), kept)


def operand(on_variables: bool, input: Raw, other: Any) -> Any:
    if not isinstance(other, Raw):
        return scalar(on_variables, other, input)
    same_type(input, other)
    return other if on_variables else paired(input, other)


def _divide(input: Raw, other: Any) -> Raw:
    return input / other if input.is_floating_point() else torch.div(input, other, rounding_mode="trunc")


def _binary(name: str, compute: Call, in_place: bool = True) -> None:
    def apply(on_variables: bool, input: Raw, other: Any = None, *, value: Any = None) -> Any:
        return compute(input, operand(on_variables, input, value if other is None else other))

    ELEMENTWISE.add(name)
    define(name, apply, in_place=in_place, function=not name.startswith("_"))


def _scaled(name: str, compute: Call) -> None:
    """add(x, other) and add(x, factor, other)."""

    def apply(on_variables: bool, input: Raw, *args: Any, **named: Any) -> Any:
        *factors, other = (*args, *(named.pop(key) for key in ("value", "other") if key in named))
        factors += [named.pop("alpha")] if "alpha" in named else []
        if named or len(factors) > 1:
            raise TypeError(f"{name} received an invalid combination of arguments")
        if input.is_sparse and isinstance(other, Raw) and not other.is_sparse:
            raise TypeError(f"{name} of a sparse and a dense tensor")
        other = operand(on_variables, input, other)
        return compute(input, other * scalar(on_variables, factors[0], input) if factors else other)

    ELEMENTWISE.add(name)
    define(name, apply, in_place=True)


def _fused(name: str, compute: Call) -> None:
    """addcmul(x, a, b) and addcmul(x, factor, a, b)."""

    def apply(on_variables: bool, input: Raw, *args: Any, value: Any = 1, **named: Any) -> Any:
        args += tuple(named.pop(key) for key in ("tensor1", "tensor2") if key in named)
        if named:
            raise TypeError(f"{name} received an invalid combination of arguments")
        factor, first, second = args if len(args) == 3 else (value, *args)
        term = compute(scalar(on_variables, factor, input) * first, operand(on_variables, first, second))
        return input + operand(on_variables, input, term)

    ELEMENTWISE.add(name)
    define(name, apply, in_place=True)


_scaled("add", operator.add)
_scaled("sub", operator.sub)
_fused("addcmul", operator.mul)
_fused("addcdiv", _divide)
_binary("mul", operator.mul)
_binary("div", _divide)
for _name in ("fmod", "remainder", "atan2", "eq", "ne", "lt", "le", "gt", "ge"):
    _binary(_name, getattr(torch, _name))
for _name in ("and", "or", "xor", "lshift", "rshift"):
    _binary(f"__{_name}__", getattr(operator, f"__{_name}__"))
    for _methods in METHODS.values():
        _methods[f"__i{_name}__"] = _methods.pop(f"__{_name}___")


@operation("pow", in_place=True)
def _pow(on_variables: bool, input: Any, exponent: Any) -> Raw:
    if not isinstance(input, Raw):
        return torch.pow(input, floating("pow", exponent))
    return floating("pow", input).pow(operand(on_variables, input, exponent))


@operation("lerp", in_place=True)
def _lerp(on_variables: bool, input: Raw, end: Raw, weight: float) -> Raw:
    return floating("lerp", input).lerp(operand(on_variables, input, end), weight)


@operation("clamp", in_place=True)
def _clamp(on_variables: bool, input: Raw, min: Any = None, max: Any = None) -> Raw:
    bounds: list[Any] = [None if bound is None else scalar(on_variables, bound, input) for bound in (min, max)]
    low, high = bounds
    result = input.clamp(low, high)
    if input.requires_grad and (low is None or high is None):  # With one bound, no gradient passes at the bound.
        return torch.where(input.eq(high if low is None else low), result.detach(), result)
    return result


def _operator(name: str, reflected: bool = False) -> Call:
    def apply(self: Any, other: Any) -> Any:
        if reflected and isinstance(other, np.ndarray):
            return tensor(torch.from_numpy(getattr(operator, name)(other, self.numpy())))
        if name in ("eq", "ne") and not isinstance(other, int | float | np.generic | Tensor | Variable | Raw):
            raise TypeError(f"{name} received an invalid combination of arguments: got ({type(other).__name__})")
        return getattr(self, name)(other)

    return apply


_OPERATORS = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "div": "div", "pow": "pow"}
for _symbol, _name in _OPERATORS.items():
    add_method(f"__{_symbol}__", _operator(_name))
    add_method(f"__i{_symbol}__", _operator(_name + "_"))
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "matmul"):
    add_method(f"__{_name}__", _operator(_name))
add_method("__mod__", _operator("remainder"))
add_method("__radd__", _operator("add", reflected=True))
add_method("__rmul__", _operator("mul", reflected=True))
add_method("__neg__", lambda self: self.neg())
add_method("__rpow__", lambda self, other: FUNCTIONS["pow"](other, self))
add_method("__rsub__", lambda self, other: -self + other, (Variable,))
add_method("__rtruediv__", lambda self, other: self.reciprocal() * other, (Variable,))
add_method("__rdiv__", lambda self, other: self.__rtruediv__(other))


@method("__rsub__", on=(Tensor,))
def _subtract_from(self: Any, other: Any) -> Any:
    if isinstance(other, np.ndarray):
        return tensor(torch.from_numpy(other - self.numpy()))
    return self.clone().fill_(other).sub_(self)


@method("__rtruediv__", on=(Tensor,))
def _divide_into(self: Any, other: Any) -> Any:
    if isinstance(other, np.ndarray):
        return tensor(torch.from_numpy(other / self.numpy()))
    return self.clone().fill_(other).div_(self)


@method("__invert__", on=(Tensor,))
def _invert(self: Any) -> Any:
    if self._raw.dtype != torch.uint8:
        raise RuntimeError("logical operations are supported on ByteTensors only")
    return 1 - self
