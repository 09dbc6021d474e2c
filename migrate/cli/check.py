"""`check`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from torch_migrate.cli.options import Request, common
from torch_migrate.cli.status import ERROR

if TYPE_CHECKING:
    from torch_migrate.results import Report


@click.command()
@common
@click.option("--format", "form", type=click.Choice(["text", "json", "sarif", "github"]), default="text")
@click.option("--show-facts", type=click.Path(dir_okay=False), help="Show what is believed of each value in FILE.")
def check(form: str, show_facts: str | None, **given: Any) -> None:
    """List the findings, and write nothing. With --run, it RUNS YOUR CODE as `fix` does.

    Exit status: 0 clean (notes do not count, but for undecided places with --strict), 1 findings, 2 error.
    """
    from torch_migrate import waiting
    from torch_migrate.report import terminal
    from torch_migrate.report.style import Console
    from torch_migrate.transforms import marks
    from torch_migrate.transforms.model import Kind

    request = Request.of(given)
    if show_facts is not None:
        if form != "text":
            raise click.UsageError("--show-facts prints text only.")
        if request.running.command is not None:
            raise click.UsageError("--show-facts shows what is known without a run.")
        sys.exit(_show_facts(show_facts, request))
    # Marks come only with edits, which are findings already. So rehearsing a second run could not change the status.
    # Nor is anything written that could erase evidence.
    request.ignore += (marks.RULE, waiting.RULE)
    report = request.run()
    if form == "text":
        terminal.findings(Console(sys.stdout), report, verbose=request.verbose)
    else:
        sys.stdout.write(_for_programs(form, report, request))
    request.conclude(Console(sys.stdout if form == "text" else sys.stderr))
    found = any(located.finding.kind is not Kind.NOTE for _, located in report.findings())
    sys.exit(ERROR if report.errors else int(found or report.work_left or request.is_unverified))


def _for_programs(form: str, report: Report, request: Request) -> str:
    from torch_migrate.report import machine

    if form == "json" and request.observed:
        from torch_migrate.report import run

        return machine.as_json(report, run.as_data(request.observed))
    return {"json": machine.as_json, "sarif": machine.as_sarif, "github": machine.as_github}[form](report)


def _show_facts(path: str, request: Request) -> int:
    from torch_migrate import api
    from torch_migrate.report import terminal
    from torch_migrate.report.style import Console
    from torch_migrate.sources.document import Remark

    try:
        era, facts = api.facts_of(path, request.options())
    except api.SourceError as error:
        terminal.remark(Console(sys.stderr), "error", path, Remark(error.message, error.line))
        return ERROR
    terminal.facts(Console(sys.stdout), path, era, facts)
    return 0
