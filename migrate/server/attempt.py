"""Makes some of a migration's edits in memory, and finds what that does to the rest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from torch_migrate import rehearsal
from torch_migrate.afterwards import Afterwards, migrate_again
from torch_migrate.results import FileResult
from torch_migrate.server.outlook import Outlook, findings_by
from torch_migrate.sources.align import Positions
from torch_migrate.sources.project import Project
from torch_migrate.transforms.migrator import Migrator
from torch_migrate.transforms.model import Finding, Key, SourceError
from torch_migrate.transforms.survey import Survey
from torch_migrate.transforms.trial import Difference, Trial

Choice = dict[str, set[Key] | None]  # For each file, the findings to fix. None is all of them.


@dataclass(frozen=True)
class Harm:
    """To one file."""

    lost: list[Finding]  # These would no longer be found.
    is_misread: bool  # It would get an edit that the whole migration does not make.


_HARMLESS = Harm([], is_misread=False)


class Attempt:
    def __init__(self, outlook: Outlook, choice: Choice) -> None:
        self._outlook = outlook
        self._choice = dict(choice)
        self._whole = [path for path, keys in choice.items() if keys is None]
        self.files = self._render(outlook.exact.migrator, outlook.project, choice)
        whole = [path for path in self._whole if not self.files[path].error]
        self._afterwards = Afterwards(
            replace(outlook.project, targets=whole), self.files, False, outlook.exact.migrator
        )
        if whole:  # They get the marks that keep the same action from changing them again.
            rehearsal.make_final(self._afterwards, self._rehearse)
        self._changed = [path for path, file in self.files.items() if file.changed]

    def harms(self, *, frees_imports: bool) -> dict[str, Harm]:
        """By path. For `frees_imports`, see `Trial`."""
        if not self._changed:
            return {}
        if (harms := self._harms_nearby()) is not None:
            return harms
        before = self._outlook.exact
        after = Survey(self._afterwards.migrator_after(), before.everything)
        frees_imports = frees_imports and bool(self._whole)
        trial = Trial(before, after, self._changed, before.everything, frees_imports=frees_imports)
        harms = {path: self._harm_to_other(path, difference) for path, difference in trial.differences().items()}
        harms |= {path: self._harm_to_changed(path, before, after) for path in self._changed}
        return {path: harm for path, harm in sorted(harms.items()) if harm != _HARMLESS}

    def leaves_old(self, path: str) -> bool:
        """The file will still be read as 0.3 code."""
        return self._afterwards.migrator_after().era(path).legacy

    def _rehearse(self, later: Project, migrator: Migrator, groups: list[list[str]]) -> Collection[FileResult]:
        return self._render(migrator, later, {path: None for group in groups for path in group}).values()

    def _render(self, migrator: Migrator, project: Project, choice: Choice) -> dict[str, FileResult]:
        """No edit waits for another file, but an import stays for every file that is not migrated whole."""
        migrator.aim(self._outlook.exact.everything)
        for path in choice:
            with suppress(SourceError):
                migrator.plan(path)
        with migrator.aimed(self._whole):
            return {path: migrate_again(migrator, project, path, keys) for path, keys in choice.items()}

    def _harms_nearby(self) -> dict[str, Harm] | None:
        """For single edits in one file of a large group, by the code that can reach it. None if that leaves a doubt.

        That the file would lose edits of its own needs no further proof, since it is always right to make them too.
        """
        if self._whole or len(self._changed) > 1:
            return None
        (path,) = self._changed
        before = self._outlook.focused(path)
        if before is None:
            return None
        project = replace(self._outlook.project, targets=[path])
        after = Survey(Afterwards(project, self.files, False, before.migrator).migrator_after(), before.everything)
        harm = self._harm_to_changed(path, before, after)
        if harm != _HARMLESS:
            return {path: harm} if any(finding.applied for finding in harm.lost) else None
        return None if Trial(before, after, [path], before.everything, frees_imports=False).differences() else {}

    def _keeps_its_tasks(self, path: str, before: Survey, after: Survey) -> bool:
        """A changed file has just those that were not chosen, each on its line. Nothing is rendered for this."""
        keys, lines = self._choice.get(path, set()), _lines(path, before, after)
        left = [task for task in before.tasks(path) if not (task.edits and is_in(task.key, keys))]
        expected = Counter((task.gist, lines.line(task.key[1] - 1) + 1) for task in left if not task.drops)
        return expected == Counter((task.gist, task.key[1]) for task in after.tasks(path) if not task.drops)

    def _harm_to_other(self, path: str, difference: Difference) -> Harm:
        keys = {task.key for task in difference.lost}
        lost = [finding for finding in self._outlook.expected(path) if finding.key in keys] if keys else []
        return Harm(lost, difference == Difference() or any(task.edits for task in difference.gained))

    def _harm_to_changed(self, path: str, before: Survey, after: Survey) -> Harm:
        """In doubt by the code that its edits write, since two ways to the same code are as good as one."""
        if self._keeps_its_tasks(path, before, after):
            return _HARMLESS
        keys = self._choice.get(path, set())
        left = [each for each in self._outlook.expected(path) if not (each.applied and is_in(each.key, keys))]
        found = findings_by(after, path)
        is_misread = any(applied for _, applied, _ in Counter(map(_gist, found)) - Counter(map(_gist, left)))
        return Harm(list(_lost(left, found, _lines(path, before, after))), is_misread)


def is_in(key: Key, keys: Collection[Key] | None) -> bool:
    return keys is None or key in keys


def _lines(path: str, before: Survey, after: Survey) -> Positions:
    old, new = (survey.migrator.project.files[path].parsed.text.split("\n") for survey in (before, after))
    return Positions(old, new)


def _lost(left: list[Finding], found: list[Finding], lines: Positions) -> Iterator[Finding]:
    places = {(_gist(finding), finding.line) for finding in found}
    for gist in Counter(map(_gist, left)) - Counter(map(_gist, found)):
        alike = [finding for finding in left if _gist(finding) == gist]
        yield from [each for each in alike if (gist, lines.line(each.line - 1) + 1) not in places] or alike


def _gist(finding: Finding) -> tuple[str, bool, str]:
    """What stays the same when the code around a finding moves. An edit's help is the code that it writes."""
    return finding.rule, finding.applied, finding.help if finding.applied else ""
