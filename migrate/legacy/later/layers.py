"""Other layers and containers."""

from __future__ import annotations

import math
from typing import Any

import torch

from torch_migrate.legacy.later import callers
from torch_migrate.legacy.later.table import Call, changed, functional

_BATCH_NORM = "torch.nn.modules.batchnorm._BatchNorm.forward"


@changed("torch.nn.modules.batchnorm._NormBase.reset_parameters", before=(1, 2), only_if_exact=True)
def norm_weights_started_uniform(today: Call, layer: Any) -> None:
    today(layer)
    if layer.affine:
        torch.nn.init.uniform_(layer.weight)


def _normalise_by_the_batch(today: Call, layer: Any, input: torch.Tensor, updates: bool) -> Any:
    if layer.track_running_stats or layer.running_mean is None:
        return today(layer, input)
    momentum = layer.momentum if updates and layer.momentum else 0.0
    statistics = layer.running_mean, layer.running_var
    return torch.nn.functional.batch_norm(input, *statistics, layer.weight, layer.bias, True, momentum, layer.eps)


@changed(_BATCH_NORM, before=(1, 1))
def untracked_statistics_were_not_used(today: Call, layer: Any, input: torch.Tensor) -> Any:
    return _normalise_by_the_batch(today, layer, input, updates=False)


@changed(_BATCH_NORM, since=(1, 1), before=(1, 6))
def untracked_statistics_were_updated_and_not_used(today: Call, layer: Any, input: torch.Tensor) -> Any:
    return _normalise_by_the_batch(today, layer, input, updates=True)


@changed("torch.nn.Module.load_state_dict", before=(1, 1), scope=callers.directly)
def loading_gave_no_result(today: Call, *args: Any, **named: Any) -> None:
    today(*args, **named)


@changed("torch.nn.Module.train", before=(1, 9))
def train_took_any_value(today: Call, module: torch.nn.Module, mode: Any = True) -> Any:
    today(module, bool(mode))
    module.training = mode
    return module


@changed("torch.nn.ModuleDict.update", before=(1, 7))
def plain_dicts_of_modules_were_sorted(today: Call, container: Any, modules: Any) -> None:
    today(container, sorted(modules.items()) if type(modules) is dict else modules)


@changed(*functional("_verify_spatial_size"), before=(1, 9))
def instance_norm_took_one_pixel(today: Call, size: Any) -> None:
    """There was no such check."""


@changed(*functional("group_norm"), before=(1, 5))
def group_norm_took_one_value(
    today: Call, input: torch.Tensor, num_groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5
) -> Any:
    if input.numel() != num_groups:
        return today(input, num_groups, weight, bias, eps)
    return torch.group_norm(input, num_groups, weight, bias, eps)


@changed("torch.nn.InstanceNorm1d.forward", before=(1, 1))
def instance_norm_took_a_matrix_for_a_batch(today: Call, layer: Any, input: torch.Tensor) -> Any:
    return today(layer, input.unsqueeze(2)).squeeze(2) if input.dim() == 2 else today(layer, input)


@changed(*functional("dropout2d"), since=(1, 11), before=(1, 12))
def dropout2d_took_three_dimensions_for_one_image(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    if input.dim() == 3:
        return today(input.unsqueeze(0), *args, **named).squeeze(0)
    return today(input, *args, **named)


@changed(*functional("dropout dropout2d dropout3d"), before=(1, 0))
def dropout_was_off(today: Call, input: Any, p: float = 0.5, training: bool = False, inplace: bool = False) -> Any:
    return today(input, p, training, inplace)


@changed("torch.nn.modules.conv._ConvNd.reset_parameters", before=(1, 0), only_if_exact=True)
def convolutions_started_by_their_input_channels(today: Call, layer: Any) -> None:
    bound = (layer.in_channels * math.prod(layer.kernel_size)) ** -0.5
    for parameter in (layer.weight, layer.bias):
        if parameter is not None:
            torch.nn.init.uniform_(parameter, -bound, bound)
