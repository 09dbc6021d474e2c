"""Arithmetic on integers before type promotion, and division that truncated."""

from __future__ import annotations

import math
import numbers
from typing import Any

import numpy as np
import torch

from torch_migrate.legacy.later.table import Call, changed, operations

_SUMS_AND_PRODUCTS = """add add_ sub sub_ mul mul_ div div_ __add__ __radd__ __iadd__ __sub__ __rsub__ __isub__ __mul__
__rmul__ __imul__ __truediv__ __itruediv__ __floordiv__ __ifloordiv__"""
_COMPARISONS = "eq ne lt le gt ge eq_ ne_ lt_ le_ gt_ ge_ __eq__ __ne__ __lt__ __le__ __gt__ __ge__"


def _is_integral(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        return not (value.dtype.is_floating_point or value.dtype.is_complex)
    return isinstance(value, numbers.Integral)


def _is_integer_tensor(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and _is_integral(value)


def _cast(value: Any, like: torch.Tensor) -> Any:
    """A number or a 0-d tensor, in the dtype of an integer tensor. Anything else stays."""
    if isinstance(value, torch.Tensor):
        return value.to(like.dtype) if value.dim() == 0 and value.dtype.is_floating_point else value
    if not isinstance(value, numbers.Real):
        return value
    if like.dtype is torch.bool:
        return bool(value)
    return value if _is_integral(value) or not math.isfinite(value) else math.trunc(float(value))


def _with_cast_scalars(today: Call, like: torch.Tensor, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
    return today(*(_cast(value, like) for value in args), **{key: _cast(value, like) for key, value in named.items()})


@changed(*operations("div"), "torch.Tensor.__truediv__", before=(1, 6))
def integer_division(today: Call, input: Any, other: Any, **named: Any) -> Any:
    if _is_integral(input) and _is_integral(other):
        return torch.div(input, other, **{"rounding_mode": "trunc", **named})
    return today(input, other, **named)


@changed("torch.Tensor.div_", "torch.Tensor.__itruediv__", before=(1, 6))
def integer_division_in_place(today: Call, input: torch.Tensor, other: Any, **named: Any) -> Any:
    if _is_integral(input) and _is_integral(other):
        return input.div_(other, **{"rounding_mode": "trunc", **named})
    return today(input, other, **named)


@changed("torch.Tensor.__rtruediv__", before=(1, 7))
def number_over_integers(today: Call, input: torch.Tensor, other: Any) -> Any:
    """By way of the reciprocal, so 49 / 49 gave 0."""
    if _is_integral(input) and isinstance(other, numbers.Real):
        return input.double().reciprocal().mul(float(other)).to(input.dtype)
    return today(input, other)


def _can_divide(other: Any) -> bool:
    return isinstance(other, torch.Tensor | numbers.Real)


@changed(*operations("floor_divide __floordiv__"), before=(1, 13))
def floor_division_truncated(today: Call, input: Any, other: Any, **named: Any) -> Any:
    return torch.div(input, other, rounding_mode="trunc", **named) if _can_divide(other) else today(input, other)


@changed(*operations("floor_divide_ __ifloordiv__"), before=(1, 13))
def floor_division_in_place_truncated(today: Call, input: torch.Tensor, other: Any) -> Any:
    return input.div_(other, rounding_mode="trunc") if _can_divide(other) else today(input, other)


@changed("torch.Tensor.__rfloordiv__", before=(1, 13))
def floor_division_of_a_number_truncated(today: Call, input: torch.Tensor, other: Any) -> Any:
    return torch.div(other, input, rounding_mode="trunc") if _can_divide(other) else today(input, other)


@changed(*operations(_SUMS_AND_PRODUCTS), before=(1, 3))
def scalars_took_the_integer_dtype(today: Call, *args: Any, **named: Any) -> Any:
    """A tensor with dimensions ruled over a 0-d one, and any tensor over a number."""
    first = args[0] if args else None
    if isinstance(first, torch.Tensor) and first.dtype.is_floating_point and first.dim():  # Most calls end here.
        return today(*args, **named)
    tensors = [value for value in args if isinstance(value, torch.Tensor)]
    ruling = [tensor for tensor in tensors if tensor.dim()] or tensors
    if not ruling or not all(map(_is_integral, ruling)):
        return today(*args, **named)
    return _with_cast_scalars(today, ruling[0], args, named)


@changed(*operations(f"{_COMPARISONS} pow pow_ __pow__ __ipow__"), before=(1, 3))
@changed("torch.Tensor.__rpow__", before=(1, 6))
@changed(*operations("remainder remainder_ fmod fmod_ __mod__ __imod__"), before=(1, 8))
def numbers_took_the_integer_dtype(today: Call, *args: Any, **named: Any) -> Any:
    operands = (*args, *named.values())
    if args and _is_integer_tensor(args[0]) and not any(isinstance(value, torch.Tensor) for value in operands[1:]):
        return _with_cast_scalars(today, args[0], args, named)
    return today(*args, **named)


@changed(*operations("pow __pow__"), since=(1, 3), before=(1, 6))
def powers_of_integers_were_truncated(today: Call, input: Any, exponent: Any, **named: Any) -> Any:
    if _is_integer_tensor(input) and isinstance(exponent, float) and not named:
        return today(input.double(), exponent).to(input.dtype)
    return today(input, exponent, **named)


@changed(*operations("clamp clamp_ clamp_min clamp_min_ clamp_max clamp_max_ clip clip_"), before=(1, 12))
def bounds_took_the_integer_dtype(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    if _is_integral(input):
        return _with_cast_scalars(today, input, (input, *args), named)
    return today(input, *args, **named)


@changed(*operations("clamp clamp_"), before=(1, 8))
def the_lower_bound_was_tested_first(
    today: Call, input: torch.Tensor, min: Any = None, max: Any = None, **named: Any
) -> Any:
    if not (isinstance(min, int | float) and isinstance(max, int | float) and min > max):
        return today(input, min, max, **named)
    below = input < min
    return today(input, min, max, **named).masked_fill_(below, min)


@changed(*operations("addcdiv"), before=(1, 6))
def addcdiv_of_integers(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    if not _is_integral(input) or len(args) < 2:
        return today(input, *args, **named)
    value = args[0] if len(args) > 2 else named.get("value", 1)
    return input + torch.div(_cast(value, input) * args[-2], args[-1], rounding_mode="trunc")


@changed(*operations(_SUMS_AND_PRODUCTS), since=(1, 3), before=(1, 5))
def numpy_integers_counted_as_floats(today: Call, *args: Any, **named: Any) -> Any:
    if len(args) == 2 and isinstance(args[1], np.integer):
        return today(args[0], float(args[1]), **named)
    return today(*args, **named)


@changed("torch.Tensor.__lshift__", before=(1, 12))
def floats_were_shifted_left(today: Call, input: torch.Tensor, other: Any) -> Any:
    return today(input, other) if _is_integral(input) else input * 2.0**other


@changed("torch.Tensor.__rshift__", before=(1, 12))
def floats_were_shifted_right(today: Call, input: torch.Tensor, other: Any) -> Any:
    return today(input, other) if _is_integral(input) else input / 2.0**other
