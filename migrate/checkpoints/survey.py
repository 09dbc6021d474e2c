"""Sums up one checkpoint for the transforms. Nothing in it is run, and none of its tensors is read."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from torch_migrate.checkpoints import files, inventory, upgrading
from torch_migrate.checkpoints.files import Checkpoint
from torch_migrate.checkpoints.modules import Module
from torch_migrate.checkpoints.nodes import Array, Object, Storage, Tensor, Unreadable, walk
from torch_migrate.checkpoints.sniffing import Foreign, Lookalike
from torch_migrate.transforms.domain.dtypes import SIZED
from torch_migrate.transforms.observed import Form, Seen
from torch_migrate.transforms.stored import Held, Stored

# What lies beyond these is not told apart, or is unknown.
_DEEPEST = 3
_MOST_KEYS = 32
_MOST_ITEMS = 8

_USUAL_PROTOCOL = 2  # The only one that `torch.load` takes by default.

_DTYPES = SIZED | {"bool": "bool"}
_NUMPY_DTYPES = {"f4": "float", "f8": "double", "f2": "half", "i8": "long", "i4": "int", "i2": "short"}
_NUMPY_DTYPES |= {"i1": "int8", "u1": "uint8", "b1": "bool"}
_NUMBER_DTYPES = {bool: "bool", int: "long", float: "float"}


def survey(location: Path, path: str) -> Stored | None:
    """None if it is some other kind of file. Raises OSError."""
    try:
        checkpoint = files.read(location)
    except Lookalike as error:
        return Stored(path, fault=str(error))
    except Foreign:
        return None
    except Unreadable as error:
        return Stored(path, fault=str(error))
    first = _as_first_saved(checkpoint)
    held, nodes, as_saved = _held(first.root, _DEEPEST), list(walk(first.root)), inventory.take(first.root)
    # Converting removes some obstacles, but the code would put them back the next time that it saves.
    if first.protocol != _USUAL_PROTOCOL:
        as_saved.obstacles.add(f"a pickle of protocol {first.protocol}")
    has_old_statistics = any(map(_has_old_statistics, nodes))

    for node in walk(checkpoint.root):
        if isinstance(node, Storage):
            node.device = "cpu"  # `map_location` sees to that, so it is no reason to convert.
    is_outdated = not checkpoint.is_from_torch_2 and bool(upgrading.upgrade(checkpoint).changes)
    needs = inventory.take(checkpoint.root)
    return Stored(
        path,
        is_outdated=is_outdated,
        held=held,
        devices=frozenset(as_saved.devices),
        has_layers=any(map(Module.of, nodes)),
        has_old_statistics=has_old_statistics,
        classes=frozenset(needs.safe_globals),
        obstacles=frozenset(as_saved.obstacles | needs.obstacles),
        unknown_calls=frozenset(needs.unknown_calls),
    )


def _as_first_saved(checkpoint: Checkpoint) -> Checkpoint:
    """The code was written for the file as it was before `convert`, with its Variables and its devices."""
    with contextlib.suppress(OSError, Unreadable):
        original = files.read(checkpoint.path.with_name(f"{checkpoint.path.name}.orig"))
        if _outline(original.root) == _outline(checkpoint.root):  # Or it has since been cut down, or saved anew.
            return original
    return checkpoint


def _outline(root: Any) -> object:
    if isinstance(root, dict):
        return [key for key in root if isinstance(key, str)]
    return root.path if isinstance(root, Object) else type(root)


def _has_old_statistics(node: Any) -> bool:
    """A layer's own table of buffers does not count: there the name has no dot."""
    if not isinstance(node, dict):
        return False
    means = (value for key, value in node.items() if isinstance(key, str) and key.endswith(".running_mean"))
    return any(isinstance(mean, Tensor) and mean.is_before_0_4 for mean in means)


def _held(node: Any, depth: int) -> Held:
    if form := _form(node):
        return Held(form)
    if not depth:
        return Held()
    if isinstance(node, list | tuple):
        items = tuple(_held(item, depth - 1) for item in node[:_MOST_ITEMS])
        return Held(items=items, is_whole_tuple=isinstance(node, tuple) and len(node) <= _MOST_ITEMS)
    if not isinstance(node, dict):
        return Held()
    if len(node) <= _MOST_KEYS and all(isinstance(key, str) for key in node):
        return Held(entries={key: [_held(value, depth - 1)] for key, value in node.items()})
    forms = dict.fromkeys(map(_form, node.values()))
    return Held(entries={None: list(map(Held, forms))})


def _form(node: Any) -> Form | None:
    """None for a container, and for an object that may hold or make tensors."""
    if isinstance(node, Tensor):
        return _form_of_tensor(node)
    if isinstance(node, Array) and not node.is_scalar and node.shape is not None:
        return Form(Seen.ARRAY, _sizes(node.shape), _NUMPY_DTYPES.get(node.dtype or ""))
    if type(node) in _NUMBER_DTYPES:
        return Form(Seen.NUMBER, dtype=_NUMBER_DTYPES[type(node)])
    if isinstance(node, str):
        return Form(Seen.TEXT)
    if isinstance(node, Object) and node.path == "argparse.Namespace":
        return None if any(isinstance(part, Tensor) for part in walk(node)) else Form(Seen.OTHER)
    return None


def _form_of_tensor(tensor: Tensor) -> Form:
    if not tensor.is_before_0_4:
        return Form(Seen.TENSOR, _sizes(tensor.shape), _DTYPES.get(tensor.dtype), history=tensor.requires_grad)
    shape = _sizes(tensor.shape or (0,))
    is_variable = tensor.role != "tensor"
    return Form(Seen.TENSOR, shape, _DTYPES.get(tensor.dtype), variable=is_variable, history=tensor.requires_grad)


def _sizes(shape: tuple[int, ...]) -> tuple[int | None, ...]:
    """Another run's checkpoint will have other sizes, but hardly another rank."""
    return tuple(size if size in (0, 1) else None for size in shape)
