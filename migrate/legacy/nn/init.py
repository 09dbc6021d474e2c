"""torch.nn.init: no trailing underscores, and a Tensor or a Variable as the argument."""

from __future__ import annotations

import functools
import math
import random
from typing import Any

import torch

from torch_migrate.legacy.dispatch import Call
from torch_migrate.legacy.values import Variable

NAMES: dict[str, Call] = {"calculate_gain": torch.nn.init.calculate_gain}


def _scheme(fill: Call) -> Call:
    @functools.wraps(fill)
    def initialise(tensor: Any, *args: Any, **named: Any) -> Any:
        fill(tensor.data if isinstance(tensor, Variable) else tensor, *args, **named)
        return tensor

    NAMES[fill.__name__] = initialise
    return initialise


def _fans(tensor: Any) -> tuple[int, int]:
    if tensor.dim() < 2:
        raise ValueError("Fan in and fan out can not be computed for tensor with less than 2 dimensions")
    field = math.prod(tensor.size()[2:])
    return tensor.size(1) * field, tensor.size(0) * field


def _fan(tensor: Any, mode: str) -> int:
    return _fans(tensor)[["fan_in", "fan_out"].index(mode.lower())]


def _kaiming_std(tensor: Any, slope: float, mode: str) -> float:
    return math.sqrt(2 / (1 + slope**2) / _fan(tensor, mode))


def _uniform_with_std(tensor: Any, std: float) -> None:
    tensor.uniform_(-math.sqrt(3) * std, math.sqrt(3) * std)


NAMES.update(_calculate_fan_in_and_fan_out=_fans, _calculate_correct_fan=_fan)


@_scheme
def uniform(tensor: Any, a: float = 0, b: float = 1) -> None:
    tensor.uniform_(a, b)


@_scheme
def normal(tensor: Any, mean: float = 0, std: float = 1) -> None:
    tensor.normal_(mean, std)


@_scheme
def constant(tensor: Any, val: float) -> None:
    tensor.fill_(val)


@_scheme
def eye(tensor: Any) -> None:
    torch.nn.init.eye_(tensor._raw)


@_scheme
def dirac(tensor: Any) -> None:
    torch.nn.init.dirac_(tensor._raw)


@_scheme
def xavier_uniform(tensor: Any, gain: float = 1) -> None:
    _uniform_with_std(tensor, gain * math.sqrt(2 / sum(_fans(tensor))))


@_scheme
def xavier_normal(tensor: Any, gain: float = 1) -> None:
    tensor.normal_(0, gain * math.sqrt(2 / sum(_fans(tensor))))


@_scheme
def kaiming_uniform(tensor: Any, a: float = 0, mode: str = "fan_in") -> None:
    _uniform_with_std(tensor, _kaiming_std(tensor, a, mode))


@_scheme
def kaiming_normal(tensor: Any, a: float = 0, mode: str = "fan_in") -> None:
    tensor.normal_(0, _kaiming_std(tensor, a, mode))


@_scheme
def orthogonal(tensor: Any, gain: float = 1) -> None:
    _fans(tensor)
    noise = tensor.new(len(tensor), tensor[0].numel()).normal_(0, 1)
    wide = noise.size(0) < noise.size(1)
    basis, triangle = (noise.t() if wide else noise).qr()
    basis = basis * triangle.diag().sign() * gain
    tensor.copy_((basis.t() if wide else basis).contiguous().view_as(tensor))


@_scheme
def sparse(tensor: Any, sparsity: float, std: float = 0.01) -> None:
    """The zeros were placed by Python's generator."""
    height, width = tensor.normal_(0, std).size()
    for column in range(width):
        rows = list(range(height))
        random.shuffle(rows)
        tensor._raw[rows[: math.ceil(height * sparsity)], column] = 0
