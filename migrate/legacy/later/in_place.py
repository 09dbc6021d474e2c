"""Writes in place that torch allowed, and now refuses."""

from __future__ import annotations

import functools
import itertools
from typing import Any

import torch

from torch_migrate.legacy.later.table import Call, changed, functional, operations, refuse, within

_ARITHMETIC = "add_ sub_ mul_ div_ __iadd__ __isub__ __imul__ __itruediv__"
_WRITES = f"""{_ARITHMETIC} __setitem__ copy_ fill_ zero_ clamp_ normal_ uniform_ bernoulli_ addcmul_ addcdiv_ pow_ neg_
masked_fill_ index_fill_ index_copy_ index_add_ scatter_"""


@changed(*operations("relu"), *functional("relu"), before=(1, 10))
def relu_saved_its_input(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    """And not its output, which could therefore be changed. `threshold` still does."""
    is_in_place = any(args) or named.get("inplace")
    if is_in_place or not input.requires_grad:
        return today(input, *args, **named)
    return torch.threshold(input, 0, 0)


@changed(*operations("chunk split"), before=(1, 7))
@changed(*operations("chunk split"), since=(1, 8), before=(1, 9))
def pieces_were_separate_views(today: Call, *args: Any, **named: Any) -> Any:
    pieces = today(*args, **named)
    if not args or not torch.is_grad_enabled():
        return pieces
    dim = args[2] if len(args) > 2 else named.get("dim", 0)
    lengths = [piece.size(dim) for piece in pieces]
    starts = itertools.accumulate(lengths, initial=0)
    return tuple(args[0].narrow(dim, start, length) for start, length in zip(starts, lengths, strict=False))


@changed("torch.Tensor.__iter__", before=(1, 7))
def rows_were_separate_views(today: Call, input: torch.Tensor) -> Any:
    return map(input.__getitem__, range(len(input))) if input.dim() else today(input)


def _source_stays_ahead(target: torch.Tensor, source: Any) -> bool:
    """Whether both run through memory alike, with the source ahead, so that nothing is read after it is written."""
    is_alike = isinstance(source, torch.Tensor) and source.stride() == target.stride()
    return is_alike and source.storage_offset() >= target.storage_offset()


def _write_despite_overlap(write: Call, target: torch.Tensor, source: Any, error: RuntimeError) -> None:
    if "more than one element of the written-to tensor" in str(error):
        sources = torch.as_tensor(source).expand_as(target)
        for index in itertools.product(*map(range, target.shape)):
            write(target[index], sources[index])
    elif "refer to a single memory location" not in str(error):
        raise error
    elif _source_stays_ahead(target, source):
        write(target, source.clone())
    else:
        refuse("a write that overtakes its own source, whose result depended on the processor,")


@changed(*within("torch.Tensor", f"copy_ {_ARITHMETIC}"), before=(1, 3))
def overlap_was_not_checked(today: Call, target: torch.Tensor, *args: Any, **named: Any) -> Any:
    try:
        return today(target, *args, **named)
    except RuntimeError as error:
        if len(args) != 1:
            raise
        _write_despite_overlap(functools.partial(today, **named), target, args[0], error)
        return target


@changed("torch.Tensor.__setitem__", before=(1, 3))
def overlap_of_slices_was_not_checked(today: Call, input: torch.Tensor, index: Any, source: Any) -> None:
    try:
        today(input, index, source)
    except RuntimeError as error:
        if "single memory location" not in str(error) or not input[index]._is_view():
            raise
        _write_despite_overlap(torch.Tensor.copy_, input[index], source, error)


@changed("torch.Tensor.__setitem__", before=(1, 8))
def overlap_with_indices_was_not_checked(today: Call, input: torch.Tensor, index: Any, source: Any) -> None:
    """Element by element, so a later one may read what an earlier one wrote."""
    try:
        today(input, index, source)
    except RuntimeError as error:
        if "single memory location" not in str(error) or not isinstance(index, torch.Tensor | list):
            raise
        positions = torch.as_tensor(index)
        if positions.dtype is not torch.long or positions.shape != source.shape[:1]:
            refuse("an indexed write that overlaps its own source")
        for position, row in zip(positions.tolist(), source, strict=True):
            input[position] = row.clone()


@changed(*within("torch.Tensor", _WRITES), before=(1, 8))
def views_of_a_leaf_could_be_written(today: Call, target: torch.Tensor, *args: Any, **named: Any) -> Any:
    """The leaf was then of no use to `backward`, so this served only to set starting values."""
    try:
        return today(target, *args, **named)
    except RuntimeError as error:
        base = target if target._base is None else target._base
        is_refused_view = "a view of a leaf Variable" in str(error) or "returns multiple views" in str(error)
        if not (is_refused_view and base.is_leaf and base.requires_grad):
            raise
    with torch.no_grad():
        return today(target, *args, **named)


@changed(*within("torch.Tensor", _WRITES), before=(1, 9))
def special_views_could_be_written(today: Call, target: torch.Tensor, *args: Any, **named: Any) -> Any:
    """One that was made without gradients, or that a custom Function returned. It became an ordinary view."""
    try:
        return today(target, *args, **named)
    except RuntimeError as error:
        if not any(cause in str(error) for cause in ("created in no_grad mode", "inside a custom Function")):
            raise
    autograd: Any = torch._C._autograd
    autograd._set_creation_meta(target, autograd.CreationMeta.DEFAULT)
    return today(target, *args, **named)
