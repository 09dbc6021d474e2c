"""Lets a helper stand once in a package, in a module of its own, where a run would put it into several files."""

from __future__ import annotations

import dataclasses
import os
import posixpath
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from torch_migrate import waiting
from torch_migrate.afterwards import migrate_again
from torch_migrate.pipeline import SharingResult
from torch_migrate.results import FileResult
from torch_migrate.sources import limits, writing
from torch_migrate.sources.project import Project

if TYPE_CHECKING:
    from torch_migrate.transforms.migrator import Migrator


def share_helpers(
    project: Project, results: dict[str, FileResult], migrator: Migrator | None = None
) -> tuple[Project, list[list[str]]]:
    """Change the results of the project's targets, and add one for each module of helpers that is made or extended.

    A new module is the one that a run on the whole project would make, if `migrator` has the waiting files in scope.
    Returns the project with those modules, and for each of them the files that must be written with it.
    """
    users_by_home: dict[str, dict[str, SharingResult]] = {}
    for path in project.targets:
        if isinstance(result := results[path], SharingResult):
            users_by_home.setdefault(result.home, {})[path] = result
    project = dataclasses.replace(project, sources=dict(project.sources), targets=list(project.targets))
    joined = []
    for home, users in sorted(users_by_home.items()):
        if not _may_write(project, home, results):
            continue
        is_new = home not in project.sources
        later = limits.with_deep_stack(partial(_later_users, project, results, migrator, home)) if is_new else {}
        everyone = _without_namesakes(dict(sorted((users | later).items())))
        users = {path: user for path, user in users.items() if path in everyone}
        if not users or (is_new and not _has_repeats(everyone)):
            continue
        results[home] = _result_of_home(project, home, results.get(home), everyone)
        results |= {path: user.importing for path, user in users.items()}
        joined.append([home, *users])
    return project, joined


def _later_users(
    project: Project, named: Iterable[str], migrator: Migrator | None, home: str
) -> dict[str, SharingResult]:
    """The waiting files that will want helpers from this module. Their own runs could not add to it."""
    package = posixpath.join(posixpath.dirname(home), "")
    left = waiting.files(project, named)
    paths = [path for path in left if path.startswith(package) and path.endswith(".py")]
    if migrator is None or not paths:
        return {}
    rewritten = migrator.project.targets or ()
    migrator.aim(left.union(rewritten))
    # In a large group of current code, each file would need an analysis of its own.
    found = {path: migrate_again(migrator, project, path) for path in paths if not migrator.lone([path])}
    migrator.aim(rewritten)
    return {path: each for path, each in found.items() if isinstance(each, SharingResult) and each.home == home}


def _without_namesakes(users: dict[str, SharingResult]) -> dict[str, SharingResult]:
    """A helper may differ with a file's release. The first form keeps the name; a file with another defines its own."""
    codes: dict[str, str] = {}
    kept = {}
    for path, user in users.items():
        own = {helper.name: helper.code for helper in user.helpers}
        if len(own) == len(user.helpers) and all(codes.get(name, code) == code for name, code in own.items()):
            codes |= own
            kept[path] = user
    return kept


def _has_repeats(users: dict[str, SharingResult]) -> bool:
    uses = Counter(helper for user in users.values() for helper in user.helpers)
    return max(uses.values()) > 1


def _may_write(project: Project, home: str, results: dict[str, FileResult]) -> bool:
    """One that exists is extended only if it is among the files that were asked for, and needs no edit of its own."""
    if home in project.sources:
        return home in project.targets and not results[home].changed
    location = project.root / home
    return not os.path.lexists(location) and not writing.why_unwritable(location.parent)


def _result_of_home(
    project: Project, home: str, so_far: FileResult | None, users: dict[str, SharingResult]
) -> FileResult:
    """A new module is added to the project, empty, as if it had been there."""
    from torch_migrate.transforms.apply import shared_helpers

    result = so_far or FileResult(project.root / home, project.root, is_new=True)
    if result.is_new:
        project.add(home, b"")
        project.targets.append(home)
    document = project.sources[home].document()
    text = shared_helpers.extended(document.text, (helper for user in users.values() for helper in user.helpers))
    result.before, result.after = document.data, document.render(text)
    if result.is_new and all(b"\r\n" in (user.before or b"") for user in users.values()):
        result.after = result.after.replace(b"\n", b"\r\n")
    return result
