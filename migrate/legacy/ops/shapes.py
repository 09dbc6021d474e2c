"""Views, joins and copies. Nothing could lose its last dimension, or have a dimension of size 0."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import torch

from torch_migrate.legacy.dispatch import (
    FUNCTIONS,
    METHODS,
    Call,
    add_method,
    define,
    fitted,
    lift,
    lift_in_place,
    method,
    native,
    operation,
    same_type,
    scalar,
    whole,
)
from torch_migrate.legacy.values import Raw, Tensor, Value, Variable


def sizes(args: Sequence[Any]) -> list[int]:
    """Sizes given one by one, or as one sequence."""
    if len(args) == 1 and hasattr(args[0], "__len__") and not isinstance(args[0], Value | Raw):
        args = args[0]
    if any(isinstance(size, Raw) for size in args):
        raise TypeError("sizes must be integers, not tensors")
    return [operator.index(size) for size in args]


for _name in ("unsqueeze", "transpose", "unfold"):
    define(_name, native(_name), view=True)
for _name in ("element_size", "is_contiguous", "is_signed", "is_set_to", "is_same_size", "stride", "get_device"):
    define(_name, native(_name), function=False)
for _name in ("data_ptr", "storage_offset", "is_shared", "is_pinned", "to_dense", "coalesce", "is_coalesced"):
    define(_name, native(_name), function=False)
for _name in ("_indices", "_values", "_nnz"):
    define(_name, native(_name), function=False, view=True)
define("clone", native("clone"), function=False)
define("nonzero", native("nonzero"))
FUNCTIONS["numel"] = lambda input: input.numel()
add_method("view_as", lambda self, tensor: self.view(tensor.size()))
add_method("expand_as", lambda self, tensor: self.expand(tensor.size()))
add_method("resize_as", lambda self, variable: self.resize(variable.size()), (Variable,))
add_method("resize_as_", lambda self, tensor: self.resize_(tensor.size()), (Tensor,))


@operation("view", view=True, function=False)
def _view(on_variables: bool, input: Raw, *shape: Any) -> Raw:
    return input.view(sizes(shape))


@operation("expand", view=True, function=False)
def _expand(on_variables: bool, input: Raw, *shape: Any) -> Raw:
    return input.expand(sizes(shape))


@operation("permute", view=True, function=False)
def _permute(on_variables: bool, input: Raw, *dims: Any) -> Raw:
    return input.permute(sizes(dims))


@operation("t", view=True)
def _t(on_variables: bool, input: Raw) -> Raw:
    if input.dim() != 2:
        raise RuntimeError(f"t() expects a 2D tensor, but self is {input.dim()}D")
    return input.t()


@operation("squeeze", view=True)
def _squeeze(on_variables: bool, input: Raw, dim: int | None = None) -> Raw:
    return input.squeeze() if dim is None else input.squeeze(dim)


@operation("narrow", view=True, function=False)
def _narrow(on_variables: bool, input: Raw, dimension: int, start: int, length: int) -> Raw:
    if length <= 0 or start < 0:
        raise RuntimeError("invalid argument to narrow: out of range")
    return input.narrow(dimension, start, length)


@operation("select", view=True, function=False)
def _select(on_variables: bool, input: Raw, dim: int, index: int) -> Any:
    result = input.select(dim, index)
    return result if result.dim() else whole(on_variables, result)


@operation("repeat", function=False)
def _repeat(on_variables: bool, input: Raw, *counts: Any) -> Raw:
    if 0 in sizes(counts):
        raise RuntimeError(f"repeat count of 0 in {tuple(sizes(counts))}")
    return input.repeat(sizes(counts))


def _reshaping(name: str) -> Call:
    def apply(self: Any, *args: Any, **named: Any) -> Any:
        return self._rebind(METHODS[Tensor][name](self, *args, **named)._raw)

    return apply


for _name in ("squeeze", "unsqueeze", "transpose", "t"):
    add_method(_name + "_", _reshaping(_name))


@method("contiguous")
def _contiguous(self: Any) -> Any:
    if self.is_sparse or self._raw.is_contiguous():
        return self
    if isinstance(self, Tensor):
        return self.clone()
    if self.is_leaf:  # On a Variable it worked in place.
        self.data = self.data.clone()
        return self
    return self._rebind(self.clone()._raw)


@method("resize", on=(Variable,))
def _resize(self: Any, *shape: Any) -> Any:
    return self.contiguous().view(*shape)


@method("resize_", on=(Tensor,))
def _resize_in_place(self: Any, *shape: Any) -> Any:
    raw, wanted = self._raw.data, sizes(shape) or [0]
    storage = raw.untyped_storage()
    if not storage.resizable() and (raw.storage_offset() + math.prod(wanted)) * raw.element_size() > storage.nbytes():
        raw = raw.clone()  # A look at it through NumPy, perhaps the verifier's, has locked the storage.
    return self._rebind(raw.resize_(wanted))


@method("set_", on=(Tensor,))
def _set(self: Any, source: Any = None, *layout: Any, **named: Any) -> Any:
    if isinstance(source, Tensor):
        same_type(self._raw, source._raw)
        return self._rebind(source._raw.data)
    return self._rebind(self._raw.new_empty(0).set_(*([] if source is None else [source]), *layout, **named))


@method("copy_", on=(Tensor,))
def _copy(self: Any, src: Any, non_blocking: bool = False, broadcast: bool = True) -> Any:
    if not isinstance(src, Tensor | Raw):
        raise RuntimeError(f"copy from {type(src).__name__} to {type(self).__name__} isn't implemented")
    source = src._raw if isinstance(src, Tensor) else src.detach()
    self._raw.copy_(fitted(source, self._raw))
    return self


def _fill(on_variables: bool, input: Raw, value: Any) -> None:
    input.fill_(scalar(on_variables, value, input))


add_method("fill_", lift_in_place("fill_", _fill))
add_method("zero_", lift_in_place("zero_", native("zero_")))


def split(tensor: Any, split_size: int, dim: int = 0) -> tuple[Any, ...]:
    length = tensor.size(dim)
    return tuple(tensor.narrow(dim, i, min(split_size, length - i)) for i in range(0, length, split_size))


def chunk(tensor: Any, chunks: int, dim: int = 0) -> tuple[Any, ...]:
    return split(tensor, -(-tensor.size(dim) // chunks), dim)


def _cat(on_variables: bool, seq: Sequence[Raw], dim: int = 0) -> Raw:
    same_type(*seq)
    return torch.cat(list(seq), dim)


def cat(seq: Any, dim: int = 0, out: Any = None) -> Any:
    return _lifted_cat(list(seq), dim, out=out)


def stack(sequence: Any, dim: int = 0, out: Any = None) -> Any:
    if len(sequence) == 0:
        raise ValueError("stack expects a non-empty sequence of tensors")
    return cat([item.unsqueeze(dim) for item in sequence], dim, out)


def unbind(tensor: Any, dim: int = 0) -> tuple[Any, ...]:
    return tuple(tensor.select(dim, i) for i in range(tensor.size(dim)))


_lifted_cat = lift("cat", _cat)
FUNCTIONS.update(split=split, chunk=chunk, cat=cat, stack=stack, unbind=unbind)
add_method("split", split)
add_method("chunk", chunk)
