"""The methods of the old Tensor and Variable, and the functions of the old `torch`."""

from __future__ import annotations

from typing import Any

import torch

from torch_migrate.legacy.dispatch import METHODS, Inputs
from torch_migrate.legacy.errors import NotModelled
from torch_migrate.legacy.ops import creation, indexing, linalg, pointwise, reductions, shapes
from torch_migrate.legacy.values import Value

__all__ = ["creation", "indexing", "linalg", "pointwise", "reductions", "shapes"]


def _call_from_library(cls: type, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
    """A library that runs on today's torch, such as torchvision, was handed an old value."""
    if any(isinstance(arg, torch.nn.Parameter) for arg in (*args, *(kwargs or {}).values())):
        raise NotModelled("a library's layer that is in no module of the program's own is not modelled")
    inputs = Inputs()
    args, kwargs = inputs.unwrap(tuple(args)), inputs.unwrap(kwargs or {})
    return inputs.wrap(inputs.run(function, *args, **kwargs), view=True)


setattr(Value, "__torch_function__", classmethod(_call_from_library))  # noqa: B010
for _owner, _methods in METHODS.items():
    for _name, _method in _methods.items():
        setattr(_owner, _name, _method)
