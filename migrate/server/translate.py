"""Findings and rewritten files, in the protocol's terms."""

from __future__ import annotations

import os
import re
import textwrap
from collections.abc import Iterator

from lsprotocol import types
from pygls.workspace import PositionCodec

from torch_migrate.results import FileResult, Located, LocatedOrigin
from torch_migrate.server.steps import Step
from torch_migrate.sources.align import align
from torch_migrate.transforms.model import Kind
from torch_migrate.transforms.rules import all_rules

SOURCE = "torch-migrate"
MOST_LISTED = 5

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")  # `str.splitlines` breaks at more than the protocol does.
_SEVERITY = {
    Kind.MANUAL: types.DiagnosticSeverity.Error,
    Kind.SAFE: types.DiagnosticSeverity.Warning,
    Kind.ASSUMED: types.DiagnosticSeverity.Warning,
    Kind.NOTE: types.DiagnosticSeverity.Information,
}


def diagnostics(result: FileResult, uri: str, text: str, codec: PositionCodec) -> list[types.Diagnostic]:
    """One for each finding in order, or one that says why the file was not checked."""
    lines = _LINE.findall(text) or [""]

    def position(line: int, column: int, code: str) -> types.Position:
        """`code` is the line as it was migrated: without a byte order mark or a leading form feed."""
        line = min(line, len(lines))
        own = lines[line - 1].rstrip("\r\n")
        return types.Position(line - 1, codec.client_num_units(own[: column + max(len(own) - len(code), 0)]))

    if result.error:
        line = min(result.error.line or 1, len(lines))
        span = types.Range(types.Position(line - 1, 0), position(line, 0, ""))
        message = f"not checked: {result.error.message}"
        return [types.Diagnostic(span, message, types.DiagnosticSeverity.Information, source=SOURCE)]
    found = []
    for located in result.findings:
        finding, place = located.finding, located.place
        start = position(place.line, place.column, place.code)
        span = types.Range(start, position(place.end_line, place.end_column, place.end_code))
        message = "\n".join(filter(None, (finding.message, _not_known(located), finding.help)))
        severity = _SEVERITY[Kind.MANUAL if located.strict else finding.kind]
        diagnostic = types.Diagnostic(span, message, severity, finding.rule, source=SOURCE)
        if origin := located.origin:
            diagnostic.related_information = _related(origin, uri if origin.path == result.path else None)
        found.append(diagnostic)
    return found


def _not_known(located: Located) -> str:
    """Not every editor shows related information."""
    return f"not known: {located.origin.cause}" if located.origin else ""


def _related(origin: LocatedOrigin, uri: str | None) -> list[types.DiagnosticRelatedInformation] | None:
    """`uri` is the editor's own name for the origin's file, which may never have been saved."""
    if origin.path is None:
        return None
    start = types.Position((origin.file_line or 1) - 1, 0)
    location = types.Location(uri or origin.path.as_uri(), types.Range(start, start))
    message = f"cell {origin.cell}, line {origin.line}: {origin.cause}" if origin.cell else origin.cause
    return [types.DiagnosticRelatedInformation(location, message)]


def overlaps(one: types.Range, other: types.Range) -> bool:
    return one.start <= other.end and other.start <= one.end


def text_edits(old: str, new: str, codec: PositionCodec) -> list[types.TextEdit]:
    """Small edits, so that the cursor, marks and folds stay where they are."""
    return list(_text_edits(_LINE.findall(old), _LINE.findall(new), codec))


def _text_edits(old: list[str], new: list[str], codec: PositionCodec) -> Iterator[types.TextEdit]:
    for same, a, b, c, d in align(old, new):
        if same:
            continue
        before, after = "".join(old[a:b]), "".join(new[c:d])
        head = len(os.path.commonprefix([before, after]).rstrip("\r"))
        tail = len(os.path.commonprefix([before[head:][::-1], after[head:][::-1]]))
        if any(text[: len(text) - tail].endswith("\r") for text in (before, after)) and tail:
            tail -= 1  # No position lies between \r and \n.
        start, end = (_end_of(before[:at], a, codec) for at in (head, len(before) - tail))
        yield types.TextEdit(types.Range(start, end), after[head : len(after) - tail])


def _end_of(text: str, first_line: int, codec: PositionCodec) -> types.Position:
    *earlier, last = re.split(r"\r\n|\r|\n", text)
    return types.Position(first_line + len(earlier), codec.client_num_units(last))


def explanation(located: Located) -> str:
    """Markdown: the finding, then its rule's page."""
    finding = located.finding
    parts = [f"**{finding.rule}** ({finding.kind.value}): {finding.message}", _not_known(located), finding.help]
    if rule := all_rules().get(finding.rule):
        parts += rule.summary, rule.explanation
        before, after = (textwrap.dedent(code).strip("\n") for code in rule.example.shown)
        if before and after and before != after:
            parts.append(f"```python\n# before\n{before}\n# after\n{after}\n```")
    return "\n\n".join(filter(None, parts))


def title(located: Located) -> str:
    finding = located.finding
    action = finding.help if finding.help.startswith(("write ", "put ", "add ")) else "rewrite this"
    return f"{action[0].upper()}{action[1:]} ({finding.rule}{', assumed' if finding.kind is Kind.ASSUMED else ''})"


def remarks(step: Step) -> str:
    """What a user must be told about a step that does more, or hides more, than was asked."""
    parts = []
    if step.added:
        files = _listed([f"{count} in {path}" for path, count in step.added.items()])
        parts.append(
            f"This change needs other edits, which could not be found after it, so they come with it: {files}."
        )
    if step.hidden:
        places = _listed(list(dict.fromkeys(f"{path} ({finding.rule})" for path, finding in step.hidden)))
        parts.append(
            f"After this change, these findings are no longer reported, though nothing fixed them: {places}. "
            "Undo it to see them, or to run `torch-migrate fix` on the whole project."
        )
    return " ".join(parts)


def _listed(items: list[str]) -> str:
    more = len(items) - MOST_LISTED
    return ", ".join(items[:MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
