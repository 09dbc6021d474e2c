"""Match the lines of two versions of a text, in time that grows linearly with their length."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

_WINDOW = 400  # difflib is quadratic or worse, so it sees only this many items at a time.
_WORD = re.compile(r"\w+|\s+|.")


class Block(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    same: bool
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Block]:
    """Blocks that cover both sequences in order, same and changed in turn."""
    blocks: list[Block] = []
    i = j = 0
    for a, b, size in _matches(old, new):
        if (a, b) != (i, j):
            blocks.append(Block(False, i, a, j, b))
        elif blocks:
            _, a, _, b, _ = blocks.pop()
            size += i - a
        i, j = a + size, b + size
        blocks.append(Block(True, a, i, b, j))
    if (i, j) != (len(old), len(new)):
        blocks.append(Block(False, i, len(old), j, len(new)))
    return blocks


def _matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int, int]]:
    i = j = 0
    while i < len(old) and j < len(new):
        size = 0
        while i + size < len(old) and j + size < len(new) and old[i + size] == new[j + size]:
            size += 1
        if size:
            yield i, j, size
            i, j = i + size, j + size
            continue
        matcher = SequenceMatcher(None, old[i : i + _WINDOW], new[j : j + _WINDOW], autojunk=False)
        found = matcher.get_matching_blocks()[:-1]
        if max(len(old) - i, len(new) - j) > _WINDOW:  # Matches near the window's end may be an artefact of it.
            found = [match for match in found if max(match.a, match.b) < _WINDOW * 3 // 4] or found[:1]
        for a, b, size in found:
            yield i + a, j + b, size
        a, b, size = found[-1] if found else (_WINDOW, _WINDOW, 0)
        i, j = i + a + size, j + b + size


class Positions:
    """Carries a position in one version of a text to the nearest in another."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        self._lines: list[int] = []
        # Indentation is left out, so that a line is followed into a new `with` block.
        for same, a, b, c, d in align([line.strip() for line in old], [line.strip() for line in new]):
            if same or b - a == d - c:
                self._lines.extend(range(c, d))
            elif c == d or (b - a) * (d - c) > _WINDOW:
                self._lines.extend(min(c + k, max(c, d - 1), len(new) - 1) for k in range(b - a))
            else:
                self._lines.extend(_most_alike(line, new, c, d) for line in old[a:b])

    def line(self, index: int) -> int:
        """Both count from 0."""
        return self._lines[min(index, len(self._lines) - 1)]


def _most_alike(line: str, lines: Sequence[str], start: int, end: int) -> int:
    wanted = line.strip()[:_WINDOW]
    return max(range(start, end), key=lambda k: SequenceMatcher(None, wanted, lines[k].strip()[:_WINDOW]).ratio())


def carry_span(old: str, new: str, start: int, end: int) -> tuple[int, int]:
    """The columns of `new` that stand for `old[start:end]`."""
    if old == new:
        return start, end
    if len(old) > 5 * _WINDOW:
        return min(start, len(new)), min(end, len(new))
    old_words, new_words = _WORD.findall(old), _WORD.findall(new)
    old_at, new_at = (list(accumulate(map(len, words), initial=0)) for words in (old_words, new_words))
    first, last = len(new), 0
    for same, i, j, k, m in align(old_words, new_words):
        a, b, c, d = old_at[i], old_at[j], new_at[k], new_at[m]
        if a <= start < b:
            first = c + start - a if same else c
        if a < end <= b:
            last = c + end - a if same else d
    return first, max(first, last)
