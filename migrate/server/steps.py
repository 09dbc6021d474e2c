"""Makes a part of a migration safe to apply alone.

An edit can erase the evidence for another. Once `Variable(x, volatile=True)` is `x`, nothing shows where `no_grad`
belongs; once a file says `.item()`, it no longer looks like 0.3 code. So a step is first tried in memory, and every
edit of the whole migration that could not be found afterwards is made with it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from torch_migrate import rehearsal
from torch_migrate.afterwards import Afterwards
from torch_migrate.pipeline import migrate_file
from torch_migrate.results import FileResult
from torch_migrate.server.folder import Folder
from torch_migrate.sources.align import Positions
from torch_migrate.sources.project import Project
from torch_migrate.transforms.live import LiveMigrator
from torch_migrate.transforms.model import Finding, Key, Kind, SourceError

MOST_TRIALS = 4  # After these, the whole project is migrated at once.

Choice = dict[str, set[Key] | None]  # For each file, the findings to fix. None is all of them.


@dataclass
class Step:
    changes: dict[str, tuple[bytes, bytes]] = field(default_factory=dict)  # Before and after, by path.
    added: dict[str, int] = field(default_factory=dict)  # How many edits that were not asked for, by path.
    hidden: list[tuple[str, Finding]] = field(default_factory=list)  # Not fixed, and no longer found afterwards.


def step(folder: Folder, path: str, keys: Collection[Key] | None) -> Step:
    """Fix these findings of a file, or all of them. The folder must be fresh. Raises SourceError."""
    return _Search(folder, path, keys).run()


class _Search:
    def __init__(self, folder: Folder, path: str, keys: Collection[Key] | None) -> None:
        self.folder = folder
        self.path = path
        self.asked = keys
        self.choice: Choice = {path: None if keys is None else set(keys)}
        self._expected: dict[str, list[Finding]] = {}
        self._rehearsed: LiveMigrator | None = None  # The project after the latest step, if that was rehearsed.
        folder.migrator.aim(folder.targets)

    def run(self) -> Step:
        for _ in range(MOST_TRIALS):
            result = self._apply()
            if not result.changes or not self._widen(result):
                return result
        self.choice = dict.fromkeys(filter(self.folder.is_editable, sorted(self.folder.targets)))
        result = self._apply()
        self._widen(result)
        return result

    def _expect(self, path: str) -> list[Finding]:
        """The file's findings when the whole project is migrated at once."""
        if path not in self._expected:
            self._expected[path] = _findings(self.folder.migrator, path)
        return self._expected[path]

    def _apply(self) -> Step:
        folder, result = self.folder, Step()
        for path in self.choice:
            self._expect(path)  # Plans are made while every file counts as a target.
        folder.migrator.aim({path for path, keys in self.choice.items() if keys is None}, replan=False)
        files = {
            path: migrate_file(folder.migrator, folder.project.sources[path], folder.project.options, only=keys)
            for path, keys in self.choice.items()
        }
        folder.migrator.aim(folder.targets, replan=False)
        self._make_final(files)
        for path, keys in self.choice.items():
            file = files[path]
            if file.error and path == self.path:
                raise SourceError(file.error.message, file.error.line)
            if file.before is not None and file.after is not None:
                result.changes[path] = file.before, file.after
                made = {finding.key for finding in self._expect(path) if finding.applied and _is_in(finding, keys)}
                if path != self.path or (self.asked is not None and (made := made.difference(self.asked))):
                    result.added[path] = len(made) or 1
        return result

    def _make_final(self, files: dict[str, FileResult]) -> None:
        """A file that is migrated whole gets the marks that keep the same action from changing it again."""
        whole = [path for path, keys in self.choice.items() if keys is None and not files[path].error]

        def run(later: Project, _: object, groups: list[list[str]]) -> list[FileResult]:
            migrator = self._rehearsed = LiveMigrator(later.sources.values(), later.pins, later.options)
            paths = [path for group in groups for path in group]
            migrator.aim(self.folder.targets)
            for path in paths:  # As in `_apply`, plans are made while every file counts as a target.
                with suppress(SourceError):
                    migrator.plan(path)
            migrator.aim(whole, replan=False)
            return [migrate_file(migrator, later.sources[path], later.options) for path in paths]

        self._rehearsed = None
        if whole:
            project = replace(self.folder.project, targets=whole)
            rehearsal.make_final(Afterwards(project, files, place_in_output=False), run)

    def _widen(self, result: Step) -> bool:
        """Choose whatever else `result` calls for. False if there is nothing."""
        trial = self._rehearsed or self.folder.trial((path, after) for path, (_, after) in result.changes.items())
        trial.aim(self.folder.targets, replan=False)
        before = {path: keys and set(keys) for path, keys in self.choice.items()}
        for path in self._affected(trial, result.changes):
            keys = self.choice.get(path, set())
            left = [finding for finding in self._expect(path) if not (finding.applied and _is_in(finding, keys))]
            found = _findings(trial, path)
            lost = list(self._lost(path, left, found, trial))
            fixable = {finding.key for finding in lost if finding.applied and self.folder.is_editable(path)}
            result.hidden += ((path, finding) for finding in lost if finding.key not in fixable)
            misread = any(applied for _, applied, _ in Counter(map(_gist, found)) - Counter(map(_gist, left)))
            if fixable and keys is not None:
                self.choice[path] = keys | fixable
            elif misread and keys is not None and self.folder.is_editable(path):
                self.choice[path] = None  # Half migrated, it would be changed where it must not be.
            elif misread and trial.era(path).legacy:
                # It will pass for old code for as long as the files around it do.
                self.choice.update(dict.fromkeys(filter(self.folder.is_editable, sorted(self.folder.targets))))
        return self.choice != before

    def _affected(self, trial: LiveMigrator, changed: Iterable[str]) -> list[str]:
        now = self.folder.migrator
        near = {module.path for path in changed for module in now.project.group(path)}
        redated = {path for path in self.folder.targets if now.era(path).release != trial.era(path).release}
        return sorted(self.folder.targets & near | redated)

    def _lost(self, path: str, left: list[Finding], found: list[Finding], trial: LiveMigrator) -> Iterator[Finding]:
        missing = Counter(map(_gist, left)) - Counter(map(_gist, found))
        if not missing:
            return
        old, new = (m.project.files[path].parsed.text.split("\n") for m in (self.folder.migrator, trial))
        lines, places = Positions(old, new), {(_gist(finding), finding.line) for finding in found}
        for gist in missing:
            alike = [finding for finding in left if _gist(finding) == gist]
            yield from [f for f in alike if (gist, lines.line(f.line - 1) + 1) not in places] or alike


def _findings(migrator: LiveMigrator, path: str) -> list[Finding]:
    try:
        return [finding for finding in migrator.migrate(path).findings if finding.kind is not Kind.NOTE]
    except SourceError:
        return []  # `fix` would leave it alone too.


def _is_in(finding: Finding, keys: Collection[Key] | None) -> bool:
    return keys is None or finding.key in keys


def _gist(finding: Finding) -> tuple[str, bool, str]:
    """What stays the same when the code around a finding moves. An edit's help is the code that it writes."""
    return finding.rule, finding.applied, finding.help if finding.applied else ""
