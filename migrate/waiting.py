"""The files that a run was not given, and that a later one may migrate."""

from __future__ import annotations

from collections.abc import Iterable

from torch_migrate.sources.project import Project

RULE = "partial-migration"


def files(project: Project, named: Iterable[str]) -> set[str]:
    """Those whose edits this run must leave possible. There are none if it is told not to mind."""
    if RULE in project.options.ignore:
        return set()
    return {path for path in project.sources.keys() - named if not project.is_excluded(path)}


def is_on_a_buffer(project: Project) -> bool:
    """The run was given a text, as on standard input, and so can change no other file."""
    if project.observed:  # A watched run holds on to the texts that it read from the disk.
        return False
    return len(project.targets) == 1 and project.sources[project.targets[0]].content is not None
