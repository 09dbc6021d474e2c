"""Migrate a project with the help of a run, and verify the result. It runs the code, and is not a sandbox."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from torch_migrate import batch, opening
from torch_migrate.results import Report
from torch_migrate.sources.project import Project, StrPath
from torch_migrate.transforms.model import Options
from torch_migrate.verify import workspace
from torch_migrate.verify.api import Verifier
from torch_migrate.verify.model import Result, Verdict, VerifyError


@dataclass(frozen=True)
class RunReport:
    report: Report
    verdict: Verdict  # Its places are relative to `folder`, and those of "after" are in the migrated code.
    folder: Path
    runs: int  # How often the code was run.

    @property
    def is_verified(self) -> bool:
        return self.verdict.result in (Result.EQUIVALENT, Result.REPAIRED)


def migrate_with_run(
    verifier: Verifier,
    paths: Iterable[StrPath],
    command: str,
    options: Options | None = None,
    write: bool = False,
    *,
    most_runs: int,
    start: Path | None = None,
    exclude: Iterable[str] = (),
    jobs: int | None = None,
    say: Callable[[str], None] = lambda _: None,
    pins: bool = False,
) -> RunReport:
    """As `migrate_paths`. Raises ConfigError and VerifyError.

    `command` runs in a copy of `start`, which is the current folder unless it is given.
    """
    # These import NumPy, whose absence the verifier has ruled out.
    from torch_migrate.observe.session import Session
    from torch_migrate.verify.baseline import Baseline

    with opening.projects(paths, options or Options(), list(exclude), write) as projects:
        project = _only(projects)
        program = _program(project, command, (start or Path.cwd()).resolve())
        settings = replace(verifier.settings, release=project.options.release, exact=project.options.exact)
        bench, earlier_runs = verifier.bench, verifier.bench.runs
        try:
            drafter = partial(batch.draft, write=write, jobs=jobs)
            trial = Session(project, Baseline(bench, program, settings), drafter, earlier_runs + most_runs, say).run()
        finally:
            bench.clear()
        if pins:
            trial.draft.update_requirements(write, jobs)
        files = sorted(trial.draft.finish(write), key=lambda file: file.path.parts)
    return RunReport(Report(files, has_run=True), trial.verdict, program.folder, bench.runs - earlier_runs)


def _only(projects: list[Project]) -> Project:
    if len(projects) > 1:
        raise VerifyError(f"--run works on one project, and {projects[0].root} and {projects[1].root} are two")
    for path, error in projects[0].errors.items():
        if not (projects[0].root / path).exists():
            raise VerifyError(f"{path}: {error.message}")
    return projects[0]


def _program(project: Project, command: str, start: Path) -> workspace.Program:
    """The outer of the two folders is copied."""
    if start.is_relative_to(project.root):
        return workspace.of_folder(project.root, command, start.relative_to(project.root))
    if project.root.is_relative_to(start):
        return replace(workspace.of_folder(start, command), home=project.root.relative_to(start))
    raise VerifyError(f"--run starts in the current folder, which is neither in nor above {project.root}")
