"""How a tensor printed: aligned columns, then its type and size. Wide rows are not split into column blocks."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import torch

OPTIONS: dict[str, float] = {"precision": 4, "threshold": 1000, "edgeitems": 3}


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
) -> None:
    profiles = {"default": (4, 1000, 3), "short": (2, 1000, 2), "full": (4, math.inf, 3)}
    for chosen in (profiles.get(profile or "", ()), (precision, threshold, edgeitems)):
        OPTIONS.update({key: value for key, value in zip(OPTIONS, chosen, strict=False) if value is not None})


def describe(raw: torch.Tensor, type_name: str) -> str:
    if not raw.numel():
        return f"[{type_name} with no dimension]\n"
    where = f" (GPU {raw.device.index})" if raw.is_cuda else ""
    footer = f"[{type_name} of size {'x'.join(map(str, raw.shape))}{where}]\n"
    values = (raw.to_dense() if raw.is_sparse else raw).cpu().double()
    spec, scale = _number_format(values)
    edge = int(OPTIONS["edgeitems"]) if values.numel() >= OPTIONS["threshold"] else values.numel()

    def shown(length: int) -> Sequence[int | None]:
        return range(length) if length <= 2 * edge else [*range(edge), None, *range(length - edge, length)]

    def block(matrix: torch.Tensor, indent: str) -> str:
        lines = []
        if scale != 1:
            lines.append(f"{scale:.5e} *")
            indent += " "
        for i in shown(len(matrix)):
            row = [] if i is None else matrix[i].tolist()
            cells = ["..." if j is None else format(row[j] / scale, spec) for j in shown(len(row))]
            lines.append(indent + (" ".join(cells) or " ⋮"))
        return "\n".join(lines) + "\n"

    if values.dim() <= 2:
        return "\n" + block(values.reshape(len(values), -1), "") + footer
    width = max(2, *(len(str(n)) for n in values.shape))
    places = itertools.product(*([i for i in shown(n) if i is not None] for n in values.shape[:-2]))
    blocks = [f"({','.join(f'{i:^{width}}' for i in at)},.,.) = \n" + block(values[at], " ") for at in places]
    return "\n" + "\n".join(blocks) + footer


def _number_format(values: torch.Tensor) -> tuple[str, float]:
    """A format for every element, and the power of ten that is taken out of them."""
    sizes = values[values.isfinite()].abs()
    least = 2 if sizes.numel() == values.numel() else 3
    extremes = (sizes.min().item(), sizes.max().item()) if sizes.numel() else (0, 0)
    low, high = (math.floor(math.log10(x)) + 1 if x else 1 for x in extremes)
    precision = int(OPTIONS["precision"])
    if torch.equal(sizes, sizes.ceil()):
        return (f"11.{precision}e" if high > precision + 1 else f"{max(least, high + 1)}.0f"), 1
    if high - low > precision:
        return f"{7 + precision}.{precision}e", 1
    if not 0 <= high <= precision + 1:
        return f"7.{precision}f", 10.0 ** max(high - 1, -323)
    return f"{max(high, 1) + 6}.{precision}f", 1
