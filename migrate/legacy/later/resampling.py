"""Interpolation, sampling grids, padding and pooling."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from torch_migrate.legacy.later.table import Call, changed, functional, refuse


@changed(*functional("interpolate"), before=(1, 6))
def scale_came_from_the_sizes(
    today: Call, input: Any, size: Any = None, scale_factor: Any = None, *args: Any, **named: Any
) -> Any:
    if scale_factor is not None and len(args) < 3 and named.get("recompute_scale_factor") is None:
        named["recompute_scale_factor"] = True
    return today(input, size, scale_factor, *args, **named)


@changed(*functional("interpolate"), before=(1, 10))
def a_single_pixel_was_the_first(
    today: Call, input: Any, size: Any = None, scale_factor: Any = None, mode: str = "nearest", *args: Any, **named: Any
) -> Any:
    """Where a linear mode shrinks a dimension to one pixel, today that is the middle."""
    output = today(input, size, scale_factor, mode, *args, **named)
    if not mode.endswith("linear") or 1 not in output.shape[2:]:
        return output
    first = input[(..., *(slice(1 if length == 1 else None) for length in output.shape[2:]))]
    return today(first.expand_as(input).contiguous(), size, scale_factor, mode, *args, **named)


@changed(*functional("grid_sample"), before=(1, 4))
def samples_aligned_corners(today: Call, *args: Any, **named: Any) -> Any:
    if len(args) < 5 and named.get("align_corners") is None:
        named["align_corners"] = True
    return today(*args, **named)


@changed(*functional("affine_grid"), before=(1, 4))
def grids_aligned_corners(today: Call, theta: Any, size: Any, align_corners: bool | None = None) -> Any:
    return today(theta, size, align_corners is None or align_corners)


@changed(*functional("affine_grid"), before=(1, 3))
def a_grid_of_one_row_lay_at_the_edge(today: Call, theta: Any, size: Any, align_corners: bool | None = None) -> Any:
    """As the first of two rows does."""
    lengths = list(size[2:])
    if align_corners is not None or 1 not in lengths:
        return today(theta, size, align_corners)
    grid = today(theta, [*size[:2], *(max(length, 2) for length in lengths)])
    return grid[(slice(None), *map(slice, lengths))].contiguous()


@changed(*functional("pad"), since=(1, 1), before=(1, 7))
def circular_padding_needed_a_far_side(today: Call, input: Any, pad: Any, *args: Any, **named: Any) -> Any:
    """A fault: without padding at the end of a dimension, there was none at its start."""
    if (args[0] if args else named.get("mode")) == "circular":
        pad = [side for start, end in zip(pad[::2], pad[1::2], strict=True) for side in (start if end else 0, end)]
    return today(input, pad, *args, **named)


def _refuse_windows_outside(input: torch.Tensor, output: Any, rank: int, given: dict[str, Any]) -> None:
    """Unless there was padding, the last window was kept even if it began past the input, and held no number."""
    if not given.get("ceil_mode"):
        return
    kernel = given["kernel_size"]
    options = (kernel, given.get("stride") or kernel, given.get("padding", 0), given.get("dilation", 1))
    kernels, strides, paddings, dilations = (np.broadcast_to(option, rank) for option in options)
    spans = (kernels - 1) * dilations + 1
    sizes = np.ceil((np.array(input.shape[-rank:]) - spans) / strides) + 1
    pooled = output[0] if isinstance(output, tuple) else output
    if not paddings.any() and tuple(sizes) != tuple(pooled.shape[-rank:]):
        refuse("pooling with `ceil_mode` whose last window lies outside the input")


def _add_pooling(name: str, rank: int, parameters: str) -> None:
    @changed(*functional(f"{name}{rank}d"), before=(1, 8))
    def windows_could_lie_outside(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
        output = today(input, *args, **named)
        _refuse_windows_outside(input, output, rank, dict(zip(parameters.split(), args, strict=False)) | named)
        return output


for _rank in (1, 2, 3):
    _add_pooling("max_pool", _rank, "kernel_size stride padding dilation ceil_mode")
    _add_pooling("avg_pool", _rank, "kernel_size stride padding ceil_mode")
