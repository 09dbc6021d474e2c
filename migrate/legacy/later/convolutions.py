"""Convolutions: their padding, and the internals that subclasses used."""

from __future__ import annotations

from typing import Any

import torch

from torch_migrate.legacy.later.table import Call, changed, removed

_CLASSES = [f"torch.nn.Conv{rank}d" for rank in (1, 2, 3)]
_CONVOLVE = [f"{name}._conv_forward" for name in _CLASSES]
_BASE = "torch.nn.modules.conv._ConvNd"
_OWN_BIAS = object()


@changed(f"{_BASE}.__init__", before=(1, 1))
def base_had_no_padding_mode(today: Call, layer: Any, *args: Any, **named: Any) -> None:
    if len(args) < 11:
        named.setdefault("padding_mode", "zeros")
    today(layer, *args, **named)


@changed(f"{_BASE}.__init__", since=(1, 1), before=(1, 5))
def other_modes_padded_with_zeros(today: Call, layer: Any, *args: Any, **named: Any) -> None:
    if len(args) > 10 and args[10] != "circular":
        args = (*args[:10], "zeros", *args[11:])
    today(layer, *args, **named)


@changed(f"{_BASE}.__init__", since=(1, 1), before=(1, 5))
def circular_padding_was_shared_by_both_sides(today: Call, layer: Any, *args: Any, **named: Any) -> None:
    today(layer, *args, **named)
    if layer.padding_mode == "circular" and not isinstance(layer.padding, str):
        sides = (side for total in reversed(layer.padding) for side in ((total + 1) // 2, total // 2))
        layer._reversed_padding_repeated_twice = list(sides)


@removed("torch.nn.Conv2d.conv2d_forward", since=(1, 2), before=(1, 5))
def conv2d_forward(layer: Any, input: torch.Tensor, weight: torch.Tensor) -> Any:
    return layer._conv_forward(input, weight, layer.bias)


@changed("torch.nn.Conv2d.forward", since=(1, 2), before=(1, 5))
def forward_called_conv2d_forward(today: Call, layer: Any, input: torch.Tensor) -> Any:
    return layer.conv2d_forward(input, layer.weight)


@changed(*_CONVOLVE, since=(1, 5), before=(1, 8))
def conv_forward_took_no_bias(today: Call, layer: Any, input: Any, weight: Any, bias: Any = _OWN_BIAS) -> Any:
    return today(layer, input, weight, layer.bias if bias is _OWN_BIAS else bias)


@changed("torch.nn.modules.conv._ConvTransposeNd._output_padding", before=(1, 12))
def output_padding_took_no_rank(today: Call, layer: Any, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    """The sixth argument, if there was one, was the dilation."""
    has_rank = "num_spatial_dims" in named or (len(args) > 4 and isinstance(args[4], int))
    if has_rank:
        return today(layer, input, *args, **named)
    if len(args) > 4:
        args, named["dilation"] = args[:4], args[4]
    return today(layer, input, *args, num_spatial_dims=input.dim() - 2, **named)
