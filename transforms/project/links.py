"""Imports follow symbolic links, so one module may have several paths."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping


class Links:
    """`targets` gives what each link leads to in the end. All paths are relative to the project's root."""

    def __init__(self, targets: Mapping[str, str]) -> None:
        self._targets = dict(targets)
        for link, target in targets.items():
            if link.endswith(".py"):  # An import names it without the suffix.
                self._targets[link.removesuffix(".py")] = target.removesuffix(".py").removesuffix("/__init__")

    @property
    def paths(self) -> list[str]:
        """Of the links themselves. One to a Python file is also there without its suffix."""
        return list(self._targets)

    def follow(self, path: str) -> str:
        """The same path with no link in it."""
        if not self._targets:
            return path
        followed = ""
        for name in path.split("/"):
            followed = posixpath.join(followed, name)
            followed = self._targets.get(followed, followed)
        return followed
