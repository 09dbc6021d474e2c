"""Reading and writing elements. Masks were uint8, and needed only the right number of elements."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from torch_migrate.legacy.dispatch import (
    METHODS,
    Call,
    Inputs,
    add_method,
    fitted,
    lift_in_place,
    method,
    operation,
    paired,
    require,
    same_type,
    scalar,
    whole,
)
from torch_migrate.legacy.values import Raw, Tensor, Variable


def _mask(mask: Raw) -> Raw:
    return mask if isinstance(mask, Raw) and mask.dtype == torch.bool else require(mask, torch.uint8) != 0


def _vector(index: Raw) -> Raw:
    if require(index, torch.int64).dim() != 1 or not index.numel():
        raise IndexError(f"Index is supposed to be a vector with elements, but its size is {list(index.shape)}")
    return index


def _flat_pair(source: Raw, target: Raw) -> Raw:
    if source.numel() != target.numel():
        raise RuntimeError(f"inconsistent tensor size: {list(target.shape)} and {list(source.shape)}")
    return source.reshape(target.shape)


@operation("masked_select")
def _masked_select(on_variables: bool, input: Raw, mask: Raw) -> Raw:
    return input.masked_select(paired(input, _mask(mask)))


@operation("index_select")
def _index_select(on_variables: bool, input: Raw, dim: int, index: Raw) -> Raw:
    return input.index_select(dim, _vector(index))


@operation("gather")
def _gather(on_variables: bool, input: Raw, dim: int, index: Raw) -> Raw:
    result = input.gather(dim, require(index, torch.int64))
    if any(a != b for i, (a, b) in enumerate(zip(input.shape, index.shape, strict=True)) if i != dim % input.dim()):
        raise RuntimeError(f"Expected tensor {list(index.shape)} and src {list(input.shape)} to have the same size")
    return result


@operation("take")
def _take(on_variables: bool, input: Raw, indices: Raw) -> Raw:
    return input.take(indices)


def _masked_fill(on_variables: bool, input: Raw, mask: Raw, value: Any) -> None:
    input.masked_fill_(fitted(_mask(mask), input), scalar(on_variables, value, input))


def _masked_scatter(on_variables: bool, input: Raw, mask: Raw, source: Raw) -> None:
    input.masked_scatter_(fitted(_mask(mask), input), source)


def _index_fill(on_variables: bool, input: Raw, dim: int, index: Raw, value: Any) -> None:
    input.index_fill_(dim, _vector(index), scalar(on_variables, value, input))


def _slices(name: str) -> Call:
    """index_add_ and index_copy_ paired each slice element by element."""

    def write(on_variables: bool, input: Raw, dim: int, index: Raw, tensor: Raw) -> None:
        shape = list(input.shape)
        shape[dim] = len(_vector(index))
        getattr(input, name)(dim, index, tensor.reshape(shape))

    return write


def _scatter(on_variables: bool, input: Raw, dim: int, index: Raw, src: Any) -> None:
    source = src if isinstance(src, Raw) else scalar(on_variables, src, input)
    input.scatter_(dim, require(index, torch.int64), source)


def _scatter_add(on_variables: bool, input: Raw, dim: int, index: Raw, src: Raw) -> None:
    input.scatter_add_(dim, require(index, torch.int64), src)


def _put(on_variables: bool, input: Raw, indices: Raw, tensor: Raw, accumulate: bool = False) -> None:
    input.put_(indices, tensor, accumulate)


def _on_copy(write: Call) -> Call:
    return lambda self, *args, **named: write(self.clone(), *args, **named)


_WRITERS: dict[str, Call] = {
    "masked_fill": _masked_fill,
    "masked_scatter": _masked_scatter,
    "masked_copy": _masked_scatter,
    "index_fill": _index_fill,
    "index_add": _slices("index_add_"),
    "index_copy": _slices("index_copy_"),
    "scatter": _scatter,
    "scatter_add": _scatter_add,
    "put": _put,
}
for _name, _writer in _WRITERS.items():
    add_method(_name + "_", lift_in_place(_name + "_", _writer))
    add_method(_name, _on_copy(METHODS[Variable][_name + "_"]), (Variable,))


def _key(self: Any, key: Any, inputs: Inputs) -> Any:
    """The key as today's torch takes it. A Variable could be indexed by a Tensor, but not the other way round."""
    inputs.unwrap(self)
    key = inputs.unwrap(key)
    if isinstance(self, Tensor) and inputs.variables:
        raise TypeError("indexing a tensor with an object of type Variable")
    if not self.numel():
        raise IndexError("indexing an empty tensor")
    if isinstance(key, Raw):
        return _mask(key) if key.dtype in (torch.uint8, torch.bool) else _vector(key)
    nested = isinstance(key, list) and any(isinstance(part, list | slice | Raw | np.ndarray) for part in key)
    return tuple(_part(part) for part in (key if isinstance(key, tuple) or nested else (key,)))


