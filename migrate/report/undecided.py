"""What the report for a person says of undecided places."""

from __future__ import annotations

import shlex
from collections import defaultdict

from torch_migrate.report.style import Console, count, printable, where
from torch_migrate.results import FileResult, Located, LocatedOrigin, Report, shown

Entry = tuple[FileResult, Located]

_MOST_LINES = 10  # With the heading. More would push what is known to be wrong off the screen.


def listing(console: Console, report: Report, verbose: bool) -> None:
    """A line for each of the origins with the most places, or if `verbose` for every origin and every place."""
    groups = sorted(_by_origin(report).items(), key=lambda group: -len(group[1]))
    if not groups:
        return
    console.line(console.paint("Undecided, by what is not known:", bold=True))
    if verbose:
        for origin, entries in groups:
            console.line(f"  {_origin(console, origin)} ({count(len(entries), 'place')})")
            for entry in entries:
                console.line(f"    {_place(*entry)}")
        return
    listed = groups if len(groups) < _MOST_LINES else groups[: _MOST_LINES - 2]
    for origin, entries in listed:
        places = "1 place, at" if len(entries) == 1 else f"{len(entries):,} places, the first at"
        console.line(f"  {_origin(console, origin)}: {places} {_place(*entries[0])}")
    if rest := groups[len(listed) :]:
        places = count(sum(len(entries) for _, entries in rest), "place")
        # A rewritten file no longer reads as old code, so a second look at it would not show them.
        how = "`torch-migrate check --verbose OLD`" if _has_written(report) else "--verbose"
        console.line(f"  and {len(rest):,} more origins, with {places}; {how} lists them")


def closing(report: Report) -> str:
    """The sentences that end the closing line, or ''."""
    groups = _by_origin(report)
    entries = [entry for group in groups.values() for entry in group]
    if not entries:
        return ""
    text = f" {count(len(entries), 'place')} undecided, from {count(len(groups), 'origin')}"
    if any(located.is_left for _, located in entries):
        text += " (strict, so left for you)"
    if report.has_run:
        return f"{text}."
    folder = shlex.quote(shown(entries[0][0].root))
    if _has_written(report):
        command = f'torch-migrate verify OLD {folder} --run "SCRIPT ARGS"'
        return f"{text}: `{command}` compares a run with one in OLD, a copy from before this fix."
    return f'{text}: `torch-migrate fix {folder} --run "SCRIPT ARGS"` decides those that a run reaches.'


def _has_written(report: Report) -> bool:
    return any(file.written for file in report.files)


def _by_origin(report: Report) -> dict[LocatedOrigin, list[Entry]]:
    groups: defaultdict[LocatedOrigin, list[Entry]] = defaultdict(list)
    for file, located in report.findings():
        if located.origin:
            groups[located.origin].append((file, located))
    return groups


def _origin(console: Console, origin: LocatedOrigin) -> str:
    cause = console.paint(origin.cause, fg="blue")
    if origin.path is None:
        return cause
    return f"{console.paint(where(shown(origin.path), origin.cell, origin.line) + ':', bold=True)} {cause}"


def _place(file: FileResult, located: Located) -> str:
    place, finding = located.place, located.finding
    parts = where(file.name, place.cell, place.line, place.column), finding.message, finding.help
    return printable(": ".join(filter(None, parts)))
