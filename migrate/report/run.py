"""What `--run` adds to the report: the edits that the run never reached, and the verdict."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import click

from torch_migrate.observe.api import RunReport
from torch_migrate.report.style import Console, count, printable
from torch_migrate.results import shown
from torch_migrate.verify import text
from torch_migrate.verify.model import Result

_FILES_SHOWN = 10
_LINES_SHOWN = 12  # Of one file.


def as_data(run: RunReport) -> dict[str, Any]:
    """The verdict as `verify --format json` gives it, and how often the code was run."""
    return {**text.as_data(run.verdict), "runs": run.runs}


def verdict(console: Console, run: RunReport, *, verbose: bool) -> None:
    console.line()
    _not_reached(console, run, verbose)
    click.echo(text.as_text(run.verdict), file=console.stream, color=console.colour, nl=False)
    console.line(f", in {count(run.runs, 'run')} of the code")
    if not run.is_verified:
        console.line(console.paint(f"Not verified: {_reason(run)}.", bold=True))


def _reason(run: RunReport) -> str:
    """A verdict that no device has was given for what the last note says."""
    device = next((each for each in run.verdict.devices if each.result is run.verdict.result), None)
    if device is None:
        return text.plain(run.verdict.notes[-1]) if run.verdict.notes else "nothing ran"
    if device.result is Result.DIFFERS and "test" in device.compared and device.differing_parts:
        return f"the migration changes the outcome or the numbers of {count(len(device.differing_parts), 'test')}"
    if device.result is Result.DIFFERS and device.divergence:
        return "the migrated code gives other results than the old"
    return text.plain(device.reason)


def _not_reached(console: Console, run: RunReport, verbose: bool) -> None:
    by_file: defaultdict[str, list[str]] = defaultdict(list)
    for place in run.verdict.not_reached:
        by_file[shown(run.folder / place.path)].append(str(place).removeprefix(f"{place.path}:"))
    if not by_file:
        return
    console.line(console.paint("Edits that the run never reached, by line of the migrated code:", bold=True))
    for name in list(by_file)[: None if verbose else _FILES_SHOWN]:
        lines = list(dict.fromkeys(by_file[name]))
        left_out = 0 if verbose else max(0, len(lines) - _LINES_SHOWN)
        listed = ", ".join(lines[: len(lines) - left_out]) + f" and {left_out:,} more" * bool(left_out)
        console.line(printable(f"  {name}: {listed}"))
    if not verbose and len(by_file) > _FILES_SHOWN:
        console.line(f"  and in {count(len(by_file) - _FILES_SHOWN, 'more file')}; --verbose lists them")
    console.line()
