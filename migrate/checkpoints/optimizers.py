"""Optimizers, and their state dicts.

torch's own `__setstate__` adds most of the newer options, and turns `step` into a tensor. A state dict does not name
its optimizer, which may be the user's and count in an int, so only what torch leaves out is done here.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch_migrate.checkpoints.log import Log
from torch_migrate.checkpoints.nodes import Object, Storage, Tensor

_ADAGRAD = {"lr", "lr_decay", "weight_decay", "params"}
_ADAGRAD_LATER = {"initial_accumulator_value", "initial_lr"}
_SWITCHES = {"maximize": False, "foreach": None, "differentiable": False}
_ADAM_SWITCHES = {**_SWITCHES, "capturable": False, "fused": None, "amsgrad": False}
# What `add_param_group` must give a new group.
_LATER_DEFAULTS: dict[str, dict[str, Any]] = {
    "SGD": {**_SWITCHES, "nesterov": False, "fused": None},
    "Adam": {**_ADAM_SWITCHES, "decoupled_weight_decay": False},
    "AdamW": {**_ADAM_SWITCHES, "decoupled_weight_decay": True},
    "Adagrad": {**_SWITCHES, "fused": None, "eps": 1e-10, "initial_accumulator_value": 0},
    "SparseAdam": {"maximize": False},
    "RMSprop": {**_SWITCHES, "capturable": False, "momentum": 0, "centered": False},
    **dict.fromkeys(["Adadelta", "Adamax", "ASGD", "Rprop"], {**_SWITCHES, "capturable": False}),
    **dict.fromkeys(["NAdam", "RAdam"], {**_SWITCHES, "capturable": False, "decoupled_weight_decay": False}),
}


def groups_of(state: Any) -> list[dict[Any, Any]]:
    """The parameter groups, if this is an optimizer's state dict or the attributes of an optimizer."""
    match state:
        case {"state": dict(), "param_groups": list(groups)}:
            if all(isinstance(group, dict) and isinstance(group.get("params"), list) for group in groups):
                return groups
    return []


def upgrade_state(state: dict[Any, Any], saved_before: tuple[int, int], log: Log) -> None:
    groups = groups_of(state)
    for group in groups:
        if group.keys() - _ADAGRAD_LATER == _ADAGRAD:
            group["eps"] = 1e-10
            log.change("Adagrad gains eps=1e-10, which was built in")
    if groups and saved_before <= (2, 1) and {"betas", "momentum_decay"} <= groups[0].keys():
        log.note("NAdam of torch 1.x counted its momentum twice, so training goes on with slightly other steps")
    if len(groups) == 1 and "history_size" in groups[0] and groups[0]["params"]:
        _lbfgs(state["state"], groups[0]["params"][0], log)


def upgrade_object(optimizer: Object, saved_before: tuple[int, int], log: Log) -> None:
    attributes = optimizer.attributes
    groups = groups_of(attributes)
    if not groups:
        return
    name = optimizer.path.rpartition(".")[2]
    if "defaults" not in attributes:
        attributes["defaults"] = {key: value for key, value in groups[0].items() if key not in ("params", "initial_lr")}
        log.change(f"{name} gains defaults, from its first group")
    if not optimizer.path.startswith("torch.optim.") or not isinstance(attributes["defaults"], dict):
        return
    for option, value in _LATER_DEFAULTS.get(name, {}).items():
        attributes["defaults"].setdefault(option, value)
    if name == "LBFGS" and saved_before <= (2, 1) and "_params" not in attributes:
        attributes.update(_params=groups[0]["params"], _numel_cache=None)
        log.change("LBFGS gains _params")
    if name == "Adam" and saved_before <= (1, 3):
        log.note("Adam now adds eps after its bias correction, which shows only with gradients near eps", optimizer)


def _lbfgs(states: dict[Any, Any], first: Any, log: Log) -> None:
    if isinstance(first, int | Tensor) and "global_state" in states:
        states[first] = states.pop("global_state")
        log.change("LBFGS keeps its state under its first parameter")
        _swap_history(states[first])
    for state in states.values():
        match state:
            case {"old_dirs": list(changes), "old_stps": list(steps)} if len(changes) == len(steps):
                ratios = state.get("ro")
                is_kept = isinstance(ratios, list) and len(ratios) == len(steps) and None not in ratios
                if not is_kept and all(isinstance(vector, Tensor) for vector in changes + steps):
                    state["ro"] = [_inverse_product(*pair) for pair in zip(changes, steps, strict=True)]
                    log.change("LBFGS gains `ro` for its history")


def _swap_history(state: Any) -> None:
    """0.3 kept the steps in `old_dirs`, and the changes of the gradient in `old_stps`."""
    if isinstance(state, dict) and {"old_dirs", "old_stps"} <= state.keys():
        state["old_dirs"], state["old_stps"] = state["old_stps"], state["old_dirs"]


def _inverse_product(first: Tensor, second: Tensor) -> Tensor:
    """These used to be worked out afresh at every step. Now each is kept from when its pair was added."""

    def formula(values: Callable[[Tensor], Any]) -> Any:
        return 1 / (values(first) @ values(second))

    return Tensor(Storage(first.storage.kind, 1, formula=formula), 0, (), ())
