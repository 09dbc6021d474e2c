"""`fix` and `diff`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from torch_migrate.cli.options import Request, common
from torch_migrate.cli.running import CannotVerify
from torch_migrate.cli.status import ERROR

if TYPE_CHECKING:
    from torch_migrate.results import Report

_patch = click.option("--patch", is_flag=True, help="Diff a notebook's JSON, for `git apply`, and not its cells.")
_pins = click.option(
    "--pins", is_flag=True, help="Also bring the requirements up to date, or write a requirements.txt if there is none."
)
_verify = click.option(
    "--verify",
    is_flag=True,
    help="Run each edit's own code before and after on generated inputs, and withhold an edit that differs. "
    "Needs torch; this is not a sandbox.",
)


@click.command()
@common
@click.option("--dry-run", is_flag=True, help="Write nothing: the same as `diff`.")
@_patch
@_pins
@_verify
def fix(dry_run: bool, patch: bool, verify: bool, **given: Any) -> None:
    """Rewrite Python files and notebooks in place.

    With --run, it watches the old code run, migrates with what it saw, and verifies the result. That RUNS YOUR CODE,
    in temporary copies, and is not a sandbox. Without --run or --verify, nothing is imported or run.

    With `-`, read standard input and write standard output; the report goes to standard error.

    Exit status: 0 done, 1 manual work left or the run not verified, 2 error.
    """
    if patch and not dry_run:
        raise click.UsageError("--patch goes with --dry-run, or with the command `diff`.")
    request = Request.of(given)
    sys.exit(_diff(request, patch, verify) if dry_run else _fix(request, verify))


@click.command()
@common
@_patch
@_pins
@_verify
def diff(patch: bool, verify: bool, **given: Any) -> None:
    """Print what `fix` would change, as a unified diff, and write nothing. The report goes to standard error.

    Exit status: 0 no change, 1 changes, 2 error.
    """
    sys.exit(_diff(Request.of(given), patch, verify))


def _run(request: Request, write: bool, verify: bool) -> Report:
    if not verify:
        return request.run(write=write)
    if request.running.command is not None:
        raise click.UsageError("--verify tries each edit on its own, and --run all of them together: choose one.")
    from torch_migrate.verify.edits.reviewer import EditVerifier
    from torch_migrate.verify.model import VerifyError

    try:
        verifier = EditVerifier(request.jobs)
    except VerifyError as error:
        if write and (request.stdin_filename or request.paths == ("-",)):  # The editor must get its buffer back.
            sys.stdout.buffer.write(sys.stdin.buffer.read())
            sys.stdout.buffer.flush()
        raise CannotVerify(str(error)) from error
    request.jobs = 1  # The processes go to the trials, and one import of torch serves them all.
    try:
        return request.run(write=write, reviewer=verifier)
    finally:
        verifier.close()


def _fix(request: Request, verify: bool) -> int:
    from torch_migrate.report import terminal
    from torch_migrate.report.style import Console

    after = None
    try:
        report = _run(request, True, verify)
        after = None if request.stdin is None else report.files[0].after
    finally:
        if request.stdin is not None:  # An editor replaces its buffer with the output: a failure gives the input back.
            sys.stdout.buffer.write(request.stdin if after is None else after)
            sys.stdout.buffer.flush()
    console = Console(sys.stdout if request.stdin is None else sys.stderr)
    terminal.summary(console, report, done=True, verbose=request.verbose, verified=verify)
    request.conclude(console)
    return ERROR if report.errors else int(report.work_left or request.is_unverified)


def _diff(request: Request, patch: bool, verify: bool) -> int:
    from torch_migrate.refusal import is_refused
    from torch_migrate.report import terminal
    from torch_migrate.report.diff import file_diff
    from torch_migrate.report.style import Console, wants_colour
    from torch_migrate.sources.files import is_notebook

    report = _run(request, False, verify)
    for file in report.changed:
        sys.stdout.buffer.write(file_diff(file, by_cell=not patch, colour=wants_colour(sys.stdout)))
    sys.stdout.buffer.flush()
    console = Console(sys.stderr)
    if not patch and any(is_notebook(file.path.name) for file in report.changed):
        console.line("Notebooks are shown by cell; for `git apply`, use --patch.")
    terminal.summary(console, report, done=False, verbose=request.verbose, verified=verify)
    request.conclude(console)
    return ERROR if report.errors else int(bool(report.changed) or is_refused(report.files))
