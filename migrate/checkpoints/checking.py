"""Has the installed torch load a file that was just written, with a dummy for every class but torch's own layers."""

from __future__ import annotations

import collections
import sys
import warnings
from typing import Any

import torch

from torch_migrate.checkpoints import inventory
from torch_migrate.checkpoints.files import Checkpoint
from torch_migrate.checkpoints.log import Log
from torch_migrate.checkpoints.nodes import Array, Object, Unreadable, walk

_CONTAINERS = {"collections.defaultdict": collections.defaultdict, "builtins.dict": dict}  # An optimizer reads these.
_LARGE_ARRAYS = 1 << 27  # Bytes.
_ALWAYS_IMPORTED = ("torch", "torch._C._nn", "torch.nn.functional")


class _Dummy:
    def __new__(cls, *_: Any) -> _Dummy:
        return super().__new__(cls)

    def __setstate__(self, state: Any) -> None:
        pass


def load(written: Checkpoint, log: Log) -> None:
    """It is mapped and not read, so this costs no memory. Nothing is imported for it."""
    found = inventory.take(written.root)
    for path in sorted(filter(_is_gone, found.safe_globals)):
        log.leave(f"{path} is not in torch {torch.__version__}, so the file cannot be loaded")
    if found.obstacles or found.unknown_calls or _has_large_arrays(written):
        return
    called = {node.path for node in walk(written.root) if isinstance(node, Object) and node.is_call}
    allowed: list[Any] = [(_stand_in(path, path in called), path) for path in found.safe_globals]
    try:
        with torch.serialization.safe_globals(allowed), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.load(written.path, weights_only=True, mmap=True)
    except Exception as error:
        lines = str(error.__context__ or error).splitlines() or [""]
        raise Unreadable(f"torch {torch.__version__} cannot load it ({type(error).__name__}: {lines[0]})") from error


def _has_large_arrays(written: Checkpoint) -> bool:
    """They are part of the pickle, which torch would hold four times over."""
    states = [node.state for node in walk(written.root) if isinstance(node, Array) and isinstance(node.state, tuple)]
    return sum(len(part) for state in states for part in state if isinstance(part, bytes)) > _LARGE_ARRAYS


def _torchs(path: str) -> Any:
    module, _, name = path.rpartition(".")
    if not path.startswith("torch.") or module not in sys.modules:
        return None
    return vars(sys.modules[module]).get(name)


def _is_gone(path: str) -> bool:
    module = path.rpartition(".")[0]
    is_loaded = module in _ALWAYS_IMPORTED or module.startswith(("torch.nn.modules.", "torch.optim."))
    return is_loaded and module.islower() and _torchs(path) is None


def _stand_in(path: str, is_called: bool) -> Any:
    if path in _CONTAINERS:
        return _CONTAINERS[path]
    real = _torchs(path)
    is_known = path.startswith(("torch.nn.modules.", "torch.optim.")) and isinstance(real, type)
    if is_known and not is_called and issubclass(real, torch.nn.Module | torch.optim.Optimizer):
        return real
    return _Dummy
