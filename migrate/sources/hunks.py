"""The body of a unified diff. It works on bytes, so that it can quote a file in any encoding."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from torch_migrate.sources.align import Block, align

_CONTEXT = 3  # Unchanged lines on each side of a change, as in `git diff`.


def hunks(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[bytes]:
    """The lines that follow a diff's two file names. Every line, given or returned, ends with a line feed."""
    for changes in _neighbours(align(old, new)):
        first, last = changes[0], changes[-1]
        lead = min(_CONTEXT, first.old_start)
        trail = min(_CONTEXT, len(old) - last.old_end)
        old_range = _range(first.old_start - lead, last.old_end + trail)
        new_range = _range(first.new_start - lead, last.new_end + trail)
        yield b"@@ -%b +%b @@\n" % (old_range, new_range)
        shown = first.old_start - lead
        for change in changes:
            yield from (b" " + line for line in old[shown : change.old_start])
            yield from (b"-" + line for line in old[change.old_start : change.old_end])
            yield from (b"+" + line for line in new[change.new_start : change.new_end])
            shown = change.old_end
        yield from (b" " + line for line in old[shown : shown + trail])


def _neighbours(blocks: list[Block]) -> list[list[Block]]:
    """The changes of each hunk. Two share one if their context would touch."""
    groups: list[list[Block]] = []
    for block in blocks:
        if block.same:
            continue
        if groups and block.old_start - groups[-1][-1].old_end <= 2 * _CONTEXT:
            groups[-1].append(block)
        else:
            groups.append([block])
    return groups


def _range(start: int, end: int) -> bytes:
    """Lines count from 1, and an empty range is named by the line before it."""
    if start == end:
        return b"%d,0" % start
    return b"%d,%d" % (start + 1, end - start)
