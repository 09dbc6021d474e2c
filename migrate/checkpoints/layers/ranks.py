"""Gives a softmax the `dim` that torch would pick, where the layers before it show the rank of its input."""

from __future__ import annotations

import re

from torch_migrate.checkpoints.log import Log
from torch_migrate.checkpoints.modules import Module

_SOFTMAXES = ("Softmax", "LogSoftmax", "Softmin")
_BATCHED = re.compile(r"(?:Conv|ConvTranspose)([123])d|(?:Batch|Instance)Norm([23])d")  # They took only batches.
_KEEPS_RANK = re.compile(
    r"""Linear | Identity | (Alpha)?Dropout(\dd)? | (Leaky|P|R)?ReLU6? | [CGS]?ELU | Tanh | Sigmoid | Hardtanh
    | Threshold | (Batch|Instance|Layer|Group)Norm(1d)? | (Adaptive)?(Max|Avg)Pool\dd | Upsampl\w+ | \w+Pad\dd
    | Softplus | PixelShuffle""",
    re.VERBOSE,
)


def name_softmax_dims(modules: list[Module], log: Log) -> None:
    ranks: dict[int, set[int | None]] = {}  # A module may be used in several places.
    for parent in modules:
        rank = None
        for child in map(Module.of, parent.children.values()):
            if child is not None:
                ranks.setdefault(id(child.node), set()).add(rank)
            if parent.is_torchs and parent.name == "Sequential":
                rank = _rank_after(child, rank)
    for module in modules:
        is_old = not module.has("_state_dict_pre_hooks")
        if not (is_old and module.is_torchs and module.name in _SOFTMAXES and module.get("dim") is None):
            continue
        match list(ranks.get(id(module.node), ())):
            case [int(rank)]:
                module.attributes["dim"] = 0 if rank == 3 else 1
                log.change(f"{module.name} gains dim={module.get('dim')}, which torch picked for it")


def _rank_after(module: Module | None, rank: int | None) -> int | None:
    if module is None or not module.is_torchs:
        return None
    if batched := _BATCHED.fullmatch(module.name):
        return int(batched[1] or batched[2]) + 2
    if module.name == "Flatten" and (module.get("start_dim"), module.get("end_dim")) == (1, -1):
        return 2
    return rank if _KEEPS_RANK.fullmatch(module.name) else None
