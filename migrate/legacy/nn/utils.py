"""torch.nn.utils."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from torch_migrate.legacy.ops.shapes import cat
from torch_migrate.legacy.values import Parameter


def clip_grad_norm(parameters: Iterable[Any], max_norm: float, norm_type: float = 2) -> float:
    gradients = [parameter.grad.data for parameter in parameters if parameter.grad is not None]
    power = float(norm_type)
    norms = [values.norm(power) for values in gradients]
    total: float = max(norms) if power == math.inf else sum(norm**power for norm in norms) ** (1 / power)
    factor = float(max_norm) / (total + 1e-6)
    for values in gradients if factor < 1 else ():
        values.mul_(factor)
    return total


def parameters_to_vector(parameters: Iterable[Any]) -> Any:
    return cat([parameter.view(-1) for parameter in parameters])


def vector_to_parameters(vec: Any, parameters: Iterable[Any]) -> None:
    start = 0
    for parameter in parameters:
        parameter.data = vec[start : start + parameter.numel()].view_as(parameter).data
        start += parameter.numel()


@dataclass
class WeightNorm:
    """A hook that makes a weight from its length and its direction before each call."""

    name: str
    dim: int | None

    def lengths(self, weight: Any) -> Any:
        if self.dim is None:
            return weight.contiguous().view(-1).norm(2, 0)
        shape = [size if axis == self.dim else 1 for axis, size in enumerate(weight.size())]
        return weight.transpose(0, self.dim).clone().view(weight.size(self.dim), -1).norm(2, 1).view(shape)

    def compute_weight(self, module: Any) -> Any:
        direction = getattr(module, self.name + "_v")
        return direction * (getattr(module, self.name + "_g") / self.lengths(direction))

    def __call__(self, module: Any, inputs: object = None) -> None:
        setattr(module, self.name, self.compute_weight(module))

    @staticmethod
    def apply(module: Any, name: str, dim: int | None) -> WeightNorm:
        hook, weight = WeightNorm(name, dim), module._parameters.pop(name).data
        module.register_parameter(name + "_g", Parameter(hook.lengths(weight)))
        module.register_parameter(name + "_v", Parameter(weight))
        hook(module)
        module.register_forward_pre_hook(hook)
        return hook

    def remove(self, module: Any) -> None:
        weight = self.compute_weight(module)
        del module._parameters[self.name + "_g"], module._parameters[self.name + "_v"]
        setattr(module, self.name, Parameter(weight.data))


def weight_norm(module: Any, name: str = "weight", dim: int | None = 0) -> Any:
    WeightNorm.apply(module, name, dim)
    return module


def remove_weight_norm(module: Any, name: str = "weight") -> Any:
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, WeightNorm) and hook.name == name:
            hook.remove(module)
            del module._forward_pre_hooks[key]
            return module
    raise ValueError(f"weight_norm of {name!r} not found in {module}")
