"""What the optimizers computed."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable
from typing import Any

import torch

from torch_migrate.legacy.later.table import Call, changed

CLASSES = "SGD Adam AdamW SparseAdam Adamax Adagrad Adadelta RMSprop Rprop ASGD NAdam RAdam LBFGS".split()


def steps_of(names: Iterable[str]) -> list[str]:
    """A class that inherits its `step`, as AdamW may, gets the reversal from its base."""
    return [f"torch.optim.{name}.step" for name in names if "step" in vars(getattr(torch.optim, name))]


def _parameters(optimizer: Any) -> list[tuple[dict[str, Any], torch.Tensor]]:
    return [(group, parameter) for group in optimizer.param_groups for parameter in group["params"]]


@changed(*steps_of(["Adam", "AdamW"]), before=(1, 3), only_if_exact=True)
def eps_came_before_the_bias_correction(today: Call, optimizer: Any, *args: Any, **named: Any) -> Any:
    """So it depends on the step, which each parameter counts for itself."""
    groups = optimizer.param_groups
    optimizer.param_groups = []
    for group in groups:
        for parameter in group["params"]:
            step = float(optimizer.state.get(parameter, {}).get("step", 0)) + 1
            eps = group["eps"] / math.sqrt(1 - group["betas"][1] ** step)
            optimizer.param_groups.append({**group, "params": [parameter], "eps": eps})
    try:
        return today(optimizer, *args, **named)
    finally:
        optimizer.param_groups = groups


@changed(*steps_of(["SGD", "Adam"]), before=(1, 5))
def weight_decay_stayed_in_the_gradient(today: Call, optimizer: Any, *args: Any, **named: Any) -> Any:
    decays = [
        (parameter, parameter.detach() * group["weight_decay"])
        for group, parameter in _parameters(optimizer)
        if group["weight_decay"] and not isinstance(optimizer, torch.optim.AdamW)
    ]
    result = today(optimizer, *args, **named)
    for parameter, decay in decays:
        if parameter.grad is not None:
            parameter.grad.data.add_(decay)
    return result


@changed(*steps_of(["NAdam"]))
def nadam_counted_its_momentum_twice(today: Call, optimizer: Any, *args: Any, **named: Any) -> Any:
    """In the bias correction of the running mean. The difference is added to today's update."""
    result = today(optimizer, *args, **named)
    for group, parameter in _parameters(optimizer):
        if parameter.grad is None:
            continue
        state, (beta1, beta2) = optimizer.state[parameter], group["betas"]
        step, product = float(state["step"]), float(state["mu_product"])
        now, following = (beta1 * (1 - 0.5 * 0.96 ** (n * group["momentum_decay"])) for n in (step, step + 1))
        surplus = 1 / (1 - product * now * following) - 1 / (1 - product * following)
        scale = (state["exp_avg_sq"] / (1 - beta2**step)).sqrt() + group["eps"]
        parameter.data.addcdiv_(state["exp_avg"], scale, value=-group["lr"] * following * surplus)
    return result


@changed(*steps_of(CLASSES), before=(1, 5))
def autograd_did_not_see_a_step(today: Call, optimizer: Any, *args: Any, **named: Any) -> Any:
    """A graph from before the step could still be used, with the new weights in it."""
    with contextlib.ExitStack() as unseen:
        for _, parameter in _parameters(optimizer):
            unseen.enter_context(torch.autograd.grad_mode._unsafe_preserve_version_counter(parameter))
        return today(optimizer, *args, **named)


@changed("torch.optim.LBFGS.__init__", before=(1, 3))
def lbfgs_stopped_sooner(today: Call, optimizer: Any, *args: Any, **named: Any) -> None:
    if len(args) < 5:
        named.setdefault("tolerance_grad", 1e-5)
    today(optimizer, *args, **named)


@changed("torch.optim.Adam.__init__", "torch.optim.AdamW.__init__")
def betas_could_be_whole_numbers(today: Call, optimizer: Any, *args: Any, **named: Any) -> None:
    if len(args) > 2:
        args = (*args[:2], tuple(map(float, args[2])), *args[3:])
    elif "betas" in named:
        named["betas"] = tuple(map(float, named["betas"]))
    today(optimizer, *args, **named)
