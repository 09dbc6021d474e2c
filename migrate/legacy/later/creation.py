"""The dtypes and sizes of new tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from torch_migrate.legacy.later.table import Call, changed


@changed("torch.full", before=(1, 6))
def full_gave_floats(today: Call, *args: Any, **named: Any) -> Any:
    if named.get("dtype") is None and "out" not in named:
        named["dtype"] = torch.get_default_dtype()
    return today(*args, **named)


@changed("torch.linspace", "torch.logspace", before=(1, 11))
def a_hundred_steps(today: Call, *args: Any, **named: Any) -> Any:
    if len(args) < 3 and named.get("steps") is None:
        named["steps"] = 100
    return today(*args, **named)


@changed("torch.tensor", "torch.as_tensor", before=(1, 2))
def bools_became_bytes(today: Call, data: Any, *args: Any, **named: Any) -> Any:
    result = today(data, *args, **named)
    is_inferred = not args and named.get("dtype") is None and not hasattr(data, "dtype")
    return result.byte() if result.dtype is torch.bool and is_inferred else result


def _with_python_floats(data: Any) -> Any:
    if isinstance(data, list | tuple):
        return [_with_python_floats(item) for item in data]
    return float(data) if isinstance(data, np.float64) else data


@changed("torch.tensor", "torch.as_tensor", before=(1, 5))
def numpy_doubles_counted_as_python_floats(today: Call, data: Any, *args: Any, **named: Any) -> Any:
    """So they took the default dtype. An array of them did not."""
    result = today(data, *args, **named)
    if result.dtype is torch.float64 and isinstance(data, list | tuple | np.float64):
        return today(_with_python_floats(data), *args, **named)
    return result
