"""TorchScript. Today's compiler would give old code today's meaning, so old code runs as the Python that it is."""

from __future__ import annotations

from typing import Any

import torch

from torch_migrate.legacy.later import callers
from torch_migrate.legacy.later.table import Call, changed, refuse


def _save(*_: Any, **__: Any) -> None:
    refuse("saving TorchScript")


@changed("torch.jit.script", scope=callers.directly)
def script_runs_as_python(today: Call, obj: Any, *_: Any, **__: Any) -> Any:
    if isinstance(obj, torch.nn.Module) and not hasattr(obj, "save"):
        vars(obj)["save"] = _save
    return obj


@changed("torch.jit.script_method", scope=callers.directly)
def script_method_runs_as_python(today: Call, method: Call) -> Call:
    return method


@changed("torch.jit.save", scope=callers.directly)
def only_a_trace_can_be_saved(today: Call, m: Any, *args: Any, **named: Any) -> Any:
    return today(m, *args, **named) if isinstance(m, torch.jit.ScriptModule | torch.ScriptFunction) else _save()
