"""A notebook as one module: its cells share a namespace, so they are analysed together."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence

from torch_migrate.sources import cell_results, ipynb, limits, magics, python2, syntax, written
from torch_migrate.sources.document import Remark, Row, check_compiles
from torch_migrate.sources.magics import BETWEEN_CELLS, MaskedCell
from torch_migrate.sources.text import Text
from torch_migrate.transforms import marks
from torch_migrate.transforms.model import CELL_BREAK, SourceError

_OLD_KERNEL = Remark("its kernel is still python2: choose a Python 3 kernel once it is converted")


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
        self.python2_kernel = self._notebook.python2_kernel
        self.written: Sequence[written.WrittenModule] = written.modules_in(self._cells)

    @property
    def hidden(self) -> list[str]:
        return [piece for _, masked in self._own_cells() for piece in masked.hidden]

    def _own_cells(self) -> list[tuple[ipynb.Cell, MaskedCell]]:
        """All but those of the modules that it writes."""
        others = {piece.cell for module in self.written for piece in module.pieces}
        return [pair for pair in zip(self._cells, self._masked, strict=True) if pair[0] not in others]

    def _join(self) -> str:
        return f"{CELL_BREAK}\n".join(cell.text for cell in self._masked)

    def repair(self, *, convert: bool, python2_because: str = "") -> syntax.Repair:
        if self.python2_kernel:
            python2_because = "its kernel is"
        try:
            repair = syntax.repair(self.text, convert=convert, python2_because=python2_because)
            if sum(map(_is_break, repair.tree.body)) != max(0, len(self._cells) - 1):
                raise SourceError("a string or a bracket runs from one cell into the next")
        except SourceError:
            self._hide_broken_cells()
            repair = syntax.repair(self.text, convert=convert, python2_because=python2_because)
        remarks = [_OLD_KERNEL] if repair.python2 and self.python2_kernel else []
        for cell, masked in self._own_cells():
            if any(map(magics.holds_old_code, masked.hidden)):
                remarks.append(Remark(magics.NOT_MIGRATED, 1, cell.number))
        self.warnings += [remark for remark in remarks if remark not in self.warnings]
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
            for line, code in enumerate(lines, 1):
                rows.append(Row(cell.number, line, code, cell.file_line_of(line)))
            rows.append(rows[-1])  # The break, or the end.
        return rows or [Row(None, 1, "", 1)]

    def _split(self, text: str) -> list[str]:
        pieces = BETWEEN_CELLS.split(text)
        if len(pieces) != len(self._cells):
            raise SourceError("an edit would cross from one cell into another, which is a bug in torch-migrate")
        return pieces

    def check(self, old: str, new: str) -> None:
        for before, after in zip(self._split(old), self._split(new), strict=True):
            if before != after:
                check_compiles(before, after)

    def render(self, text: str) -> bytes:
        return self._notebook.replace(self._sources(text))

    def _sources(self, text: str) -> dict[ipynb.Cell, str]:
        """Of the cells that change."""
        sources = {}
        for cell, form, masked, new in zip(self._cells, self._texts, self._masked, self._split(text), strict=True):
            if new != masked.text:
                if masked.passes_result_on:
                    new = cell_results.still_shown(masked.text, new, "\n".join([text, *self.hidden]))
                try:
                    code = masked.unmask(new)
                except SourceError as error:
                    raise SourceError(f"cell {cell.number}: {error.message}") from None
                sources[cell] = form.encode(code).decode("utf-8", "surrogatepass")
        return sources

    def headed(self, comments: Iterable[str]) -> bytes:
        """The modules that it writes get them too, since the files that those become are read on their own."""
        comments = list(comments)
        texts = [cell.text for cell in self._masked]
        if (first := next((index for index, cell in enumerate(self._masked) if not cell.opaque), None)) is not None:
            texts[first] = marks.headed(texts[first], comments)
        sources = self._sources(f"{CELL_BREAK}\n".join(texts))
        for module in self.written:
            form = Text.of(module.code)
            code = form.encode(marks.headed(form.text, comments)).decode("utf-8", "surrogatepass")
            sources.update(module.sources(code))
        return self._notebook.replace(sources)


def _is_break(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(name := statement.value, ast.Name) and name.id == CELL_BREAK
