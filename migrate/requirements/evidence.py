"""Pins date the code. Where some of it still waits to be migrated, a comment keeps what they showed."""

from __future__ import annotations

import dataclasses
import posixpath
from collections.abc import Collection, Iterable, Mapping

from torch_migrate.pipeline import migrator_for
from torch_migrate.requirements.documents import Document
from torch_migrate.requirements.editing import Splice
from torch_migrate.results import FileResult
from torch_migrate.sources import pins
from torch_migrate.sources.listings.model import Span
from torch_migrate.sources.project import Project
from torch_migrate.transforms import marks
from torch_migrate.transforms.model import MODERN, Era, Kind, Pin, Release


def waiting(project: Project, results: Mapping[str, FileResult], unwritable: Collection[str]) -> list[str]:
    """The files that a later run may still have to migrate, and so has to date."""
    options = project.options
    leaves_out_rules = bool(options.select or options.ignore - {pins.STALE_PIN_RULE})
    targets = set(project.targets).difference(unwritable)

    def is_done(path: str) -> bool:
        if leaves_out_rules or path not in targets or results[path].error:
            return False
        for located in results[path].findings:
            is_for_later = located.finding.fixable and not located.finding.applied
            is_undated = located.origin is not None or "--from" in located.finding.help
            if is_for_later or is_undated or located.finding.kind is Kind.MANUAL:
                return False
        return True

    return [path for path in project.sources if not is_done(path)]


def keep(project: Project, documents: list[Document], waiting: list[str]) -> list[Pin]:
    """`project` has the migrated code and the old pins. Returns the pins that it will have. It needs a deep stack."""
    project = dataclasses.replace(project, options=dataclasses.replace(project.options, release=None))
    old = [pin for each in documents for pin in pins.pins(each.path, each.original)]
    others = [pin for pin in project.pins if pin not in old]
    without_records = {each.path: pins.RECORD_LINE.sub("", each.text) for each in documents}
    exposed = _dated_otherwise(project, _with(others, without_records), waiting)
    for document in documents:
        below = posixpath.join(pins.folder_of(document.path), "")
        _record(document, [path for path in exposed if path.startswith(below)])
    return _with(others, {each.path: each.text for each in documents})


def releases(found: Iterable[Pin]) -> list[tuple[str, Release, Release]]:
    """What the pins say, wherever in their files they stand."""
    return [(pin.path, pin.release, pin.latest) for pin in found]


def _with(others: list[Pin], texts: Mapping[str, str]) -> list[Pin]:
    new = [pin for path, text in texts.items() for pin in pins.pins(path, text)]
    return sorted([*others, *new], key=lambda pin: pin.path)


def _dated_otherwise(project: Project, raised: list[Pin], paths: list[str]) -> list[str]:
    if releases(raised) == releases(project.pins):
        return []
    before = migrator_for(project, ())
    after = migrator_for(dataclasses.replace(project, pins=raised), ())
    return [path for path in paths if _is_old(before.era(path)) and before.era(path).span != after.era(path).span]


def _is_old(era: Era) -> bool:
    return era.earliest < MODERN


def _record(document: Document, exposed: list[str]) -> None:
    """Write the comment if these files need it, and take it out if none does."""
    existing = pins.RECORD_LINE.search(document.text)
    if existing and not exposed:
        document.note_edit(Span(*existing.span()), "no code waits to be migrated any more")
        document.summary.append("removed the comment on the old release, since no code waits to be migrated")
        document.edit([Splice(*existing.span())])
        return
    old, new = pins.pins(document.path, document.original), pins.pins(document.path, document.text)
    if existing or not exposed or releases(old) == releases(new):
        return
    comment = pins.record_of(old[0] if old else None)
    document.edit([Splice(0, len(document.text), marks.headed(document.text, [comment]))])
    start = document.text.index(comment)
    document.note_edit(Span(start, start + len(comment)), "the old pin dates the code that is not yet migrated")
    files = exposed[0] if len(exposed) == 1 else f"{exposed[0]} and {len(exposed) - 1} more"
    document.summary.append(f"a comment keeps what the pins showed of the age of {files}, where work may be left")
