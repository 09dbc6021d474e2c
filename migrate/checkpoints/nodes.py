"""What a checkpoint holds, as inert data.

A graph is made of None, numbers, str, bytes, tuples, lists and dicts, and of the nodes here. Nodes compare by identity.
What was one object in the file is one in the graph, so a graph may have cycles.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeGuard

# By the name of a storage's class, without "Storage": its dtype, and the bytes in an element.
STORAGE_TYPES = {
    "Double": ("float64", 8),
    "Float": ("float32", 4),
    "Half": ("float16", 2),
    "BFloat16": ("bfloat16", 2),
    "Long": ("int64", 8),
    "Int": ("int32", 4),
    "Short": ("int16", 2),
    "Char": ("int8", 1),
    "Byte": ("uint8", 1),
    "Bool": ("bool", 1),
    "ComplexDouble": ("complex128", 16),
    "ComplexFloat": ("complex64", 8),
    "QUInt8": ("quint8", 1),
    "QInt8": ("qint8", 1),
    "QInt32": ("qint32", 4),
    "QUInt4x2": ("quint4x2", 1),
    "QUInt2x4": ("quint2x4", 1),
    "Untyped": ("uint8", 1),
}


class Unreadable(Exception):
    """The file is damaged, or is no checkpoint. The message is one line, without the file's name."""


@dataclass(eq=False)
class Global:
    """A reference to a class or a function, under its name in Python 3. A file has one node for each name."""

    module: str
    name: str

    @classmethod
    def at(cls, path: str) -> Global:
        module, _, name = path.rpartition(".")
        return cls(module, name)

    @property
    def path(self) -> str:
        return f"{self.module}.{self.name}"


@dataclass(eq=False, repr=False)
class Object:
    """What loading would make by calling `maker(*args)`, or `maker.__new__(maker, *args)`, and filling the result."""

    maker: Any  # Nearly always a Global.
    args: tuple[Any, ...] = ()
    is_call: bool = True
    state: Any = None  # Usually the dict of its attributes.
    items: dict[Any, Any] = field(default_factory=dict)  # Of a subclass of dict.
    elements: list[Any] = field(default_factory=list)  # Of a subclass of list.

    @property
    def path(self) -> str:
        """The name of its class or function, or "" if that is computed."""
        return self.maker.path if isinstance(self.maker, Global) else ""

    @property
    def attributes(self) -> dict[Any, Any]:
        return self.state if isinstance(self.state, dict) else {}


class Array(Object):
    """A NumPy array or scalar."""

    @property
    def is_scalar(self) -> bool:
        return self.path.endswith(".scalar")

    @property
    def shape(self) -> tuple[int, ...] | None:
        match self.state:
            case (_, tuple(shape), _, _, _):
                return shape
        return () if self.is_scalar else None

    @property
    def dtype(self) -> str | None:
        """NumPy's code for it, such as "f4", "i8", "U5" or "O8"."""
        match self.args if self.is_scalar else self.state:
            case (Object(args=(str(code), *_)), _) | (_, _, Object(args=(str(code), *_)), _, _):
                return code
        return None


class Table(dict[Any, Any]):
    """An OrderedDict or a defaultdict. The `state` of a state dict holds its `_metadata`."""

    def __init__(self, maker: Global | None = None, args: tuple[Any, ...] = ()) -> None:
        super().__init__()
        self.maker = maker or Global("collections", "OrderedDict")
        self.args = args
        self.state: Any = None
        self.is_made_whole = False  # A defaultdict gets its items as an argument: torch.load refuses to set them.


@dataclass(eq=False)
class Storage:
    """A run of elements, which stay in the file."""

    kind: str  # A key of STORAGE_TYPES.
    count: int
    device: str = "cpu"
    key: str = ""  # Its name in the file.
    position: int = 0  # Of its first byte, in a file that is no zip.
    data: bytes | None = None  # For one that an upgrade made.
    formula: Formula | None = None  # The same, if that takes the values of other tensors. It waits for the writing.
    base: Storage | None = None  # Before 0.4.1 a storage could be a part of another, from the element `start` on.
    start: int = 0

    @property
    def dtype(self) -> str:
        return STORAGE_TYPES[self.kind][0]

    @property
    def item_size(self) -> int:
        return STORAGE_TYPES[self.kind][1]

    @property
    def size(self) -> int:
        return self.count * self.item_size


@dataclass(eq=False)
class Tensor:
    storage: Storage
    offset: int
    shape: tuple[int, ...]
    stride: tuple[int, ...]
    requires_grad: bool = False
    role: Literal["tensor", "parameter", "variable"] = "tensor"
    is_before_0_4: bool = False  # Then an empty shape meant no elements, and not a scalar.
    hooks: dict[Any, Any] | None = None
    flags: dict[Any, Any] | None = None  # Whether it is a conjugate or a negative view.

    @property
    def dtype(self) -> str:
        return self.storage.dtype

    @property
    def count(self) -> int:
        return math.prod(self.shape)


# It is given a function from a tensor to a NumPy array of doubles, and gives such an array.
Formula = Callable[[Callable[[Tensor], Any]], Any]

_NODES = (tuple, list, dict, Global, Object, Tensor, Storage)
_PATH_PARTS = 12  # A longer path loses its middle.


def is_defaultdict(node: Any) -> TypeGuard[Table]:
    return isinstance(node, Table) and node.maker.name == "defaultdict"


def children(node: Any) -> Iterator[tuple[Any, Any]]:
    """What a node holds, each with the key or index that it is under, or None."""
    if isinstance(node, Object | Table):
        yield from ((None, part) for part in (node.maker, node.args, node.state))
    if isinstance(node, Object):
        yield from children(node.items)
        yield from enumerate(node.elements)
    elif isinstance(node, dict):
        yield from ((None, key) for key in node if not isinstance(key, str))
        yield from node.items()
    elif isinstance(node, tuple | list):
        yield from enumerate(node)
    elif isinstance(node, Tensor):
        yield from ((None, part) for part in (node.storage, node.hooks, node.flags))


def walk(root: Any) -> Iterator[Any]:
    """Each node and container once, the shallowest first."""
    return (node for node, _, _ in _search(root))


def _search(root: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Each node, with the one that holds it and its key there."""
    pending: deque[tuple[Any, Any, Any]] = deque([(root, None, None)] if isinstance(root, _NODES) else [])
    seen = {id(root): root}  # It keeps them alive, so that no id is used again while the caller changes the graph.
    while pending:
        found = pending.popleft()
        yield found
        for key, child in children(found[0]):
            if isinstance(child, _NODES) and id(child) not in seen:
                seen[id(child)] = child
                pending.append((child, found[0], key))


class Places:
    """Where each node is, as in "model.layer1.0"."""

    def __init__(self, root: Any) -> None:
        self._holders = {id(node): (holder, key) for node, holder, key in _search(root)}

    def of(self, node: Any) -> str:
        keys = []
        while id(node) in self._holders:
            node, key = self._holders[id(node)]
            if isinstance(key, str | int) and key not in ("_modules", "_parameters", "_buffers"):
                keys.append(str(key))
        keys.reverse()
        if len(keys) > _PATH_PARTS:
            keys[_PATH_PARTS // 2 : -_PATH_PARTS // 2] = [""]
        return ".".join(keys)
