"""Which of the changes a run reached. Two runs that agree say nothing about a changed function that neither called."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from torch_migrate.sources.align import Block, align
from torch_migrate.verify import changes, listing, notebooks, text
from torch_migrate.verify.model import Device, DeviceVerdict, Edit, Place, Result, Verdict
from torch_migrate.verify.trace import Trace
from torch_migrate.verify.workspace import Program

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
INERT = (*FUNCTIONS, ast.Import, ast.ImportFrom, ast.ClassDef, ast.Try, ast.Global, ast.Nonlocal)


class Change(NamedTuple):
    """Its lines are those of "after": see listing.py."""

    path: Path
    line: int  # The first that changed, or the one that follows what was removed.
    witnesses: range  # It was reached if one of these lines ran.
    computes: bool  # It is no import and no definition.


def changes_of(before: Program, after: Program) -> list[Change]:
    found: list[Change] = []
    for old_path, path in changes.pairs(before, after):
        old, new = changes.lines(before, old_path), changes.lines(after, path)
        if path is None or old == new:
            continue
        statements, blocks = _statements(b"".join(new)), [block for block in align(old, new) if not block.same]
        lines = {index + 1 for block in blocks for index in range(block.new_start, block.new_end)}
        if listing.is_notebook(path):
            lines = set(filter(notebooks.as_script(after.read(path)).is_code, lines))
        for statement in statements:
            if changed := lines.intersection(_own_lines(statement)):
                found.append(Change(path, min(changed), _witnesses(statement), not isinstance(statement, INERT)))
        for block in blocks:
            removed = [line for line in old[block.old_start : block.old_end] if line.strip()[:1] not in (b"", b"#")]
            if removed and block.new_start == block.new_end and (beside := _beside(block, removed[0], statements)):
                is_import = removed[0].split()[0] in (b"import", b"from")
                found.append(Change(path, block.new_start + 1, _witnesses(beside), not is_import))
    return sorted(found, key=lambda change: (change.path, change.line))


def _statements(source: bytes) -> list[ast.stmt]:
    """In order, without docstrings."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return []
    found = (node for node in ast.walk(tree) if isinstance(node, ast.stmt) and not _is_docstring(node))
    return sorted(found, key=lambda node: node.lineno)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _own_lines(statement: ast.stmt) -> range:
    """Of a compound statement, its head."""
    end = statement.body[0].lineno - 1 if hasattr(statement, "body") else statement.end_lineno
    return range(statement.lineno, max(statement.lineno, end or 0) + 1)


def _witnesses(statement: ast.stmt) -> range:
    """To define a function is not to try it."""
    if isinstance(statement, FUNCTIONS):
        body = (each for each in statement.body if not _is_docstring(each))
        return _own_lines(next(body, statement))
    return _own_lines(statement)


def _beside(block: Block, removed: bytes, statements: list[ast.stmt]) -> ast.stmt | None:
    """For a line that was removed: the statement that it was in, the one in its place, or the one before it."""
    if around := [each for each in statements if {block.new_start, block.new_start + 1} <= set(_own_lines(each))]:
        return around[-1]
    indentation = len(removed) - len(removed.lstrip())
    following = [each for each in statements if each.lineno > block.new_start][:1]
    preceding = [each for each in reversed(statements) if each.lineno <= block.new_start]
    siblings = [each for each in following + preceding if each.col_offset == indentation]
    return next((each for each in siblings if not isinstance(each, FUNCTIONS)), None)


def watched(found: list[Change]) -> dict[Path, list[range]]:
    lines: dict[Path, list[range]] = {}
    for change in found:
        lines.setdefault(change.path, []).append(change.witnesses)
    return lines


def _reached(traces: dict[Device, Trace], verdicts: list[DeviceVerdict]) -> Iterator[tuple[Path, int]]:
    """The watched lines that "after" ran on any device. A test that was not compared has verified none."""
    uncompared = {verdict.device: set(verdict.uncompared_parts) for verdict in verdicts}
    for device, trace in traces.items():
        yield from trace.reached(uncompared.get(device, ()))


def with_reach(verdict: Verdict, after: Program, found: list[Change], traces: dict[Device, Trace]) -> Verdict:
    """Say which changes did not run on any device. If none did, agreeing runs show nothing."""
    reached = set(_reached(traces, verdict.devices))
    contents = {change.path: after.read(change.path) for change in found}

    def place(change: Change, line: int) -> Place:
        return listing.place(change.path, contents[change.path], line)

    missed = {change for change in found if not any((change.path, line) in reached for line in change.witnesses)}
    verdict = replace(verdict, edits=[Edit(place(change, change.line), change not in missed) for change in found])
    computing = [change for change in found if change.computes]
    places = [place(change, change.witnesses.start) for change in computing if change in missed]
    if not places or not any(trace.complete for trace in traces.values()):
        return verdict
    if verdict.result is not Result.EQUIVALENT:
        return replace(verdict, not_reached=places)
    named = text.first_few(places)  # `Verdict.not_reached` has them all.
    note = f"{len(places)} of {len(computing)} changed statements did not run, and so were not verified: {named}"
    result = Result.UNKNOWN if len(places) == len(computing) else verdict.result
    return replace(verdict, result=result, not_reached=places, notes=[*verdict.notes, note])
