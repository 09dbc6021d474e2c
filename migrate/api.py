"""Migrate code from Python. The command line is a thin layer over this module."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from torch_migrate import batch, config, opening, origins
from torch_migrate.collecting import rare_collections
from torch_migrate.config import ConfigError
from torch_migrate.pipeline import Locator, Reviewer, migrate_file, migrator_for
from torch_migrate.results import FileResult, Located, Migration, Place, Report
from torch_migrate.sources import limits
from torch_migrate.sources.document import Remark, quotable
from torch_migrate.sources.project import Project, StrPath, project_of
from torch_migrate.transforms.model import MODERN, Era, Finding, Kind, Options, SourceError

__all__ = [
    "ConfigError",
    "Era",
    "FileResult",
    "Finding",
    "Kind",
    "Located",
    "Migration",
    "Options",
    "Place",
    "Report",
    "SourceError",
    "era_of",
    "facts_of",
    "migrate_content",
    "migrate_paths",
    "migrate_source",
]

Progress = Callable[[int, int], None]  # Files done, and files in all.

_DEFAULTS = Options()


def migrate_source(text: str, options: Options = _DEFAULTS, *, path: StrPath | None = None) -> Migration:
    """Migrate a string. With `path`, it stands for that file, whose project is its context.

    Raises SourceError and ConfigError.
    """
    result = migrate_content(text, options, path=path)
    if result.error:
        raise SourceError(result.error.message, result.error.line)
    migrated = text if result.after is None else result.after.decode("utf-8", "surrogatepass")
    return Migration(migrated, result.findings, result.era or Era(MODERN, "it is excluded"), result.warnings)


@rare_collections()
def migrate_content(
    content: bytes | str,
    options: Options = _DEFAULTS,
    *,
    path: StrPath | None = None,
    exclude: Iterable[str] = (),
    reviewer: Reviewer | None = None,
    place_in_output: bool = False,
) -> FileResult:
    """Like `migrate_source`, for bytes in any encoding too, and with faults in the result. Raises ConfigError."""
    if path is None:
        project = Project(Path.cwd(), config.Settings().under(options), targets=["stdin.py"])
        project.add("stdin.py", content)
    else:
        project = project_of(path, content, options, exclude)
    source = next(source for source in project.sources.values() if source.content is not None)
    if not project.targets:
        return FileResult(source.location, project.root)
    migrator = batch.migrator_of_run(project)
    result = migrate_file(migrator, source, project.options, reviewer=reviewer, place_in_output=place_in_output)
    batch.conclude(project, {source.path: result}, 1, reviewer, place_in_output, migrator)
    origins.locate(project, [result], in_output=place_in_output)
    return result


@rare_collections()
def migrate_paths(
    paths: Iterable[StrPath],
    options: Options = _DEFAULTS,
    write: bool = False,
    *,
    exclude: Iterable[str] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
    reviewer: Reviewer | None = None,
    pins: bool = False,
    say: Callable[[str], None] | None = None,
) -> Report:
    """Migrate files and folders, each with its project as context and its project's settings under `options`.

    With `pins`, the requirements are brought up to date too. `say` hears how far a step is that finishes no file.
    Findings are placed in the files as they are when this returns. Raises ConfigError; a fault of one file is that
    file's `error`.
    """
    done = total = 0

    def advance() -> None:
        nonlocal done
        done += 1
        if progress:
            progress(done, total)

    files = []
    with opening.projects([paths] if isinstance(paths, str) else paths, options, list(exclude), write) as projects:
        total = sum(len(project.targets) for project in projects)
        if progress:
            progress(0, total)
        for project in projects:
            draft = batch.draft(project, write, jobs, advance, reviewer, say)
            if pins:
                draft.update_requirements(write, jobs, reviewer)
            files += draft.finish(write)
    return Report(sorted(files, key=lambda file: file.path.parts))


@rare_collections()
def era_of(path: StrPath, options: Options = _DEFAULTS) -> Era:
    """The torch release that a file was written for. Raises SourceError and ConfigError."""
    project, name = _around(path, options)
    return limits.with_deep_stack(lambda: migrator_for(project, [name]).era(name))


@rare_collections()
def facts_of(path: StrPath, options: Options = _DEFAULTS) -> tuple[Era, list[tuple[Place, str, str]]]:
    """A file's era, and for each value its place, its code and what the analysis believes of it."""
    project, name = _around(path, options)
    source = project.sources[name]

    def work() -> tuple[Era, list[tuple[Place, str, str]]]:
        document = source.document()
        locator = Locator(source.repair().text, document)
        migrator = migrator_for(project, [name])
        facts = []
        for line, column, code, belief in migrator.facts(name):
            place = locator.place(line, column, line, column + 1)
            facts.append((place, quotable(document, code), quotable(document, belief)))
        return migrator.era(name), facts

    return limits.with_deep_stack(work)


def _around(path: StrPath, options: Options) -> tuple[Project, str]:
    project = project_of(path, None, options)
    name = Path(path).resolve().relative_to(project.root).as_posix()
    if name not in project.sources:
        raise SourceError(project.errors.get(name, Remark("not a Python file or a notebook")).message)
    return project, name
