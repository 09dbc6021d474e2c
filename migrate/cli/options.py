"""What `fix`, `diff` and `check` have in common: their options, and running the migration that those ask for."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import click

from torch_migrate.cli.running import CannotVerify, Run, max_runs_option, run_options

if TYPE_CHECKING:
    from torch_migrate.observe.api import RunReport
    from torch_migrate.pipeline import Reviewer
    from torch_migrate.report.style import Console
    from torch_migrate.results import Report
    from torch_migrate.transforms.model import Options

F = TypeVar("F", bound=Callable[..., Any])


def complete_rule(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    from torch_migrate.transforms.rules import all_rules

    earlier, comma, start = incomplete.rpartition(",")
    return [earlier + comma + name for name in sorted(all_rules()) if name.startswith(start)]


def common(command: F) -> F:
    """The command gets these as keywords, which make a `Request`."""
    rules: dict[str, Any] = {"multiple": True, "metavar": "RULE,...", "shell_complete": complete_rule}
    decorators = [
        click.argument("paths", nargs=-1, metavar="PATH...", type=click.Path(allow_dash=True, readable=False)),
        click.option("--select", help="Use only these rules.", **rules),
        click.option("--ignore", help="Do not use these rules.", **rules),
        click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave these files alone (as in .gitignore)."),
        click.option("--from", "release", metavar="RELEASE", help="The torch release that the code was written for."),
        click.option("--exact", is_flag=True, help="Also restore old starting weights and Adam's eps."),
        click.option("--safe-only", is_flag=True, help="Make no assumed edit."),
        click.option("--strict", is_flag=True, help="Count undecided places as work left."),
        click.option("--stdin-filename", type=click.Path(dir_okay=False), help="The file that PATH `-` stands for."),
        click.option("-j", "--jobs", type=click.IntRange(1), metavar="N", help="Processes to use. [default: as pays]"),
        click.option("-v", "--verbose", is_flag=True, help="List every edit, every note and each file's release."),
        run_options,
        max_runs_option,
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


@dataclass
class Request:
    paths: tuple[str, ...]
    select: tuple[str, ...]
    ignore: tuple[str, ...]
    exclude: tuple[str, ...]
    release: str | None
    exact: bool
    safe_only: bool
    stdin_filename: str | None
    jobs: int | None
    verbose: bool
    running: Run = Run()
    strict: bool = False
    pins: bool = False
    stdin: bytes | None = None  # Read by `run`, if PATH is `-`.
    observed: RunReport | None = None  # Set by `run`, with --run.

    @classmethod
    def of(cls, given: dict[str, Any]) -> Request:
        running = Run.taken_from(given)
        if running.command is None:
            running.check_not_wanted()
        return cls(running=running, **given)

    @property
    def is_unverified(self) -> bool:
        return self.observed is not None and not self.observed.is_verified

    def options(self) -> Options:
        from torch_migrate import config
        from torch_migrate.transforms.model import Options

        return Options(
            select=config.parse_rules(self.select, "--select"),
            ignore=config.parse_rules(self.ignore, "--ignore"),
            release=None if self.release is None else config.parse_release(self.release, "--from"),
            exact=self.exact,
            safe_only=self.safe_only,
            strict=self.strict,
        )

    def run(self, *, write: bool = False, reviewer: Reviewer | None = None) -> Report:
        """Migrate, and print the errors and warnings."""
        if not self.paths and self.stdin_filename is None:
            raise click.UsageError("Name a file or a folder: `.` for this one, or `-` for standard input.")
        from_stdin = "-" in self.paths or self.stdin_filename is not None
        if from_stdin and self.paths not in ((), ("-",)):
            raise click.UsageError("Standard input cannot be combined with other paths.")
        if from_stdin and self.running.command is not None:
            raise click.UsageError("--run needs files on disk, and not standard input.")
        if from_stdin and self.pins:
            raise click.UsageError("--pins needs files on disk, and not standard input.")
        from torch_migrate import api
        from torch_migrate.report import terminal
        from torch_migrate.report.progress import progress_bar
        from torch_migrate.report.style import Console
        from torch_migrate.sources.limits import MAX_NOTEBOOK_BYTES

        options = self.options()
        shared: dict[str, Any] = {"exclude": self.exclude, "reviewer": reviewer}
        if from_stdin:
            self.stdin = sys.stdin.buffer.read(MAX_NOTEBOOK_BYTES + 1)
            path = self.stdin_filename
            report = api.Report([api.migrate_content(self.stdin, options, path=path, place_in_output=write, **shared)])
        elif self.running.command is not None:
            self.observed = self._observe(self.running.command, write)
            report = self.observed.report
        else:
            with progress_bar(sys.stderr) as bar:
                shared |= {"jobs": self.jobs, "pins": self.pins}
                report = api.migrate_paths(self.paths, options, write, progress=bar, say=bar.say, **shared)
        terminal.problems(Console(sys.stderr), report)
        return report

    def _observe(self, command: str, write: bool) -> RunReport:
        from torch_migrate.observe.api import migrate_with_run
        from torch_migrate.verify.api import Verifier
        from torch_migrate.verify.model import VerifyError

        def say(activity: str) -> None:
            if sys.stderr.isatty():
                click.secho(f"{activity}...", err=True, dim=True)

        shared: dict[str, Any] = {"exclude": self.exclude, "jobs": self.jobs, "most_runs": self.running.max_runs}
        shared["pins"] = self.pins
        try:
            with Verifier(self.running.settings()) as verifier:
                return migrate_with_run(verifier, self.paths, command, self.options(), write, say=say, **shared)
        except VerifyError as error:
            raise CannotVerify(str(error)) from error

    def conclude(self, console: Console) -> None:
        """With --run: print the verdict, and write the page."""
        if self.observed is None:
            return
        from torch_migrate.report import run

        run.verdict(console, self.observed, verbose=self.verbose)
        self.running.write_report(self.observed.verdict)
