"""Reads a pickle into a graph of inert nodes.

It is Python's own unpickler, in its pure form, with every instruction that would import, call or change an object
replaced. That form keeps its memo in a dict, so a huge index costs nothing, and it does not recurse.
"""

from __future__ import annotations

import _compat_pickle
import codecs
import io
import pickle
import struct
from collections.abc import Callable
from typing import IO, Any

from torch_migrate.checkpoints import folding
from torch_migrate.checkpoints.nodes import Global, Object, Unreadable

TRUNCATED = "truncated: the file ends too early"

# The instructions that torch.load takes unless it is given weights_only=False.
_PLAIN_INSTRUCTIONS = """GLOBAL NEWOBJ REDUCE BUILD APPEND APPENDS SETITEM SETITEMS MARK TUPLE TUPLE1 TUPLE2 TUPLE3 NONE
NEWFALSE NEWTRUE EMPTY_TUPLE EMPTY_LIST EMPTY_DICT EMPTY_SET BININT BININT1 BININT2 BINFLOAT BINUNICODE SHORT_BINSTRING
BINPERSID BINGET LONG_BINGET BINPUT LONG_BINPUT LONG1 PROTO STOP""".split()
# `pickling` cannot do without these either, so they are no reason to convert a file.
_UNAVOIDABLE_INSTRUCTIONS = ["POP", "LONG4"]
_DAMAGE = (pickle.UnpicklingError, ValueError, TypeError, LookupError, AttributeError, OverflowError, struct.error)
_LARGE = 1 << 20  # Bytes, in a string.
_UNCHECKED_READ = 1 << 16  # Bytes. Asking for no more than this is harmless, whatever the file holds.


