"""Pins date the code. Where some of it still waits to be migrated, a comment keeps what they showed."""

from __future__ import annotations

import dataclasses
import posixpath
from collections.abc import Iterable, Mapping

from torch_migrate.afterwards import Afterwards
from torch_migrate.pipeline import migrate_file, migrator_for
from torch_migrate.requirements.documents import Document
from torch_migrate.requirements.editing import Splice
from torch_migrate.results import FileResult
from torch_migrate.sources import pins
from torch_migrate.sources.listings.model import Span
from torch_migrate.sources.project import Project
from torch_migrate.transforms import marks
from torch_migrate.transforms.model import MODERN, Pin, Release


def keep(afterwards: Afterwards, documents: list[Document], incomplete: list[str]) -> list[Pin]:
    """`incomplete` files import old code that is still to be put beside them.

    Returns the pins that the project will have. It needs a deep stack.
    """
    project = afterwards.project  # It has the migrated code and the old pins. A later run may lack `--from`.
    project = dataclasses.replace(project, options=dataclasses.replace(project.options, release=None))
    old = [pin for each in documents for pin in pins.pins(each.path, each.original)]
    others = [pin for pin in project.pins if pin not in old]
    without_records = {each.path: pins.RECORD_LINE.sub("", each.text) for each in documents}
    raised = dataclasses.replace(project, pins=_with(others, without_records))
    exposed = list(dict.fromkeys([*incomplete, *_exposed(project, raised, afterwards.results)]))
    for document in documents:
        below = posixpath.join(pins.folder_of(document.path), "")
        _record(document, [path for path in exposed if path.startswith(below)])
    return _with(others, {each.path: each.text for each in documents})


def _releases(found: Iterable[Pin]) -> list[tuple[str, Release, Release]]:
    """What the pins say, wherever in their files they stand."""
    return [(pin.path, pin.release, pin.latest) for pin in found]


def _with(others: list[Pin], texts: Mapping[str, str]) -> list[Pin]:
    new = [pin for path, text in texts.items() for pin in pins.pins(path, text)]
    return sorted([*others, *new], key=lambda pin: pin.path)


def _exposed(project: Project, raised: Project, migrated: Mapping[str, FileResult]) -> list[str]:
    """The files for which a later run would do less, or say less, under the new pins."""
    if _releases(raised.pins) == _releases(project.pins):
        return []
    has_all_rules = not project.options.select and project.options.ignore <= {pins.STALE_PIN_RULE}
    waiting = [path for path in project.sources if path not in migrated or not has_all_rules]
    unfinished = [path for path, result in migrated.items() if has_all_rules and _work_left(result)]
    before, after = migrator_for(project, unfinished), migrator_for(raised, unfinished)

    def changes_age(path: str) -> bool:
        return before.era(path).earliest < MODERN and before.era(path).span != after.era(path).span

    def loses_findings(path: str) -> bool:
        source, options = project.sources[path], project.options
        return bool(
            _work_left(migrate_file(before, source, options)) - _work_left(migrate_file(after, source, options))
        )

    return [*filter(changes_age, waiting), *filter(loses_findings, filter(changes_age, unfinished))]


def _work_left(result: FileResult) -> set[tuple[str, int]]:
    """The rule and line of each edit that was not made, manual finding, and doubt about the file's release."""
    is_left = (each for each in result.findings if each.is_left or "--from" in each.finding.help)
    return {(each.finding.rule, each.finding.line) for each in is_left}


def _record(document: Document, exposed: list[str]) -> None:
    """Write the comment if these files need it, and take it out if none does."""
    existing = pins.RECORD_LINE.search(document.text)
    if existing and not exposed:
        document.note_edit(Span(*existing.span()), "no code waits to be migrated any more")
        document.summary.append("removed the comment on the old release, since no code waits to be migrated")
        document.edit([Splice(*existing.span())])
        return
    old, new = pins.pins(document.path, document.original), pins.pins(document.path, document.text)
    if existing or not exposed or _releases(old) == _releases(new):
        return
    comment = pins.record_of(old[0] if old else None)
    start = marks.headed(document.text, [comment]).index(comment)
    document.edit([Splice(start, start, f"{comment}\n")])
    document.note_edit(Span(start, start + len(comment)), "the old pin dates the code that is not yet migrated")
    files = exposed[0] if len(exposed) == 1 else f"{exposed[0]} and {len(exposed) - 1} more"
    document.summary.append(f"a comment keeps what the pins showed of the age of {files}, which a later run may need")
