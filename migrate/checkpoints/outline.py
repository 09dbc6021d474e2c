"""What is inside a checkpoint, in a few lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from torch_migrate.checkpoints import optimizers
from torch_migrate.checkpoints.modules import Module
from torch_migrate.checkpoints.nodes import Array, Global, Object, Storage, Tensor, walk

_ENTRIES = (20, 6)  # Shown at the first level, and at the second.
_WIDTH = 40  # Of a string or a number.


def lines(root: Any) -> Iterator[str]:
    yield _summary(root)
    yield from _entries(root, 0)


def _entries(node: Any, depth: int) -> Iterator[str]:
    if depth == len(_ENTRIES):
        return
    indent = "  " * (depth + 1)
    parts = _parts(node)
    for key, value in parts[: _ENTRIES[depth]]:
        yield f"{indent}{key if isinstance(key, str) else _summary(key)}: {_summary(value)}"
        yield from _entries(value, depth + 1)
    if len(parts) > _ENTRIES[depth]:
        yield f"{indent}and {len(parts) - _ENTRIES[depth]:,} more"


def _parts(node: Any) -> list[tuple[Any, Any]]:
    if module := Module.of(node):
        named = [*module.parameters.items(), *module.buffers.items(), *module.children.items()]
        return [(name, value) for name, value in named if value is not None]
    if isinstance(node, Object):
        return _parts(node.attributes)
    if isinstance(node, dict) and not optimizers.groups_of(node):
        return list(node.items())
    if isinstance(node, list | tuple) and any(isinstance(part, Object | Tensor | dict) for part in node):
        return list(enumerate(node))
    return []


def _summary(node: Any) -> str:
    if isinstance(node, Tensor):
        return f"{node.dtype} {node.role} {list(node.shape)}"
    if isinstance(node, Array):
        return f"NumPy {node.dtype} scalar" if node.is_scalar else f"NumPy {node.dtype} array {list(node.shape or ())}"
    if isinstance(node, Storage):
        return f"{node.dtype} storage of {node.count:,}"
    if isinstance(node, Global):
        return node.path
    if isinstance(node, Object):
        return (node.path or "the result of a call") + _weight(node)
    if optimizers.groups_of(node):
        return "an optimizer's state dict" + _weight(node)
    if isinstance(node, dict | list | tuple | bytes):
        kind = "dict" if isinstance(node, dict) else type(node).__name__
        return f"{kind} of {len(node):,}" + _weight(node)
    if isinstance(node, int) and node.bit_length() > 64:
        return "a long integer"
    text = repr(node)
    return text if len(text) <= _WIDTH else text[:_WIDTH] + "..."


def _weight(node: Any) -> str:
    tensors = [part for part in walk(node) if isinstance(part, Tensor)]
    if not tensors:
        return ""
    noun = "tensor" if len(tensors) == 1 else "tensors"
    return f" ({len(tensors):,} {noun}, {sum(tensor.count for tensor in tensors):,} values)"
