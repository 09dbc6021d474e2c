"""A file's content as the transforms see it, and the way back to its bytes and to the places that a user knows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from torch_migrate.sources import limits, syntax
from torch_migrate.sources.text import Text
from torch_migrate.transforms.model import SourceError


class Row(NamedTuple):
    """What a line of a document's text is to the user."""

    cell: int | None
    line: int  # In the cell, if there is one.
    code: str
    file_line: int


@dataclass(frozen=True)
class Remark:
    """An error or a warning about a file."""

    message: str
    line: int | None = None
    cell: int | None = None


class Document(Protocol):
    data: bytes
    text: str  # Before any repair. `repair` may still hide the cells that do not parse.
    warnings: list[Remark]

    def repair(self, *, convert: bool) -> syntax.Repair: ...

    def rows(self) -> list[Row]:
        """One for each line of `text`, and one for the end."""

    def check(self, old: str, new: str) -> None:
        """Raise SourceError unless `new` compiles as well as `old` did."""

    def render(self, text: str) -> bytes:
        """The file's bytes for a new version of the text."""


class Script:
    """A Python file."""

    def __init__(self, content: bytes | str) -> None:
        limits.check_size(len(content), limits.MAX_CODE_BYTES, "code")
        self._text = Text.of(content) if isinstance(content, str) else Text.decode(content)
        self.data = self._text.mark + self._text.body
        self.text = self._text.text
        self.warnings = []
        if self._text.guessed:
            message = (
                "Python cannot run this file: it is not UTF-8 and has no coding line that fits. It was read as "
                f"{self._text.encoding} and keeps its bytes; add a coding line or save it as UTF-8"
            )
            self.warnings.append(Remark(message))

    def repair(self, *, convert: bool) -> syntax.Repair:
        return syntax.repair(self.text, convert=convert)

    def rows(self) -> list[Row]:
        return [Row(None, number, code, number) for number, code in enumerate(self.text.split("\n"), 1)]

    def check(self, old: str, new: str) -> None:
        check_compiles(old, new)

    def render(self, text: str) -> bytes:
        data = self._text.encode(text)
        if self._text.encoding != "utf-8" and not self._text.guessed and Text.decode(data).guessed:
            raise SourceError("an edit would displace the coding line")
        return data


def check_compiles(old: str, new: str) -> None:
    """Code that only parsed before, such as a `return` outside a function, must still parse."""
    error = syntax.compile_error(new)
    if error and not (syntax.compile_error(old) and syntax.parse_as_python3(new)):
        code = (error.text or "").strip()[:80]
        raise SourceError(f"the migrated code would not compile, which is a bug in torch-migrate: {error.msg}: {code}")
