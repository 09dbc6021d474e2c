"""Migrate code from Python. The command line is a thin layer over this module."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from torch_migrate import config, workers
from torch_migrate.config import ConfigError
from torch_migrate.pipeline import Locator, Reviewer, migrate_file
from torch_migrate.results import FileResult, Located, Migration, Place, Report
from torch_migrate.sources import limits, pins
from torch_migrate.sources.document import Remark, Script
from torch_migrate.sources.project import Project, StrPath, find_projects, project_of
from torch_migrate.transforms.model import Era, Finding, Kind, Options, SourceError

if TYPE_CHECKING:
    from torch_migrate.transforms.migrator import Migrator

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
_WORTH_A_FORK = 50_000  # Characters of code outside the largest group.


def migrate_source(text: str, options: Options = _DEFAULTS, *, path: StrPath | None = None) -> Migration:
    """Migrate a string. With `path`, it stands for that file, whose project is its context.

    Raises SourceError and ConfigError.
    """
    result = migrate_content(text, options, path=path)
    if result.error:
        raise SourceError(result.error.message, result.error.line)
    migrated = text if result.after is None else result.after.decode("utf-8", "surrogatepass")
    return Migration(migrated, result.findings, result.era or Era((2, 0), "it is excluded"), result.warnings)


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
    migrator = _migrator(project, project.targets)
    return migrate_file(migrator, source, project.options, reviewer=reviewer, place_in_output=place_in_output)


def migrate_paths(
    paths: Iterable[StrPath],
    options: Options = _DEFAULTS,
    write: bool = False,
    *,
    exclude: Iterable[str] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
    reviewer: Reviewer | None = None,
) -> Report:
    """Migrate files and folders, each with its project as context and its project's settings under `options`.

    Findings are placed in the files as they are when this returns. Raises ConfigError; a fault of one file is that
    file's `error`.
    """
    projects = find_projects([paths] if isinstance(paths, str) else paths, options, list(exclude))
    total = sum(len(project.targets) for project in projects)
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1
        if progress:
            progress(done, total)

    files = [file for project in projects for file in _migrate_project(project, write, jobs, advance, reviewer)]
    return Report(sorted(files, key=lambda file: file.path.parts))


def era_of(path: StrPath, options: Options = _DEFAULTS) -> Era:
    """The torch release that a file was written for. Raises SourceError and ConfigError."""
    project, name = _around(path, options)
    return limits.with_deep_stack(lambda: _migrator(project, [name]).era(name))


def facts_of(path: StrPath, options: Options = _DEFAULTS) -> tuple[Era, list[tuple[Place, str, str]]]:
    """A file's era, and for each value its place, its code and what the analysis believes of it."""
    project, name = _around(path, options)
    source = project.sources[name]

    def work() -> tuple[Era, list[tuple[Place, str, str]]]:
        locator = Locator(source.repair().text, source.document())
        migrator = _migrator(project, [name])
        facts = [(locator.place(line, at, line, at + 1), code, fact) for line, at, code, fact in migrator.facts(name)]
        return migrator.era(name), facts

    return limits.with_deep_stack(work)


def _around(path: StrPath, options: Options) -> tuple[Project, str]:
    project = project_of(path, None, options)
    name = Path(path).resolve().relative_to(project.root).as_posix()
    if name not in project.sources:
        raise SourceError(project.errors.get(name, Remark("not a Python file or a notebook")).message)
    return project, name


def _migrator(project: Project, targets: Collection[str]) -> Migrator:
    from torch_migrate.transforms.migrator import Migrator

    return Migrator(project.sources.values(), project.pins, project.options, frozenset(targets))


def _migrate_project(
    project: Project, write: bool, jobs: int | None, advance: Callable[[], None], reviewer: Reviewer | None
) -> Iterable[FileResult]:
    from torch_migrate.sources import writing

    root = project.root
    results = {path: FileResult(root / path, root, error=error) for path, error in project.errors.items()}
    warnings = dict(project.warnings)
    unwritable = {}
    if write:
        finished, failures = writing.recover(root)
        writing.discard(root, project.staged)
        warnings |= dict.fromkeys(finished, Remark("written now, to finish a `fix` that was interrupted"))
        warnings |= {path: Remark(f"left by a `fix` that was interrupted: {why}") for path, why in failures.items()}
        unwritable = {path: why for path in project.targets if (why := writing.why_unwritable(root / path))}
    elif (root / writing.JOURNAL).exists():
        warnings[writing.JOURNAL] = Remark("a `fix` was interrupted: run it again to finish")

    groups: list[list[str]] = []
    if project.targets:
        migrator = _migrator(project, set(project.targets) - set(unwritable))
        groups = migrator.groups(project.targets)
        with contextlib.closing(_migrate_groups(project, migrator, groups, jobs, reviewer, write)) as stream:
            for result in stream:
                results[result.path.relative_to(root).as_posix()] = result
                advance()

    if write:  # Only now: every file's migration needed the old text of the others.
        failures = {path: f"cannot write: {why}" for path, why in unwritable.items() if results[path].changed}
        changes = [
            [
                writing.Change(path, cast(bytes, results[path].before), cast(bytes, results[path].after))
                for path in group
                if results[path].changed and path not in failures
            ]
            for group in groups
        ]
        for path, why in (failures | writing.commit(root, changes)).items():
            results[path] = FileResult(root / path, root, error=Remark(why))
        for result in results.values():
            result.written = result.changed

    for path, text in project.requirements.items() if project.options.enables(pins.STALE_PIN_RULE) else ():
        if notes := pins.stale(text):
            result = results.setdefault(path, FileResult(root / path, root, is_code=False))
            result.findings += map(Locator(text, Script(text)).locate, notes)
    for path, warning in warnings.items():
        results.setdefault(path, FileResult(root / path, root, is_code=False)).warnings.append(warning)
    return results.values()


def _migrate_groups(
    project: Project,
    migrator: Migrator,
    groups: list[list[str]],
    jobs: int | None,
    reviewer: Reviewer | None,
    place_in_output: bool,
) -> Generator[FileResult, None, None]:
    def work(group: Sequence[str]) -> Iterator[FileResult]:
        for path in group:
            source = project.sources[path]
            yield migrate_file(migrator, source, project.options, reviewer=reviewer, place_in_output=place_in_output)
        migrator.forget(group[0])
        for path in group:
            project.sources[path].release()

    def died(path: str, how: str) -> FileResult:
        return FileResult(project.root / path, project.root, error=Remark(f"the worker process died ({how})"))

    if jobs is None:
        spare = sum(len(project.sources[path].raw) for group in groups[1:] for path in group)
        jobs = min(workers.cores(), 1 + spare // _WORTH_A_FORK, 8)
    if jobs > 1 and len(groups) > 1 and workers.can_fork():
        yield from workers.run(groups, work, died, jobs)
    else:
        for group in groups:
            yield from work(group)
