"""Find the cells' sources in a notebook's JSON, and replace them without touching any other byte.

Loading and dumping the JSON would restyle numbers, escapes and indentation, so sources are spliced by offset.
"""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from torch_migrate.transforms.model import SourceError

_SPACE = re.compile(r"[ \t\r\n]*")
_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"')
_DECODER = json.JSONDecoder(strict=False)  # A notebook edited by hand may have a raw line break in a string.


@dataclass(frozen=True)
class Cell:
    number: int  # From 1, among cells of every type.
    source: str
    start: int  # The offsets of the source's JSON value.
    end: int
    file_line: int  # Where its first line is in the JSON.
    line_by_line: bool  # Each of its lines has a line of the JSON to itself.

    def file_line_of(self, line: int) -> int:
        """Where a line of the cell is in the JSON. Both count from 1."""
        return self.file_line + line - 1 if self.line_by_line else self.file_line


@dataclass
class Notebook:
    data: bytes
    cells: list[Cell] = field(default_factory=list)  # Those that hold Python.
    python2_kernel: bool = False

    def replace(self, sources: dict[Cell, str]) -> bytes:
        pieces, done = [], 0
        for cell in self.cells:
            if cell in sources:
                pieces += [self.data[done : cell.start], self._spell(cell, sources[cell])]
                done = cell.end
        return b"".join([*pieces, self.data[done:]])

    def _spell(self, cell: Cell, source: str) -> bytes:
        """`source` as JSON, in the style of the value that it replaces."""
        old = self.data[cell.start : cell.end]
        tokens = list(_STRING.finditer(old))
        known = {_DECODER.decode(token[0].decode()): token[0] for token in tokens}

        def spell(line: str) -> bytes:
            return known.get(line) or json.dumps(line, ensure_ascii=old.isascii()).encode("utf-8", "backslashreplace")

        if old.startswith(b'"'):
            return spell(source)
        if not tokens:
            return json.dumps(_lines(source)).encode()
        opening, closing = old[: tokens[0].start()], old[tokens[-1].end() :]
        separator = old[tokens[0].end() : tokens[1].start()] if len(tokens) > 1 else b"," + opening[1:]
        return opening + separator.join(map(spell, _lines(source))) + closing if source else b"[]"


def _lines(source: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", source)


def read(data: bytes) -> Notebook:
    """Raises SourceError."""
    if data.startswith(b"version https://git-lfs"):
        raise SourceError("this is a Git LFS pointer, not the notebook: run `git lfs pull`")
    if b"\0" in data[:4]:
        raise SourceError("saved as UTF-16 or UTF-32, which Jupyter cannot open: save it as UTF-8")
    reader = _Reader(data)
    try:
        reader.document()
    except json.JSONDecodeError as error:
        raise SourceError(f"not a notebook: invalid JSON ({error.msg})", error.lineno) from None
    except UnicodeError:
        raise SourceError("not a notebook: a cell is not UTF-8", reader.line) from None
    except RecursionError:
        raise SourceError("not a notebook: its JSON is nested too deeply") from None
    version = reader.top.get("nbformat")
    if version not in (3, 4):
        found = "it has no nbformat" if version is None else f"it is nbformat {version!r}"
        raise SourceError(f"only notebooks of nbformat 3 and 4 are read, and {found}: open and save it in Jupyter")
    if version == 4 and "cells" not in reader.top:
        raise SourceError('not a notebook: it has no "cells"')
    metadata = reader.top.get("metadata")
    language = _get(metadata, "language_info", "name") or _get(metadata, "kernelspec", "language") or "python"
    ran_on = _get(metadata, "language_info", "version")  # A kernel's name is only a label, so this comes first.
    python2 = ran_on.startswith("2.") if ran_on else _get(metadata, "kernelspec", "name") == "python2"
    return Notebook(data, reader.cells if "python" in language.lower() else [], python2)


def _get(value: object, *keys: str) -> str:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


class _Reader:
    """Walks the levels of the JSON that lead to sources, and leaves every other value to the C decoder."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.text = data.decode("latin-1")  # So that offsets are those of the bytes.
        self.at = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
        self.top: dict[str, Any] = {}
        self.cells: list[Cell] = []
        self.line = 1
        self._counted = self._number = 0

    def document(self) -> None:
        self._sequence("{}", self._member)
        if self._peek():
            raise json.JSONDecodeError("Extra data", self.text, self.at)

    def _member(self) -> None:
        key = self._key()
        if key == "cells":
            self._sequence("[]", self._cell)
            self.top[key] = True
        elif key == "worksheets":
            self._sequence("[]", lambda: self._sequence("{}", self._member))
        else:
            self.top[key] = self._value()

    def _cell(self) -> None:
        spans: dict[str, tuple[int, int]] = {}

        def member() -> None:
            key = self._key()
            self._peek()
            start = self.at
            self._value()
            spans[key] = start, self.at

        self._sequence("{}", member)
        self._number += 1
        span = spans.get("source") or spans.get("input")
        kind = _DECODER.decode(self.text[slice(*spans["cell_type"])]) if "cell_type" in spans else None
        if "outputs" in spans and kind not in ("code", "markdown", "raw"):
            raise SourceError(f"not a notebook: cell {self._number} has outputs, but its cell_type is {kind!r}")
        if span is None or kind != "code":
            return
        start, end = span
        self.line += self.data.count(b"\n", self._counted, start)
        self._counted = start
        value = _DECODER.decode(self.data[start:end].decode())
        parts = value if isinstance(value, list) else [value]
        if not all(isinstance(part, str) for part in parts):
            raise SourceError(f"not a notebook: the source of cell {self._number} is not text", self.line)
        spread = self.data.count(b"\n", start, end) > len(parts)
        self.cells.append(Cell(self._number, "".join(parts), start, end, self.line + spread, spread))

    def _sequence(self, brackets: str, item: Callable[[], None]) -> None:
        self._expect(brackets[0])
        if self._peek() != brackets[1]:
            item()
            while self._peek() == ",":
                self.at += 1
                item()
        self._expect(brackets[1])

    def _key(self) -> str:
        key = self._value()
        self._expect(":")
        return str(key)

    def _value(self) -> Any:
        self._peek()
        value, self.at = _DECODER.raw_decode(self.text, self.at)
        return value

    def _peek(self) -> str:
        space = _SPACE.match(self.text, self.at)
        self.at = space.end() if space else self.at
        return self.text[self.at : self.at + 1]

    def _expect(self, character: str) -> None:
        if self._peek() != character:
            raise json.JSONDecodeError(f"Expecting {character!r}", self.text, self.at)
        self.at += 1
