"""Masks were bytes, and bytes were taken as masks for long after."""

from __future__ import annotations

import warnings
from typing import Any

import torch

from torch_migrate.legacy.later.table import Call, changed, operations, setting

_COMPARISONS = "eq ne lt le gt ge __eq__ __ne__ __lt__ __le__ __gt__ __ge__ isnan isinf isfinite isclose"


def _has_dtype(value: Any, dtype: torch.dtype) -> bool:
    return isinstance(value, torch.Tensor) and value.dtype is dtype


def as_bools(mask: Any) -> Any:
    """Of a mask of bytes, or of each in a tuple of indices."""
    if type(mask) is tuple:
        return tuple(map(as_bools, mask))
    return mask.bool() if _has_dtype(mask, torch.uint8) else mask


@changed(*operations(_COMPARISONS), before=(1, 2))
def comparisons_gave_bytes(today: Call, *args: Any, **named: Any) -> Any:
    result = today(*args, **named)
    return result.byte() if _has_dtype(result, torch.bool) and "out" not in named else result


@changed("torch.Tensor.__invert__", before=(1, 2))
def inverse_was_one_minus(today: Call, input: torch.Tensor) -> Any:
    return 1 - input if input.dtype is torch.uint8 else today(input)


@changed(*operations("argmax argmin"), before=(1, 3))
def argmax_took_masks(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    return today(input.byte() if input.dtype is torch.bool else input, *args, **named)


@changed(*operations("masked_fill masked_fill_ masked_select masked_scatter masked_scatter_"))
def bytes_as_a_mask(today: Call, input: torch.Tensor, mask: Any, *args: Any, **named: Any) -> Any:
    return today(input, as_bools(mask), *args, **named)


@changed(*operations("index_put index_put_ __setitem__"))
def bytes_as_an_index(today: Call, input: torch.Tensor, indices: Any, *args: Any, **named: Any) -> Any:
    return today(input, as_bools(indices), *args, **named)


@setting(before=(1, 2))
def no_warning_about_bytes() -> None:
    warnings.filterwarnings("ignore", "indexing with dtype torch.uint8|where received a uint8 condition")
