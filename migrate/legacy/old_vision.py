"""Today's torchvision, with old values at its boundary: its models are old modules, and its images old Tensors."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
import threading
import types
from typing import Any

import torch

from torch_migrate.legacy.dispatch import Call, Inputs
from torch_migrate.legacy.errors import NotModelled
from torch_migrate.legacy.nn.adoption import adopt, is_todays

_MODEL_FILES = "alexnet densenet inception resnet squeezenet vgg".split()  # All that it had in 2018.
_ON_TENSORS = {"transforms.functional": "normalize to_pil_image to_tensor", "utils": "make_grid save_image"}


class _Calls(threading.local):
    inside = False


_calls = _Calls()


def _adopted(model: Any) -> Any:
    if not all(map(is_todays, model.modules())):  # It picks the layers to initialise by today's classes.
        raise NotModelled(f"torchvision's {type(model).__name__} around a program's own layers is not modelled")
    return adopt(model)


def _at_the_boundary(function: Call) -> Call:
    """Only the outermost call converts: what torchvision calls for itself must go on seeing today's values."""

    @functools.wraps(function)
    def converting(*args: Any, **named: Any) -> Any:
        if _calls.inside:
            return function(*args, **named)
        inputs = Inputs()
        _calls.inside = True
        try:
            result = function(*inputs.unwrap(args), **inputs.unwrap(named))
        finally:
            _calls.inside = False
        if function.__name__ == "__init__":
            _adopted(args[0])
        return _adopted(result) if is_todays(result) else inputs.wrap(result, view=True)

    return converting


def _replace(package: str, module: types.ModuleType, name: str) -> None:
    original = getattr(module, name)
    converting = _at_the_boundary(original)
    for owner in (module, sys.modules[package]):
        if getattr(owner, name, None) is original:
            setattr(owner, name, converting)


def install() -> None:
    """Call it once torchvision is imported. A mock in its place is left alone."""
    if all(isinstance(sys.modules.get(f"torchvision.{path}"), types.ModuleType) for path in ("models", *_ON_TENSORS)):
        _install_once()


@functools.cache
def _install_once() -> None:
    for file in _MODEL_FILES:
        module = importlib.import_module(f"torchvision.models.{file}")
        for name, value in list(vars(module).items()):
            if inspect.isclass(value) and issubclass(value, torch.nn.Module) and value.__module__ == module.__name__:
                setattr(value, "__init__", _at_the_boundary(value.__init__))  # noqa: B010
            elif inspect.isfunction(value) and name in module.__all__:
                _replace("torchvision.models", module, name)
    for path, names in _ON_TENSORS.items():
        for name in names.split():
            _replace("torchvision", sys.modules[f"torchvision.{path}"], name)
