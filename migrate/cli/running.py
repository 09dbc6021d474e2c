"""The options of the commands that run the user's code: `verify`, and `fix`, `diff` and `check` with `--run`."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import click
from click.core import ParameterSource

from torch_migrate.cli.status import ERROR

if TYPE_CHECKING:
    from torch_migrate.verify.model import Settings, Verdict

F = TypeVar("F", bound=Callable[..., Any])

MOST_RUNS = 30


class CannotVerify(click.ClickException):
    exit_code = ERROR


def _finite(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter(f"{value} is not a finite number")
    return value


def run_options(command: F) -> F:
    """The command gets these as keywords, which make a `Run`."""
    tolerance: dict[str, Any] = {"type": click.FloatRange(0), "callback": _finite}
    decorators = [
        click.option(
            "--run", "command", metavar='"SCRIPT ARGS"', help="Run this: a script, a notebook or `-m pytest`."
        ),
        click.option(
            "--steps", type=click.IntRange(1), metavar="N", help="Stop after N calls of backward (in each test)."
        ),
        click.option(
            "--device",
            type=click.Choice(["cpu", "cuda", "all"]),
            default=Run.device,
            show_default=True,
            help="`all` is the CPU, then CUDA if there is one and an imitated GPU if not.",
        ),
        click.option("--rtol", help="Relative tolerance.  [default: by dtype]", **tolerance),
        click.option("--atol", help="Absolute tolerance.  [default: by dtype]", **tolerance),
        click.option("--python", metavar="PATH", help="The interpreter for the new code.  [default: this one]"),
        click.option("--legacy-python", metavar="PATH", help="Run the old code on the real torch in this interpreter."),
        click.option(
            "--timeout",
            type=click.FloatRange(0, 1e6, min_open=True),
            callback=_finite,
            default=Run.timeout,
            show_default=True,
            metavar="SECONDS",
            help="The time limit of each run.",
        ),
        click.option(
            "--memory",
            type=click.IntRange(64, 1 << 30),
            default=Run.memory,
            show_default=True,
            metavar="MIB",
            help="The memory limit of each run.",
        ),
        click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Also write an HTML page here."),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


max_runs_option = click.option(
    "--max-runs",
    type=click.IntRange(1),
    default=MOST_RUNS,
    show_default=True,
    metavar="N",
    help="With --run: try no further rewrite once the code has run N times.",
)


@dataclass(frozen=True)
class Run:
    command: str | None = None
    steps: int | None = None
    device: Literal["cpu", "cuda", "all"] = "all"
    rtol: float | None = None
    atol: float | None = None
    python: str | None = None
    legacy_python: str | None = None
    timeout: float = 300  # Seconds.
    memory: int = 8192  # MiB.
    report: Path | None = None
    max_runs: int = MOST_RUNS

    @classmethod
    def taken_from(cls, given: dict[str, Any]) -> Run:
        """Its keywords are removed from those of the command."""
        run = cls(**{field.name: given.pop(field.name) for field in fields(cls) if field.name in given})
        if run.report and not run.report.absolute().parent.is_dir():
            raise CannotVerify(f"cannot write {run.report}: there is no such folder")
        return run

    def check_not_wanted(self) -> None:
        """For a command that is not going to run anything."""
        context = click.get_current_context()
        for field in fields(self):
            if context.get_parameter_source(field.name) is ParameterSource.COMMANDLINE:
                raise click.UsageError(f"--{field.name.replace('_', '-')} goes with --run.")

    def settings(self) -> Settings:
        from torch_migrate.verify.model import Settings, Tolerance

        return Settings(
            device=self.device,
            tolerance=Tolerance(self.rtol, self.atol),
            steps=self.steps,
            timeout=self.timeout,
            memory=self.memory << 20,
            python=self.python,
            legacy_python=self.legacy_python,
        )

    def write_report(self, verdict: Verdict) -> None:
        from torch_migrate.verify.page import as_html

        try:
            if self.report:
                self.report.write_text(as_html(verdict), encoding="utf-8")
        except OSError as error:
            raise CannotVerify(f"cannot write {self.report}: {error.strerror}") from error
