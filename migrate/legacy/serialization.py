"""torch.save and torch.load. Plain containers of Tensors are stored as today's torch would store them."""

from __future__ import annotations

import os
import pickle
import sys
import warnings
from collections import OrderedDict
from typing import Any

import torch

from torch_migrate.legacy.dispatch import Call
from torch_migrate.legacy.errors import NotModelled
from torch_migrate.legacy.nn.module import Module
from torch_migrate.legacy.real_files import with_old_names
from torch_migrate.legacy.values import Parameter, Raw, Tensor, tensor

_PACKAGE = "torch_migrate.legacy"
_SAVED_AS = "torch_migrate.verify.legacy"  # Its name in the files that torch-migrate 0.1.0 saved.


def accept_saved_names() -> None:
    """A pickle of a Variable or a module names the model's classes, and such a file must load under either name."""
    for name, module in list(sys.modules.items()):
        if name.startswith(_PACKAGE + "."):
            sys.modules[_SAVED_AS + name.removeprefix(_PACKAGE)] = module


def _mapped(value: Any, convert: Call) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_mapped(item, convert) for item in value)
    if type(value) in (dict, OrderedDict):
        return type(value)((key, _mapped(item, convert)) for key, item in value.items())
    return convert(value)


def _as_old(value: Any) -> Any:
    if isinstance(value, torch.nn.Module) and not all(isinstance(part, Module) for part in value.modules()):
        raise NotModelled("loading a whole module that a later release saved is not modelled")
    if isinstance(value, torch.nn.Parameter):
        return Parameter(tensor(value), value.requires_grad)
    return tensor(value) if isinstance(value, Raw) else value


def default_restore_location(storage: Any, location: str) -> Any:
    """Libraries used it to move any value to a device that a string names."""
    if location == "cpu":
        return storage
    if location.startswith("cuda"):
        return storage.cuda(max(int(location[5:]), 0))
    raise RuntimeError(f"don't know how to restore data location of {type(storage).__name__} (tagged with {location})")


def save(obj: Any, f: Any, pickle_module: Any = pickle, pickle_protocol: int = 2) -> None:
    torch.save(_mapped(obj, lambda x: x._raw if isinstance(x, Tensor) else x), f, pickle_module, pickle_protocol)


def _is_archive(file: Any) -> bool:
    """Today's torch, and so the model, saves a zip file. 0.3 saved a run of pickles."""
    start = file.tell()
    magic = file.read(2)
    file.seek(start)
    return bool(magic == b"PK")


def load(f: Any, map_location: Any = None, pickle_module: Any = pickle) -> Any:
    """As in 0.3, this runs whatever code the file asks for."""
    if isinstance(f, str | os.PathLike):
        with open(f, "rb") as file:
            return load(file, map_location, pickle_module)
    if not _is_archive(f):
        pickle_module = with_old_names(pickle_module)
    where = map_location if torch.cuda.is_available() else "cpu"
    with warnings.catch_warnings():
        # A file holds the source of each of its layers, and the model's is not that of 0.3.
        warnings.filterwarnings("ignore", "source code of class 'torch_migrate|Couldn't retrieve source code")
        return _mapped(torch.load(f, where, pickle_module, weights_only=False), _as_old)
