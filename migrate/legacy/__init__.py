"""The semantics of torch 0.3.1 on today's torch, for running unmigrated code.

It shares no logic with the rules, or it would share their mistakes. Its authority is the recordings of real 0.3.1,
and then that release's source. docs/legacy-semantics.md says what it does not model.
"""

from __future__ import annotations

import functools

import torch

from torch_migrate.legacy import importing, later, namespace, old_numpy, old_stack, serialization, settings
from torch_migrate.legacy.compiler import compile_source
from torch_migrate.legacy.errors import NotModelled
from torch_migrate.legacy.importing import run_path
from torch_migrate.legacy.packages import old_torch
from torch_migrate.legacy.values import Tensor, Value, Variable, tensor
from torch_migrate.transforms.model import AFTER_LEGACY, LEGACY

__all__ = [
    "TENSOR_CLASSES",
    "NotModelled",
    "as_tensor",
    "as_variable",
    "compile_source",
    "install",
    "is_variable",
    "old_torch",
    "run_path",
    "unwrap",
]

TENSOR_CLASSES = (Tensor, Variable)  # Every old tensor is an instance of one, and neither is a torch.Tensor.

namespace.build()  # This changes nothing outside the model. Only `install` does.


def install(*, exact: bool = True, release: tuple[int, int] = LEGACY) -> None:
    """Switch this process to a release's semantics, for code from `compile_source`, `run_path` and the user's modules.

    Without `exact`, BatchNorm's starting weights and Adam's eps are as today. A process has only one release.
    """
    settings.exact = exact
    _install_once(release)


@functools.cache
def _install_once(release: tuple[int, int]) -> None:
    has_own_torch = release < AFTER_LEGACY
    if has_own_torch:
        serialization.accept_saved_names()
    else:
        later.install(release, exact=settings.exact)
    old_stack.install()
    old_numpy.install()
    importing.install(has_own_torch)


def unwrap(value: object) -> object:
    """Today's tensor behind an old Tensor or Variable, with its history and gradient; anything else as it is."""
    return vars(value)["_raw"] if issubclass(type(value), Value) else value


def is_variable(value: object) -> bool:
    return issubclass(type(value), Variable)


def as_tensor(t: torch.Tensor) -> object:
    """An old Tensor on the same memory. A 0-d tensor gets shape (1,); a bool one is copied to uint8."""
    return tensor(t.data)


def as_variable(t: torch.Tensor, requires_grad: bool = False) -> object:
    return Variable(as_tensor(t), requires_grad)
