"""Results whose gradient was not the derivative that today's torch would take."""

from __future__ import annotations

from typing import Any

import torch

from torch_migrate.legacy.values import Raw


class _GivenSlope(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, input: Raw, value: Raw, slope: Raw) -> Raw:
        ctx.slope = slope
        return value.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Raw) -> Any:
        return torch.where(ctx.slope == 0, 0, gradient * ctx.slope), None, None


def with_slope(input: Raw, value: Raw, slope: Raw) -> Raw:
    """`value` as a function of `input` whose derivative by each element is `slope`, which has the shape of `input`."""
    apply: Any = _GivenSlope.apply
    result: Raw = apply(input, value.detach(), slope.detach().to(input.dtype))
    return result
