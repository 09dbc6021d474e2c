"""A run on some of the files, or with some of the rules, can remove evidence that the rest will need."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from torch_migrate.afterwards import Afterwards
from torch_migrate.pipeline import migrator_for
from torch_migrate.transforms import marks
from torch_migrate.transforms.model import Finding, Kind, Options
from torch_migrate.transforms.project.idioms import WITNESS

if TYPE_CHECKING:
    from torch_migrate.transforms.migrator import Migrator

_RULE = "partial-migration"


def add_notes(afterwards: Afterwards) -> None:
    """Say what later runs will no longer be able to tell."""
    options, changed = afterwards.before.options, _changed_in_part(afterwards)
    if not changed or _RULE in options.ignore:
        return
    migrator = afterwards.migrator_before()
    later = migrator_for(afterwards.project, ())
    for path in changed:
        if _has_some_rules(options) and not later.era(path).legacy:
            advice = "after these edits the file no longer looks like 0.3 code: give later runs `--from 0.3`"
        else:
            advice = _advice_on_waiting_files(migrator, path)
        if advice:
            afterwards.add_findings(path, [Finding(_RULE, Kind.NOTE, *marks.TOP_OF_FILE, advice)])


def _has_some_rules(options: Options) -> bool:
    return bool(options.select) or options.safe_only


def _changed_in_part(afterwards: Afterwards) -> list[str]:
    """The files of 0.3 code that the run changes, unless it takes in every file and every rule."""
    project = afterwards.before
    if not _has_some_rules(project.options) and len(project.targets) == len(project.sources):
        return []
    return sorted(path for path, file in afterwards.results.items() if file.changed and file.era and file.era.legacy)


def _advice_on_waiting_files(migrator: Migrator, path: str) -> str:
    project = migrator.project
    waiting = [other.path for other in project.group(path) if not project.is_target(other.path) and other.era.legacy]
    if not waiting:
        return ""
    files = waiting[0]
    if len(waiting) > 1:
        files += f" and {len(waiting) - 1} more"
    return f"{files} may need to know which values here were Variables: migrate them in the same run"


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
        later = migrator_for(afterwards.with_comments(dict.fromkeys(witnesses, (WITNESS,))), ())
        return [path for path in paths if not later.era(path).legacy]

    witnesses: list[str] = []
    exposed = exposed_with([], old) if old else []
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


def _nearest(migrator: Migrator, path: str, others: list[str]) -> str:
    """One that is joined to it by imports, or else the closest in the tree of folders."""
    group = migrator.project.group

    def closeness(other: str) -> tuple[bool, int]:
        return group(other) is group(path), len(os.path.commonpath([other, path]))

    return max(others, key=closeness)
