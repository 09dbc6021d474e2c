"""Which release of torch a file was written for.

A file's own idioms outrank the project's pin, and the pin outranks the idioms of other files.
"""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Sequence

from torch_migrate.transforms.model import Era, Pin, Release
from torch_migrate.transforms.project.idioms import Idioms

LEGACY = (0, 3)
AFTER_LEGACY = (0, 4)
MODERN = (2, 0)


def decide(own: Idioms, stated: Release | None, pin: Pin | None, of_project: Callable[[], Era]) -> Era:
    """`stated` is the user's `--from`. `of_project` reads every file, so it is called only if it is needed."""
    if own.marked:
        return Era(MODERN, "it is marked as migrated")
    if stated:
        return Era(stated, "--from, or `from` in the configuration")
    is_pinned_later = pin is not None and pin.release >= AFTER_LEGACY
    if own.new and not own.any_old and not is_pinned_later:
        return Era(MODERN, f"it uses `{own.new}`, which 0.3 lacks")
    if not own.new and (own.only_old or (own.old and not is_pinned_later)):
        return Era(LEGACY, f"it uses `{own.any_old}` and nothing that 0.3 lacks")
    if pin:
        major, minor = pin.release
        return Era(pin.release, f"{pin.path}:{pin.line} asks for torch {major}.{minor}")
    project = of_project()
    if own.any_old and not project.legacy:
        return Era(AFTER_LEGACY, f"it uses both `{own.any_old}` and `{own.new}`")
    return project


def nearest_pin(path: str, pins: Iterable[Pin]) -> Pin | None:
    """The deepest of those in or above the file's folder."""
    above = [pin for pin in pins if path.startswith(posixpath.join(posixpath.dirname(pin.path), ""))]
    return max(above, key=lambda pin: pin.path.count("/"), default=None)


def vote(files: Sequence[Idioms]) -> Era:
    """The age of a project, by the idioms of its files."""
    if any(own.is_witness for own in files):
        return Era(LEGACY, "another file of the project is marked as migrated from 0.3")
    old = sum(1 for own in files if own.any_old and not own.new)
    new = sum(1 for own in files if own.new and not own.only_old)
    if not old and not new:
        return Era(MODERN, "no pin or idiom shows its age; pass --from 0.3 if it is that old")
    return Era(LEGACY if old > new else MODERN, f"the project's files with 0.3 idioms: {old}; with later ones: {new}")
