"""Makes a run final, by rehearsing the next one in memory and marking the files that it would change.

Migrated code can pass for old code: without its `Variable(...)`, a sum looks like one that used to give a Python
number. No rule has to foresee that. The rehearsal is the real migration of the project as this run will leave it, and
it is repeated until it changes nothing.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import TYPE_CHECKING

from torch_migrate.afterwards import Afterwards
from torch_migrate.pipeline import Reviewer, migrator_for
from torch_migrate.results import FileResult
from torch_migrate.sources.files import SourceFile
from torch_migrate.sources.limits import with_deep_stack
from torch_migrate.sources.project import Project
from torch_migrate.transforms import marks
from torch_migrate.transforms.marks import Marks
from torch_migrate.transforms.model import UNDECIDED, Era, Outcome

if TYPE_CHECKING:
    from torch_migrate.transforms.migrator import Migrator

# Migrates these groups of a project's targets, in the way of the run that is being made final. It writes nothing.
Run = Callable[[Project, "Migrator", list[list[str]]], Iterable[FileResult]]


def make_final(afterwards: Afterwards, run: Run) -> None:
    """Add to the results whatever marks keep `run` from changing the project again."""
    if marks.RULE in afterwards.before.options.ignore:
        return
    if not any(result.changed for result in afterwards.results.values()):
        return
    rehearsal = _Rehearsal(afterwards, run)
    while rehearsal.adds_marks():
        pass
    with_deep_stack(rehearsal.finish)


def of_edits_only(reviewer: Reviewer | None) -> Reviewer | None:
    """For a rehearsal. What the reviewer would withhold again needs no mark, and it is asked about nothing else."""
    if reviewer is None:
        return None

    def review(migrator: Migrator, source: SourceFile, outcome: Outcome) -> tuple[Outcome, object]:
        if outcome.text == source.repair().text:
            return outcome, None
        return reviewer(migrator, source, outcome)

    return review


class _Rehearsal:
    def __init__(self, afterwards: Afterwards, run: Run) -> None:
        self._afterwards = afterwards
        self._run = run
        self._marks: dict[str, Marks] = {}
        self._latest: dict[str, FileResult] = {}  # What the next run makes of each file, with the marks so far.
        self._last: Migrator | None = None
        self._newly_marked: Collection[str] = ()

    def adds_marks(self) -> bool:
        """Rehearse once more, and mark the files that change."""
        project = with_deep_stack(self._project)
        migrator = migrator_for(project, project.targets)
        groups = with_deep_stack(partial(self._unsettled_groups, migrator, project.targets))
        needed = {}
        for result in self._run(project, migrator, groups):
            path = result.path.relative_to(project.root).as_posix()
            self._latest[path] = result
            so_far = self._marks.get(path, Marks())
            if result.changed and (rules := _editing_rules(result) - so_far.held):
                needed[path] = so_far.against(rules, self._may_date(path))
        self._marks |= needed
        self._last, self._newly_marked = migrator, needed
        return bool(needed)

    def finish(self) -> None:
        for path, needed in self._marks.items():
            self._afterwards.add_comments(path, needed.comments())
            # An edit that is held may be a right repair, which only the other edits brought to light.
            found = (located.finding for located in self._latest[path].findings)
            held = [finding for finding in found if finding.rule in needed.held and finding.help == marks.HELD_HELP]
            self._afterwards.add_findings(path, held)

    def _project(self) -> Project:
        project = self._afterwards.with_comments({path: needed.comments() for path, needed in self._marks.items()})
        # That rule never edits, so it would only cost time.
        options = dataclasses.replace(project.options, ignore=project.options.ignore | {UNDECIDED})
        return dataclasses.replace(project, options=options)

    def _unsettled_groups(self, migrator: Migrator, targets: list[str]) -> list[list[str]]:
        """At first all, since a rule may read any file. A new comment bears on other groups only through their age."""
        groups, last = migrator.groups(targets), self._last
        if last is None:
            return groups

        def is_affected(path: str) -> bool:
            return path in self._newly_marked or _reading(migrator.era(path)) != _reading(last.era(path))

        return [group for group in groups if any(is_affected(file.path) for file in migrator.project.group(group[0]))]

    def _may_date(self, path: str) -> bool:
        """A file that is read as today's torch would never get the edits that this run was told to leave out."""
        afterwards = self._afterwards
        findings = (located.finding for located in afterwards.results[path].findings)
        if afterwards.before.options.select or any(finding.fixable and not finding.applied for finding in findings):
            return False
        return not marks.is_dated(afterwards.project.sources[path].raw)


def _editing_rules(result: FileResult) -> frozenset[str]:
    return frozenset(located.finding.rule for located in result.findings if located.finding.applied)


def _reading(era: Era) -> Era:
    """The part that edits depend on."""
    return dataclasses.replace(era, evidence="")
