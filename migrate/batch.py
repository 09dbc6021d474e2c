"""Migrate all of a project's targets, a group of related files at a time, and then write them."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING

from torch_migrate import origins, refusal, rehearsal, sharing, steps, waiting
from torch_migrate.afterwards import Afterwards
from torch_migrate.pipeline import Reviewer, migrator_for
from torch_migrate.results import FileResult
from torch_migrate.schedule import Say, Schedule
from torch_migrate.sources import limits, pins, writing
from torch_migrate.sources.document import Remark
from torch_migrate.sources.project import Project

if TYPE_CHECKING:
    from torch_migrate.transforms.migrator import Migrator


@dataclasses.dataclass
class Draft:
    """A project's migration, in memory."""

    project: Project
    results: dict[str, FileResult]
    groups: list[list[str]]
    unwritable: dict[str, str]

    def update_requirements(self, write: bool, jobs: int | None, reviewer: Reviewer | None = None) -> None:
        """What `--pins` adds. `write` says that it is going to be written."""
        from torch_migrate.requirements.update import Update

        project, results = self.project, self.results
        if refusal.is_refused(results.values()):
            return
        new_pins = limits.with_deep_stack(lambda: Update(project, results, self.unwritable, write).run())
        if any(result.changed and result.summary for result in results.values()):
            self.groups = [list(results)]  # New pins must not be written without the code that they are for.
        if new_pins != project.pins:  # The next run dates the code by them.
            rewritten = {
                path: results[path]
                for path in project.targets
                if not results[path].error and path not in self.unwritable
            }
            later = dataclasses.replace(project, pins=new_pins, targets=list(rewritten))
            rehearsal.make_final(Afterwards(later, rewritten, write), _rehearser(jobs, reviewer))
        self.project = dataclasses.replace(project, requirements={})  # They need no notes now.

    def finish(self, write: bool) -> list[FileResult]:
        """Write it if asked to, and add what there is to say of other files than its code."""
        project, results, root = self.project, self.results, self.project.root
        if write:  # Only now: every file's migration needed the old text of the others.
            _write(project, self.groups, results, self.unwritable)
        if project.requirements and project.options.enables(pins.STALE_PIN_RULE):
            _add_stale_pins(project, results)
        if any("torchtext" in text or "zipline" in text for text in project.requirements.values()):
            from torch_migrate.requirements import dead_imports

            dead_imports.settle_as_listed(results, project.requirements)
        for path, warning in project.warnings.items():
            results.setdefault(path, FileResult(root / path, root, is_code=False)).warnings.append(warning)
        origins.locate(project, results.values())
        return list(results.values())


def migrate_project(
    project: Project, write: bool, jobs: int | None, advance: Callable[[], None], reviewer: Reviewer | None
) -> list[FileResult]:
    """`advance` is called once for each target."""
    return draft(project, write, jobs, advance, reviewer).finish(write)


def draft(
    project: Project,
    write: bool,
    jobs: int | None,
    advance: Callable[[], None] = lambda: None,
    reviewer: Reviewer | None = None,
    say: Say | None = None,
) -> Draft:
    """`write` says that it is going to be written."""
    root = project.root
    unwritable = {path: why for path in project.targets if write and (why := writing.why_unwritable(root / path))}
    results = {path: FileResult(root / path, root, error=error) for path, error in project.errors.items()}
    left = waiting.files(project, project.targets)
    migrator = None

    def migrate(paths: list[str], staying: Collection[str], advance: Callable[[], None]) -> list[list[str]]:
        nonlocal migrator
        if not paths:
            return []
        migrator = migrator_of_run(project, staying)
        groups = migrator.groups(paths)
        with contextlib.closing(Schedule(project, migrator, jobs, reviewer, write, say).run(groups)) as stream:
            for result in stream:
                results[result.path.relative_to(root).as_posix()] = result
                advance()
        return groups

    groups = migrate(project.targets, unwritable, advance)
    # A file that failed stays as it is, and may need what the edits to the rest of its group took away.
    failed = {path for path in project.targets if results[path].error}
    shaken = [path for group in groups if failed.intersection(group) for path in group if results[path].changed]
    migrate(shaken, {*failed, *unwritable}, lambda: None)
    rewritten = [path for path in project.targets if not results[path].error and path not in unwritable]
    shared, together = sharing.share_helpers(dataclasses.replace(project, targets=rewritten), results, migrator)
    conclude(shared, results, jobs, reviewer, write, migrator if left else None, say)
    return Draft(dataclasses.replace(project, sources=shared.sources), results, _joined(groups, together), unwritable)


def migrator_of_run(project: Project, staying: Collection[str] = ()) -> Migrator:
    """It gives each target the very edits that a run on the whole project would. Those `staying` are not rewritten."""
    migrator = migrator_for(project, set(project.targets).difference(staying))
    if left := waiting.files(project, project.targets):
        migrator.scope = left.union(project.targets)
    return migrator


def _joined(groups: list[list[str]], together: list[list[str]]) -> list[list[str]]:
    """The groups, merged so that each of these lists of files lies within one."""
    for paths in together:
        touched = [group for group in groups if not set(paths).isdisjoint(group)]
        merged = list(dict.fromkeys(itertools.chain(paths, *touched)))
        groups = [merged, *(group for group in groups if group not in touched)]
    return groups


def conclude(
    project: Project,
    results: dict[str, FileResult],
    jobs: int | None,
    reviewer: Reviewer | None,
    place_in_output: bool,
    migrator: Migrator | None = None,
    say: Say | None = None,
) -> None:
    """Add to the results of the project's targets the marks and notes that later runs call for, or refuse the run.

    `migrator` is the one that gave these results, if it is at hand.
    """
    afterwards = Afterwards(project, {path: results[path] for path in project.targets}, place_in_output, migrator)
    steps.conclude(afterwards, results, _rehearser(jobs, reviewer, say))


def _rehearser(jobs: int | None, reviewer: Reviewer | None, say: Say | None = None) -> rehearsal.Run:
    def announce(activity: str) -> None:
        if say:
            say(f"trying a second run, {activity}")

    def run(later: Project, migrator: Migrator, groups: list[list[str]]) -> Iterable[FileResult]:
        results, total = [], sum(map(len, groups))
        for result in Schedule(later, migrator, jobs, rehearsal.of_edits_only(reviewer), say=announce).run(groups):
            results.append(result)
            announce(f"{len(results):,} of {total:,} files")
        return results

    return run


def _add_stale_pins(project: Project, results: dict[str, FileResult]) -> None:
    from torch_migrate.requirements import notes  # It loads `packaging`.

    for path, text in project.requirements.items():
        if found := notes.stale(path, text):
            results.setdefault(path, FileResult(project.root / path, project.root, is_code=False)).findings += found


def _write(
    project: Project, groups: list[list[str]], results: dict[str, FileResult], unwritable: dict[str, str]
) -> None:
    failures = {path: f"cannot write: {why}" for path, why in unwritable.items() if results[path].changed}
    changes = {
        path: writing.Change(path, None if result.is_new else result.before, result.after)
        for path, result in results.items()
        if result.before is not None and result.after is not None and path not in failures
    }
    failures |= writing.commit(project.root, ([changes[path] for path in group if path in changes] for group in groups))
    for path, why in failures.items():
        results[path] = FileResult(project.root / path, project.root, error=Remark(why))
    for result in results.values():
        result.written = result.changed
