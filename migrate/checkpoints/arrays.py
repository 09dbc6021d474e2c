"""The values of tensors, for the few things that cannot be written without them."""

from __future__ import annotations

import mmap
from collections.abc import Iterator
from typing import Any

import numpy

from torch_migrate.checkpoints.files import Chunks
from torch_migrate.checkpoints.nodes import Storage, Tensor, Unreadable

_MAPPED = 1 << 17  # Bytes. From here on the memory is mapped, since that goes back to the system when it is freed.


def content(storage: Storage, chunks: Chunks) -> Iterator[bytes]:
    """Its bytes, whether they are in the file or must be worked out."""
    if storage.formula is None:
        return chunks(storage)
    try:
        with numpy.errstate(all="ignore"):
            result = storage.formula(lambda tensor: _doubles(tensor, chunks))
        return iter([numpy.asarray(result).astype(storage.dtype).reshape(storage.count).tobytes()])
    except (ValueError, TypeError, IndexError) as error:
        raise Unreadable("damaged: its tensors do not fit one another") from error


def whole(storage: Storage, chunks: Chunks) -> bytearray | mmap.mmap:
    data = bytearray(storage.size) if storage.size < _MAPPED else mmap.mmap(-1, storage.size)
    start = 0
    for chunk in content(storage, chunks):
        data[start : start + len(chunk)] = chunk
        start += len(chunk)
    return data


def _doubles(tensor: Tensor, chunks: Chunks) -> Any:
    size = tensor.storage.item_size
    strides = [step * size for step in tensor.stride]
    view: Any = numpy.ndarray(tensor.shape, tensor.dtype, whole(tensor.storage, chunks), tensor.offset * size, strides)
    return view.astype(float)