class _Bounded:
    """A file that does not allocate what a lying length asks for."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._size = file, size

    def read(self, count: int) -> bytes:
        if count > _UNCHECKED_READ and count > self._size - self._file.tell():
            raise EOFError
        data = self._file.read(count)
        if len(data) < count:
            raise EOFError
        return data

    def readline(self) -> bytes:
        line = self._file.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        return line


class Unpickler(pickle._Unpickler):
    stack: list[Any]
    proto: int
    read: Callable[[int], bytes]
    pop_mark: Callable[[], list[Any]]
    dispatch = dict(pickle._Unpickler.dispatch)

    def __init__(self, file: IO[bytes], size: int, persistent: Callable[[Any], Any] | None = None) -> None:
        super().__init__(_Bounded(file, size))
        self._persistent = persistent
        self._globals: dict[tuple[str, str], Global] = {}
        self.is_python2 = False
        self.has_other_instructions = False

    def graph(self) -> Any:
        try:
            return self.load()
        except EOFError:
            raise Unreadable(TRUNCATED) from None
        except _DAMAGE as error:
            raise Unreadable("damaged: its pickle cannot be read") from error

    @property
    def names(self) -> set[str]:
        return {f"{module}.{name}" for module, name in self._globals}

    def persistent_load(self, pid: Any) -> Any:
        if self._persistent is None:
            raise Unreadable("damaged: its pickle refers to something outside it")
        return self._persistent(pid)

    def find_class(self, module: str, name: str) -> Global:
        if (module, name) in _compat_pickle.NAME_MAPPING:
            module, name = _compat_pickle.NAME_MAPPING[module, name]
        else:
            module = _compat_pickle.IMPORT_MAPPING.get(module, module)
        if "\n" in module + name:
            raise Unreadable("damaged: its pickle has a name with a line break")
        return self._globals.setdefault((module, name), Global(module, name))

    def get_extension(self, code: int) -> None:
        raise Unreadable("its pickle names a class by a number that only the program that saved it knew")

    def _decode_string(self, value: bytes) -> str | bytes:
        """A `str` of Python 2 is text if it can be. Encoding it gives its bytes back, where it proves to be data."""
        self.is_python2 = True
        if len(value) > _LARGE and b"\0" in value:  # Even a failed decoding would copy it.
            return value
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value

    def _instantiate(self, cls: Any, args: list[Any]) -> None:
        """An instance of one of Python 2's old-style classes."""
        self.stack.append(folding.made(cls, tuple(args), is_call=bool(args)))

    def _binunicode(self) -> None:
        (length,) = struct.unpack("<I", self.read(4))
        callee = self.stack[-1] if self.stack else None
        if length > _LARGE and isinstance(callee, Global) and callee.path == "_codecs.encode":
            self.stack.append(self._encoded(length))
        else:
            self.stack.append(str(self.read(length), "utf-8", "surrogatepass"))

    def _encoded(self, length: int) -> bytes:
        """Protocol 2 saves a NumPy array's bytes as a text to be encoded. Doing so in pieces saves two copies."""
        decoder, result = codecs.getincrementaldecoder("utf-8")(), io.BytesIO()
        for start in range(0, length, _LARGE):
            piece = self.read(min(_LARGE, length - start))
            result.write(decoder.decode(piece, final=start + _LARGE >= length).encode("latin1"))
        return result.getvalue()

    def _reduce(self) -> None:
        args = self.stack.pop()
        self.stack[-1] = folding.made(self.stack[-1], args, is_call=True)

    def _newobj(self) -> None:
        args = self.stack.pop()
        self.stack[-1] = folding.made(self.stack[-1], args, is_call=False)

    def _newobj_ex(self) -> None:
        cls, args, keywords = self.stack[-3:]
        self.stack[-3:] = [Object(self.find_class("copyreg", "__newobj_ex__"), (cls, args, keywords))]

    def _build(self) -> None:
        state = self.stack.pop()
        folding.set_state(self.stack[-1], state)

    def _extend(self, elements: list[Any]) -> None:
        target = self.stack[-1]
        list.extend(target.elements if isinstance(target, Object) else target, elements)

    def _append(self) -> None:
        self._extend([self.stack.pop()])

    def _appends(self) -> None:
        self._extend(self.pop_mark())

    def _setitem(self) -> None:
        value, key = self.stack.pop(), self.stack.pop()
        folding.filled(self.stack[-1], [key, value])

    def _setitems(self) -> None:
        keys_and_values = self.pop_mark()
        folding.filled(self.stack[-1], keys_and_values)

    def _dict(self) -> None:
        keys_and_values = self.pop_mark()
        self.stack.append(folding.filled({}, keys_and_values))

    def _empty_set(self) -> None:
        self.stack.append(Object(self.find_class("builtins", "set"), ([],)))

    def _additems(self) -> None:
        elements = self.pop_mark()
        folding.check_keys(elements)
        list.extend(self.stack[-1].args[0], elements)

    def _frozenset(self) -> None:
        elements = self.pop_mark()
        self.stack.append(Object(self.find_class("builtins", "frozenset"), (elements,)))

    def _bytearray8(self) -> None:
        (length,) = struct.unpack("<Q", self.read(8))
        self.stack.append(Object(self.find_class("builtins", "bytearray"), (self.read(length),)))

    def _readonly_buffer(self) -> None:
        raise Unreadable("its pickle refers to a buffer outside it")


def _noted(instruction: Callable[[Any], None]) -> Callable[[Any], None]:
    def run(unpickler: Unpickler) -> None:
        unpickler.has_other_instructions = True
        instruction(unpickler)

    return run


def _install_instructions() -> None:
    replaced = """REDUCE NEWOBJ NEWOBJ_EX BUILD APPEND APPENDS SETITEM SETITEMS DICT EMPTY_SET ADDITEMS FROZENSET
    BINUNICODE BYTEARRAY8 READONLY_BUFFER""".split()
    for name in replaced:
        Unpickler.dispatch[getattr(pickle, name)[0]] = getattr(Unpickler, f"_{name.lower()}")
    usual = {getattr(pickle, name)[0] for name in _PLAIN_INSTRUCTIONS + _UNAVOIDABLE_INSTRUCTIONS}
    for code in Unpickler.dispatch.keys() - usual:
        Unpickler.dispatch[code] = _noted(Unpickler.dispatch[code])


_install_instructions()
