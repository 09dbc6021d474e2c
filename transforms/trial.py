"""What a step of a migration does to the files that it leaves as they are.

An edit can erase the evidence for another. Once `Variable(x, volatile=True)` is `x`, nothing shows where `no_grad`
belongs; once a file says `.item()`, it no longer looks like 0.3 code. So the rules are asked about the other files
twice, before the step and after it. If no file's tasks differ at any step, the steps end where one run would.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from operator import attrgetter

from torch_migrate.transforms import exports
from torch_migrate.transforms.apply.names import names_used
from torch_migrate.transforms.interpret import contrast
from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.migrator import faults_as_source_errors
from torch_migrate.transforms.model import SourceError
from torch_migrate.transforms.project import dialects
from torch_migrate.transforms.project.modules import Module
from torch_migrate.transforms.survey import Survey, Task

_SAVES = re.compile(r"save(?:z|z_compressed)?\(")


@dataclass(frozen=True)
class Difference:
    """In one file. If both are empty, it would be read as another Python, or its analysis could not tell."""

    lost: frozenset[Task] = frozenset()
    gained: frozenset[Task] = frozenset()


class Trial:
    """`changed` are the files whose text differs between the two states, and `waiting` those to be asked about.

    It is exact if the migrators analyse whole groups. With a focus on the changed files it sees what their code can
    reach, and a difference is only a reason for an exact trial.

    With `frees_imports`, it is a difference too if a file is left with an import that it no longer has to pass on.
    """

    def __init__(
        self, before: Survey, after: Survey, changed: Collection[str], waiting: Collection[str], *, frees_imports: bool
    ) -> None:
        self._frees_imports = frees_imports
        self._before, self._after = before, after
        self._old, self._new = before.migrator.project, after.migrator.project
        # A module that a notebook's cells write goes with that notebook.
        files = [module for module in self._old.files.values() if module.path in self._new.files]
        self._changed = [module.path for module in files if module.file_path in changed]
        self._waiting = {module.path for module in files if module.file_path in waiting}.difference(self._changed)

    def differences(self) -> dict[str, Difference]:
        """By path. Most are found only by running the rules, so the cheap tests choose where to do that."""
        found: dict[str, Difference] = {}
        unjoined = set(self._waiting)
        for changed in self._before.migrator.groups(self._changed):
            joined = unjoined.intersection(module.path for module in self._old.group(changed[0]))
            unjoined -= joined
            if joined:
                with suppress(SourceError), faults_as_source_errors():  # Then none of them can be migrated.
                    found.update(self._in_group(changed, joined))
        for path in unjoined:
            if self._is_redated(path) or self._may_share_data(path):
                found.update(self._compare(path))
        by_file = {path: found[path] for path in sorted(found) if not self._old.files[path].writer}
        for path in found:
            by_file.setdefault(self._old.files[path].file_path, Difference())
        return by_file

    def _in_group(self, changed: list[str], waiting: set[str]) -> Iterator[tuple[str, Difference]]:
        migrator = self._before.migrator
        yield from self._in_lone_files(changed, waiting)
        together = sorted(set(changed).difference(migrator.lone(changed)))
        if not together:
            return
        old, new = migrator.analysis(together[0]), self._after.migrator.analysis(together[0])
        if old.is_focused or new.is_focused:
            yield from ((path, Difference()) for path in waiting if self._is_redated(path))
            waiting_nearby = contrast.files_that_differ(old, new, waiting)
        else:
            waiting_nearby = waiting
        for path in sorted(waiting_nearby.difference(migrator.lone(waiting_nearby))):
            yield from self._compare(path, old, new)
        if self._frees_imports:
            yield from self._freed_imports(together, waiting, old, new)

    def _in_lone_files(self, changed: list[str], waiting: set[str]) -> Iterator[tuple[str, Difference]]:
        """In a large group of current code, nearly every file takes nothing from another but the names it imports."""
        if not self._old.files[changed[0]].circle.is_large_and_current:
            return
        suspects = set(filter(self._is_redated, waiting))
        for path in changed:
            old, new = self._old.files[path], self._new.files[path]
            importers = waiting.intersection(module.path for module in old.importers)
            if old.imported_names == new.imported_names:
                importers.difference_update(self._before.migrator.lone(importers))
            suspects |= importers
        for path in sorted(suspects):
            yield from self._compare(path)

    def _compare(
        self, path: str, old: Analysis | None = None, new: Analysis | None = None
    ) -> Iterator[tuple[str, Difference]]:
        before, after = self._before.tasks(path, old), self._after.tasks(path, new)
        if before != after or _text(self._old.files[path]) != _text(self._new.files[path]):
            yield path, Difference(before - after, after - before)

    def _is_redated(self, path: str) -> bool:
        """It would be read as code for other releases of torch, or for another Python."""
        if self._keeps_signs_of_age:
            return False
        old, new = self._old.files[path], self._new.files[path]
        if replace(old.era, evidence="") != replace(new.era, evidence=""):
            return True
        return bool(dialects.why_python2(old)) != bool(dialects.why_python2(new))

    @cached_property
    def _keeps_signs_of_age(self) -> bool:
        """Then no other file has to be parsed for its age."""
        signs = attrgetter("mark", "idioms", "committed", "dialect", "imports_torch", "magics.pin")
        return all(signs(self._old.files[path]) == signs(self._new.files[path]) for path in self._changed)

    def _may_share_data(self, path: str) -> bool:
        """The rules for a file that loads something read the code that saves it, in the folders above and below."""
        module = self._old.files[path]
        if "load(" not in module.raw:
            return False
        savers = (self._old.files[other] for other in self._changed)
        return any(_SAVES.search(saver.raw) and saver.is_in_line_with(module) for saver in savers)

    def _freed_imports(
        self, changed: list[str], waiting: set[str], old: Analysis, analysis: Analysis
    ) -> Iterator[tuple[str, Difference]]:
        """A file may have nothing left to do but drop an import, which it kept only for the changed files."""
        vanished = set().union(
            *(names_used(self._old.files[path].raw) - names_used(self._new.files[path].raw) for path in changed)
        )
        givers = {
            other for path in changed for other in _givers(self._new.files[path], analysis) if other.path in waiting
        }
        names_in = cache(lambda module: names_used(module.raw))
        for module in sorted(givers, key=lambda giver: giver.path):
            names = vanished.intersection(analysis.module_frame(module).imported)
            kept = partial(exports.is_needed_elsewhere, self._old.files[module.path], old, names_in)
            needed = partial(exports.is_needed_elsewhere, module, analysis, names_in)
            freed = {name for name in names if kept(name) and not needed(name)}
            if not freed or freed <= names_in(module):
                continue
            edits = [task for task in self._after.tasks(module.path, analysis) if task.edits]
            gained = frozenset(task for task in edits if task.drops in freed)
            if gained and all(task.drops for task in edits):
                yield module.path, Difference(gained=gained)


def _givers(module: Module, analysis: Analysis) -> list[Module]:
    """The files whose imports it can take."""
    return [*module.imports, *(star for star in analysis.stars_of(module) if isinstance(star, Module))]


def _text(module: Module) -> str:
    """With its syntax repaired."""
    try:
        return module.parsed.text
    except SourceError:
        return ""
