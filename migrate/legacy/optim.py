"""The optimizers. Each is one update rule on Tensors; the base derives from today's, so that step hooks see it."""

from __future__ import annotations

import copy
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch

from torch_migrate.legacy import settings
from torch_migrate.legacy.dispatch import Call
from torch_migrate.legacy.errors import NotModelled
from torch_migrate.legacy.nn.module import clear_gradients
from torch_migrate.legacy.values import Value, Variable

_Today: Any = torch.optim.Optimizer
Options = dict[str, Any]
Pair = tuple[float, float]
required: Any = object()


class Optimizer(_Today):  # type: ignore[misc]
    def __init__(self, params: Any, defaults: Options) -> None:
        if isinstance(params, Value):
            raise TypeError("params argument given to the optimizer should be an iterable of Variables or dicts")
        super().__init__(params, defaults)

    def __setstate__(self, state: Options) -> None:
        super().__setstate__({"defaults": getattr(self, "defaults", {}), **state})  # A real release did not save them.

    def _parameters(self) -> Iterator[Any]:
        return (parameter for group in self.param_groups for parameter in group["params"])

    def add_param_group(self, param_group: Options) -> None:
        given = param_group["params"]
        param_group["params"] = [given] if isinstance(given, Variable) else list(given)
        for parameter in param_group["params"]:
            if isinstance(parameter, torch.nn.Parameter):
                raise NotModelled(
                    "training a library's layer that is in no module of the program's own is not modelled"
                )
            if not isinstance(parameter, Variable):
                raise TypeError(f"optimizer can only optimize Variables, but got {type(parameter).__name__}")
            if not parameter.requires_grad:
                raise ValueError("optimizing a parameter that doesn't require gradients")
            if not parameter.is_leaf:
                raise ValueError("can't optimize a non-leaf Variable")
        for name, default in self.defaults.items():
            if param_group.setdefault(name, default) is required:
                raise ValueError(f"parameter group didn't specify a value of required optimization parameter {name}")
        if not set(map(id, self._parameters())).isdisjoint(map(id, param_group["params"])):
            raise ValueError("some parameters appear in more than one parameter group")
        self.param_groups.append(param_group)

    def zero_grad(self) -> None:
        clear_gradients(self._parameters())

    def state_dict(self) -> Options:
        keys = {id(parameter): index for index, parameter in enumerate(self._parameters())}
        groups = [{**group, "params": [keys[id(p)] for p in group["params"]]} for group in self.param_groups]
        return {"state": {keys.get(id(key), key): state for key, state in self.state.items()}, "param_groups": groups}

    def load_state_dict(self, state_dict: Options) -> None:
        saved = copy.deepcopy(state_dict)
        if [len(g["params"]) for g in saved["param_groups"]] != [len(g["params"]) for g in self.param_groups]:
            raise ValueError("loaded state dict doesn't match the optimizer's parameter groups")
        keys = (key for group in saved["param_groups"] for key in group["params"])
        owners = dict(zip(keys, self._parameters(), strict=True))
        self.state: dict[Any, Any] = defaultdict(dict)
        for key, state in saved["state"].items():  # It was neither cast nor moved to the parameter's device.
            self.state[owners.get(key, key)] = state
        pairs = zip(saved["param_groups"], self.param_groups, strict=True)
        self.param_groups: list[Options] = [{**new, "params": old["params"]} for new, old in pairs]


class _Rule(Optimizer):
    """An optimizer that treats each parameter alone."""

    _moments: tuple[str, ...] = ()  # State that starts at zero.
    _takes_sparse = False

    def step(self, closure: Call | None = None) -> Any:
        loss = None if closure is None else closure()
        for group in self.param_groups:
            for parameter in (p for p in group["params"] if p.grad is not None):
                state, gradient = self.state[parameter], parameter.grad.data
                if gradient.is_sparse and not self._takes_sparse:
                    raise RuntimeError(f"{type(self).__name__} does not support sparse gradients")
                for name in self._moments:
                    _kept(state, name, parameter.data)
                if self._moments:
                    state["step"] = state.get("step", 0) + 1
                self._update(parameter.data, gradient, state, group)
        return loss

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        raise NotImplementedError


