"""Unified diffs, made of the files' own bytes so that `git apply` takes them whatever the encoding and line ends."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from torch_migrate.report.style import escape
from torch_migrate.results import FileResult
from torch_migrate.sources import ipynb
from torch_migrate.sources.align import Block, align
from torch_migrate.sources.files import is_notebook

_CONTEXT = 3
_STYLES = {b"+": "green", b"-": "red", b"@": "cyan"}


def file_diff(file: FileResult, *, by_cell: bool = True, colour: bool = False) -> bytes:
    """Paths are relative to the current folder, or to the project's root for a file that is not below it."""
    if file.before is None or file.after is None:
        return b""
    base = Path.cwd() if file.path.is_relative_to(Path.cwd()) else file.root
    name = file.path.relative_to(base).as_posix()
    if not (by_cell and is_notebook(name)):
        return unified(name, file.before, file.after, colour)
    return b"".join(
        unified(f"{name}:cell {old.number}", _cell_bytes(old), _cell_bytes(new), colour)
        for old, new in zip(ipynb.read(file.before).cells, ipynb.read(file.after).cells, strict=True)
        if old.source != new.source
    )


def unified(name: str, before: bytes, after: bytes, colour: bool = False) -> bytes:
    header = [b"--- " + _label("a/" + name), b"+++ " + _label("b/" + name)]
    body = list(_hunks(_lines(before), _lines(after)))
    if colour:
        header = [_paint(line, "bold") for line in header]
        body = [_paint(line, _STYLES[line[:1]]) if line[:1] in _STYLES else line for line in body]
    return b"".join(header + body)


def _cell_bytes(cell: ipynb.Cell) -> bytes:
    return (cell.source.removesuffix("\n") + "\n").encode("utf-8", "backslashreplace")


def _lines(data: bytes) -> list[bytes]:
    """To Git only a line feed ends a line."""
    *whole, last = data.split(b"\n")
    return [line + b"\n" for line in whole] + ([last + b"\n\\ No newline at end of file\n"] if last else [])


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    hunks: list[list[Block]] = []
    for block in align(old, new):
        if block.same:
            continue
        if not hunks or block.old_start - hunks[-1][-1].old_end > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append(block)
    for hunk in hunks:
        first, last = hunk[0], hunk[-1]
        lead, trail = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)
        done = first.old_start - lead
        yield b"@@ -%b +%b @@\n" % (
            _range(done, last.old_end + trail),
            _range(first.new_start - lead, last.new_end + trail),
        )
        for _, a, b, c, d in hunk:
            yield from (b" " + line for line in old[done:a])
            yield from (b"-" + line for line in old[a:b])
            yield from (b"+" + line for line in new[c:d])
            done = b
        yield from (b" " + line for line in old[done : done + trail])


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _label(name: str) -> bytes:
    label = os.fsencode(name)
    quoted = re.sub(rb'[\x00-\x1f"\\\x7f]', lambda match: b"\\%03o" % match[0][0], label)
    if quoted != label:
        return b'"%b"\n' % quoted
    return label + (b"\t\n" if b" " in label else b"\n")


def _paint(line: bytes, style: str) -> bytes:
    return escape(style).encode() + line[:-1] + escape().encode() + b"\n"
