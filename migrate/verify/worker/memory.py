"""Let uninitialised memory hold zeros, as it does under the built-in 0.3 semantics."""

import ctypes
import functools
import os
import sys
from typing import Any, Callable

import numpy as np
import torch

M_PERTURB = -6


def _zero_torchs_allocations() -> None:
    """Only the allocator sees every way: `torch.FloatTensor(3)`, `empty`, `new`, `resize_`, a storage."""
    name = "libc10.dylib" if sys.platform == "darwin" else "libc10.so"
    try:
        library = ctypes.CDLL(os.path.join(os.path.dirname(torch.__file__), "lib", name))
        ctypes.c_bool.in_dll(library, "FLAGS_caffe2_cpu_allocator_do_zero_fill").value = True
    except (OSError, ValueError):  # Up to 1.0, torch has no such switch. glibc fills with this byte's complement.
        mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
        if mallopt is not None:
            mallopt(M_PERTURB, 0xFF)


def _clear_results(owner: Any, name: str, clear: Callable[[Any], Any]) -> None:
    original = getattr(owner, name, None)
    if original is None:
        return

    @functools.wraps(original)
    def cleared(*args: Any, **named: Any) -> Any:
        made = original(*args, **named)
        clear(made)
        return made

    setattr(owner, name, cleared)


def _clear_array(array: Any) -> None:
    if isinstance(array, np.ndarray) and array.dtype.kind in "biufc":
        array.fill(0)


def clear_on_any_device() -> None:
    """A GPU's allocator has no switch, so there the functions that ask for such memory are wrapped."""
    tensor: Any = torch.Tensor
    for owner, name in ((torch, "empty"), (torch, "empty_like"), (tensor, "new_empty")):
        _clear_results(owner, name, lambda made: made.detach().zero_())
    original = tensor.new

    def new(self: Any, *args: Any, **named: Any) -> Any:
        made = original(self, *args, **named)
        return made.zero_() if args and isinstance(args[0], (int, np.integer, torch.Size)) else made

    tensor.new = new


def install(device: str) -> None:
    _zero_torchs_allocations()
    for name in ("empty", "empty_like"):
        _clear_results(np, name, _clear_array)
    if device == "cuda":
        clear_on_any_device()
