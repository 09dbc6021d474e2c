"""Divides the files of a project among processes, and frees what each part took as soon as it is done."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from torch_migrate import waiting, workers
from torch_migrate.pipeline import Reviewer, migrate_file
from torch_migrate.results import FileResult
from torch_migrate.sources import limits
from torch_migrate.sources.document import Remark
from torch_migrate.sources.project import Project
from torch_migrate.transforms.model import SourceError

if TYPE_CHECKING:
    from torch_migrate.transforms.migrator import Migrator

Say = Callable[[str], None]  # Is told, in a phrase and often, how far a step is that finishes no file.

# These count characters of code.
_WORTH_A_FORK = 50_000
_LONE_PART = 400_000  # Its trees take about 20 MB, and the files that rules consult are parsed again for each part.
_MAX_WORKERS = 8


@dataclass
class Schedule:
    """`jobs` is the number of processes, or None for as many as pay. For the rest, see `migrate_file`."""

    project: Project
    migrator: Migrator
    jobs: int | None
    reviewer: Reviewer | None = None
    place_in_output: bool = False
    say: Say | None = None

    def run(self, groups: list[list[str]]) -> Generator[FileResult, None, None]:
        """A result for each path, in any order."""
        whole, lone = limits.with_deep_stack(lambda: self._parts(groups))
        parts = whole + lone
        jobs = self._processes(parts) if workers.can_fork() else 1
        if jobs == 1:
            for part in whole:
                self._analyse(part)
                yield from self._migrate_and_free(part)
            for part in lone:
                yield from self._migrate_and_free(part)
        elif whole and self._size(whole[0]) > 2 * sum(map(self._size, parts[1:])):
            yield from self._run_around(whole[0], parts[1:], jobs)
        else:
            self.migrator.load_rules()
            yield from workers.run(parts, self._migrate_and_free, self._died, jobs)

    def _run_around(self, largest: list[str], others: list[list[str]], jobs: int) -> Iterator[FileResult]:
        """One group is most of the work. It is analysed here, and then every process takes some of its files."""
        self._analyse(largest)
        self.migrator.load_rules()

        def work(part: Sequence[str]) -> Iterator[FileResult]:
            return self._migrate(part) if part[0] in largest else self._migrate_and_free(part)

        yield from workers.run([*others, *self._split(largest, _WORTH_A_FORK)], work, self._died, jobs)
        self._free(largest)

    def _parts(self, groups: list[list[str]]) -> tuple[list[list[str]], list[list[str]]]:
        """Those that have one analysis each, the largest first; and those whose files are analysed one by one."""
        whole, lone = [], []
        for group in groups:
            alone = self.migrator.lone(group)
            if alone:
                lone += self._split(alone, _LONE_PART)
                self._free(group)  # What was parsed to date it.
            if rest := sorted(set(group).difference(alone)):
                whole.append(rest)
        return whole, lone

    def _split(self, paths: list[str], size: int) -> list[list[str]]:
        parts: list[list[str]] = []
        room = 0
        for path in paths:
            if room <= 0:
                parts.append([])
                room = size
            parts[-1].append(path)
            room -= self._size([path])
        return parts

    def _processes(self, parts: list[list[str]]) -> int:
        files = sum(map(len, parts))
        if self.jobs is not None:
            return max(1, min(self.jobs, files))
        worthwhile = sum(map(self._size, parts)) // _WORTH_A_FORK
        return max(1, min(workers.cores(), worthwhile, files, _MAX_WORKERS))

    def _size(self, paths: Sequence[str]) -> int:
        return sum(len(self.project.sources[path].raw) for path in paths)

    def _analyse(self, part: list[str]) -> None:
        def watch(done: int, total: int) -> None:
            if self.say:
                self.say(f"analysing: {done:,} of {total:,} functions")

        with contextlib.suppress(SourceError):  # It is reported for each file that it concerns.
            limits.with_deep_stack(lambda: self.migrator.analyse(part[0], watch))

    def _migrate(self, part: Sequence[str]) -> Iterator[FileResult]:
        for path in part:
            source, options = self.project.sources[path], self.project.options
            yield migrate_file(
                self.migrator, source, options, reviewer=self.reviewer, place_in_output=self.place_in_output
            )

    def _migrate_and_free(self, part: Sequence[str]) -> Iterator[FileResult]:
        yield from self._migrate(part)
        self._free(part)

    @cached_property
    def _waiting(self) -> set[str]:
        return waiting.files(self.project, self.project.targets)

    def _free(self, part: Sequence[str]) -> None:
        group = self.migrator.project.group(part[0])
        if any(module.path in self._waiting for module in group) and not self.migrator.lone(part):
            return  # The trial of this step needs the analysis.
        self.migrator.forget(part[0])
        for module in group:
            if source := self.project.sources.get(module.path):
                source.release()

    def _died(self, path: str, how: str) -> FileResult:
        root = self.project.root
        return FileResult(root / path, root, error=Remark(f"the worker process died ({how})"))
