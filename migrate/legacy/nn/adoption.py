"""Turn a module that an installed library built on today's torch into an old one, in place.

In its time the library built it from the old classes, and old code relies on that: it tests `isinstance(m, nn.Conv2d)`,
writes to `m.weight.data`, and counts the keys of the state. The weights stay as the library initialised them.
"""

from __future__ import annotations

import functools
from typing import Any

import torch

from torch_migrate.legacy.errors import NotModelled
from torch_migrate.legacy.packages import find
from torch_migrate.legacy.values import Parameter, Raw, tensor

# Today's layers that keep their options under the old names, with the old meaning.
_SAME_OPTIONS = """Sequential ModuleList Linear Bilinear Embedding PReLU Conv1d Conv2d Conv3d ConvTranspose1d
ConvTranspose2d ConvTranspose3d BatchNorm1d BatchNorm2d BatchNorm3d MaxPool1d MaxPool2d MaxPool3d AvgPool1d AvgPool2d
AvgPool3d AdaptiveAvgPool1d AdaptiveAvgPool2d AdaptiveAvgPool3d AdaptiveMaxPool1d AdaptiveMaxPool2d AdaptiveMaxPool3d
Dropout Dropout2d Dropout3d ReLU ReLU6 LeakyReLU ELU SELU Hardtanh Threshold Sigmoid Tanh Softplus Softmax LogSoftmax
PixelShuffle ZeroPad2d ReflectionPad2d ReplicationPad2d""".split()
# Options that came later, each with the value that does what 0.3 did.
_LATER_OPTIONS = {"padding_mode": "zeros", "track_running_stats": True, "divisor_override": None}


def _old_layers() -> dict[str, Any]:
    layers: dict[str, Any] = vars(find("torch.nn.modules"))
    return layers


def is_todays(value: object) -> bool:
    return issubclass(type(value), torch.nn.Module) and not isinstance(value, _old_layers()["Module"])


def adopt(module: Any) -> Any:
    """Make the module and all below it old. One that is old already, or None, is left as it is."""
    if not is_todays(module):
        return module
    cls: type = type(module)
    old_class = _old_class(cls)
    if _namesake(cls):
        _refuse_later_options(module)
    for child in module.children():
        adopt(child)
    if "num_batches_tracked" in module._buffers:
        del module._buffers["num_batches_tracked"]
        vars(module)["num_batches_tracked"] = None  # Today's forward pass, in a subclass, asks for it.
    for group in (module._parameters, module._buffers):
        group.update({name: as_old(value) for name, value in group.items()})
    for name, value in getattr(old_class, "_fixed", {}).items():
        vars(module).setdefault(name, value)
    module.__class__ = old_class
    return module


def as_old(value: Any) -> Any:
    """An old value on the same memory. A parameter that two layers share stays one."""
    if not isinstance(value, torch.nn.Parameter):
        return tensor(value) if isinstance(value, Raw) else value
    if "_old" not in vars(value):
        old = vars(value)["_old"] = object.__new__(Parameter)
        old._raw = value
    return vars(value)["_old"]


def _namesake(cls: type) -> str | None:
    """The layer of both releases that the class is, or derives from."""
    for base in cls.__mro__:
        name = base.__name__
        if name != "Module" and name in _old_layers() and getattr(torch.nn, name, None) is base:
            return name
    return None


def _refuse_later_options(layer: Any) -> None:
    options = vars(layer)
    later = [name for name, then in _LATER_OPTIONS.items() if options.get(name, then) != then]
    if isinstance(options.get("padding"), str):
        later.append("padding")
    if options.get("momentum", 0) is None:
        later.append("momentum")
    if later:
        raise NotModelled(f"a library's {type(layer).__name__} with {later[0]}={options[later[0]]!r} is not modelled")


@functools.cache
def _old_class(cls: type) -> Any:
    """A stock layer becomes the old layer. A library's own class keeps its methods, and gains an old base."""
    name = _namesake(cls)
    if name is not None and name not in _SAME_OPTIONS:
        raise NotModelled(f"a {name} that a library built on today's torch is not modelled")
    base = _old_layers()[name or "Module"]
    if name is not None and cls is getattr(torch.nn, name):
        return base

    def reduce(self: Any, protocol: int) -> Any:
        return _blank, (cls,), vars(self)

    fields = {"__module__": cls.__module__, "__qualname__": cls.__qualname__, "__reduce_ex__": reduce}
    return type(cls.__name__, (cls, base), fields)


def _blank(cls: type) -> Any:
    """For pickle, which cannot find an adopted class by its name."""
    return object.__new__(_old_class(cls))
