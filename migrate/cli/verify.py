"""`torch-migrate verify`."""

from __future__ import annotations

import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from torch_migrate.cli.running import CannotVerify, Run, run_options

EXISTING = click.Path(exists=True, path_type=Path)


def _release(_: click.Context, __: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    if not (found := re.fullmatch(r"(\d+)\.(\d+)(\.\d+)?", value)):
        raise click.BadParameter(f"{value!r} is not a torch release, such as 0.3 or 1.10")
    return int(found[1]), int(found[2])


def _check_operands(before: Path, after: Path | None, command: str | None) -> None:
    if after and before.is_dir() != after.is_dir():
        raise click.UsageError("BEFORE and AFTER must be two files or two folders")
    if before.is_dir() and command is None:
        raise click.UsageError('a folder needs a command, as in --run "main.py --epochs 1"')
    if not before.is_dir() and command is not None:
        raise click.UsageError("--run goes with folders; give the script's folder as BEFORE")


@click.command(short_help="Run the code before and after migration, and compare.")
@click.argument("before", type=EXISTING)
@click.argument("after", type=EXISTING, required=False)
@run_options
@click.option("--exact", is_flag=True, help="Do not hold BatchNorm's starting weights and Adam's eps equal.")
@click.option("--from", "release", metavar="RELEASE", callback=_release, help="The torch that BEFORE was written for.")
@click.option("--format", "output", type=click.Choice(["text", "json"]), default="text", show_default=True)
def verify(
    before: Path, after: Path | None, exact: bool, release: tuple[int, int] | None, output: str, **given: Any
) -> None:
    """Run BEFORE and AFTER, and show where their numbers first diverge.

    They are two scripts, two notebooks, or two folders with --run. Without AFTER, BEFORE is migrated in a temporary
    copy. Old code runs with the semantics of its own release.

    This RUNS YOUR CODE, and is not a sandbox. Each side works in a temporary copy under a time and memory limit, but
    can do anything that you can. Verify only code that you would run yourself.

    Exit status: 0 equivalent, 1 differs, 2 could not tell or repaired.
    """
    from torch_migrate.report.style import wants_colour
    from torch_migrate.verify import text
    from torch_migrate.verify.api import Verifier
    from torch_migrate.verify.model import VerifyError

    run = Run.taken_from(given)
    command = run.command
    _check_operands(before, after, command)
    try:
        with Verifier(replace(run.settings(), exact=exact, release=release)) as verifier:
            verdict = verifier.scripts(before, after) if command is None else verifier.runs(before, after, command)
    except VerifyError as error:
        raise CannotVerify(str(error)) from error
    click.echo(text.as_json(verdict) if output == "json" else text.as_text(verdict), color=wants_colour(sys.stdout))
    run.write_report(verdict)
    raise SystemExit(verdict.exit_status)
