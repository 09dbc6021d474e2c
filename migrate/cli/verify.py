"""`torch-migrate verify`."""

from __future__ import annotations

import math
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from torch_migrate.cli.status import ERROR

if TYPE_CHECKING:
    from torch_migrate.verify.model import Verdict

EXISTING = click.Path(exists=True, path_type=Path)


class CannotVerify(click.ClickException):
    exit_code = ERROR


def _release(_: click.Context, __: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    if not (found := re.fullmatch(r"(\d+)\.(\d+)(\.\d+)?", value)):
        raise click.BadParameter(f"{value!r} is not a torch release, such as 0.3 or 1.10")
    return int(found[1]), int(found[2])


def _finite(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter(f"{value} is not a finite number")
    return value


def _check_operands(before: Path, after: Path | None, command: str | None) -> None:
    if after and before.is_dir() != after.is_dir():
        raise click.UsageError("BEFORE and AFTER must be two files or two folders")
    if before.is_dir() and command is None:
        raise click.UsageError('a folder needs a command, as in --run "main.py --epochs 1"')
    if not before.is_dir() and command is not None:
        raise click.UsageError("--run goes with folders; give the script's folder as BEFORE")


def _write_report(path: Path, verdict: Verdict) -> None:
    from torch_migrate.verify.page import as_html

    try:
        path.write_text(as_html(verdict), encoding="utf-8")
    except OSError as error:
        raise CannotVerify(f"cannot write {path}: {error.strerror}") from error


@click.command(short_help="Run the code before and after migration, and compare.")
@click.argument("before", type=EXISTING)
@click.argument("after", type=EXISTING, required=False)
@click.option("--run", "command", metavar='"SCRIPT ARGS"', help="A script, a notebook or `-m pytest`.")
@click.option("--steps", type=click.IntRange(1), metavar="N", help="Stop after N calls of backward (in each test).")
@click.option(
    "--device",
    type=click.Choice(["cpu", "cuda", "all"]),
    default="all",
    show_default=True,
    help="`all` is the CPU, then CUDA if there is one and an imitated GPU if not.",
)
@click.option("--rtol", type=click.FloatRange(0), callback=_finite, help="Relative tolerance.  [default: by dtype]")
@click.option("--atol", type=click.FloatRange(0), callback=_finite, help="Absolute tolerance.  [default: by dtype]")
@click.option("--exact", is_flag=True, help="Do not hold BatchNorm's starting weights and Adam's eps equal.")
@click.option("--from", "release", metavar="RELEASE", callback=_release, help="The torch that BEFORE was written for.")
@click.option("--python", metavar="PATH", help="The interpreter for AFTER.  [default: this one]")
@click.option("--legacy-python", metavar="PATH", help="Run BEFORE on the real old torch in this interpreter.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 1e6, min_open=True),
    callback=_finite,
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="The time limit of each run.",
)
@click.option(
    "--memory",
    type=click.IntRange(64, 1 << 30),
    default=8192,
    show_default=True,
    metavar="MIB",
    help="The memory limit of each run.",
)
@click.option("--format", "output", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Also write an HTML page here.")
def verify(
    before: Path,
    after: Path | None,
    command: str | None,
    steps: int | None,
    device: Literal["cpu", "cuda", "all"],
    rtol: float | None,
    atol: float | None,
    exact: bool,
    release: tuple[int, int] | None,
    python: str | None,
    legacy_python: str | None,
    timeout: float,
    memory: int,
    output: str,
    report: Path | None,
) -> None:
    """Run BEFORE and AFTER, and show where their numbers first diverge.

    They are two scripts, two notebooks, or two folders with --run. Without AFTER, BEFORE is migrated in a temporary
    copy. Code for torch 0.3 runs with the semantics of 0.3.

    This RUNS YOUR CODE, and is not a sandbox. Each side works in a temporary copy under a time and memory limit, but
    can do anything that you can. Verify only code that you would run yourself.

    Exit status: 0 equivalent, 1 differs, 2 could not tell or repaired.
    """
    from torch_migrate.report.style import wants_colour
    from torch_migrate.verify import text
    from torch_migrate.verify.api import Verifier
    from torch_migrate.verify.model import Settings, Tolerance, VerifyError

    _check_operands(before, after, command)
    if report and not report.absolute().parent.is_dir():
        raise CannotVerify(f"cannot write {report}: there is no such folder")
    settings = Settings(
        device=device,
        tolerance=Tolerance(rtol, atol),
        exact=exact,
        release=release,
        steps=steps,
        timeout=timeout,
        memory=memory << 20,
        python=python,
        legacy_python=legacy_python,
    )
    try:
        with Verifier(settings) as verifier:
            verdict = verifier.scripts(before, after) if command is None else verifier.runs(before, after, command)
    except VerifyError as error:
        raise CannotVerify(str(error)) from error
    click.echo(text.as_json(verdict) if output == "json" else text.as_text(verdict), color=wants_colour(sys.stdout))
    if report:
        _write_report(report, verdict)
    raise SystemExit(verdict.exit_status)
