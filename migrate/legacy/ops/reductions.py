"""Reductions: over a whole Tensor they gave a Python number, and otherwise they kept the element type."""

from __future__ import annotations

from typing import Any

import torch

from torch_migrate.legacy.dispatch import (
    Call,
    define,
    floating,
    native,
    operation,
    require,
    same_type,
    whole,
)
from torch_migrate.legacy.errors import NotModelled
from torch_migrate.legacy.ops.pointwise import operand
from torch_migrate.legacy.ops.slopes import with_slope
from torch_migrate.legacy.values import Raw


def _wide(on_variables: bool, input: Raw) -> Raw:
    """A number was accumulated in double or long, and never cast back."""
    if on_variables:
        return input
    return input.double() if input.is_floating_point() else input.long()


def _one_dim(dim: Any) -> int:
    if not isinstance(dim, int):
        raise TypeError(f"dim must be an int, not {type(dim).__name__}")
    return dim


def _not_empty(input: Raw) -> Raw:
    if not input.numel():
        raise RuntimeError("invalid argument 1: empty Tensor")
    return input


def _accumulating(name: str) -> Call:
    def apply(on_variables: bool, input: Raw, dim: int | None = None, keepdim: bool = False) -> Any:
        if name == "mean":
            floating(name, _not_empty(input))
        if dim is not None:
            return getattr(input, name)(_one_dim(dim), bool(keepdim)).to(input.dtype)
        total = getattr(_wide(on_variables, input), name)()
        return total.to(input.dtype) if on_variables else total.item()

    return apply


def _spread(name: str) -> Call:
    def apply(on_variables: bool, input: Raw, dim: Any = None, *flags: bool, **named: bool) -> Any:
        if flags and not on_variables:  # Its documentation and its binding disagree about their order.
            raise NotModelled(f"Tensor.{name} with keepdim or unbiased given by position is not modelled")
        return compute(on_variables, input, dim, *flags, **named)

    def compute(on_variables: bool, input: Raw, dim: Any, keepdim: bool = False, unbiased: bool = True) -> Any:
        if isinstance(dim, bool) and not on_variables:
            dim, unbiased = None, dim
        values = floating(name, input if dim is not None else _wide(on_variables, floating(name, input)))
        if dim is None:
            values = values.reshape(-1)
        along = 0 if dim is None else _one_dim(dim)
        squares = (values - values.mean(along, keepdim=True)).square().sum(along, keepdim=keepdim and dim is not None)
        variance = squares / (values.size(along) - int(unbiased))
        result = variance.sqrt() if name == "std" else variance
        return whole(on_variables, result) if dim is None else result

    return apply


def _chosen(on_variables: bool, input: Raw, name: str) -> Any:
    """The max, min or median of a whole tensor. Every element that equalled it got the whole gradient."""
    value = getattr(_not_empty(input).detach(), name)()
    if input.requires_grad:
        return with_slope(input, value, input == value)
    return whole(on_variables, value)


def _extreme(name: str) -> Call:
    def apply(on_variables: bool, input: Raw, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
        other = dim if isinstance(dim, Raw) else other
        if other is not None:  # At a tie the whole gradient went to the second operand.
            other = operand(on_variables, input, other)
            wins = input > other if name == "max" else input < other
            return torch.where(wins | input.isnan(), input, other)
        if dim is None:
            return _chosen(on_variables, input, name)
        return getattr(input, name)(_one_dim(dim), bool(keepdim))

    return apply


for _name in ("sum", "prod", "mean"):
    define(_name, _accumulating(_name))
for _name in ("std", "var"):
    define(_name, _spread(_name))
for _name in ("max", "min"):
    define(_name, _extreme(_name))
for _name in ("mode", "kthvalue", "topk", "histc"):
    define(_name, native(_name))


@operation("median")
def _median(on_variables: bool, input: Raw, dim: int | None = None, keepdim: bool = False) -> Any:
    return _chosen(on_variables, input, "median") if dim is None else input.median(dim, keepdim)


@operation("sort")
def _sort(on_variables: bool, input: Raw, dim: int | None = None, descending: bool = False) -> Any:
    return input.sort(-1 if dim is None else dim, bool(descending))


@operation("norm")
def _norm(on_variables: bool, input: Raw, p: float = 2, dim: int | None = None, keepdim: bool = False) -> Any:
    floating("norm", input)
    if dim is not None:
        return torch.linalg.vector_norm(input, p, _one_dim(dim), bool(keepdim))
    values = input.coalesce().values() if input.is_sparse else input
    return whole(on_variables, torch.linalg.vector_norm(_wide(on_variables, values), p))


@operation("dist")
def _dist(on_variables: bool, input: Raw, other: Raw, p: float = 2) -> Any:
    return _norm(on_variables, input - operand(on_variables, input, other), p)


@operation("dot")
def dot(on_variables: bool, input: Raw, other: Raw) -> Any:
    same_type(input, other)
    if on_variables:
        input, other = input.reshape(-1), other.reshape(-1)
    return whole(on_variables, input.dot(other))


@operation("trace")
def _trace(on_variables: bool, input: Raw) -> Any:
    total = _wide(on_variables, input).trace()
    return total.to(input.dtype) if on_variables else total.item()


@operation("cumsum")
def _cumsum(on_variables: bool, input: Raw, dim: int) -> Raw:
    return input.cumsum(dim).to(input.dtype)


@operation("cumprod")
def _cumprod(on_variables: bool, input: Raw, dim: int) -> Raw:
    return input.cumprod(dim).to(input.dtype)


@operation("any", function=False)
def _any(on_variables: bool, input: Raw) -> bool:
    return bool(require(input, torch.uint8).any())


@operation("all", function=False)
def _all(on_variables: bool, input: Raw) -> bool:
    return bool(require(input, torch.uint8).all())


@operation("equal")
def _equal(on_variables: bool, input: Raw, other: Raw) -> bool:
    same_type(input, other)
    return input.equal(other)
