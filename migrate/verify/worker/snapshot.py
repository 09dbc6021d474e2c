"""Turn a value into plain JSON, so that it can be compared in another interpreter.

A snapshot is None, a bool, a number, a string, or a dict whose `kind` is:

    array     dtype, shape, origin (tensor or numpy) and data; a large one holds a digest as its data, and a
              loader's batch of Python's bools is marked as `collated`
    list      length and items; also a tuple, a deque, or a set in sorted order
    dict      length and items, as [key, value] pairs in sorted order
    object    fields: a module's parameters and buffers, a named tuple, an instance of one of the user's classes,
              an optimizer's param group
    opaque    anything else; it is not compared
"""

import argparse
import base64
import collections
import itertools
import sys
import types
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Optional, Set, Tuple

import numpy as np
import torch

from torch_migrate.verify.worker import tensors
from torch_migrate.verify.worker.recorder import Recorder

OPAQUE = {"kind": "opaque"}
_Optimizer: Any = torch.optim.Optimizer
collated_flags: Set[bytes] = set()  # By content, which holds when a batch moves to another device.


class Limits(NamedTuple):
    """How much of a value is kept. Only snapshots that were taken under the same limits can be compared."""

    whole: int = 1 << 16  # Larger arrays are digested.
    blocks: int = 4096  # Of a digest.
    items: int = 10000  # Of one container.
    nodes: int = 50000  # Of one value.
    depth: int = 6


FULL = Limits()


def digest(flat: Any, blocks: int) -> Any:
    """Three rows: of each block of elements its first, its mean, and its mean magnitude. Every element counts."""
    blocks = min(blocks, len(flat))
    starts = np.arange(blocks) * len(flat) // blocks
    sizes = np.diff(np.append(starts, len(flat)))
    with np.errstate(all="ignore"):
        means = [np.add.reduceat(values, starts, dtype="float64") / sizes for values in (flat, np.abs(flat))]
    return np.stack([flat[starts].astype("float64")] + means)


def _array(array: Any, dtype: str, origin: str, limits: Limits) -> Dict[str, Any]:
    data = array.reshape(-1)
    if data.dtype.kind == "c":
        data = np.stack([data.real, data.imag], 1).reshape(-1)
    digested = data.size > limits.whole
    if digested:
        data = digest(data, limits.blocks)
    return {
        "kind": "array",
        "origin": origin,
        "dtype": dtype,
        "shape": list(array.shape),
        "digest": digested,
        "stored": data.dtype.str,
        "data": base64.b64encode(data.tobytes()).decode(),
    }


def of_tensor(tensor: Any, limits: Limits = FULL) -> Optional[Dict[str, Any]]:
    if tensor is None:
        return None
    try:
        array = tensors.to_array(tensor)
    except (RuntimeError, TypeError, ValueError):  # It has no dense values: a meta or quantized tensor.
        return OPAQUE
    taken = _array(array, tensors.dtype_of(tensor, array), "tensor", limits)
    if collated_flags and array.dtype.kind == "b" and array.tobytes() in collated_flags:
        taken["collated"] = True
    return taken


def state_of(module: Any, prefix: str = "", seen: Optional[Set[int]] = None) -> Iterator[Tuple[str, Any]]:
    """A module's parameters and buffers by name, without running any of the user's methods."""
    seen = set() if seen is None else seen
    if id(module) in seen:
        return
    seen.add(id(module))
    fields = vars(module)
    for group in ("_parameters", "_buffers"):
        for name, value in list(fields.get(group, {}).items()):
            if tensors.is_tensor(value):
                yield prefix + name, value
    for name, child in list(fields.get("_modules", {}).items()):
        if tensors.is_module(child):
            yield from state_of(child, f"{prefix}{name}.", seen)


def attributes_of(value: Any, is_users: Callable[[str], bool]) -> Dict[str, Any]:
    """The public attributes of a plain record or of an instance of one of the user's classes."""
    cls = type(value)
    if issubclass(cls, (type, _Optimizer)):
        return {}
    home = getattr(sys.modules.get(cls.__module__), "__dict__", {}).get("__file__")
    users = cls.__module__ == "__main__" or (isinstance(home, str) and is_users(home))
    if not users and cls not in (argparse.Namespace, types.SimpleNamespace):
        return {}
    try:
        fields = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}
    return {name: item for name, item in list(fields.items()) if isinstance(name, str) and not name.startswith("_")}


