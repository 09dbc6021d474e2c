"""The report for a person: findings with their code, then a summary that ends with what is left to do."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from torch_migrate.refusal import is_refused
from torch_migrate.report import undecided
from torch_migrate.report.style import Console, count, printable, where, width
from torch_migrate.results import FileResult, Located, Place, Report
from torch_migrate.sources.document import Remark
from torch_migrate.transforms.model import Era, Kind

Entry = tuple[FileResult, Located]

_COLOURS = {Kind.SAFE: "green", Kind.ASSUMED: "yellow", Kind.MANUAL: "red", Kind.NOTE: "blue"}
_FRAME_WIDTH = 140  # Characters of a line of code. Generated code can have thousands.
_LEAD_WIDTH = 40  # Of those, how many may stand before the finding, so that it stays in view.
_ELLIPSIS = "..."
_REASONS_SHOWN = 5  # The commonest reasons cover most edits, and --verbose lists the rest.


def problems(console: Console, report: Report) -> None:
    """Errors and warnings, one line each."""
    for file in report.files:
        for warning in file.warnings:
            remark(console, "warning", file.name, warning)
        if file.error:
            remark(console, "error", file.name, file.error)


def remark(console: Console, label: str, name: str, remark: Remark) -> None:
    painted = console.paint(f"{label}:", bold=True, fg="red" if label == "error" else "yellow")
    console.line(f"{painted} {printable(where(name, remark.cell, remark.line))}: {printable(remark.message)}")


def findings(console: Console, report: Report, *, verbose: bool) -> None:
    """What `check` prints."""
    for file, located in report.findings():
        if located.finding.kind is not Kind.NOTE:
            _frame(console, file, located)
    entries = [entry for entry in report.findings() if entry[1].finding.kind is not Kind.NOTE]
    _table(console, entries)
    _notes(console, report, verbose)
    undecided.listing(console, report, verbose)
    _releases(console, report, verbose)
    kinds = Counter(located.finding.kind for _, located in entries)
    if entries:
        parts = ", ".join(f"{kinds[kind]:,} {kind.value}" for kind in Kind if kinds[kind])
        fixable = sum(located.finding.applied for _, located in entries)
        files = len({file.path for file, _ in entries})
        text = f"Found {len(entries):,} ({parts}) in {files:,} of {_files(report)}."
        if fixable:
            text += f" `torch-migrate fix` rewrites {fixable:,}."
    elif report.has_undecided:
        text = f"Nothing certain to migrate in {_files(report)}."
    else:
        text = f"Nothing to migrate in {_files(report)}."
    console.line(console.paint(text + _failed(report) + undecided.closing(report), bold=True))


def summary(console: Console, report: Report, *, done: bool, verbose: bool, verified: bool = False) -> None:
    """What `fix` ends with; or `diff`, for which nothing is `done`."""
    entries = [entry for entry in report.findings() if entry[1].finding.kind is not Kind.NOTE]
    applied = [entry for entry in entries if entry[1].finding.applied]
    assumed = [entry for entry in applied if entry[1].finding.kind is Kind.ASSUMED]
    left = [entry for entry in entries if entry[1].is_left]
    if verbose:
        _listing(console, "Safe:", [entry for entry in applied if entry[1].finding.kind is Kind.SAFE])
    _listing(console, "Assumed, so worth a look:", assumed)
    if verbose or not is_refused(report.files):  # Or the reason would be lost among them.
        _listing(console, "Edits not made:", [entry for entry in left if entry[1].finding.kind is not Kind.MANUAL])
    if manual := [entry for entry in left if entry[1].finding.kind is Kind.MANUAL]:
        console.line(console.paint("Left for you:", bold=True))
        for file, located in manual:
            _frame(console, file, located)
    _table(console, entries)
    _requirements(console, report)
    _notes(console, report, verbose)
    undecided.listing(console, report, verbose)
    _releases(console, report, verbose)
    if verified:
        _trials(console, [entry for entry in entries if entry[0].is_code], verbose)
    for file in report.changed:
        if file.is_new:
            console.line(f"{'Created' if done else 'Would create'} {printable(file.name)}.")
    if edited := [file for file in report.changed if not file.is_new]:
        text = f"{'Changed' if done else 'Would change'} {len(edited):,} of {_files(report)}: "
        text += count(len(applied), "edit") + (f", {len(assumed):,} of them assumed." if assumed else ".")
    elif left or report.errors or report.has_undecided:
        text = f"Nothing changed in {_files(report)}."
    else:
        text = f"Nothing to change in {_files(report)}."
    if left:
        text += f" {count(len(left), 'finding')} left for you."
    console.line(console.paint(text + _failed(report) + undecided.closing(report), bold=True))


def _requirements(console: Console, report: Report) -> None:
    """What `--pins` did, and what it left."""
    for file in report.files:
        if file.summary:
            console.line(console.paint(f"Requirements in {file.name}:", bold=True))
            for line in file.summary:
                console.line(f"  {printable(line)}")
            console.line()


def _trials(console: Console, entries: list[Entry], verbose: bool) -> None:
    """What `--verify` found. Every edit counts, also one that had no trial, such as a repair of syntax."""
    from torch_migrate.verify.edits.model import Status, not_exercised

    counts: Counter[Status] = Counter()
    reasons: Counter[str] = Counter()
    for file, located in entries:
        verdicts = file.review if isinstance(file.review, dict) else {}
        verdict = verdicts.get(located.finding.key) or not_exercised("it changes syntax or a comment")
        if not located.finding.applied and verdict.status is not Status.DIFFERS:
            continue
        counts[verdict.status] += 1
        if verdict.status is not Status.NOT_EXERCISED:
            continue
        reasons[verdict.reason] += 1
        if verbose:
            place = where(file.name, located.place.cell, located.place.line, located.place.column)
            console.line(printable(f"{place}: not exercised[{located.finding.rule}] {verdict.reason}"))
    if not verbose:
        for reason, number in reasons.most_common(_REASONS_SHOWN):
            console.line(console.paint(f"Not exercised, {number:,}: {reason}", dim=True))
        if len(reasons) > _REASONS_SHOWN:
            console.line(console.paint("Not exercised for other reasons: --verbose lists them", dim=True))
    if counts:
        parts = ", ".join(f"{counts[status]:,} {status.value}" for status in Status)
        console.line(console.paint(f"Of {count(counts.total(), 'edit')}: {parts}.", bold=True))


def facts(console: Console, name: str, era: Era, beliefs: Iterable[tuple[Place, str, str]]) -> None:
    """Each line of code, and under it what the analysis believes of its values."""
    console.line(console.paint(f"Read {name} as {describe_era(era)}", bold=True))
    shown = None
    for place, code, belief in beliefs:
        if shown != (place.cell, place.line):
            shown = place.cell, place.line
            console.line(
                f"{console.paint(where(name, *shown) + ':', dim=True)} {printable(place.code.strip()[:_FRAME_WIDTH])}"
            )
        console.line(f"    {console.paint(' '.join(code.split())[:_FRAME_WIDTH], fg='cyan')}: {printable(belief)}")


def describe_era(era: Era) -> str:
    return f"torch {era.span}: {era.evidence}"


def _files(report: Report) -> str:
    return count(sum((file.is_code or file.changed) and not file.is_new for file in report.files), "file")


def _failed(report: Report) -> str:
    return f" {count(len(report.errors), 'file')} failed." if report.errors else ""


def _heading(console: Console, file: FileResult, located: Located) -> str:
    place, finding = located.place, located.finding
    position = console.paint(where(file.name, place.cell, place.line, place.column) + ":", bold=True)
    label = console.paint(f"{finding.kind.value}[{finding.rule}]", fg=_COLOURS[finding.kind])
    return f"{position} {label} {printable(finding.message)}"


def _listing(console: Console, title: str, entries: list[Entry]) -> None:
    if entries:
        console.line(console.paint(title, bold=True))
        for file, located in entries:
            console.line("  " + _heading(console, file, located))
        console.line()


def _frame(console: Console, file: FileResult, located: Located) -> None:
    console.line(_heading(console, file, located))
    code, indent, length = _excerpt(located.place)
    number = f"{located.place.line:>5}"
    gutter = " " * len(number)
    console.line(f"{console.paint(number + ' |', dim=True)} {code}")
    carets = console.paint("^" * length, fg=_COLOURS[located.finding.kind])
    console.line(f"{console.paint(gutter + ' |', dim=True)} {' ' * indent}{carets}")
    label = console.paint("= help:", fg="cyan")
    for line in located.finding.help.splitlines():
        console.line(f"{gutter} {label} {printable(line)}")
        label = " " * len("= help:")
    console.line()


def _excerpt(place: Place) -> tuple[str, int, int]:
    """The code to show, cut to the finding's surroundings, and the offset and length of its carets."""
    end = place.end_column if place.end_line == place.line else len(place.code)
    pieces = (place.code[: place.column].lstrip(), place.code[place.column : end], place.code[end:].rstrip())
    before, marked, after = (printable(piece).replace("\t", " ") for piece in pieces)
    if len(before + marked + after) > _FRAME_WIDTH:
        if len(before) >= _LEAD_WIDTH:
            kept = _LEAD_WIDTH - len(_ELLIPSIS)
            before = _ELLIPSIS + before[-kept:]
        room = _FRAME_WIDTH - len(before)
        if len(marked + after) > room:
            marked, after = marked[:room], after[: max(0, room - len(marked))] + _ELLIPSIS
    return before + marked + after, width(before), max(1, width(marked))