def _options(**named: Any) -> Options:
    return named


def _decayed(gradient: Any, weights: Any, group: Options) -> Any:
    return gradient + weights * group["weight_decay"] if group["weight_decay"] else gradient


def _kept(state: Options, name: str, weights: Any) -> Any:
    if name not in state:
        state[name] = weights.clone().zero_()
    return state[name]


def _average(mean: Any, sample: Any, memory: float) -> Any:
    mean._raw.mul_(memory).add_(sample._raw, alpha=1 - memory)
    return mean


def dense(gradient: Any) -> Any:
    return gradient.to_dense() if gradient.is_sparse else gradient


class SGD(_Rule):
    _takes_sparse = True

    def __init__(
        self,
        params: Any,
        lr: float = required,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError("Nesterov momentum requires a momentum and zero dampening")
        super().__init__(
            params,
            _options(lr=lr, momentum=momentum, dampening=dampening, weight_decay=weight_decay, nesterov=nesterov),
        )

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        move, momentum = dense(gradient), group["momentum"]
        if group["weight_decay"]:
            move.add_(group["weight_decay"], weights)  # Into the gradient itself, where the program can see it.
        if momentum:
            if "momentum_buffer" in state:
                state["momentum_buffer"].mul_(momentum).add_(1 - group["dampening"], move)
            else:
                state["momentum_buffer"] = move.clone()
            move = move + state["momentum_buffer"] * momentum if group["nesterov"] else state["momentum_buffer"]
        weights._raw.add_(move._raw, alpha=-group["lr"])


class Adam(_Rule):
    _moments = ("exp_avg", "exp_avg_sq")

    def __init__(
        self, params: Any, lr: float = 1e-3, betas: Pair = (0.9, 0.999), eps: float = 1e-8, weight_decay: float = 0
    ) -> None:
        super().__init__(params, _options(lr=lr, betas=betas, eps=eps, weight_decay=weight_decay))

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        gradient, (first, second) = _decayed(gradient, weights, group), group["betas"]
        mean = _average(state["exp_avg"], gradient, first)
        spread = _average(state["exp_avg_sq"], gradient * gradient, second).sqrt()
        correction = math.sqrt(1 - second ** state["step"])
        eps = group["eps"] * (1 if settings.exact else correction)
        weights.addcdiv_(-group["lr"] * correction / (1 - first ** state["step"]), mean, spread + eps)


class SparseAdam(_Rule):
    _moments = ("exp_avg", "exp_avg_sq")
    _takes_sparse = True

    def __init__(self, params: Any, lr: float = 1e-3, betas: Pair = (0.9, 0.999), eps: float = 1e-8) -> None:
        super().__init__(params, _options(lr=lr, betas=betas, eps=eps))

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        if not gradient.is_sparse:
            raise RuntimeError("SparseAdam does not support dense gradients, please consider Adam instead")
        merged, (first, second) = gradient._raw.coalesce(), group["betas"]
        rows, values = tuple(merged.indices()), merged.values()
        mean, square = state["exp_avg"]._raw, state["exp_avg_sq"]._raw
        mean[rows] = mean[rows].lerp(values, 1 - first)
        square[rows] = square[rows].lerp(values * values, 1 - second)
        size = group["lr"] * math.sqrt(1 - second ** state["step"]) / (1 - first ** state["step"])
        weights._raw[rows] -= size * mean[rows] / (square[rows].sqrt() + group["eps"])


class Adamax(_Rule):
    _moments = ("exp_avg", "exp_inf")

    def __init__(
        self, params: Any, lr: float = 2e-3, betas: Pair = (0.9, 0.999), eps: float = 1e-8, weight_decay: float = 0
    ) -> None:
        super().__init__(params, _options(lr=lr, betas=betas, eps=eps, weight_decay=weight_decay))

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        gradient, (first, second) = _decayed(gradient, weights, group), group["betas"]
        peak = state["exp_inf"].copy_((state["exp_inf"] * second).max(gradient.abs() + group["eps"]))
        weights.addcdiv_(-group["lr"] / (1 - first ** state["step"]), _average(state["exp_avg"], gradient, first), peak)


class RMSprop(_Rule):
    _moments = ("square_avg",)

    def __init__(
        self,
        params: Any,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
    ) -> None:
        super().__init__(
            params,
            _options(lr=lr, alpha=alpha, eps=eps, weight_decay=weight_decay, momentum=momentum, centered=centered),
        )

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        gradient = _decayed(gradient, weights, group)
        variance = _average(state["square_avg"], gradient * gradient, group["alpha"])
        if group["centered"]:
            variance = variance - _average(_kept(state, "grad_avg", weights), gradient, group["alpha"]) ** 2
        move = gradient / (variance.sqrt() + group["eps"])
        if group["momentum"] > 0:
            move = _kept(state, "momentum_buffer", weights).mul_(group["momentum"]).add_(move)
        weights.sub_(group["lr"], move)


class Adagrad(_Rule):
    _moments = ("sum",)
    _takes_sparse = True

    def __init__(self, params: Any, lr: float = 1e-2, lr_decay: float = 0, weight_decay: float = 0) -> None:
        super().__init__(params, _options(lr=lr, lr_decay=lr_decay, weight_decay=weight_decay))
        for parameter in self._parameters():
            self.state[parameter].update(step=0, sum=parameter.data.clone().zero_())

    def share_memory(self) -> None:
        for state in self.state.values():
            state["sum"].share_memory_()

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        gradient = _decayed(dense(gradient), weights, group)
        size = group["lr"] / (1 + (state["step"] - 1) * group["lr_decay"])
        weights.addcdiv_(-size, gradient, state["sum"].addcmul_(gradient, gradient).sqrt() + 1e-10)


class Adadelta(_Rule):
    _moments = ("square_avg", "acc_delta")

    def __init__(
        self, params: Any, lr: float = 1.0, rho: float = 0.9, eps: float = 1e-6, weight_decay: float = 0
    ) -> None:
        super().__init__(params, _options(lr=lr, rho=rho, eps=eps, weight_decay=weight_decay))

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        gradient, eps = _decayed(gradient, weights, group), group["eps"]
        square = _average(state["square_avg"], gradient * gradient, group["rho"])
        move = (state["acc_delta"] + eps).sqrt() / (square + eps).sqrt() * gradient
        weights.sub_(group["lr"], move)
        _average(state["acc_delta"], move * move, group["rho"])


class ASGD(_Rule):
    _moments = ("ax",)

    def __init__(
        self,
        params: Any,
        lr: float = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, _options(lr=lr, lambd=lambd, alpha=alpha, t0=t0, weight_decay=weight_decay))

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        gradient, eta, mu = _decayed(gradient, weights, group), state.get("eta", group["lr"]), state.get("mu", 1)
        weights.mul_(1 - group["lambd"] * eta).sub_(eta, gradient)
        state["ax"].copy_(weights if mu == 1 else state["ax"].lerp(weights, mu))
        state["eta"] = group["lr"] / (1 + group["lambd"] * group["lr"] * state["step"]) ** group["alpha"]
        state["mu"] = 1 / max(1, state["step"] - group["t0"])


class Rprop(_Rule):
    _moments = ("prev",)

    def __init__(self, params: Any, lr: float = 1e-2, etas: Pair = (0.5, 1.2), step_sizes: Pair = (1e-6, 50)) -> None:
        super().__init__(params, _options(lr=lr, etas=etas, step_sizes=step_sizes))

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        sizes: Any = state.setdefault("step_size", weights.clone().fill_(group["lr"]))
        agreement, (shrink, grow) = gradient * state["prev"], group["etas"]
        factors = weights.clone().fill_(1).masked_fill_(agreement > 0, grow).masked_fill_(agreement < 0, shrink)
        sizes.mul_(factors).clamp_(*group["step_sizes"])
        weights.sub_(state["prev"].copy_(gradient).masked_fill_(agreement < 0, 0).sign() * sizes)


NAMES: dict[str, Any] = {cls.__name__: cls for cls in (Optimizer, *_Rule.__subclasses__())}
