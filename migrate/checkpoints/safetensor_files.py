"""Writes weights through the safetensors library, which takes them all at once, and none that share memory."""

from __future__ import annotations

import functools
import zlib
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from torch_migrate.checkpoints import arrays
from torch_migrate.checkpoints.archives import Progress
from torch_migrate.checkpoints.files import Checkpoint
from torch_migrate.checkpoints.log import Log
from torch_migrate.checkpoints.nodes import Storage, Tensor, Unreadable

_MAX_GROWTH = 100  # An expanded tensor takes no room in a checkpoint, and all of its size here.
_SMALL = 1 << 30  # Bytes. Less than this is written however much it grew.


def check_weights(checkpoint: Checkpoint, log: Log) -> None:
    weights = checkpoint.root
    for name, tensor in weights.items():
        if not isinstance(tensor, Tensor) or tensor.flags or checkpoint.byte_order != "little":
            raise Unreadable(f"safetensors cannot hold `{name}`, which is not a plain dense tensor")
    if _size(weights) > max(_SMALL, _MAX_GROWTH * checkpoint.path.stat().st_size):
        raise Unreadable(f"its tensors would take {_size(weights):,} bytes, since safetensors keeps no views")
    firsts: dict[tuple[Any, ...], str] = {}
    for name, tensor in weights.items():
        first = firsts.setdefault((tensor.storage, tensor.offset, tensor.shape), name)
        if first != name and tensor.count:
            log.note(
                f"`{name}` is a copy of `{first}`, since safetensors keeps no ties; a model that ties them loads it"
            )


def write(checkpoint: Checkpoint, path: Path, progress: Progress) -> None:
    """Also reads it back."""
    tensors = _load(checkpoint, progress)
    expected = {name: _summary(tensor) for name, tensor in tensors.items()}
    try:
        safetensors.torch.save_file(tensors, path, metadata={"format": "pt"})
        tensors.clear()
        with safetensors.safe_open(path, "pt") as written:
            names = written.keys()
            found = {name: _summary(written.get_tensor(name)) for name in names}
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise Unreadable(f"safetensors cannot write it: {error}") from error
    if found != expected:
        raise Unreadable("safetensors read back something else than was written")
    progress(2 * _size(checkpoint.root), 2 * _size(checkpoint.root))


def _load(checkpoint: Checkpoint, progress: Progress) -> dict[str, torch.Tensor]:
    tensors, done, total = {}, 0, _size(checkpoint.root)
    with checkpoint.opened() as chunks:

        @functools.lru_cache(maxsize=1)
        def elements(storage: Storage) -> torch.Tensor:
            return torch.frombuffer(arrays.whole(storage, chunks), dtype=getattr(torch, storage.dtype))

        previous = None
        for name, tensor in sorted(checkpoint.root.items(), key=lambda item: id(item[1].storage)):
            if not tensor.count:
                tensors[name] = torch.empty(tensor.shape, dtype=getattr(torch, tensor.dtype))
                continue
            view = elements(tensor.storage).as_strided(tensor.shape, tensor.stride, tensor.offset)
            is_alone = tensor.storage is not previous and tensor.count == tensor.storage.count and view.is_contiguous()
            tensors[name] = view if is_alone else view.clone(memory_format=torch.contiguous_format)
            previous = tensor.storage
            done += tensor.count * tensor.storage.item_size
            progress(done, 2 * total)
    return tensors


def _size(weights: dict[str, Tensor]) -> int:
    return sum(tensor.count * tensor.storage.item_size for tensor in weights.values())


def _summary(tensor: torch.Tensor) -> tuple[Any, ...]:
    bits = tensor.as_strided((tensor.numel(),), (1,)).view(torch.uint8).numpy()
    return tensor.dtype, tensor.shape, zlib.crc32(bits.data)
