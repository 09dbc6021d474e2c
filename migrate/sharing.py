"""Lets a helper stand once in a package, in a module of its own, where a run would put it into several files."""

from __future__ import annotations

import dataclasses
import os
from collections import Counter

from torch_migrate.pipeline import SharingResult
from torch_migrate.results import FileResult
from torch_migrate.sources import writing
from torch_migrate.sources.project import Project


def share_helpers(project: Project, results: dict[str, FileResult]) -> tuple[Project, list[list[str]]]:
    """Change the results of the project's targets, and add one for each module of helpers that is made or extended.

    Returns the project with those modules, and for each of them the files that must be written with it.
    """
    users_by_home: dict[str, dict[str, SharingResult]] = {}
    for path in project.targets:
        if isinstance(result := results[path], SharingResult):
            users_by_home.setdefault(result.home, {})[path] = result
    project = dataclasses.replace(project, sources=dict(project.sources), targets=list(project.targets))
    joined = []
    for home, users in sorted(users_by_home.items()):
        users = _without_namesakes(users)
        if not users or not _may_write(project, home, results):
            continue
        if home not in project.sources and not _has_repeats(users):
            continue
        results[home] = _result_of_home(project, home, results.get(home), users)
        results |= {path: user.importing for path, user in users.items()}
        joined.append([home, *users])
    return project, joined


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
