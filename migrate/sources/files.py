"""One file of a project, read and parsed only when somebody asks, and only once."""

from __future__ import annotations

import contextlib
import posixpath
import stat
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path

from torch_migrate.sources import installs, limits, syntax
from torch_migrate.sources.document import Document, Script
from torch_migrate.sources.history import History
from torch_migrate.sources.syntax import Repair
from torch_migrate.sources.written import WrittenModule
from torch_migrate.transforms.model import Dialect, Magics, Parsed, Pin, SourceError, Written
from torch_migrate.transforms.project import loading
from torch_migrate.transforms.stored import Checkpoints

_KEPT_BYTES = 2**18  # A larger notebook is mostly pictures. After a scan only its code stays in memory.


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def size_of_project(root: Path, paths: Iterable[str]) -> int:
    """No file is read for it. A notebook's size says little of its code, and a file past its own limit is left out."""
    total = 0
    for path in paths:
        with contextlib.suppress(OSError):
            size = 0 if is_notebook(path) else (root / path).stat().st_size
            total += size if size <= limits.MAX_CODE_BYTES else 0
    return total


def load(path: str, content: bytes | str) -> Document:
    """Raises SourceError."""
    if not is_notebook(path):
        return Script(content)
    from torch_migrate.sources.notebook import NotebookDocument

    return NotebookDocument(content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content)


class SourceFile:
    """The transforms' `Source`. `content` stands in for what is on disk: standard input, or an unsaved buffer."""

    def __init__(
        self,
        path: str,
        root: Path,
        content: bytes | str | None = None,
        *,
        convert: bool = True,
        history: History | None = None,
        checkpoints: Checkpoints | None = None,
        links: Mapping[str, str] | None = None,
    ) -> None:
        self.path = path
        self.root = root
        self.content = content
        self.checkpoints = checkpoints
        self.links = links or {}
        self._convert = convert
        self._history = history
        self._raw: str | None = None
        self._magics = Magics()
        self._written: list[SourceFile] = []
        self._python2_kernel = False
        self._document: Document | None = None
        self._repair: Repair | None = None
        self._python2_because = ""
        self._helper_repair: Repair | None = None
        self._error: SourceError | None = None

    @property
    def location(self) -> Path:
        return self.root / self.path

    @property
    def raw(self) -> str:
        return self._scan() if self._raw is None else self._raw

    @property
    def magics(self) -> Magics:
        if self._raw is None:
            self._scan()
        return self._magics

    @property
    def written(self) -> list[SourceFile]:
        """The modules that its cells write."""
        return self._written if self.magics.written else []

    def _scan(self) -> str:
        """Keep all that other files may ask of it without a parse."""
        try:
            document = self.document()
        except SourceError:
            self._raw = ""
            return ""
        self._raw, self._python2_kernel = document.text, document.python2_kernel
        if document.hidden or document.written:
            written = [self._add_written(module) for module in document.written]
            self._magics = Magics("\n".join(document.hidden), self._pin(document), written)
        if self._repair is None and is_notebook(self.path) and len(document.data) > _KEPT_BYTES:
            self._document = None
        return self._raw

    def _add_written(self, module: WrittenModule) -> Written:
        path = f"{self.path}:cell {module.pieces[0].cell.number}"
        source = SourceFile(path, self.root, module.code, convert=self._convert, checkpoints=self.checkpoints)
        source.committed = self.committed
        self._written.append(source)
        # A path that leaves the project, such as Colab's `/content/`, most likely led to the notebook's own folder.
        beside = posixpath.join(posixpath.dirname(self.path), posixpath.basename(module.name))
        return Written([*loading.places(module.name, self.path), beside][0], source)

    def _pin(self, document: Document) -> Pin | None:
        install = installs.find(document)
        if install is None:
            return None
        row = install.row
        return replace(install.pin, path=f"{self.path}:cell {row.cell}" if row.cell else self.path, line=row.line)

    @cached_property
    def committed(self) -> date | None:
        if not self._history or not self._history.dates:
            return None
        try:
            return self._history.date_of(self.document().data)
        except SourceError:
            return None

    def document(self) -> Document:
        """Raises SourceError."""
        if self._document is None:
            self._document = load(self.path, self._read() if self.content is None else self.content)
        return self._document

    @cached_property
    def dialect(self) -> Dialect:
        dialect = syntax.dialect(self.raw, self._own_repair)
        if self._python2_kernel and dialect in (Dialect.EITHER, Dialect.THREE):
            with contextlib.suppress(SourceError):
                return Dialect.TWO if self._own_repair().python2 else dialect
        return dialect

    def repair(self) -> Repair:
        """The one that `parse` last gave. Raises SourceError."""
        if not self._python2_because:
            return self._own_repair()
        if self._helper_repair is None:
            self._helper_repair = self._repaired(self._python2_because)
        return self._helper_repair

    def parse(self, python2_because: str = "") -> Parsed:
        if python2_because != self._python2_because:
            self._python2_because, self._helper_repair = python2_because, None
        repair = self.repair()
        return Parsed(repair.text, repair.tree, repair.python2)

    def release(self) -> None:
        """Free the tree and the bytes."""
        self._document = self._repair = self._helper_repair = None
        for source in self._written:
            source.release()

    def _repaired(self, python2_because: str = "") -> Repair:
        magics, document = self.magics, self.document()
        try:
            repair = document.repair(convert=self._convert, python2_because=python2_because)
        finally:
            if document.hidden:  # What did not parse is hidden too now.
                self._magics = magics._replace(hidden="\n".join(document.hidden))
        return installs.with_note(repair, document) if magics.pin else repair

    def _own_repair(self) -> Repair:
        if self._error:
            raise self._error
        if self._repair is None:
            try:
                self._repair = self._repaired()
            except SourceError as error:
                self._error = error
                raise
        return self._repair

    def _read(self) -> bytes:
        try:
            status = self.location.stat()
            if not stat.S_ISREG(status.st_mode):
                raise SourceError("not a regular file")
            if is_notebook(self.path):
                limits.check_size(status.st_size, limits.MAX_NOTEBOOK_BYTES, "a notebook")
            else:
                limits.check_size(status.st_size, limits.MAX_CODE_BYTES, "code")
            return self.location.read_bytes()
        except OSError as error:
            raise SourceError(f"cannot read: {error.strerror}") from None
