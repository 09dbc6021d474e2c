"""Gradients: how they were cleared and given, and Functions that were called as instances."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

import torch

from torch_migrate.legacy.later.table import Call, changed, operations, removed, setting


def _zero(tensors: Iterable[torch.Tensor]) -> None:
    for tensor in tensors:
        if tensor.grad is not None:
            if tensor.grad.grad_fn is not None:
                tensor.grad.detach_()
            tensor.grad.requires_grad_(False).zero_()


@changed("torch.optim.Optimizer.zero_grad")
def optimizers_left_zeros(today: Call, optimizer: Any, set_to_none: bool = False) -> None:
    if set_to_none:
        today(optimizer, set_to_none)
    else:
        _zero(parameter for group in optimizer.param_groups for parameter in group["params"])


@changed("torch.nn.Module.zero_grad")
def modules_left_zeros(today: Call, module: torch.nn.Module, set_to_none: bool = False) -> None:
    today(module, set_to_none)


@removed("torch.autograd.gradcheck.zero_gradients", before=(1, 9))
def zero_gradients(x: Any) -> None:
    if isinstance(x, torch.Tensor):
        _zero([x])
    elif isinstance(x, Iterable):
        for item in x:
            zero_gradients(item)


@changed("torch.Tensor.backward", before=(1, 3))
def gradient_of_a_scalar_could_have_dimensions(
    today: Call, output: torch.Tensor, gradient: Any = None, *args: Any, **named: Any
) -> Any:
    if gradient is not None and not output.dim() and gradient.dim():
        gradient = gradient.sum()
    return today(output, gradient, *args, **named)


@changed("torch.Tensor.__getitem__", before=(1, 0))
def first_element_of_a_scalar(today: Call, input: torch.Tensor, index: Any) -> Any:
    """`loss.data[0]` gave the scalar itself, with a warning."""
    return input if type(index) is int and index == 0 and not input.dim() else today(input, index)


class _CallOfAnInstance(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, instance: Any, *inputs: Any) -> Any:
        instance.needs_input_grad = ctx.needs_input_grad[1:]
        outputs = instance.forward(*inputs)
        ctx.instance = instance
        ctx.save_for_backward(*instance.to_save or ())
        ctx.mark_dirty(*instance.dirty_tensors or ())
        ctx.mark_non_differentiable(*instance.non_differentiable or ())
        return outputs

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        ctx.instance.saved_tensors = ctx.instance.saved_variables = ctx.saved_tensors
        results = ctx.instance.backward(*gradients)
        return (None, *results) if isinstance(results, tuple) else (None, results)


@setting(before=(1, 5))
def instances_hold_their_own_context() -> None:
    """Hide the read-only attributes. Today's Functions have no instances, and their contexts are of another class."""
    function: Any = torch.autograd.Function
    function.needs_input_grad = function.saved_tensors = function.saved_variables = ()
    warnings.filterwarnings("ignore", ".* should not be instantiated. Methods on autograd functions")


@changed("torch.autograd.Function.__call__", before=(1, 5))
def instances_were_called(today: Call, instance: Any, *inputs: Any) -> Any:
    call: Any = _CallOfAnInstance
    return call.apply(instance, *inputs)


@changed(*operations("std"), before=(1, 7))
def no_spread_had_no_gradient(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    """It was NaN, as that of the square root is."""
    spread = today(input, *args, **named)
    if spread.requires_grad and not spread.all():
        return torch.var(input, *args, **named).sqrt()
    return spread
