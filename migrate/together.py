"""Finds the files that must go with those that a run was given, by trying ever larger runs in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from torch_migrate import rehearsal, sharing, waiting
from torch_migrate.afterwards import Afterwards, migrate_again
from torch_migrate.pipeline import migrator_for
from torch_migrate.results import FileResult
from torch_migrate.sources import writing
from torch_migrate.sources.project import Project
from torch_migrate.transforms.migrator import Migrator
from torch_migrate.transforms.model import SourceError
from torch_migrate.transforms.survey import Survey
from torch_migrate.transforms.trial import Difference, Trial

MOST_TRIALS = 6  # Each adds files. After these, the advice is to migrate the whole project.

Mark = Callable[[Afterwards, rehearsal.Run], None]


class Search:
    """`left` are the waiting files. `mark` adds a run's marks to its results. It needs a deep stack.

    The run's own migrator must have the waiting files in its scope.
    """

    def __init__(self, afterwards: Afterwards, left: set[str], mark: Mark) -> None:
        self._mark = mark
        self._actual = afterwards
        self._project = afterwards.before
        self._left = left
        self._everything = left.union(afterwards.results)
        migrator = self._unwatched() if self._project.observed else afterwards.migrator_before()
        self._before = Survey(migrator, self._everything)

    def run(self) -> tuple[dict[str, Difference], set[str]]:
        """What the run would do to other files, and all the files that must therefore go with it."""
        causes = self._differences(self._actual)
        needed, more = set[str](), causes
        for _ in range(MOST_TRIALS):
            if not more:
                return causes, needed
            needed.update(more)
            more = self._differences(self._attempt(needed))
        return causes, self._left if more else needed

    def _unwatched(self) -> Migrator:
        """To compare with the project afterwards, of which a watched run has seen nothing."""
        migrator = migrator_for(replace(self._project, observed={}), self._project.targets)
        migrator.scope = self._everything
        return migrator

    def _differences(self, afterwards: Afterwards) -> dict[str, Difference]:
        left = self._left.difference(afterwards.results)
        changed = [path for path, result in afterwards.results.items() if result.changed]
        found = dict.fromkeys(sorted(self._awaited(afterwards.results, left)), Difference())
        if changed:  # An unused import elsewhere is no reason to deny an editor its text.
            is_on_disk = not waiting.is_on_a_buffer(afterwards.before)
            after = Survey(afterwards.migrator_after(), self._everything)
            found |= Trial(self._before, after, changed, left, frees_imports=is_on_disk).differences()
        root = self._project.root
        return {path: each for path, each in found.items() if not writing.why_unwritable(root / path)}

    def _awaited(self, paths: Iterable[str], left: set[str]) -> set[str]:
        """The files without which an edit to one of these cannot be made."""
        migrator = self._before.migrator
        files = migrator.project.files
        found: set[str] = set()
        for group in migrator.groups(path for path in paths if path in files):
            members = migrator.project.group(group[0])
            if left.isdisjoint(module.path for module in members):
                continue
            for module in members:
                if migrator.project.is_target(module.path):
                    with suppress(SourceError):
                        found |= migrator.plan(module.path).facts.project.awaited
        return left.intersection(files[path].file_path for path in found)

    def _attempt(self, needed: set[str]) -> Afterwards:
        """The run that the advice would be for."""
        migrator = self._before.migrator
        named = sorted(path for path in needed.union(self._actual.results) if path in migrator.project.files)
        sources = {path: source for path, source in self._project.sources.items() if path in migrator.project.files}
        project = replace(self._project, sources=sources, targets=named, observed={})
        migrator.aim(named)
        results = {path: migrate_again(migrator, project, path) for path in named}
        project, _ = sharing.share_helpers(project, results, migrator)
        attempt = Afterwards(project, results, False, migrator)
        self._mark(attempt, _rehearse_here)
        return attempt


def _rehearse_here(later: Project, migrator: Migrator, groups: list[list[str]]) -> list[FileResult]:
    return [migrate_again(migrator, later, path) for group in groups for path in group]
