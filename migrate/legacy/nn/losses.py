"""The loss functions: `size_average` and `reduce`, and a target paired with the input element by element."""

from __future__ import annotations

import functools
from typing import Any

import torch
import torch.nn.functional as F

from torch_migrate.legacy.dispatch import Call, fitted, require, same_type
from torch_migrate.legacy.nn.functional import export, on_variables, pairwise_distance
from torch_migrate.legacy.ops.slopes import with_slope
from torch_migrate.legacy.values import Raw

loss = functools.partial(on_variables, required=2)
_EPS = 1e-12


def _total(terms: Raw, size_average: Any, reduce: Any = True) -> Raw:
    if not reduce:
        return terms
    return terms.mean() if size_average else terms.sum()


def _target_for(input: Raw, target: Raw) -> Raw:
    same_type(input, target)
    if target.requires_grad and torch.is_grad_enabled():
        raise RuntimeError("the derivative for 'target' is not implemented")
    if input.numel() != target.numel():
        raise RuntimeError(
            f"input and target have different number of elements: {list(input.shape)} and {list(target.shape)}"
        )
    return target.reshape(input.shape)


def _elementwise(name: str, terms: Call, differentiable_target: bool = False) -> None:
    def compute(input: Raw, target: Raw, size_average: bool = True, reduce: bool = True) -> Raw:
        broadcast = differentiable_target and target.requires_grad  # Then it was plain arithmetic.
        same_type(input, target)
        return _total(terms(input, target if broadcast else _target_for(input, target)), size_average, reduce)

    loss(compute, name)


def _absolute(input: Raw, target: Raw) -> Raw:
    """At a tie the gradient was +1, unless the target had a gradient too."""
    difference = input - target
    return difference.abs() if target.requires_grad else torch.where(difference >= 0, difference, -difference)


_elementwise("mse_loss", lambda x, y: (x - y).square(), differentiable_target=True)
_elementwise("l1_loss", _absolute, differentiable_target=True)
_elementwise("smooth_l1_loss", lambda x, y: F.smooth_l1_loss(x, y, reduction="none"))
_elementwise("kl_div", lambda x, y: torch.where(y > 0, y * (y.clamp(min=torch.finfo(y.dtype).tiny).log() - x), 0))
_elementwise("soft_margin_loss", lambda x, y: F.soft_margin_loss(x, y, reduction="none"))


def _nll(
    input: Raw,
    target: Raw,
    weight: Raw | None = None,
    size_average: bool = True,
    ignore_index: int = -100,
    reduce: bool = True,
) -> Raw:
    if input.dim() < 2:
        raise ValueError(f"Expected 2 or more dimensions (got {input.dim()})")
    terms = F.nll_loss(input, require(target, torch.int64), weight, ignore_index=ignore_index, reduction="none")
    if not (reduce and size_average):
        return _total(terms, False, reduce)
    counted = target[target != ignore_index]
    count = counted.numel() if weight is None else weight[counted].sum().item()
    return terms.sum() / (count or 1)  # With every target ignored it gave 0.


def _cross_entropy(input: Raw, *args: Any, **named: Any) -> Raw:
    return _nll(F.log_softmax(input, 1), *args, **named)


def _binary_cross_entropy(input: Raw, target: Raw, weight: Raw | None = None, size_average: bool = True) -> Raw:
    weight = None if weight is None else weight.expand(target.shape).reshape(input.shape)
    target, p = _target_for(input, target).double(), input.detach().double()
    if not ((p >= 0) & (p <= 1)).all():
        raise RuntimeError("Assertion `x >= 0. && x <= 1.' failed. input value should be between 0~1")
    terms = -(target * (p + _EPS).log() + (1 - target) * (1 - p + _EPS).log()).to(input.dtype)
    terms = with_slope(input, terms, (p - target) / ((1 - p + _EPS) * (p + _EPS)))  # 0 where both are 0, or both 1.
    return _total(terms if weight is None else terms * weight, size_average)


loss(_nll, "nll_loss")
loss(_cross_entropy, "cross_entropy")
loss(_binary_cross_entropy, "binary_cross_entropy")


@loss
def multilabel_soft_margin_loss(input: Raw, target: Raw, weight: Raw | None = None, size_average: bool = True) -> Raw:
    return _binary_cross_entropy(input.sigmoid(), target, weight, size_average)


@loss
def binary_cross_entropy_with_logits(
    input: Raw, target: Raw, weight: Raw | None = None, size_average: bool = True
) -> Raw:
    same_type(input, target)
    terms = F.binary_cross_entropy_with_logits(input, target, reduction="none")
    return _total(terms if weight is None else terms * weight, size_average)


@loss
def poisson_nll_loss(
    input: Raw,
    target: Raw,
    log_input: bool = True,
    full: bool = False,
    size_average: bool = True,
    eps: float = 1e-8,
    reduce: bool = True,
) -> Raw:
    return _total(F.poisson_nll_loss(input, target, log_input, full, eps=eps, reduction="none"), size_average, reduce)


@loss
def margin_ranking_loss(input1: Raw, input2: Raw, target: Raw, margin: float = 0, size_average: bool = True) -> Raw:
    total = (margin - (input1 - fitted(input2, input1)) * fitted(target, input1)).clamp(min=0).sum()
    return total / len(target) if size_average else total


@loss
def hinge_embedding_loss(input: Raw, target: Raw, margin: float = 1.0, size_average: bool = True) -> Raw:
    """The gradient was the target itself, so a target of 0 gave none."""
    target = _target_for(input, target)
    terms = F.hinge_embedding_loss(input, target, margin, reduction="none")
    return _total(with_slope(input, terms, target.masked_fill((target == -1) & (input > margin), 0)), size_average)


@loss
def cosine_embedding_loss(input1: Raw, input2: Raw, target: Raw, margin: float = 0, size_average: bool = True) -> Raw:
    """A pair whose target was neither 1 nor -1 counted with its cosine. Only a positive term had a gradient."""
    same_type(input1, input2)
    squares = (input1.square().sum(1) + _EPS) * (input2.square().sum(1) + _EPS)
    cosines = (input1 * input2).sum(1) / squares.sqrt()
    labels = target.reshape(cosines.shape)
    terms = torch.where(labels == -1, (cosines - margin).clamp(min=0), cosines)
    terms = torch.where(labels == 1, 1 - cosines, terms)
    total = torch.where(terms > 0, terms, terms.detach()).sum()
    return total / len(target) if size_average else total


@loss
def multilabel_margin_loss(input: Raw, target: Raw, size_average: bool = True) -> Raw:
    return _total(F.multilabel_margin_loss(input, target, reduction="none"), size_average)


@loss
def multi_margin_loss(
    input: Raw, target: Raw, p: int = 1, margin: float = 1, weight: Raw | None = None, size_average: bool = True
) -> Raw:
    return _total(F.multi_margin_loss(input, target, p, margin, weight, reduction="none"), size_average)


@export
def triplet_margin_loss(
    anchor: Any, positive: Any, negative: Any, margin: float = 1.0, p: float = 2, eps: float = 1e-6, swap: bool = False
) -> Any:
    far = pairwise_distance(anchor, negative, p, eps)
    if swap:
        far = far.min(pairwise_distance(positive, negative, p, eps))
    return (pairwise_distance(anchor, positive, p, eps) - far + margin).clamp(min=0).mean()
