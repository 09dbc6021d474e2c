"""`fix` and `diff`."""

from __future__ import annotations

import sys
from typing import Any

import click

from torch_migrate.cli import ERROR
from torch_migrate.cli.options import Request, common

_patch = click.option("--patch", is_flag=True, help="Diff a notebook's JSON, for `git apply`, and not its cells.")


@click.command()
@common
@click.option("--dry-run", is_flag=True, help="Write nothing: the same as `diff`.")
@_patch
def fix(dry_run: bool, patch: bool, **given: Any) -> None:
    """Rewrite Python files and notebooks in place, without importing or running them.

    With `-`, read standard input and write standard output; the report goes to standard error.

    Exit status: 0 done, 1 manual work left, 2 error.
    """
    if patch and not dry_run:
        raise click.UsageError("--patch goes with --dry-run, or with the command `diff`.")
    request = Request(**given)
    sys.exit(_diff(request, patch) if dry_run else _fix(request))


@click.command()
@common
@_patch
def diff(patch: bool, **given: Any) -> None:
    """Print what `fix` would change, as a unified diff, and write nothing. The report goes to standard error.

    Exit status: 0 no change, 1 changes, 2 error.
    """
    sys.exit(_diff(Request(**given), patch))


def _fix(request: Request) -> int:
    from torch_migrate.report import terminal
    from torch_migrate.report.style import Console

    report = request.run(write=True)
    if request.stdin is not None:  # An editor replaces its buffer with the output, so a failure gives the input back.
        after = report.files[0].after
        sys.stdout.buffer.write(request.stdin if after is None else after)
        sys.stdout.buffer.flush()
    console = Console(sys.stdout if request.stdin is None else sys.stderr)
    terminal.summary(console, report, done=True, verbose=request.verbose)
    return ERROR if report.errors else int(report.work_left)


def _diff(request: Request, patch: bool) -> int:
    from torch_migrate.report import terminal
    from torch_migrate.report.diff import file_diff
    from torch_migrate.report.style import Console, wants_colour
    from torch_migrate.sources.files import is_notebook

    report = request.run()
    for file in report.changed:
        sys.stdout.buffer.write(file_diff(file, by_cell=not patch, colour=wants_colour(sys.stdout)))
    sys.stdout.buffer.flush()
    console = Console(sys.stderr)
    if not patch and any(is_notebook(file.path.name) for file in report.changed):
        console.line("Notebooks are shown by cell; for `git apply`, use --patch.")
    terminal.summary(console, report, done=False, verbose=request.verbose)
    return ERROR if report.errors else int(bool(report.changed))
