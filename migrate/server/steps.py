"""Makes a part of a migration safe to apply alone: see `transforms.trial` for why it may not be.

A fix that the user chose grows, by every edit of the whole migration that could not be found afterwards. One that the
editor makes by itself shrinks, until it needs no other.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field

from torch_migrate.server.attempt import Attempt, Choice, Harm, is_in
from torch_migrate.server.folder import Folder
from torch_migrate.transforms.model import Finding, Key, Kind, SourceError

MOST_TRIALS = 4  # After these, the whole project is migrated at once.
MOST_SAFE_TRIALS = 8  # A save waits for them. After these, the edits that were not tried are left.


@dataclass
class Step:
    changes: dict[str, tuple[bytes, bytes]] = field(default_factory=dict)  # Before and after, by path.
    added: dict[str, int] = field(default_factory=dict)  # How many edits that were not asked for, by path.
    hidden: list[tuple[str, Finding]] = field(default_factory=list)  # Not fixed, and no longer found afterwards.


def step(folder: Folder, path: str, keys: Collection[Key] | None) -> Step:
    """Fix these findings of a file, or all of them. The folder must be fresh. Raises SourceError."""
    choice: Choice = {path: None if keys is None else set(keys)}
    for trials in range(1, MOST_TRIALS + 2):
        attempt = _attempt(folder, choice, path)
        harms = attempt.harms(frees_imports=True)
        wider = _widened(folder, choice, attempt, harms)
        if wider == choice or trials > MOST_TRIALS:
            break
        choice = wider if trials < MOST_TRIALS else _everything(folder)
    result = Step(_changes(attempt))
    for other in result.changes:
        if other == path and (keys is None or choice[path] == set(keys)):
            continue
        made = {each.key for each in folder.outlook.expected(other) if each.applied and is_in(each.key, choice[other])}
        if other != path or (made := made.difference(keys or ())):
            result.added[other] = len(made) or 1
    for other, harm in harms.items():
        result.hidden += ((other, each) for each in harm.lost if not (each.applied and folder.is_editable(other)))
    return result


def safe_step(folder: Folder, path: str) -> Step:
    """Those of a file's safe edits that leave every other finding as it is. As for `step`."""
    findings = [located.finding for located in folder.findings(path).findings]
    safe = [finding.key for finding in findings if is_safe_alone(finding)]
    if len(safe) == sum(finding.fixable for finding in findings):
        whole = _attempt(folder, {path: None}, path)  # Unlike the same edits by their keys, this may add a mark.
        if not whole.harms(frees_imports=False):
            return Step(_changes(whole))
    result, taken, untried = Step(), set[Key](), deque([safe])
    for _ in range(MOST_SAFE_TRIALS):
        if not untried:
            break
        keys = untried.popleft()
        attempt = _attempt(folder, {path: taken.union(keys)}, path)
        if attempt.harms(frees_imports=False):
            untried += _parts(keys)
        else:
            result, taken = Step(_changes(attempt)), taken.union(keys)
    return result


def is_safe_alone(finding: Finding) -> bool:
    return finding.applied and finding.kind is Kind.SAFE and not finding.needs_other_files


def _parts(keys: list[Key]) -> list[list[Key]]:
    """One for each rule, or else two halves."""
    by_rule: dict[str, list[Key]] = {}
    for key in keys:
        by_rule.setdefault(key[0], []).append(key)
    if len(by_rule) > 1:
        return list(by_rule.values())
    middle = len(keys) // 2
    return [keys[:middle], keys[middle:]] if middle else []


def _attempt(folder: Folder, choice: Choice, path: str) -> Attempt:
    attempt = Attempt(folder.outlook, choice)
    if error := attempt.files[path].error:
        raise SourceError(error.message, error.line)
    return attempt


def _changes(attempt: Attempt) -> dict[str, tuple[bytes, bytes]]:
    files = attempt.files.items()
    return {
        path: (file.before, file.after) for path, file in files if file.before is not None and file.after is not None
    }


def _widened(folder: Folder, choice: Choice, attempt: Attempt, harms: dict[str, Harm]) -> Choice:
    """With whatever else these harms call for."""
    wider = dict(choice)
    for path, harm in harms.items():
        keys = wider.get(path, set())
        fixable = {finding.key for finding in harm.lost if finding.applied and folder.is_editable(path)}
        if fixable and keys is not None:
            wider[path] = keys | fixable
        elif harm.is_misread and keys is not None and folder.is_editable(path):
            wider[path] = None  # Half migrated, it would be changed where it must not be.
        elif harm.is_misread and attempt.leaves_old(path):
            wider |= _everything(folder)  # It will pass for old code for as long as the files around it do.
    return wider


def _everything(folder: Folder) -> Choice:
    return dict.fromkeys(filter(folder.is_editable, sorted(folder.targets)))
