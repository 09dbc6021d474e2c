"""Makes the runs of statements that are to go under headers nest in one another, as blocks must."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import NamedTuple

from torch_migrate.transforms.ruleset.edits import Enclose


class Piece(NamedTuple):
    """All or part of an edit's run, by the positions of its first and last statement."""

    start: int
    end: int
    edit: Enclose

    def overlaps_end_of(self, other: Piece) -> bool:
        return other.start < self.start <= other.end < self.end


def nested(edits: Iterable[Enclose], block: list[ast.stmt]) -> list[Piece]:
    """Inner ones first. A run that starts within another and ends after it is cut in two, each with its header."""
    pieces = [Piece(block.index(edit.node), block.index(edit.last), edit) for edit in edits]
    while crossing := next(((a, b) for a in pieces for b in pieces if a.overlaps_end_of(b)), None):
        later, earlier = crossing
        pieces.remove(later)
        pieces += [later._replace(end=earlier.end), later._replace(start=earlier.end + 1)]
    return sorted(pieces, key=lambda piece: piece.end - piece.start)
