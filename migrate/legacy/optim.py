"""The optimizers. Each is one update rule on Tensors; the base derives from today's, so that step hooks see it."""

from __future__ import annotations

import copy
import inspect
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch

from torch_migrate.legacy import settings
from torch_migrate.legacy.dispatch import Call
from torch_migrate.legacy.nn.module import clear_gradients
from torch_migrate.legacy.values import Tensor, Value, Variable

_Today: Any = torch.optim.Optimizer
Options = dict[str, Any]
required: Any = object()


class Optimizer(_Today):  # type: ignore[misc]
    def __init__(self, params: Any, defaults: Options) -> None:
        if isinstance(params, Value):
            raise TypeError("params argument given to the optimizer should be an iterable of Variables or dicts")
        super().__init__(params, defaults)

    def _parameters(self) -> Iterator[Any]:
        return (parameter for group in self.param_groups for parameter in group["params"])

    def add_param_group(self, param_group: Options) -> None:
        given = param_group["params"]
        param_group["params"] = [given] if isinstance(given, Variable) else list(given)
        for parameter in param_group["params"]:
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
        for key, state in saved["state"].items():
            if key in owners:
                like = owners[key].data
                state = {name: x.type_as(like) if isinstance(x, Tensor) else x for name, x in state.items()}
            self.state[owners.get(key, key)] = state
        pairs = zip(saved["param_groups"], self.param_groups, strict=True)
        self.param_groups: list[Options] = [{**new, "params": old["params"]} for new, old in pairs]


class _Rule(Optimizer):
    """An optimizer that treats each parameter alone. `_options` are its arguments, in order, with their defaults."""

    _options: Options = {}
    _moments: tuple[str, ...] = ()  # State that starts at zero.
    _takes_sparse = False

    def __init__(self, params: Any, *args: Any, **named: Any) -> None:
        positional = dict(zip(self._options, args, strict=False))
        if len(args) > len(self._options) or set(named) - (set(self._options) - set(positional)):
            raise TypeError(f"{type(self).__name__}() takes the arguments params, {', '.join(self._options)}")
        super().__init__(params, self._options | positional | named)

    def step(self, closure: Call | None = None) -> Any:
        loss = None if closure is None else closure()
        for group in self.param_groups:
            for parameter in (p for p in group["params"] if p.grad is not None):
                state, gradient = self.state[parameter], parameter.grad.data
                if gradient.is_sparse and not self._takes_sparse:
                    raise RuntimeError(f"{type(self).__name__} does not support sparse gradients")
                for name in self._moments:
                    if name not in state:
                        state[name] = parameter.data.clone().zero_()
                if self._moments:
                    state["step"] = state.get("step", 0) + 1
                self._update(parameter.data, gradient, state, group)
        return loss

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        raise NotImplementedError


def _decayed(gradient: Any, weights: Any, group: Options) -> Any:
    return gradient + weights * group["weight_decay"] if group["weight_decay"] else gradient


def _average(mean: Any, sample: Any, memory: float) -> Any:
    mean._raw.mul_(memory).add_(sample._raw, alpha=1 - memory)
    return mean


def _dense(gradient: Any) -> Any:
    return gradient.to_dense() if gradient.is_sparse else gradient


class SGD(_Rule):
    _options = {"lr": required, "momentum": 0, "dampening": 0, "weight_decay": 0, "nesterov": False}
    _takes_sparse = True

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        move, momentum = _dense(gradient), group["momentum"]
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
    _options = {"lr": 1e-3, "betas": (0.9, 0.999), "eps": 1e-8, "weight_decay": 0}
    _moments = ("exp_avg", "exp_avg_sq")

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        gradient, (first, second) = _decayed(gradient, weights, group), group["betas"]
        mean = _average(state["exp_avg"], gradient, first)
        spread = _average(state["exp_avg_sq"], gradient * gradient, second).sqrt()
        correction = math.sqrt(1 - second ** state["step"])
        eps = group["eps"] * (1 if settings.exact else correction)
        weights.addcdiv_(-group["lr"] * correction / (1 - first ** state["step"]), mean, spread + eps)


class SparseAdam(_Rule):
    _options = {"lr": 1e-3, "betas": (0.9, 0.999), "eps": 1e-8}
    _moments = ("exp_avg", "exp_avg_sq")
    _takes_sparse = True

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
    _options = {"lr": 2e-3, "betas": (0.9, 0.999), "eps": 1e-8, "weight_decay": 0}
    _moments = ("exp_avg", "exp_inf")

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        gradient, (first, second) = _decayed(gradient, weights, group), group["betas"]
        peak = state["exp_inf"].copy_((state["exp_inf"] * second).max(gradient.abs() + group["eps"]))
        weights.addcdiv_(-group["lr"] / (1 - first ** state["step"]), _average(state["exp_avg"], gradient, first), peak)


