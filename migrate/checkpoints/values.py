"""Tensors, storages, NumPy's arrays, and the strings of Python 2."""

from __future__ import annotations

from typing import Any

from torch_migrate.checkpoints.log import Log
from torch_migrate.checkpoints.nodes import Array, Object, Tensor, children

# Their first argument is data, though Python 2 saved it as a `str`.
_PACKED = ("datetime.date", "datetime.time", "datetime.datetime")


def upgrade_tensor(tensor: Tensor, log: Log) -> None:
    if tensor.role == "variable":
        tensor.role = "tensor"
        log.change("a Variable becomes a tensor")
    if tensor.is_before_0_4 and not tensor.shape:
        tensor.offset, tensor.shape, tensor.stride = 0, (0,), (1,)
        log.change("an empty tensor gets the shape (0,), since () is now a scalar")


def upgrade_object(node: Object, log: Log) -> None:
    if isinstance(node, Array):
        _restore_array_bytes(node, log)
    match node.path, node.args:
        case "numpy.dtype", (code, align, copy) if type(align) is int:
            node.args = (code, bool(align), bool(copy))
            log.change("a NumPy dtype gets flags that are bool")
        case path, (str(packed), *rest) if path in _PACKED:
            node.args = (packed.encode(), *rest)
            log.change("a date of Python 2 is kept as bytes")


def _restore_array_bytes(array: Array, log: Log) -> None:
    """Python 2 saved them as a `str`, which was read as text if it happened to be valid UTF-8."""
    match array.args, array.state:
        case (dtype, str(data)), None if array.is_scalar and array.dtype != "O8":
            array.args = (dtype, data.encode())
        case _, (*layout, str(data)):
            array.state = (*layout, data.encode())
        case _:
            return
    log.change("NumPy's data is kept as bytes")


def check_python2_strings(nodes: list[Any], log: Log) -> None:
    """What is still bytes in a file of Python 2 was a `str` that is not UTF-8."""
    objects = [node for node in nodes if isinstance(node, Object)]
    binary = [node for node in objects if isinstance(node, Array) or node.path in (*_PACKED, "builtins.bytearray")]
    data = {id(part) for node in binary for part in (node.args, node.state)}
    for node in nodes:
        if not any(isinstance(child, bytes) for _, child in children(node)):
            continue
        log.change("Python 2's strings become text, or bytes where they are data")
        if id(node) not in data:
            log.leave("a string of Python 2 is not UTF-8, so it is now bytes: decode it if it is text", node)