def _table(console: Console, entries: Iterable[Entry]) -> None:
    by_rule: defaultdict[str, Counter[Kind]] = defaultdict(Counter)
    for _, located in entries:
        by_rule[located.finding.rule][located.finding.kind] += 1
    if not by_rule:
        return
    kinds = (Kind.SAFE, Kind.ASSUMED, Kind.MANUAL)
    wide = max(map(len, [*by_rule, "rule"]))
    console.line(console.paint("rule".ljust(wide) + "".join(f"{kind.value:>9}" for kind in kinds), bold=True))
    for rule, counts in sorted(by_rule.items(), key=lambda item: (-item[1].total(), item[0])):
        console.line((rule.ljust(wide) + "".join(f"{counts[kind] or '':>9}" for kind in kinds)).rstrip())
    console.line()


def _notes(console: Console, report: Report, verbose: bool) -> None:
    """One line for each rule's notes, or if `verbose` for each note."""
    by_rule: defaultdict[str, list[Entry]] = defaultdict(list)
    for file, located in report.findings():
        if located.finding.kind is Kind.NOTE and not located.origin:
            by_rule[located.finding.rule].append((file, located))
    for first, *others in by_rule.values():
        if others and not verbose:
            console.line(f"{_note(console, *first)} (and {len(others):,} more; --verbose lists them)")
            continue
        for file, located in (first, *others):
            console.line(_note(console, file, located))


def _note(console: Console, file: FileResult, located: Located) -> str:
    heading = _heading(console, file, located)
    if not located.finding.help:
        return heading
    return f"{heading}: {printable(located.finding.help)}"


def _releases(console: Console, report: Report, verbose: bool) -> None:
    """One line for each release that the files were taken to be written for, or if `verbose` for each file."""
    groups: defaultdict[object, list[tuple[FileResult, Era]]] = defaultdict(list)
    for file in report.files:
        if file.era:
            key = file.path if verbose else file.era.span
            groups[key].append((file, file.era))
    for files in groups.values():
        file, era = max(files, key=lambda pair: len(pair[0].findings))
        subject = file.name
        if len(files) > 1:
            subject += f" and {count(len(files) - 1, 'other file')}"
        console.line(console.paint(f"Read {subject} as {describe_era(era)}", dim=True))
