"""Distances and similarities."""

from __future__ import annotations

from typing import Any

import torch

from torch_migrate.legacy.later.table import Call, changed, functional


@changed(*functional("pairwise_distance"), "torch.pairwise_distance", before=(1, 10))
def distance_ran_along_the_second_dimension(
    today: Call, x1: Any, x2: Any, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Any:
    if max(x1.dim(), x2.dim()) <= 2:
        return today(x1, x2, p, eps, keepdim)
    return (x1 - x2 + eps).norm(p, 1, keepdim)


@changed(*functional("cosine_similarity"), "torch.cosine_similarity", before=(1, 10))
def cosine_took_its_norms_before_broadcasting(today: Call, x1: Any, x2: Any, dim: int = 1, eps: float = 1e-8) -> Any:
    squares = (x1 * x1).sum(dim) * (x2 * x2).sum(dim)
    return (x1 * x2).sum(dim) / squares.clamp(min=eps * eps).sqrt()


@changed(*functional("cosine_similarity"), "torch.cosine_similarity", since=(1, 10), before=(1, 12))
def cosine_bounded_the_product_of_its_norms(today: Call, x1: Any, x2: Any, dim: int = 1, eps: float = 1e-8) -> Any:
    shape = torch.broadcast_shapes(x1.shape, x2.shape)  # type: ignore[no-untyped-call]
    return cosine_took_its_norms_before_broadcasting(today, x1.expand(shape), x2.expand(shape), dim, eps)