def _key(value: Any) -> Optional[str]:
    if tensors.is_tensor(value):
        value = tensors.to_array(value).tolist()
    elif issubclass(type(value), np.generic):
        value = value.item()
    if type(value) is tuple:
        parts = [_key(part) for part in value]
        return None if None in parts else "({})".format(", ".join(map(str, parts)))
    if type(value) is bool:
        value = int(value)
    return repr(value) if value is None or type(value) in (int, float, str, bytes) else None


def _of_optimizer(value: Any) -> Optional[Dict[str, Any]]:
    """The fields of a param group or of an optimizer's `state_dict`. Each release has its own options and state."""
    if type(value) is not dict:
        return None
    if value.keys() == {"state", "param_groups"}:
        return {"param_groups": value["param_groups"]}
    if "lr" in value and type(value.get("params")) is list:
        fields = {str(name): item for name, item in value.items()}
        if all(type(item) is int for item in value["params"]):  # In a `state_dict`; they used to be addresses.
            fields["params"] = len(value["params"])
        return fields
    return None


class _Walk:
    def __init__(self, is_users: Callable[[str], bool], limits: Limits) -> None:
        self.is_users = is_users
        self.limits = limits
        self.nodes = 0
        self.path: List[int] = []

    def take(self, value: Any) -> Any:
        cls = type(value)
        self.nodes += 1
        if value is None or cls in (bool, float, str):
            return value
        if cls is int:
            return value if value.bit_length() < 1000 else hex(value)
        if self.nodes > self.limits.nodes or len(self.path) > self.limits.depth or id(value) in self.path:
            return OPAQUE
        if tensors.is_tensor(value):
            return of_tensor(value, self.limits)
        if issubclass(cls, (np.ndarray, np.generic)):
            array = np.asarray(value)
            if array.dtype.kind in "biufc":
                return _array(array, array.dtype.name, "numpy", self.limits)
            return self.take(array.tolist()) if array.dtype.kind in "OU" else OPAQUE
        if issubclass(cls, float):
            return float(value)
        self.path.append(id(value))
        try:
            return self._container(value)
        finally:
            self.path.pop()

    def _container(self, value: Any) -> Any:
        cls = type(value)
        if issubclass(cls, tuple) and hasattr(cls, "_fields"):
            return self._object(dict(zip(value._fields, tuple.__iter__(value))))  # noqa: B905
        if issubclass(cls, (list, tuple, collections.deque)):
            items = [self.take(item) for item in itertools.islice(value, self.limits.items)]
            return {"kind": "list", "length": len(value), "items": items}
        options = _of_optimizer(value)
        if options:
            return self._object(options)
        if issubclass(cls, (set, frozenset, dict)):
            pairs = value.items() if issubclass(cls, dict) else ((member, None) for member in value)
            keyed: List[Tuple[Any, Any]] = [(_key(key), item) for key, item in pairs]
            if any(key is None for key, _ in keyed):
                return OPAQUE
            keyed = [pair for pair in keyed if not pair[0].endswith("num_batches_tracked'")]  # 0.3 had none.
            keyed.sort(key=lambda pair: pair[0])
            items = [[key, self.take(item)] for key, item in keyed[: self.limits.items]]
            return {"kind": "dict", "length": len(keyed), "items": items}
        fields = attributes_of(value, self.is_users)
        if tensors.is_module(value):
            fields.update(state_of(value))
        return self._object(fields) if fields else OPAQUE

    def _object(self, fields: Dict[str, Any]) -> Dict[str, Any]:
        return {"kind": "object", "fields": {name: self.take(item) for name, item in fields.items()}}


def take(value: Any, is_users: Callable[[str], bool] = lambda filename: False, limits: Limits = FULL) -> Any:
    """`is_users` says which files define classes whose instances are worth looking into."""
    try:
        return _Walk(is_users, limits).take(value)
    except Exception:  # A container of the user's with its own idea of iteration.
        return OPAQUE


def record(recorder: Recorder, event: str, name: str, value: Any) -> None:
    """Of a global variable, unless it is private or cannot be compared."""
    taken = OPAQUE if name.startswith("_") else take(value, recorder.is_users)
    if taken is not OPAQUE:
        recorder.emit(event, name=name, value=taken, place=None)
