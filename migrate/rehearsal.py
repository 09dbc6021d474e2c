"""Makes a run final, by rehearsing the next one in memory and marking the files that it would change.

Migrated code can pass for old code: without its `Variable(...)`, a sum looks like one that used to give a Python
number. No rule has to foresee that. The rehearsal is the real migration of the project as this run will leave it, and
it is repeated until it changes nothing.
"""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import TYPE_CHECKING

from torch_migrate.afterwards import Afterwards
from torch_migrate.pipeline import Reviewer
from torch_migrate.results import FileResult
from torch_migrate.sources.files import SourceFile
from torch_migrate.sources.limits import with_deep_stack
from torch_migrate.sources.project import Project
from torch_migrate.transforms import marks
from torch_migrate.transforms.marks import Marks
from torch_migrate.transforms.model import Era, Finding, Kind, Outcome
from torch_migrate.transforms.project import idioms
from torch_migrate.transforms.project.circle import PLAINLY_CURRENT

if TYPE_CHECKING:
    from torch_migrate.transforms.migrator import Migrator

# Migrates these groups of a project's targets, in the way of the run that is being made final. It writes nothing.
Run = Callable[[Project, "Migrator", list[list[str]]], Iterable[FileResult]]


def make_final(afterwards: Afterwards, run: Run) -> bool:
    """Add to the results whatever marks keep `run` from changing the project again. False if none is needed."""
    if marks.RULE in afterwards.before.options.ignore:
        return False
    if not any(result.changed for result in afterwards.results.values()):
        return False
    rehearsal = _Rehearsal(afterwards, run)
    while rehearsal.adds_marks():
        pass
    return with_deep_stack(rehearsal.finish)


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
        self._remarked: Collection[str] = ()

    def adds_marks(self) -> bool:
        """Rehearse once more, and mark the files that change."""
        project = with_deep_stack(self._project)
        migrator = self._afterwards.migrator_after(project)
        groups = with_deep_stack(partial(self._unsettled_groups, migrator))
        remarked = set()
        for result in self._run(project, migrator, groups):
            path = result.path.relative_to(project.root).as_posix()
            self._latest[path] = result
            editing, doubting = _editing_rules(result), self._new_doubts(path)
            if not editing and not doubting:
                continue
            so_far = self._marks.get(path, Marks())
            self._marks[path] = so_far.against(editing, doubting, self._may_date(path))
            if self._marks[path].comments().keys() != so_far.comments().keys():
                remarked.add(path)
        self._last, self._remarked = migrator, remarked
        return bool(remarked)

    def finish(self) -> bool:
        """True if it marked a file."""
        for path, needed in self._marks.items():
            findings = self._findings_to_show(path)
            if comments := needed.comments():
                self._afterwards.add_comments(path, comments)
            if findings:
                self._afterwards.add_findings(path, findings)
        return any(needed.comments() for needed in self._marks.values())

    def _findings_to_show(self, path: str) -> list[Finding]:
        """What no mark takes away may be a real fault, which only the other edits brought to light."""
        known = _manual(self._afterwards.results[path])
        rules_known = {finding.rule for finding in known}
        held_before = {finding.rule for finding in known if finding.help == marks.HELD_HELP}
        needed = self._marks[path]

        def is_new(finding: Finding) -> bool:
            if finding.help == marks.HELD_HELP:
                return finding.rule not in held_before
            return finding.rule in needed.undeterred - rules_known

        return list(filter(is_new, _manual(self._latest[path])))

    def _project(self) -> Project:
        comments = {path: needed.comments() for path, needed in self._marks.items()}
        return self._afterwards.with_comments({path: lines for path, lines in comments.items() if lines})

    def _open_groups(self, migrator: Migrator) -> list[list[str]]:
        """Edits make no code look older. So current code that this run leaves alone, the next one does too."""

        def is_open(path: str) -> bool:
            result = self._afterwards.results[path]
            return result.changed or result.era is None or result.era.earliest < PLAINLY_CURRENT

        groups = []
        for group in migrator.groups(self._afterwards.project.targets):
            if any(map(is_open, group)):
                settled = set(migrator.lone(path for path in group if not is_open(path)))
                groups.append([path for path in group if path not in settled])
        return groups

    def _unsettled_groups(self, migrator: Migrator) -> list[list[str]]:
        """At first all, since a rule may read any file. A new comment bears on other groups only through their age."""
        groups, last = self._open_groups(migrator), self._last
        if last is None:
            return groups

        def is_affected(path: str) -> bool:
            if path in self._remarked:
                return True
            known = self._latest[path].era if path in self._latest else None  # Working it out again takes a parse.
            return _reading(migrator.era(path)) != _reading(known or last.era(path))

        return [group for group in groups if any(is_affected(file.path) for file in migrator.project.group(group[0]))]

    def _new_doubts(self, path: str) -> frozenset[str]:
        """The rules that would have more manual findings or undecided places in the next run than in this one.

        None if a mark would hide work that is left, or keep `--from` from settling the file's release.
        """
        first = self._afterwards.results[path]
        doubts = _doubts(first)
        if _manual(first) or (doubts and not (first.era and first.era.legacy)):
            return frozenset()
        return frozenset(_doubts(self._latest[path]) - doubts)

    def _may_date(self, path: str) -> bool:
        """A file that is read as today's torch would never get the edits that this run was told to leave out."""
        afterwards = self._afterwards
        findings = (located.finding for located in afterwards.results[path].findings)
        if afterwards.before.options.select or any(finding.fixable and not finding.applied for finding in findings):
            return False
        return not idioms.mark_of(afterwards.project.sources[path].raw)


def _editing_rules(result: FileResult) -> frozenset[str]:
    return frozenset(located.finding.rule for located in result.findings if result.changed and located.finding.applied)


def _manual(result: FileResult) -> list[Finding]:
    return [located.finding for located in result.findings if located.finding.kind is Kind.MANUAL]


def _doubts(result: FileResult) -> Counter[str]:
    """How many places each rule leaves to the user."""
    findings = (located.finding for located in result.findings)
    return Counter(finding.rule for finding in findings if finding.kind is Kind.MANUAL or finding.origin)


def _reading(era: Era) -> Era:
    """The part that edits depend on."""
    return dataclasses.replace(era, evidence="")
