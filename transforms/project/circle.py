"""The evidence of age that some files share. Each answer reads no more of them than it needs."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import Protocol

from torch_migrate.transforms.model import LEGACY, TODAY, Dialect, Release
from torch_migrate.transforms.project import idioms, timeline
from torch_migrate.transforms.project.idioms import Idioms

# The last change of meaning that a rule undoes came before this, so there is no need to look for anything newer.
PLAINLY_CURRENT = (1, 7)
# Characters: about 50,000 lines. In a larger group nearly everything leads to everything, and it is analysed more
# coarsely, or the time would grow much faster than the code.
LARGE_GROUP = 2_000_000

_FUNCTION_NAME = re.compile(r"def[ \t]+(\w+)")


class Member(Protocol):
    """What is asked of a module."""

    path: str

    @property
    def raw(self) -> str: ...
    @property
    def imports_torch(self) -> bool: ...
    @property
    def mark(self) -> str: ...
    @property
    def may_be_old(self) -> bool: ...
    @property
    def idioms(self) -> Idioms: ...
    @property
    def dialect(self) -> Dialect: ...
    @property
    def committed(self) -> date | None: ...
    @property
    def imports(self) -> Sequence[Member]: ...
    @property
    def importers(self) -> Sequence[Member]: ...
    @property
    def circle(self) -> Circle: ...
    @property
    def neighbours(self) -> Circle: ...
    @property
    def nearest_torch(self) -> Circle: ...
    @property
    def everything(self) -> Circle: ...


def reached(start: Member, links: Callable[[Member], Iterable[Member]]) -> Iterator[Member]:
    """The other files to which these links lead, the nearest first."""
    found, seen = [start], {start.path}
    for file in found:
        for other in links(file):
            if other.path not in seen:
                seen.add(other.path)
                found.append(other)
                yield other


class Circle:
    def __init__(self, files: Iterable[Member]) -> None:
        self._files = sorted(files, key=lambda file: file.path)

    @cached_property
    def witness(self) -> Member | None:
        return next((file for file in self._files if file.mark == idioms.WITNESS), None)

    @cached_property
    def old(self) -> list[Member]:
        """The files that speak for 0.3. A habit, or an early date, does not in a module that later code imports."""
        suspects = [file for file in self._files if file in self._with_old_idioms or _predates_later(file)]
        unopposed = [file for file in suspects if not file.mark and not self._is_later(file)]
        return [
            file for file in unopposed if not file.idioms.new and (file.idioms.only_old or not self.later_user(file))
        ]

    @cached_property
    def uses_torch(self) -> bool:
        return any(file.imports_torch for file in self._files)

    @property
    def has_old_idioms(self) -> bool:
        return bool(self._with_old_idioms)

    @cached_property
    def unused_import(self) -> Member | None:
        """A file that imports `Variable` and does not use it."""
        suspects = (file for file in self._files if file.may_be_old)
        return next((file for file in suspects if file.idioms.faint == idioms.UNUSED_IMPORT), None)

    @property
    def first_later(self) -> Member | None:
        return self._later[0] if self._later else None

    @property
    def is_silent(self) -> bool:
        return not self.old and not self._later and not self.has_old_idioms

    @property
    def is_mostly_old(self) -> bool:
        return len(self.old) > len(self._later)

    @property
    def is_mostly_later(self) -> bool:
        return len(self._later) > len(self.old)

    def later_user(self, file: Member) -> Member | None:
        """A later file that imports this one, directly or not."""
        return next(filter(self._is_later, reached(file, lambda other: other.importers)), None)

    def runs_with_later(self, file: Member) -> bool:
        return bool(self.later_user(file)) or any(map(self._is_later, reached(file, lambda other: other.imports)))

    @cached_property
    def newest(self) -> Release:
        """The first release that has all that they use."""
        newest = (0, 0)
        for file in self._files:
            newest = max(newest, file.idioms.since)
            if newest >= PLAINLY_CURRENT:
                break
        return newest

    @property
    def is_plainly_current(self) -> bool:
        return self.newest >= PLAINLY_CURRENT

    @cached_property
    def is_large_and_current(self) -> bool:
        """So a file that has no old idiom or pin of its own is current, whatever else it holds."""
        if sum(len(file.raw) for file in self._files) <= LARGE_GROUP:
            return False
        return self.is_plainly_current and not self.witness and self.is_mostly_later

    @cached_property
    def function_names(self) -> set[str]:
        """Of the functions and methods that they seem to define."""
        return {name for file in self._files for name in _FUNCTION_NAME.findall(file.raw)}

    @cached_property
    def last_commit(self) -> date | None:
        """Of the files that use torch, or of all if none does. None if any of them has no date."""
        dates = []
        for file in [file for file in self._files if file.imports_torch] or self._files:
            if file.committed is None:
                return None
            dates.append(file.committed)
        return max(dates, default=None)

    @property
    def latest(self) -> Release:
        """The newest release that there was when they were last changed."""
        return timeline.newest_on(self.last_commit) if self.last_commit else TODAY

    @cached_property
    def _with_old_idioms(self) -> set[Member]:
        return {file for file in self._files if file.may_be_old and not file.mark and file.idioms.any_old}

    @cached_property
    def _has_dead_idioms(self) -> bool:
        return any(file.idioms.only_old for file in self._with_old_idioms)

    @cached_property
    def _later(self) -> list[Member]:
        """As many as it takes to outnumber the old ones."""
        return list(itertools.islice(filter(self._is_later, self._files), len(self.old) + 1))

    def _is_later(self, file: Member) -> bool:
        """An `.item()` of something unknown counts, unless other evidence suggests that it is NumPy's."""
        own = file.idioms
        if file.mark or own.only_old:
            return bool(file.mark)
        return bool(own.new or (own.maybe_new and not self._has_dead_idioms and not _predates_later(file)))


def _predates_later(file: Member) -> bool:
    return file.imports_torch and file.committed is not None and timeline.newest_on(file.committed) == LEGACY
