"""The types of results."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from torch_migrate.legacy import old_numpy
from torch_migrate.legacy.later import callers
from torch_migrate.legacy.later.table import Call, changed, operations, within

_PACKED = "torch.nn.utils.rnn.PackedSequence"


@changed(*operations("max min sort topk median mode kthvalue svd qr slogdet"), before=(1, 1))
def plain_tuple(today: Call, *args: Any, **named: Any) -> Any:
    result = today(*args, **named)
    return tuple(result) if isinstance(result, tuple) else result


@changed(f"{_PACKED}.__iter__", before=(1, 1), scope=callers.directly)
def two_fields_of_a_packed_sequence(today: Call, packed: Any) -> Any:
    return iter(packed[:2]) if packed.sorted_indices is None else today(packed)


@changed(f"{_PACKED}.__len__", before=(1, 1), scope=callers.directly)
def length_of_a_packed_sequence(today: Call, packed: Any) -> Any:
    return 2 if packed.sorted_indices is None else today(packed)


@changed("torch.nn.utils.clip_grad_norm_", "torch.nn.utils.clip_grad.clip_grad_norm_", before=(1, 5))
def gradient_norm_as_a_float(
    today: Call, parameters: Any, max_norm: float, norm_type: float = 2.0, *args: Any, **named: Any
) -> Any:
    norm = today(parameters, max_norm, norm_type, *args, **named)
    return norm if float(norm_type) == float("inf") else norm.item()


@changed(*within(f"{old_numpy.__name__}.PACKAGE", "sum array asarray"))
def numpy_kept_tensors_with_history(today: Call, *args: Any, **named: Any) -> Any:
    """NumPy could not read them, so it made an array of objects, which it summed with their own `+`."""
    items = args[0] if args else None
    if isinstance(items, list | tuple) and items and all(map(_is_scalar_with_history, items)):
        objects = np.empty(len(items), dtype=object)
        for index, item in enumerate(items):
            objects[index] = item
        return today(objects, *args[1:], **named)
    return today(*args, **named)


def _is_scalar_with_history(item: object) -> bool:
    return isinstance(item, torch.Tensor) and item.requires_grad and item.numel() == 1
