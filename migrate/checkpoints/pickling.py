"""Writes a graph as a pickle of protocol 2, in the instructions that torch's weights-only unpickler takes.

Python's pickler needs the real classes, and recurses. The same graph always gives the same bytes here, which is how a
file is checked after it is written.
"""

from __future__ import annotations

import pickle
import struct
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from torch_migrate.checkpoints.nodes import Global, Object, Storage, Table, Tensor, Unreadable

_BATCH = 1000  # Items that wait on the unpickler's stack at a time, as in Python's pickler.
_CHUNK = 1 << 22  # Bytes of a NumPy array that are encoded at a time.
_ASCII = bytes(range(128))
_CONSTANTS = {None: pickle.NONE, True: pickle.NEWTRUE, False: pickle.NEWFALSE}

Steps = Iterator[Any]  # Writes a value, and yields each part at the point where that must be written.


def dump(root: Any, write: Callable[[bytes], object]) -> list[Storage]:
    """Gives the storages that it refers to. The key of each is its index."""
    pickler = _Pickler(write)
    write(pickle.PROTO + b"\x02")
    pending = [pickler.steps(root)]
    while pending:
        for part in pending[-1]:
            pending.append(pickler.steps(part))
            break
        else:
            pending.pop()
    write(pickle.STOP)
    return list(pickler.storages)


class _Pickler:
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self.write = write
        self.storages: dict[Storage, str] = {}
        self._memo: dict[Hashable, tuple[int, Any]] = {}  # It keeps each value alive, so that its id stays its own.

    def steps(self, value: Any) -> Steps:
        if value is None or isinstance(value, int | float):
            self.write(_number(value))
        elif _identity(value) in self._memo:
            self._recall(value)
        elif isinstance(value, str):
            data = value.encode(errors="surrogatepass")
            self.write(pickle.BINUNICODE + struct.pack("<I", len(data)) + data)
            self._remember(value)
        elif isinstance(value, bytes):
            yield from self._bytes(value)
        elif isinstance(value, Global):
            yield from self._global(value)
        elif isinstance(value, Storage):
            yield from self._storage(value)
        elif isinstance(value, Object | Table | Tensor):
            yield from self._object(value, _as_object(value))
        else:
            yield from self._container(value)

    def _remember(self, value: Any) -> None:
        if _identity(value) in self._memo:  # One of its arguments led back to it, so it has been made already.
            if not isinstance(value, tuple) and getattr(value, "path", "") != "builtins.getattr":
                self.write(pickle.POP)
                self._recall(value)
            return
        self._memo[_identity(value)] = (len(self._memo), value)
        self.write(pickle.LONG_BINPUT + struct.pack("<I", len(self._memo) - 1))

    def _recall(self, value: Any) -> None:
        self.write(pickle.LONG_BINGET + struct.pack("<I", self._memo[_identity(value)][0]))

    def _bytes(self, value: bytes) -> Steps:
        """As the call `encode(text, "latin1")`. The text is not held whole, since it may be a large array's."""
        starts = range(0, len(value), _CHUNK)
        length = len(value) + sum(len(value[start : start + _CHUNK].translate(None, _ASCII)) for start in starts)
        if length >= 2**32:
            raise Unreadable("it holds an array that is too large for the pickle protocol that torch.load takes")
        yield Global("_codecs", "encode")
        self.write(pickle.BINUNICODE + struct.pack("<I", length))
        for start in starts:
            self.write(value[start : start + _CHUNK].decode("latin1").encode())
        yield "latin1"
        self.write(pickle.TUPLE2 + pickle.REDUCE)
        self._remember(value)

    def _global(self, value: Global) -> Steps:
        owner, _, name = value.name.rpartition(".")
        if owner:
            yield Object(Global("builtins", "getattr"), (Global(value.module, owner), name))
        else:
            self.write(pickle.GLOBAL + f"{value.module}\n{name}\n".encode())
            self._remember(value)

    def _storage(self, storage: Storage) -> Steps:
        key = self.storages.setdefault(storage, str(len(self.storages)))
        cls = Global("torch.storage" if storage.kind == "Untyped" else "torch", f"{storage.kind}Storage")
        yield ("storage", cls, key, storage.device, storage.count)
        self.write(pickle.BINPERSID)

    def _object(self, value: Any, made: Object) -> Steps:
        yield made.maker
        yield made.args
        self.write(pickle.REDUCE if made.is_call else pickle.NEWOBJ)
        is_filled = _identity(value) in self._memo
        self._remember(value)
        if is_filled:
            return
        yield from self._batches(made.elements, pickle.APPENDS)
        yield from self._items(made.items)
        if made.state is not None:
            yield made.state
            self.write(pickle.BUILD)

    def _container(self, value: tuple[Any, ...] | list[Any] | dict[Any, Any]) -> Steps:
        if isinstance(value, tuple):
            self.write(pickle.MARK)
            yield from value
            self.write(pickle.TUPLE)
            self._remember(value)
        elif isinstance(value, list):
            self.write(pickle.EMPTY_LIST)
            self._remember(value)
            yield from self._batches(value, pickle.APPENDS)
        else:
            self.write(pickle.EMPTY_DICT)
            self._remember(value)
            yield from self._items(value)

    def _items(self, items: dict[Any, Any]) -> Steps:
        return self._batches([part for item in items.items() for part in item], pickle.SETITEMS)

    def _batches(self, parts: list[Any], instruction: bytes) -> Steps:
        for start in range(0, len(parts), _BATCH):
            self.write(pickle.MARK)
            yield from parts[start : start + _BATCH]
            self.write(instruction)


def _identity(value: Any) -> Hashable:
    if isinstance(value, Global):
        return (value.module, value.name)
    if isinstance(value, bytes):
        return (value,)
    return value if isinstance(value, str) else id(value)


def _number(value: int | float | None) -> bytes:
    if value is None or isinstance(value, bool):
        return _CONSTANTS[value]
    return pickle.dumps(value, 2)[2:-1]


def _as_object(value: Object | Table | Tensor) -> Object:
    if isinstance(value, Object):
        return value
    if isinstance(value, Tensor):
        return _tensor_call(value)
    if value.is_made_whole:
        return Object(value.maker, (*value.args, dict(value)), state=value.state)
    return Object(value.maker, _fresh(value.args), state=value.state, items=value)


def _tensor_call(tensor: Tensor) -> Object:
    layout = (tensor.storage, tensor.offset, _fresh(tensor.shape), _fresh(tensor.stride))
    flags = [tensor.flags] if tensor.flags else []
    own = (tensor.requires_grad, tensor.hooks or Table())
    rebuild = Global("torch._utils", "_rebuild_tensor_v2")
    if tensor.role != "parameter":
        return Object(rebuild, (*layout, *own, *flags))
    data = Object(rebuild, (*layout, False, Table(), *flags))
    return Object(Global("torch._utils", "_rebuild_parameter"), (data, *own))


def _fresh(parts: Iterable[Any]) -> tuple[Any, ...]:
    """A tuple that nothing shares, so that the bytes do not depend on what two nodes happen to."""
    return tuple(part for part in parts)
