"""The modules that a notebook's `%%writefile` cells make. Each has its own namespace, so each is its own script."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from torch_migrate.sources.align import Positions
from torch_migrate.sources.ipynb import Cell
from torch_migrate.sources.magics import arguments

_HEADING = re.compile(r"\s*%%(?:writefile|file)[ \t]+([^\r\n]*)(?:\r?\n|\Z)")


@dataclass(frozen=True)
class Piece:
    cell: Cell
    heading: str  # Up to the line below the `%%`.

    @property
    def code(self) -> str:
        """IPython ends it with a line break."""
        code = self.cell.source.removeprefix(self.heading)
        return code + "\n" if code and not code.endswith("\n") else code


@dataclass
class WrittenModule:
    """What one cell writes, with what later ones append."""

    name: str  # The path, as the cell gives it.
    pieces: list[Piece] = field(default_factory=list)

    @property
    def code(self) -> str:
        return "".join(piece.code for piece in self.pieces)

    def locate(self, line: int) -> tuple[Cell, int]:
        """The cell that holds this line of `code`, and its line there. Both lines count from 1."""
        for piece in self.pieces[:-1]:
            if line <= piece.code.count("\n"):
                break
            line -= piece.code.count("\n")
        else:
            piece = self.pieces[-1]
        return piece.cell, line + piece.heading.count("\n")

    def sources(self, code: str) -> Iterator[tuple[Cell, str]]:
        """The new source of each cell that changes, for a new version of the code."""
        old, new = self.code.split("\n"), code.split("\n")
        positions, start, old_end = Positions(old, new), 0, 0
        for piece in self.pieces:
            old_end += piece.code.count("\n")
            end = len(new) - 1 if piece is self.pieces[-1] else max(start, positions.line(old_end))
            while piece is not self.pieces[-1] and end > start and _is_new_header(new[end - 1], old[:old_end]):
                end -= 1
            text = "".join(line + "\n" for line in new[start:end])
            if text != piece.code:
                is_open_ended = not piece.cell.source.endswith("\n")
                yield (
                    piece.cell,
                    piece.heading + (text.removesuffix("\n").removesuffix("\r") if is_open_ended else text),
                )
            start = end


def _is_new_header(line: str, earlier: list[str]) -> bool:
    """It is a header that an edit added, which belongs to the cell of the statement below it."""
    return line.rstrip().endswith(":") and line not in earlier


def modules_in(cells: Iterable[Cell]) -> list[WrittenModule]:
    """A cell that appends to a file which no earlier one wrote is in none: the rest of its module is not known."""
    found: list[WrittenModule] = []
    for cell in cells:
        heading = _HEADING.match(cell.source)
        words = arguments(heading[1]) if heading else []
        names = [word.removeprefix("./") for word in words if word.endswith(".py")]
        if heading is None or not names:
            continue
        piece = Piece(cell, heading[0])
        if "-a" not in words and "--append" not in words:
            found.append(WrittenModule(names[0], [piece]))
        elif earlier := [module for module in found if module.name == names[0]]:
            earlier[-1].pieces.append(piece)
    return found
