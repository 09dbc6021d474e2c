"""Losses: the shapes and values that they took, and what they gave at the edges."""

from __future__ import annotations

import math
from typing import Any

import torch

from torch_migrate.legacy.later.table import Call, changed, functional

_BCE = "torch.nn.functional.binary_cross_entropy"
_FLAGS = ("size_average", "reduce", "reduction")


def _reduction(flags: tuple[Any, ...], named: dict[str, Any]) -> str:
    """From the last three parameters of a loss, however they were given."""
    given = {**dict(zip(_FLAGS, flags, strict=False)), **named}
    size_average, reduce = given.get("size_average"), given.get("reduce")
    if size_average is None and reduce is None:
        return str(given.get("reduction", "mean")).removeprefix("elementwise_")
    if reduce is not None and not reduce:
        return "none"
    return "mean" if size_average is None or size_average else "sum"


def _reduced(losses: torch.Tensor, reduction: str) -> torch.Tensor:
    if reduction == "none":
        return losses
    return losses.sum() if reduction == "sum" else losses.mean()


def _weighted(losses: torch.Tensor, weight: torch.Tensor | None) -> torch.Tensor:
    return losses if weight is None else losses * weight


@changed(_BCE)
def bce_took_any_target(today: Call, input: Any, target: Any, weight: Any = None, *flags: Any, **named: Any) -> Any:
    """It is linear in the target."""
    if not ((target < 0) | (target > 1)).any():
        return today(input, target, weight, *flags, **named)
    if_one = today(input, torch.ones_like(target), reduction="none")
    if_zero = today(input, torch.zeros_like(target), reduction="none")
    return _reduced(_weighted(target * if_one + (1 - target) * if_zero, weight), _reduction(flags, named))


@changed(_BCE, before=(1, 5))
def bce_of_a_saturated_prediction(
    today: Call, input: Any, target: Any, weight: Any = None, *flags: Any, **named: Any
) -> Any:
    """The logarithm of 0 was that of 1e-12, and is -100. The gradient has not changed."""
    if not ((input == 0) | (input == 1)).any():
        return today(input, target, weight, *flags, **named)
    missed = ((input == 0) * target + (input == 1) * (1 - target)).detach()
    losses = today(input, target, reduction="none") - missed * 100 - missed * math.log(1e-12)
    return _reduced(_weighted(losses, weight), _reduction(flags, named))


@changed(_BCE, before=(1, 7))
def bce_paired_equal_counts(today: Call, input: Any, target: Any, weight: Any = None, *flags: Any, **named: Any) -> Any:
    if input.shape != target.shape and input.numel() == target.numel():
        if weight is not None:
            weight = weight.expand_as(target).reshape(input.shape)
        target = target.reshape(input.shape)
    return today(input, target, weight, *flags, **named)


@changed(*functional("nll_loss cross_entropy"), before=(1, 11))
def mean_of_no_targets_was_zero(today: Call, input: Any, target: Any, *args: Any, **named: Any) -> Any:
    loss = today(input, target, *args, **named)
    if loss.dim() or not target.numel() or not loss.isnan():
        return loss
    given = dict(zip(("weight", "size_average", "ignore_index"), args, strict=False)) | named
    total = today(input, target, given.get("weight"), ignore_index=given.get("ignore_index", -100), reduction="sum")
    return total if total == 0 else loss


@changed(*functional("kl_div"), before=(1, 13))
def kl_skipped_targets_that_are_not_positive(today: Call, input: Any, target: Any, *args: Any, **named: Any) -> Any:
    is_logarithm = args[3] if len(args) > 3 else named.get("log_target")
    if not is_logarithm and (skipped := target <= 0).any():
        input, target = torch.where(skipped, 0, input), torch.where(skipped, 1, target)
    return today(input, target, *args, **named)


@changed(*functional("mse_loss l1_loss"), since=(1, 0), before=(1, 7))
def elementwise_mean_summed_for_a_target_with_history(
    today: Call, input: Any, target: Any, *args: Any, **named: Any
) -> Any:
    if target.requires_grad and named.get("reduction") == "elementwise_mean":
        named["reduction"] = "sum"
    return today(input, target, *args, **named)


@changed(*functional("margin_ranking_loss"), before=(1, 11))
def ranking_broadcast_across_ranks(today: Call, input1: Any, input2: Any, target: Any, *args: Any, **named: Any) -> Any:
    broadcast: Call = torch.broadcast_tensors
    return today(*broadcast(input1, input2, target), *args, **named)


@changed(*functional("cosine_embedding_loss"), before=(1, 9))
def cosine_loss_broadcast_its_target(
    today: Call, input1: Any, input2: Any, target: Any, margin: float = 0, *flags: Any, **named: Any
) -> Any:
    if target.dim() == 1 or input1.dim() != 2:
        return today(input1, input2, target, margin, *flags, **named)
    ones = input1.new_ones(len(input1))
    alike, unlike = (today(input1, input2, sign * ones, margin, reduction="none") for sign in (1, -1))
    return _reduced((target == 1) * alike + (target == -1) * unlike, _reduction(flags, named))


@changed(*functional("triplet_margin_loss"), before=(1, 10))
def triplet_distances_ran_along_the_second_dimension(
    today: Call, anchor: Any, positive: Any, negative: Any, *args: Any, **named: Any
) -> Any:
    tensors = (tensor.movedim(1, -1) if tensor.dim() > 2 else tensor for tensor in (anchor, positive, negative))
    return today(*tensors, *args, **named)


@changed(*functional("poisson_nll_loss"), since=(1, 2), before=(1, 4))
def poisson_lost_its_stirling_term(
    today: Call, input: Any, target: Any, log_input: bool = True, full: bool = False, *args: Any, **named: Any
) -> Any:
    """A fault of those releases: `full` had no effect."""
    return today(input, target, log_input, False, *args, **named)
