"""Interpolation and sampling grids."""

from __future__ import annotations

from typing import Any

from torch_migrate.legacy.later.table import Call, changed, functional


@changed(*functional("interpolate"), before=(1, 6))
def scale_came_from_the_sizes(
    today: Call, input: Any, size: Any = None, scale_factor: Any = None, *args: Any, **named: Any
) -> Any:
    if scale_factor is not None and len(args) < 3 and named.get("recompute_scale_factor") is None:
        named["recompute_scale_factor"] = True
    return today(input, size, scale_factor, *args, **named)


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