def _part(part: Any) -> Any:
    if isinstance(part, np.ndarray | list | range | tuple):
        array = np.asarray(part)
        if array.dtype.kind not in ("iu" if isinstance(part, np.ndarray) else "iub"):
            raise TypeError("an index must be a sequence of integers")
        return torch.from_numpy(array.astype(np.int64))  # Python's booleans stood for rows 0 and 1.
    if isinstance(part, slice) and any(isinstance(x, Tensor | Variable) for x in (part.start, part.stop, part.step)):
        raise TypeError("slice indices must be integers or None")
    if isinstance(part, Raw) and part.dtype != torch.int64:
        raise TypeError("among several indices, a tensor must be a LongTensor")
    return int(part) if isinstance(part, bool) else part


def _is_advanced(key: tuple[Any, ...]) -> bool:
    return any(isinstance(part, Raw) for part in key)


def _window(input: Raw, key: tuple[Any, ...]) -> Raw:
    result = input[key]
    if not result.numel():
        raise ValueError("result of slicing is an empty tensor")
    return result


def _read(on_variables: bool, input: Raw, key: Any) -> Any:
    if not isinstance(key, Raw):
        result = _window(input, key)
        if _is_advanced(key):
            return result.contiguous()
        return result if result.dim() else whole(on_variables, result)
    if key.dtype != torch.bool:
        return input.index_select(0, key.to(input.device))
    return input.masked_select(paired(input, key) if on_variables else _flat_pair(key, input))


def _write(on_variables: bool, input: Raw, key: Any, value: Any) -> None:
    if not isinstance(value, Raw):
        value = scalar(False, value, input)
    if isinstance(key, Raw) and key.dtype == torch.bool:
        mask = fitted(key, input) if on_variables else _flat_pair(key, input)
        (_masked_scatter if isinstance(value, Raw) else _masked_fill)(on_variables, input, mask, value)
    elif isinstance(key, Raw):
        (_WRITERS["index_copy"] if isinstance(value, Raw) else _index_fill)(on_variables, input, 0, key, value)
    elif _is_advanced(key):
        same_type(input, value)
        input[key] = fitted(value, input[key]) if isinstance(value, Raw) else value
    else:
        window = _window(input, key)
        if isinstance(value, Raw) and not window.dim() and not on_variables:
            raise RuntimeError("can't assign a tensor to a scalar value")
        input[key] = _flat_pair(value, window).clone() if isinstance(value, Raw) else value


@method("__getitem__", "index")
def _getitem(self: Any, key: Any) -> Any:
    inputs = Inputs()
    key = _key(self, key, inputs)
    return inputs.wrap(inputs.run(_read, inputs.variables, self._raw, key), view=True)


@method("__setitem__")
def _setitem(self: Any, key: Any, value: Any) -> None:
    inputs = Inputs()
    key = _key(self, key, inputs)
    if isinstance(self, Tensor) and isinstance(value, Variable):
        raise RuntimeError("can't assign a Variable to a tensor")
    value = inputs.unwrap(value)
    inputs.run(_write, inputs.variables, self._raw, key, value)
    inputs.written(self)
