"""Which of several equal elements wins, and gets the gradient. These are the CPU's choices."""

from __future__ import annotations

import math
from typing import Any

import torch

from torch_migrate.legacy.later.table import Call, changed, operations


def _is_dimension(value: Any) -> bool:
    return value is not None and not isinstance(value, torch.Tensor)


def _can_tie(input: torch.Tensor, named: dict[str, Any]) -> bool:
    return input.dim() > 0 and input.numel() > 1 and "out" not in named


@changed(*operations("max min"), before=(1, 6))
def last_extreme_along_a_dimension(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    dim: Any = args[0] if args else named.get("dim", named.get("axis"))
    if not (_is_dimension(dim) and _can_tie(input, named) and input.is_contiguous()):
        return today(input, *args, **named)
    found = today(input.flip(dim), *args, **named)
    return type(found)((found[0], input.size(dim) - 1 - found[1]))


@changed(*operations("argmax argmin"), since=(1, 3), before=(1, 7))
def last_index(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    if not _can_tie(input, named):
        return today(input, *args, **named)
    dim: Any = args[0] if args else named.get("dim", named.get("axis"))
    if dim is None:
        return input.numel() - 1 - today(input.flip(list(range(input.dim()))), *args, **named)
    return input.size(dim) - 1 - today(input.flip(dim), *args, **named)


@changed(*operations("argmax argmin"), before=(1, 3))
def last_index_if_contiguous(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    dim = args[0] if args else named.get("dim")
    if dim is None or input.is_contiguous():
        return last_index(today, input, *args, **named)
    return today(input, *args, **named)


def _trains(*tensors: torch.Tensor) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _unshared(chosen: Any, count: torch.Tensor) -> Any:
    """Today its gradient is shared among `count` equal elements. Each is to get all of it."""
    chosen.register_hook(lambda gradient: None if gradient is None else gradient * count.clamp(min=1))
    return chosen.clone()  # So that the user's own hooks see the gradient before it is scaled.


@changed(*operations("max min median"), before=(1, 6))
def whole_gradient_to_every_extreme(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    if args or named or not _trains(input):
        return today(input, *args, **named)
    extreme = today(input)
    return _unshared(extreme, (input == extreme).sum())


@changed(*operations("max min median"), since=(1, 6), before=(1, 7))
def whole_gradient_to_the_first_extreme(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    if args or named or not _trains(input):
        return today(input, *args, **named)
    is_extreme = (input == today(input)) | input.isnan()
    return input.take(is_extreme.byte().argmax())


@changed(*operations("max min maximum minimum"), before=(1, 10))
def gradient_of_a_tie_to_the_second(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    other = args[0] if args else named.get("other")
    result = today(input, *args, **named)
    if not isinstance(other, torch.Tensor) or "out" in named or not _trains(input, other):
        return result
    return torch.where(input == other, other, result)


@changed(*operations("norm"), before=(1, 8))
def whole_gradient_to_every_largest_magnitude(
    today: Call, input: torch.Tensor, p: Any = "fro", dim: Any = None, *args: Any, **named: Any
) -> Any:
    norm = today(input, p, dim, *args, **named)
    if p != math.inf or not _trains(input):
        return norm
    is_largest = input.abs() == today(input, p, dim, keepdim=True)
    return _unshared(norm, is_largest.sum(dim).view_as(norm))


@changed(*operations("max min"), before=(1, 5))
def nan_lost_to_the_second(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    other = args[0] if args else named.get("other")
    result = today(input, *args, **named)
    if not isinstance(other, torch.Tensor) or "out" in named or not input.isnan().any():
        return result
    return torch.where(input.isnan(), other, result)
