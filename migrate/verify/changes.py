"""What differs between the two programs' code, and how much of that a run reached.

Two runs that agree say nothing about a changed function that neither called.
"""

from __future__ import annotations

import ast
import difflib
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from torch_migrate.verify.model import Place, Result, Verdict
from torch_migrate.verify.workspace import Program

Changed = dict[Path, list[range]]  # For each file of "after", the lines of each changed statement.
NAMED_IN_NOTE = 3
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


def _lines(program: Program, path: Path | None) -> list[str]:
    return [line.decode("utf-8", "replace") for line in program.read(path).splitlines()] if path else []


def _pairs(before: Program, after: Program) -> Iterator[tuple[Path | None, Path | None]]:
    old, new = set(before.code), set(after.code)
    if before.script in old and after.script in new:
        yield before.script, after.script
        old, new = old - {before.script}, new - {after.script}
    yield from ((path if path in old else None, path if path in new else None) for path in sorted(old | new))


def diff(before: Program, after: Program) -> str:
    lines: list[str] = []
    for a, b in _pairs(before, after):
        names = [f"{side}/{path.as_posix()}" if path else "/dev/null" for side, path in (("before", a), ("after", b))]
        lines += difflib.unified_diff(_lines(before, a), _lines(after, b), names[0], names[1], lineterm="")
    return "".join(line + "\n" for line in lines)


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
        if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            end = node.body[0].lineno - 1 if hasattr(node, "body") else node.end_lineno or 0
            yield range(node.lineno, max(node.lineno, end) + 1)


def changed_statements(before: Program, after: Program) -> Changed:
    found = {}
    for a, b in _pairs(before, after):
        old, new = _lines(before, a), _lines(after, b)
        if b and old != new:
            edits = difflib.SequenceMatcher(None, old, new).get_opcodes()
            lines = {line + 1 for tag, _, _, start, end in edits if tag != "equal" for line in range(start, end)}
            spans = [span for span in _statements(after.read(b)) if not lines.isdisjoint(span)]
            found[b] = sorted(spans, key=lambda span: span.start)
    return found


def with_reach(verdict: Verdict, after: Program, changed: Changed, reached: set[tuple[Path, int]]) -> Verdict:
    """Qualify "equivalent" by the changed statements that did not run on any device."""
    if verdict.result is not Result.EQUIVALENT:
        return verdict
    missed: list[Place] = []
    for path, spans in changed.items():
        lines = _lines(after, path)
        starts = (span.start for span in spans if not any((path, line) in reached for line in span))
        missed += [Place(path.as_posix(), start, lines[start - 1].strip()) for start in starts]
    if not missed:
        return verdict
    total = sum(map(len, changed.values()))
    places = ", ".join(map(str, missed[:NAMED_IN_NOTE])) + ", ..." * (len(missed) > NAMED_IN_NOTE)
    note = f"{len(missed)} of {total} changed statements did not run, and so were not verified: {places}"
    result = Result.UNKNOWN if len(missed) == total else verdict.result
    return replace(verdict, result=result, not_reached=missed, notes=[*verdict.notes, note])
