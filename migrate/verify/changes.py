"""What differs between the two programs' code, and how much of that a run reached.

Two runs that agree say nothing about a changed function that neither called.
"""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from torch_migrate.sources.align import align
from torch_migrate.sources.hunks import hunks
from torch_migrate.verify import listing, notebooks
from torch_migrate.verify.model import Device, DeviceVerdict, Place, Result, Verdict
from torch_migrate.verify.trace import Trace
from torch_migrate.verify.workspace import Program

Changed = dict[Path, list[range]]  # For each file of "after", the lines of each changed statement: see listing.py.
Section = tuple[str, list[bytes]]  # What a diff calls it, and its lines.
NAMED_IN_NOTE = 3  # The note is one line. `Verdict.not_reached` has them all.
INERT = (
    ast.Import,
    ast.ImportFrom,
    ast.FunctionDef,
    ast.AsyncFunctionDef,
    ast.ClassDef,
    ast.Try,
    ast.Global,
    ast.Nonlocal,
)


def _lines(program: Program, path: Path | None) -> list[bytes]:
    """Each ends with a line feed, since another line end is no change to the code. A missing file has none."""
    if path is None:
        return []
    return [line + b"\n" for line in listing.lines(path, program.read(path))]


def _pairs(before: Program, after: Program) -> Iterator[tuple[Path | None, Path | None]]:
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
    for old_path, new_path in _pairs(before, after):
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
    lines = [line + b"\n" for cell in cells for line in cell.source.encode("utf-8", "replace").splitlines()]
    return (f"{name}:{notebooks.label(cells[0].number)}" if cells else name), lines


def _whole(name: str, program: Program, path: Path | None) -> Section:
    if path and listing.is_notebook(path):
        return name, _of_cells(name, _cells(program, path))[1]
    return name, _lines(program, path)


def _label(side: str, path: Path | None) -> str:
    return f"{side}/{path.as_posix()}" if path else "/dev/null"


def _statements(source: bytes) -> Iterator[range]:
    """The lines of each statement that computes something; of a compound one, its head."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in ast.walk(tree):
        if not isinstance(node, ast.stmt) or isinstance(node, INERT):
            continue
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            continue
        end = node.body[0].lineno - 1 if hasattr(node, "body") else node.end_lineno
        yield range(node.lineno, max(node.lineno, end or 0) + 1)


def changed_statements(before: Program, after: Program) -> Changed:
    found = {}
    for old_path, new_path in _pairs(before, after):
        old, new = _lines(before, old_path), _lines(after, new_path)
        if new_path is None or old == new:
            continue
        changes = [block for block in align(old, new) if not block.same]
        lines = {index + 1 for block in changes for index in range(block.new_start, block.new_end)}
        if listing.is_notebook(new_path):
            lines = set(filter(notebooks.as_script(after.read(new_path)).is_code, lines))
        spans = [span for span in _statements(b"".join(new)) if not lines.isdisjoint(span)]
        found[new_path] = sorted(spans, key=lambda span: span.start)
    return found


def reached(traces: dict[Device, Trace], verdicts: list[DeviceVerdict]) -> set[tuple[Path, int]]:
    """The watched lines that "after" ran on any device. A test that was not compared has verified none."""
    uncompared = {verdict.device: set(verdict.uncompared_parts) for verdict in verdicts}
    return {line for device, trace in traces.items() for line in trace.reached(uncompared.get(device, ()))}


def with_reach(verdict: Verdict, after: Program, changed: Changed, reached: set[tuple[Path, int]]) -> Verdict:
    """Qualify "equivalent" by the changed statements that did not run on any device."""
    if verdict.result is not Result.EQUIVALENT:
        return verdict
    missed: list[Place] = []
    for path, spans in changed.items():
        starts = (span.start for span in spans if not any((path, line) in reached for line in span))
        missed += [listing.place(path, after.read(path), start) for start in starts]
    if not missed:
        return verdict
    total = sum(map(len, changed.values()))
    places = ", ".join(map(str, missed[:NAMED_IN_NOTE]))
    if len(missed) > NAMED_IN_NOTE:
        places += ", ..."
    note = f"{len(missed)} of {total} changed statements did not run, and so were not verified: {places}"
    result = Result.UNKNOWN if len(missed) == total else verdict.result
    return replace(verdict, result=result, not_reached=missed, notes=[*verdict.notes, note])
