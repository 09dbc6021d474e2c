"""What the optimizers kept."""

from __future__ import annotations

import collections
import functools
from typing import Any

import torch

from torch_migrate.legacy.later import callers
from torch_migrate.legacy.later.optimizers import steps_of
from torch_migrate.legacy.later.table import Call, changed, setting

_COUNTED_UNTIL_1_12 = "Adam AdamW Adamax Adagrad ASGD NAdam RAdam".split()
_COUNTED_UNTIL_2 = "Adadelta RMSprop Rprop".split()


def _convert_counts(optimizer: Any, convert: Call) -> None:
    for state in optimizer.state.values():
        if isinstance(state, dict) and "step" in state:
            state["step"] = convert(state["step"])


def _as_tensor(count: Any) -> torch.Tensor:
    return torch.tensor(float(count), device="cpu")


@changed(*steps_of(_COUNTED_UNTIL_1_12), before=(1, 12))
@changed(*steps_of(_COUNTED_UNTIL_2))
def steps_were_counted_in_an_int(today: Call, optimizer: Any, *args: Any, **named: Any) -> Any:
    _convert_counts(optimizer, _as_tensor)
    try:
        return today(optimizer, *args, **named)
    finally:
        _convert_counts(optimizer, int)


@changed(*(f"torch.optim.{name}.__setstate__" for name in _COUNTED_UNTIL_1_12), before=(1, 12))
@changed("torch.optim.Adagrad.__init__", before=(1, 12))
@changed(*(f"torch.optim.{name}.__setstate__" for name in _COUNTED_UNTIL_2))
def counts_started_as_ints(today: Call, optimizer: Any, *args: Any, **named: Any) -> None:
    today(optimizer, *args, **named)
    _convert_counts(optimizer, int)


@changed(*steps_of(_COUNTED_UNTIL_1_12 + _COUNTED_UNTIL_2), scope=callers.anyone)
def a_library_can_step_an_old_optimizer(today: Call, optimizer: Any, *args: Any, **named: Any) -> Any:
    """Today's `step` refuses the ints that the reversals above leave."""
    _convert_counts(optimizer, lambda count: _as_tensor(count) if isinstance(count, int) else count)
    return today(optimizer, *args, **named)


@setting()
def subclasses_could_skip_the_constructor() -> None:
    """Today it makes tables of hooks, which the other methods read."""
    for event in ("step", "state_dict", "load_state_dict"):
        for moment in ("pre", "post"):
            name = f"_optimizer_{event}_{moment}_hooks"
            hooks = functools.cached_property[Any](lambda optimizer: collections.OrderedDict())
            hooks.__set_name__(torch.optim.Optimizer, name)
            setattr(torch.optim.Optimizer, name, hooks)
