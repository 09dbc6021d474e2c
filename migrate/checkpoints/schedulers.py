"""Learning rate schedulers, and their state dicts."""

from __future__ import annotations

from collections import Counter
from typing import Any

from torch_migrate.checkpoints.log import Log
from torch_migrate.checkpoints.nodes import Global, Object

_MODULE = "torch.optim.lr_scheduler"
_MULTI_STEP = {"milestones", "gamma", "base_lrs", "last_epoch"}
_CYCLES = {"triangular": "_triangular_scale_fn", "triangular2": "_triangular2_scale_fn"}


def upgrade_object(scheduler: Object, log: Log) -> None:
    state = scheduler.attributes
    name = scheduler.path.rpartition(".")[2]
    if "optimizer" not in state or not isinstance(state.get("last_epoch"), int):
        return
    if "base_lrs" in state and "_step_count" not in state:
        state["_step_count"] = state["last_epoch"] + 2
        log.change(f"{name} gains _step_count")
        if state["last_epoch"] < 0 and name in ("ExponentialLR", "CosineAnnealingLR"):
            log.leave(f"{name} was saved before its first step, which now changes the rate: make it again", scheduler)
    if not scheduler.path.startswith(_MODULE):
        return
    if name == "ReduceLROnPlateau":
        state.setdefault("default_min_lr", None)
        if state.pop("is_better", None) is not None:
            log.change("ReduceLROnPlateau loses is_better")
    elif name == "MultiStepLR":
        _count_milestones(state, log)
    elif name == "CyclicLR" and "scale_fn" in state:
        state["_scale_fn_ref"] = _scale_function(state)
        custom = None if _is_torchs_method(state["scale_fn"]) else state["scale_fn"]
        _cyclic(state, log)
        state["_scale_fn_custom"] = custom
    elif name == "OneCycleLR":
        _one_cycle(state, log)


def upgrade_state(state: dict[Any, Any], log: Log) -> None:
    """A state dict does not name its class, so only those with torch's own keys, or its methods, are changed."""
    if "base_lrs" not in state or "optimizer" in state:
        return
    if state.keys() == _MULTI_STEP or state.keys() == _MULTI_STEP | {"_step_count"}:
        _count_milestones(state, log)
    elif state.keys() >= {"scale_fn", "scale_mode", "step_ratio", "cycle_momentum"}:
        _cyclic(state, log)
    elif _is_torchs_method(state.get("anneal_func")):
        _one_cycle(state, log)


def _count_milestones(state: dict[Any, Any], log: Log) -> None:
    milestones = state.get("milestones")
    if isinstance(milestones, list | tuple) and all(isinstance(epoch, int | float) for epoch in milestones):
        state["milestones"] = Object(Global("collections", "Counter"), (dict(Counter(milestones)),))
        log.change("MultiStepLR counts its milestones")


def _is_torchs_method(value: Any) -> bool:
    match value:
        case Object(maker=Global(name="getattr"), args=(Object() as owner, str())):
            return owner.path.startswith(_MODULE)
    return False


def _scale_function(state: dict[Any, Any]) -> Any:
    mode = str(state.get("mode"))
    function = Global(_MODULE, "CyclicLR." + _CYCLES.get(mode, "_exp_range_scale_fn"))
    return function if mode in _CYCLES else Object(Global("functools", "partial"), (function, state.get("gamma")))


def _cyclic(state: dict[Any, Any], log: Log) -> None:
    del state["scale_fn"]
    state["_scale_fn_custom"] = None
    state.setdefault("use_beta1", False)
    log.change("CyclicLR loses scale_fn")


def _one_cycle(state: dict[Any, Any], log: Log) -> None:
    if _is_torchs_method(state.get("anneal_func")):
        state["_anneal_func_type"] = state.pop("anneal_func").args[1].removeprefix("_annealing_")
        log.change("OneCycleLR names its annealing function")
    up, down = state.get("step_size_up"), state.get("step_size_down")
    if "_schedule_phases" not in state and isinstance(up, int | float) and isinstance(down, int | float):
        state["_schedule_phases"] = [
            _phase(up, ("initial_lr", "max_lr"), ("max_momentum", "base_momentum")),
            _phase(up + down, ("max_lr", "min_lr"), ("base_momentum", "max_momentum")),
        ]
        log.change("OneCycleLR gains _schedule_phases")


def _phase(end: float, rates: tuple[str, str], momenta: tuple[str, str]) -> dict[str, Any]:
    return {
        "end_step": end,
        "start_lr": rates[0],
        "end_lr": rates[1],
        "start_momentum": momenta[0],
        "end_momentum": momenta[1],
    }
