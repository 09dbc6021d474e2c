"""Unpickling a file that a real torch 0.3 saved: each name in it means the old class, and not today's."""

from __future__ import annotations

import types
from typing import Any

import torch

from torch_migrate.legacy.packages import find
from torch_migrate.legacy.values import tensor


def _rebuild_tensor(*layout: Any) -> Any:
    rebuild: Any = torch._utils._rebuild_tensor
    return tensor(rebuild(*layout))


def _old_meaning(module: str, name: str) -> Any:
    """None where today's meaning serves: for other packages, for storages, and for names that came later."""
    if module.partition(".")[0] != "torch" or name.endswith("Storage"):
        return None
    if module == "torch._utils":
        return _rebuild_tensor if name == "_rebuild_tensor" else None
    if name == "_get_thnn_function_backend":
        return lambda: find("torch.nn").Module._backend
    try:
        return getattr(find(module), name, None)
    except ModuleNotFoundError:
        return None


def with_old_names(pickle_module: Any) -> Any:
    """A stand-in for the pickle module, to give to today's `torch.load`."""

    class Unpickler(pickle_module.Unpickler):  # type: ignore[misc]
        def find_class(self, module: str, name: str) -> Any:
            old = _old_meaning(module, name)
            return super().find_class(module, name) if old is None else old

    return types.SimpleNamespace(__name__="pickle", Unpickler=Unpickler, load=pickle_module.load)
