"""Unified diffs, made of the files' own bytes so that `git apply` takes them whatever the encoding and line ends."""

from __future__ import annotations

import codecs
import os
import re
from pathlib import Path

import click

from torch_migrate.results import FileResult
from torch_migrate.sources import ipynb
from torch_migrate.sources.files import is_notebook
from torch_migrate.sources.hunks import hunks

_COLOURS = {b"+": "green", b"-": "red", b"@": "cyan"}


def file_diff(file: FileResult, *, by_cell: bool = True, colour: bool = False) -> bytes:
    """Paths are relative to the current folder, or to the project's root for a file that is not below it."""
    if file.before is None or file.after is None:
        return b""
    base = Path.cwd() if file.path.is_relative_to(Path.cwd()) else file.root
    name = file.path.relative_to(base).as_posix()
    if by_cell and file.before.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # To Git this is binary.
        return unified(name, file.before.decode("utf-16").encode(), file.after.decode("utf-16").encode(), colour)
    if not (by_cell and is_notebook(name)):
        return unified(name, None if file.is_new else file.before, file.after, colour)
    return b"".join(
        unified(f"{name}:cell {old.number}", _cell_bytes(old), _cell_bytes(new), colour)
        for old, new in zip(ipynb.read(file.before).cells, ipynb.read(file.after).cells, strict=True)
        if old.source != new.source
    )


def unified(name: str, before: bytes | None, after: bytes, colour: bool = False) -> bytes:
    """Without `before`, it creates the file."""
    header = [b"--- " + _label("/dev/null" if before is None else "a/" + name), b"+++ " + _label("b/" + name)]
    body = list(hunks(_lines(before or b""), _lines(after)))
    if colour:
        header = [_styled(line, bold=True) for line in header]
        body = [_coloured(line) for line in body]
    return b"".join(header + body)


def _cell_bytes(cell: ipynb.Cell) -> bytes:
    return (cell.source.removesuffix("\n") + "\n").encode("utf-8", "backslashreplace")


def _lines(data: bytes) -> list[bytes]:
    """To Git only a line feed ends a line."""
    *whole, last = data.split(b"\n")
    lines = [line + b"\n" for line in whole]
    if last:
        lines.append(last + b"\n\\ No newline at end of file\n")
    return lines


def _label(name: str) -> bytes:
    """As Git writes a name: quoted if it has odd characters, and ended with a tab if it has a space."""
    label = os.fsencode(name)
    quoted = re.sub(rb'[\x00-\x1f"\\\x7f]', lambda match: b"\\%03o" % match[0][0], label)
    if quoted != label:
        return b'"%b"\n' % quoted
    return label + (b"\t\n" if b" " in label else b"\n")


def _styled(line: bytes, *, fg: str | None = None, bold: bool | None = None) -> bytes:
    """click styles only text. Latin-1 has a character for every byte, so the line's own bytes come through."""
    text = line.removesuffix(b"\n").decode("latin-1")
    return click.style(text, fg=fg, bold=bold).encode("latin-1") + b"\n"


def _coloured(line: bytes) -> bytes:
    colour = _COLOURS.get(line[:1])
    return _styled(line, fg=colour) if colour else line
