"""A notebook as one module: its cells share a namespace, so they are analysed together."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from torch_migrate.sources import ipynb, limits, python2, syntax
from torch_migrate.sources.document import Remark, Row, check_compiles
from torch_migrate.sources.magics import MaskedCell
from torch_migrate.sources.text import Text
from torch_migrate.transforms import marks
from torch_migrate.transforms.model import CELL_BREAK, SourceError

_BREAK = re.compile(rf"^{CELL_BREAK}\n", re.MULTILINE)


class NotebookDocument:
    has_stray_bytes = False  # A notebook's code is valid UTF-8, or the notebook is refused.

    def __init__(self, data: bytes) -> None:
        limits.check_size(len(data), limits.MAX_NOTEBOOK_BYTES, "a notebook")
        self.data = data
        self.warnings: list[Remark] = []
        self._notebook = ipynb.read(data)
        self._cells = [cell for cell in self._notebook.cells if cell.source.strip()]
        limits.check_size(sum(len(cell.source) for cell in self._cells), limits.MAX_CODE_BYTES, "code")
        self._texts = [Text.of(cell.source) for cell in self._cells]
        self._masked = [MaskedCell.of(text.text) for text in self._texts]
        self.text = self._join()

    def _join(self) -> str:
        return f"{CELL_BREAK}\n".join(cell.text for cell in self._masked)

    def repair(self, *, convert: bool, python2_because: str = "") -> syntax.Repair:
        try:
            repair = syntax.repair(self.text, convert=convert, python2_because=python2_because)
            if sum(map(_is_break, repair.tree.body)) != max(0, len(self._cells) - 1):
                raise SourceError("a string or a bracket runs from one cell into the next")
        except SourceError:
            self._hide_broken_cells()
            repair = syntax.repair(self.text, convert=convert, python2_because=python2_because)
        if repair.python2 and self._notebook.python2_kernel:
            self.warnings.append(Remark("its kernel is still python2: choose a Python 3 kernel once it is converted"))
        return repair

    def _hide_broken_cells(self) -> None:
        trees = [syntax.parse_as_python3(cell.text) for cell in self._masked]
        modern = any(python2.needs_python3(tree) for tree in trees if tree)
        for index, cell in enumerate(self._masked):
            if trees[index]:
                continue
            try:
                repair = syntax.repair(cell.text)
                if modern:
                    raise SourceError("it is Python 2 in a Python 3 notebook", repair.findings[0].line)
            except SourceError as error:
                self._masked[index] = MaskedCell.hide_all(cell.original)
                self.warnings.append(
                    Remark(f"cell left as it is: {error.message}", error.line, self._cells[index].number)
                )
        self.text = self._join()

    def rows(self) -> list[Row]:
        rows = []
        for cell, masked in zip(self._cells, self._masked, strict=True):
            lines = masked.original.split("\n")[: masked.text.count("\n")]
            for index, code in enumerate(lines):
                rows.append(Row(cell.number, index + 1, code, cell.file_line + index * cell.line_by_line))
            rows.append(rows[-1])  # The break, or the end.
        return rows or [Row(None, 1, "", 1)]

    def _split(self, text: str) -> list[str]:
        pieces = _BREAK.split(text)
        if len(pieces) != len(self._cells):
            raise SourceError("an edit would cross from one cell into another, which is a bug in torch-migrate")
        return pieces

    def check(self, old: str, new: str) -> None:
        for before, after in zip(self._split(old), self._split(new), strict=True):
            if before != after:
                check_compiles(before, after)

    def render(self, text: str) -> bytes:
        sources = {}
        for cell, form, masked, new in zip(self._cells, self._texts, self._masked, self._split(text), strict=True):
            if new != masked.text:
                try:
                    code = masked.unmask(new)
                except SourceError as error:
                    raise SourceError(f"cell {cell.number}: {error.message}") from None
                sources[cell] = form.encode(code).decode("utf-8", "surrogatepass")
        return self._notebook.replace(sources)

    def headed(self, comments: Iterable[str]) -> bytes:
        texts = [cell.text for cell in self._masked]
        first = next(index for index, cell in enumerate(self._masked) if not cell.opaque)
        texts[first] = marks.headed(texts[first], comments)
        return self.render(f"{CELL_BREAK}\n".join(texts))


def _is_break(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(name := statement.value, ast.Name) and name.id == CELL_BREAK