class RMSprop(_Rule):
    _options = {"lr": 1e-2, "alpha": 0.99, "eps": 1e-8, "weight_decay": 0, "momentum": 0, "centered": False}
    _moments = ("square_avg", "grad_avg", "momentum_buffer")

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        gradient = _decayed(gradient, weights, group)
        variance = _average(state["square_avg"], gradient * gradient, group["alpha"])
        if group["centered"]:
            variance = variance - _average(state["grad_avg"], gradient, group["alpha"]) ** 2
        move = gradient / (variance.sqrt() + group["eps"])
        if group["momentum"] > 0:
            move = state["momentum_buffer"].mul_(group["momentum"]).add_(move)
        weights.sub_(group["lr"], move)


class Adagrad(_Rule):
    _options = {"lr": 1e-2, "lr_decay": 0, "weight_decay": 0}
    _moments = ("sum",)
    _takes_sparse = True

    def __init__(self, *args: Any, **named: Any) -> None:
        super().__init__(*args, **named)
        for parameter in self._parameters():
            self.state[parameter].update(step=0, sum=parameter.data.clone().zero_())

    def share_memory(self) -> None:
        for state in self.state.values():
            state["sum"].share_memory_()

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        gradient = _decayed(_dense(gradient), weights, group)
        size = group["lr"] / (1 + (state["step"] - 1) * group["lr_decay"])
        weights.addcdiv_(-size, gradient, state["sum"].addcmul_(gradient, gradient).sqrt() + 1e-10)


class Adadelta(_Rule):
    _options = {"lr": 1.0, "rho": 0.9, "eps": 1e-6, "weight_decay": 0}
    _moments = ("square_avg", "acc_delta")

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        gradient, eps = _decayed(gradient, weights, group), group["eps"]
        square = _average(state["square_avg"], gradient * gradient, group["rho"])
        move = (state["acc_delta"] + eps).sqrt() / (square + eps).sqrt() * gradient
        weights.sub_(group["lr"], move)
        _average(state["acc_delta"], move * move, group["rho"])


class ASGD(_Rule):
    _options = {"lr": 1e-2, "lambd": 1e-4, "alpha": 0.75, "t0": 1e6, "weight_decay": 0}
    _moments = ("ax",)

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        gradient, eta, mu = _decayed(gradient, weights, group), state.get("eta", group["lr"]), state.get("mu", 1)
        weights.mul_(1 - group["lambd"] * eta).sub_(eta, gradient)
        state["ax"].copy_(weights if mu == 1 else state["ax"].lerp(weights, mu))
        state["eta"] = group["lr"] / (1 + group["lambd"] * group["lr"] * state["step"]) ** group["alpha"]
        state["mu"] = 1 / max(1, state["step"] - group["t0"])


class Rprop(_Rule):
    _options = {"lr": 1e-2, "etas": (0.5, 1.2), "step_sizes": (1e-6, 50)}
    _moments = ("prev",)

    def _update(self, weights: Any, gradient: Any, state: Options, group: Options) -> None:
        sizes: Any = state.setdefault("step_size", weights.clone().fill_(group["lr"]))
        agreement, (shrink, grow) = gradient * state["prev"], group["etas"]
        factors = weights.clone().fill_(1).masked_fill_(agreement > 0, grow).masked_fill_(agreement < 0, shrink)
        sizes.mul_(factors).clamp_(*group["step_sizes"])
        weights.sub_(state["prev"].copy_(gradient).masked_fill_(agreement < 0, 0).sign() * sizes)


class LBFGS(_Rule):
    """Today's iteration with the old defaults. Its tests for stopping early differ slightly."""

    _options = {"lr": 1, "max_iter": 20, "max_eval": None, "tolerance_grad": 1e-5, "tolerance_change": 1e-9}
    _options |= {"history_size": 100, "line_search_fn": None}

    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        if group["line_search_fn"] is not None:
            raise RuntimeError("line search function is not supported yet")
        engine: Any = object.__new__(torch.optim.LBFGS)  # Not constructed, so that step hooks see one optimizer.
        raws = [parameter._raw for parameter in group["params"]]
        limit = group["max_eval"] or group["max_iter"] * 5 // 4
        engine.param_groups, engine._params = [{**group, "params": raws, "max_eval": limit}], raws
        engine.state, engine._numel_cache = {raws[0]: self.state[group["params"][0]]}, None
        with torch.no_grad():
            return inspect.unwrap(torch.optim.LBFGS.step)(engine, closure)


NAMES: dict[str, Any] = {cls.__name__: cls for cls in (Optimizer, *_Rule.__subclasses__())}
