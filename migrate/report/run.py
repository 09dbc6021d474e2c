"""What `--run` adds to the report for a person: the edits that the run never reached, and the verdict."""

from __future__ import annotations

from collections import defaultdict

import click

from torch_migrate.observe.api import RunReport
from torch_migrate.report.style import Console, count, printable
from torch_migrate.results import shown
from torch_migrate.verify import text
from torch_migrate.verify.model import Result

_FILES_SHOWN = 10
_LINES_SHOWN = 12  # Of one file.


def verdict(console: Console, run: RunReport, *, verbose: bool) -> None:
    console.line()
    _not_reached(console, run, verbose)
    click.echo(text.as_text(run.verdict), file=console.stream, color=console.colour, nl=False)
    console.line(f", in {count(run.runs, 'run')} of the code")
    if not run.is_verified:
        console.line(console.paint(f"Not verified: {_reason(run)}.", bold=True))


def _reason(run: RunReport) -> str:
    if run.verdict.result is Result.DIFFERS:
        return "the migrated code does not do what the old code did"
    reasons = [device.reason for device in run.verdict.devices if device.result is Result.UNKNOWN]
    return reasons[0] if reasons else run.verdict.notes[-1] if run.verdict.notes else "nothing ran"


def _not_reached(console: Console, run: RunReport, verbose: bool) -> None:
    by_file: defaultdict[str, list[str]] = defaultdict(list)
    for place in run.verdict.not_reached:
        by_file[shown(run.folder / place.path)].append(str(place).removeprefix(f"{place.path}:"))
    if not by_file:
        return
    console.line(console.paint("Edits that the run never reached, by line of the migrated code:", bold=True))
    for name in list(by_file)[: None if verbose else _FILES_SHOWN]:
        lines = by_file[name]
        left_out = 0 if verbose else max(0, len(lines) - _LINES_SHOWN)
        listed = ", ".join(lines[: len(lines) - left_out]) + f" and {left_out:,} more" * bool(left_out)
        console.line(printable(f"  {name}: {listed}"))
    if not verbose and len(by_file) > _FILES_SHOWN:
        console.line(f"  and in {count(len(by_file) - _FILES_SHOWN, 'more file')}; --verbose lists them")
    console.line()
