"""A requirements file while it is being brought up to date, and the way back to its bytes."""

from __future__ import annotations

import codecs
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from torch_migrate.pipeline import Locator
from torch_migrate.requirements import editing, notes
from torch_migrate.results import FileResult, Located
from torch_migrate.sources import listings, writing
from torch_migrate.sources.document import Script
from torch_migrate.sources.listings.model import Span
from torch_migrate.transforms.model import Finding, Kind, SourceError

_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}  # PowerShell's `pip freeze >`.


@dataclass
class _Edit:
    text: str  # The one that `finding` was made on.
    finding: Finding
    offset: int  # In the text as it is now.


class Document:
    """`data` is None for a file that is to be created. Raises SourceError."""

    def __init__(self, path: str, data: bytes | None) -> None:
        self.path = path
        self.is_new = data is None
        self.summary: list[str] = []
        self._data = data or b""
        self._script = _script(self._data)
        self._edits: list[_Edit] = []
        self._fault: SourceError | None = None
        self.original = self._script.text
        self.listing = listings.read(path, self.original)
        if self.listing.text != self.original:
            raise SourceError("its requirements cannot be changed until it is Python 3")

    @classmethod
    def load(cls, root: Path, path: str, migrated: bytes | None) -> Document:
        """A setup.py is code too, and may have been `migrated`."""
        try:
            return cls(path, (root / path).read_bytes() if migrated is None else migrated)
        except OSError as error:
            raise SourceError(f"cannot read: {error.strerror}") from None

    @property
    def text(self) -> str:
        return self.listing.text

    @property
    def is_changed(self) -> bool:
        return self.text != self.original

    def edit(self, splices: Iterable[editing.Splice]) -> None:
        splices, before = list(splices), self.text
        text = editing.applied(before, splices)
        if text == before:
            return
        try:
            self.listing = listings.read(self.path, text)
        except SourceError as error:
            self._fault = SourceError(f"an edit would break it, which is a bug in torch-migrate: {error.message}")
            return
        for edit in self._edits:
            edit.offset = editing.moved(before, edit.offset, splices)

    def note_edit(self, span: Span, message: str) -> None:
        """`span` is in the text as it is now."""
        self._edits.append(_Edit(self.text, notes.finding(self.text, span, Kind.SAFE, message), span.start))

    def store(self, result: FileResult, place_in_output: bool) -> None:
        """Raises SourceError, before it changes `result`."""
        if self._fault:
            raise self._fault
        if self.is_changed:
            if place_in_output and not self.is_new and (why := writing.why_unwritable(result.path)):
                raise SourceError(f"cannot write: {why}")
            after = self._encoded()
            if result.before is None:
                result.before = self._data
            result.after, result.is_new = after, self.is_new
            result.findings += self._in_output(after) if place_in_output or self.is_new else self._in(result.before)
        result.summary += self.summary

    def _in_output(self, data: bytes) -> list[Located]:
        locator = Locator(self.text, _script(data))
        spans = [(Span(edit.offset, edit.offset + 1), edit.finding.message) for edit in self._edits]
        return [locator.locate(notes.finding(self.text, span, Kind.SAFE, message)) for span, message in spans]

    def _in(self, data: bytes) -> list[Located]:
        script = _script(data)
        locators = {text: Locator(text, script) for text in {edit.text for edit in self._edits}}
        return [locators[edit.text].locate(edit.finding) for edit in self._edits]

    def _encoded(self) -> bytes:
        data = self._script.render(self.text)
        if encoding := _WIDE.get(self._data[:2]):
            return data.decode().encode(encoding)
        return data


def _script(data: bytes) -> Script:
    """pip follows a byte order mark or a coding line, as Python does, and takes UTF-16 too."""
    if encoding := _WIDE.get(data[:2]):
        try:
            return Script(data.decode(encoding))
        except UnicodeError:
            raise SourceError("not valid UTF-16, though it begins as such") from None
    return Script(data)
