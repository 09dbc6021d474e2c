"""What differs between the two programs' code."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from torch_migrate.sources.hunks import hunks
from torch_migrate.verify import listing, notebooks
from torch_migrate.verify.workspace import Program

Section = tuple[str, list[bytes]]  # What a diff calls it, and its lines.


def lines(program: Program, path: Path | None) -> list[bytes]:
    """Each ends with a line feed, since another line end is no change to the code. A missing file has none."""
    if path is None:
        return []
    return [line + b"\n" for line in listing.lines(path, program.read(path))]


def pairs(before: Program, after: Program) -> Iterator[tuple[Path | None, Path | None]]:
    """Each file's path on both sides, with None on a side that lacks it. The scripts pair up whatever their names."""
    old, new = set(before.code), set(after.code)
    if before.script in old and after.script in new:
        yield before.script, after.script
        old, new = old - {before.script}, new - {after.script}
    for path in sorted(old | new):
        if path not in new:
            yield path, None
        elif path not in old:
            yield None, path
        else:
            yield path, path


def diff(before: Program, after: Program) -> str:
    """A unified diff to read, not to apply."""
    parts = []
    for old_path, new_path in pairs(before, after):
        for (old_name, old), (new_name, new) in _sections(before, old_path, after, new_path):
            if body := b"".join(hunks(old, new)):
                parts.append(f"--- {old_name}\n+++ {new_name}\n" + body.decode("utf-8", "replace"))
    return "".join(parts)


def _sections(
    before: Program, old_path: Path | None, after: Program, new_path: Path | None
) -> Iterator[tuple[Section, Section]]:
    """The two files, or each pair of a notebook's cells."""
    names = _label("before", old_path), _label("after", new_path)
    if old_path and new_path and listing.is_notebook(old_path) and listing.is_notebook(new_path):
        for old, new in notebooks.paired(_cells(before, old_path), _cells(after, new_path)):
            yield _of_cells(names[0], old), _of_cells(names[1], new)
    else:
        yield _whole(names[0], before, old_path), _whole(names[1], after, new_path)


def _cells(program: Program, path: Path) -> notebooks.Cells:
    return notebooks.as_script(program.read(path)).cells


def _of_cells(name: str, cells: notebooks.Cells) -> Section:
    code = [line + b"\n" for cell in cells for line in cell.source.encode("utf-8", "replace").splitlines()]
    return (f"{name}:{notebooks.label(cells[0].number)}" if cells else name), code


def _whole(name: str, program: Program, path: Path | None) -> Section:
    if path and listing.is_notebook(path):
        return name, _of_cells(name, _cells(program, path))[1]
    return name, lines(program, path)


def _label(side: str, path: Path | None) -> str:
    return f"{side}/{path.as_posix()}" if path else "/dev/null"
