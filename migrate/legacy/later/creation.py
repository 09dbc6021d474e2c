"""The dtypes and sizes of new tensors."""

from __future__ import annotations

from typing import Any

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
