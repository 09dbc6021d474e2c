"""Classes and functions that moved, went, or changed their defaults."""

from __future__ import annotations

import re

from torch_migrate.checkpoints.log import Log
from torch_migrate.checkpoints.nodes import Global

_MOVED = {
    "torch.nn.modules.container.Container": "torch.nn.modules.module.Module",
    "torch.nn.modules.loss.NLLLoss2d": "torch.nn.modules.loss.NLLLoss",
    "torch.nn.modules.linear._LinearWithBias": "torch.nn.modules.linear.NonDynamicallyQuantizableLinear",
    "torch.nn.functional.gelu": "torch._C._nn.gelu",  # The name by which `safe_globals` knows it.
    "torchvision.models.mobilenet.ConvBNReLU": "torch.nn.modules.container.Sequential",
    "torchvision.models.mobilenet.InvertedResidual": "torchvision.models.mobilenetv2.InvertedResidual",
    "torchvision.models.mobilenet.MobileNetV2": "torchvision.models.mobilenetv2.MobileNetV2",
    "torch.tensor.Tensor": "torch.Tensor",
    "torch.tensor._rebuild_from_type": "torch._tensor._rebuild_from_type_v2",
    "torch._tensor._rebuild_from_type": "torch._tensor._rebuild_from_type_v2",
}
_GONE = re.compile(r"torch\.(legacy|_thnn|nn\._functions|nn\.backends|autograd\._functions|utils\.(trainer|ffi))\..*")
# The functions of torch.nn.functional whose defaults changed: in which release, and what keeps the old meaning.
_CHANGED_DEFAULTS = {
    "upsample": ((0, 4), "align_corners=True in a linear mode"),
    "avg_pool2d": ((0, 4), "count_include_pad=False"),
    "pairwise_distance": ((0, 4), "keepdim=True"),
    "dropout": ((1, 0), "training=False"),
    "dropout2d": ((1, 0), "training=False"),
    "dropout3d": ((1, 0), "training=False"),
    "grid_sample": ((1, 3), "align_corners=True"),
    "affine_grid": ((1, 3), "align_corners=True"),
}


def upgrade(reference: Global, saved_before: tuple[int, int], log: Log) -> None:
    new = _new_path(reference)
    if new is not None:
        log.change(f"{reference.path} becomes {new}")
        reference.module, _, reference.name = new.rpartition(".")
    if _GONE.fullmatch(reference.path):
        log.leave(
            f"{reference.path} is gone from torch, so the file cannot be loaded; --state-dict may save the weights"
        )
    if reference.path.startswith("torchvision.transforms.") and saved_before <= (1, 6):
        log.leave("torchvision's transforms have changed since: make them again in the code")
    if reference.module in ("torch.nn.functional", "torch._C._nn") and reference.name in _CHANGED_DEFAULTS:
        release, argument = _CHANGED_DEFAULTS[reference.name]
        if saved_before <= release:
            log.leave(f"F.{reference.name} has another default now: pass {argument} if the call gives none", reference)


def _new_path(reference: Global) -> str | None:
    if reference.path in _MOVED:
        return _MOVED[reference.path]
    if reference.module.startswith("numpy.core."):
        return reference.path.replace(".core.", "._core.", 1)
    if reference.module == "torch._C" and reference.name.islower() and not reference.name.startswith("_"):
        return f"torch.{reference.name}"  # Where 0.3 kept `torch.tanh`.
    return None
