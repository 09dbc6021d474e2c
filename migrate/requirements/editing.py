"""Change a listing's text, and nothing of it but what has to change."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from torch_migrate.requirements.retired import Wanted
from torch_migrate.requirements.revisions import Action, Revision
from torch_migrate.sources.listings.model import Entry, Form, Slot, Span, line_end, line_start

_BEFORE_LONE_ITEM = re.compile(r"(?P<indent>[ \t]*)(?:-[ \t]+)?")
_AFTER_LONE_ITEM = re.compile(r"[ \t]*,?[ \t]*(?P<comment>#.*)?")
_COMMA = re.compile(r"[ \t]*,")
_SPACES = re.compile(r"[ \t]*")
_LINE_LENGTH = 96  # With the closing brackets, about 100.


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


def applied(text: str, splices: Iterable[Splice]) -> str:
    """Deletions may overlap. Insertions at one place keep their order."""
    pieces, done = [], 0
    for splice in sorted(splices, key=lambda splice: splice.start):
        pieces += [text[done : splice.start], splice.text]
        done = max(done, splice.end)
    return "".join([*pieces, text[done:]])


def moved(text: str, offset: int, splices: Iterable[Splice]) -> int:
    """Where that place is once they are applied."""
    return len(applied(text[:offset], (splice for splice in splices if splice.start < offset)))


def carry_out(text: str, revision: Revision) -> list[Splice]:
    entry = revision.entry
    if revision.wanted:
        return _respell(text, entry, revision.wanted)
    assert entry.item
    if _is_alone(text, entry.item) and revision.action is Action.DEAD:
        return [_comment_out(text, entry.item, f"dead: {revision.reason}")]
    if _is_alone(text, entry.item) and _has_heading(text, entry.item):
        return [_comment_out(text, entry.item, revision.reason)]
    return [removal(text, entry.item)]


def removal(text: str, item: Span) -> Splice:
    """With its line, or else with its comma."""
    start, end = item
    if _is_alone(text, item):
        return Splice(line_start(text, start), line_end(text, end) + 1)
    before = text[:start].rstrip(" \t")
    comma = _COMMA.match(text, end)
    if comma is None:  # The last item. What is left of a tuple may need the comma before it.
        if before.endswith("\n") and "#" not in before.splitlines()[-1]:
            before = before.rstrip()  # The bracket moves up.
        takes_comma = before.endswith(",") and text[end:].lstrip().startswith("]")
        return Splice(len(before) - takes_comma, end)
    if before.endswith(","):
        return Splice(len(before), comma.end())
    spaces = _SPACES.match(text, comma.end())
    assert spaces
    return Splice(start, spaces.end())


def addition(text: str, slot: Slot, wanted: Sequence[Wanted]) -> list[Splice]:
    if not wanted:
        return []
    items = [slot.template.format(name=each.name, versions=_versions(each, slot.form)) for each in wanted]
    if slot.wrap_at is not None:
        items = _wrapped(items, slot.offset - line_start(text, slot.offset), slot.wrap_at)
    if slot.is_empty:
        items[0] = items[0].lstrip(", \n")
    comma = [] if slot.comma_at is None else [Splice(slot.comma_at, slot.comma_at, ",")]
    return [*comma, Splice(slot.offset, slot.offset, slot.opening + "".join(items))]


def _wrapped(items: list[str], column: int, indent: int) -> list[str]:
    """Each item begins with a comma and a space."""
    wrapped = []
    for item in items:
        column += len(item)
        if column > _LINE_LENGTH:
            item = item.replace(" ", "\n" + " " * indent, 1)
            column = len(item.partition("\n")[2])
        wrapped.append(item)
    return wrapped


def _versions(wanted: Wanted, form: Form) -> str:
    if form is Form.TABLE:
        return wanted.versions or "*"
    return wanted.versions


def _respell(text: str, entry: Entry, wanted: Wanted) -> list[Splice]:
    name, versions = entry.name_span, entry.versions_span
    splices = [Splice(*versions, _versions(wanted, entry.form))]
    if name.start < name.end:  # `python_requires` names nothing.
        splices.insert(0, Splice(*name, wanted.name))
    if entry.ends_at_comma and entry.item and "," in wanted.versions:
        start, end = entry.item
        splices = [Splice(start, start, '"'), *splices, Splice(end, end, '"')]
    return splices


def _is_alone(text: str, item: Span) -> bool:
    before = _BEFORE_LONE_ITEM.fullmatch(text, line_start(text, item.start), item.start)
    return bool(before and _AFTER_LONE_ITEM.fullmatch(text, item.end, line_end(text, item.end)))


def _has_heading(text: str, item: Span) -> bool:
    """It stands in a paragraph of its own, under a comment that would otherwise be about nothing."""
    above = text[: line_start(text, item.start)].splitlines()[-1:]
    below = text[line_end(text, item.end) + 1 :].partition("\n")[0].strip()
    return bool(above) and above[0].lstrip().startswith("#") and (not below or below.startswith("#"))


def _comment_out(text: str, item: Span, reason: str) -> Splice:
    start, end = line_start(text, item.start), line_end(text, item.end)
    line = text[start:end].partition("\n")[0].removesuffix("\\").rstrip()
    code = line.lstrip()
    return Splice(start, end, f"{line.removesuffix(code)}# {code}  # {reason}")
