"""A run on some of the files, or with some of the rules, can remove evidence that the rest will need."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from torch_migrate.afterwards import Afterwards
from torch_migrate.transforms import marks
from torch_migrate.transforms.model import UNDECIDED, Finding, Kind, Options
from torch_migrate.transforms.project import focus
from torch_migrate.transforms.project.idioms import WITNESS
from torch_migrate.waiting import RULE

if TYPE_CHECKING:
    from torch_migrate.transforms.migrator import Migrator


def add_notes(afterwards: Afterwards) -> None:
    """Say where later runs, with the other rules, will no longer be able to tell a file's age."""
    options = afterwards.before.options
    if not _has_some_rules(options) or RULE in options.ignore:
        return
    advice = "after these edits the file no longer looks like 0.3 code: give later runs `--from 0.3`"
    for path in _changed_in_part(afterwards):
        if not afterwards.migrator_after().era(path).legacy:
            afterwards.add_findings(path, [Finding(RULE, Kind.NOTE, *marks.TOP_OF_FILE, advice)])


def _has_some_rules(options: Options) -> bool:
    return bool(options.select) or options.safe_only


def _changed_in_part(afterwards: Afterwards) -> list[str]:
    """The files of 0.3 code that the run changes, unless it takes in every file and every rule."""
    project = afterwards.before
    if not _has_some_rules(project.options) and len(project.targets) == len(project.sources):
        return []
    return sorted(path for path, file in afterwards.results.items() if file.changed and file.era and file.era.legacy)


def add_witnesses(afterwards: Afterwards) -> bool:
    """Once this run has removed idioms or added marks, a file that it leaves alone may pass for later code.

    True if a file was marked to prevent that.
    """
    options, changed = afterwards.before.options, _changed_in_part(afterwards)
    if not changed or _has_some_rules(options) or marks.RULE in options.ignore:
        return False
    migrator = afterwards.migrator_before()
    project = migrator.project
    joined = {other.path for group in migrator.groups(changed) for other in project.group(group[0])}
    left = (file for path, file in project.files.items() if not project.is_target(path))
    old = [file.path for file in left if (file.mentions_torch or file.path in joined) and file.era.legacy]

    def exposed_with(witnesses: list[str], paths: list[str]) -> list[str]:
        later = afterwards.migrator_after(afterwards.with_comments(dict.fromkeys(witnesses, (WITNESS,))))
        return [path for path in paths if not later.era(path).legacy]

    witnesses: list[str] = []
    exposed = _in_need_of_their_age(afterwards, exposed_with([], old)) if old else []
    for candidate in dict.fromkeys(_nearest(migrator, path, changed) for path in exposed):
        still = exposed_with([*witnesses, candidate], exposed)
        if still != exposed:
            witnesses.append(candidate)
            exposed = still
        if not exposed:
            break
    reason = "files that are still to be migrated show their age only through this one"
    for path in witnesses:
        afterwards.add_comments(path, {WITNESS: reason})
    return bool(witnesses)


def _in_need_of_their_age(afterwards: Afterwards, paths: list[str]) -> list[str]:
    """Those of these files that would get other edits, or lose a finding. One that is migrated already does not."""
    from torch_migrate.transforms.survey import Survey

    migrator = afterwards.migrator_before()
    before, after = (
        Survey(each, afterwards.before.sources, strict=True) for each in (migrator, afterwards.migrator_after())
    )

    def is_in_need(path: str) -> bool:
        is_analysed = migrator.scope is None or path in migrator.scope
        if not is_analysed and focus.is_large(migrator.project.group(path)):
            return True  # It would take long to tell, and a witness does no harm.
        old, new = before.tasks(path), after.tasks(path)
        return bool(old - new) or any(task.key[0] != UNDECIDED for task in new - old)

    return [path for path in paths if not afterwards.before.is_excluded(path) and is_in_need(path)]


def _nearest(migrator: Migrator, path: str, others: list[str]) -> str:
    """One that is joined to it by imports, or else the closest in the tree of folders."""
    group = migrator.project.group

    def closeness(other: str) -> tuple[bool, int]:
        return group(other) is group(path), len(os.path.commonpath([other, path]))

    return max(others, key=closeness)
