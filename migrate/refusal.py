"""Takes back the edits of a run that needs more files than it was given, and says which command has them all."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from torch_migrate import waiting
from torch_migrate.afterwards import Afterwards, migrate_again
from torch_migrate.pipeline import Locator
from torch_migrate.results import FileResult, shown
from torch_migrate.sources.project import Project, load_project, root_of
from torch_migrate.transforms import marks
from torch_migrate.transforms.model import Finding, Kind, Options, spelled

if TYPE_CHECKING:
    from torch_migrate.transforms.trial import Difference

_MOST_FILES = 10  # A longer command names folders where it can.
_CAUSES_SHOWN = 3


def is_refused(results: Iterable[FileResult]) -> bool:
    findings = (located.finding for result in results for located in result.findings)
    return any(finding.rule == waiting.RULE and finding.kind is Kind.MANUAL for finding in findings)


def refuse(
    afterwards: Afterwards, results: dict[str, FileResult], causes: Mapping[str, Difference], needed: Collection[str]
) -> None:
    """`results` are changed in place. It needs a deep stack."""
    project, migrator = afterwards.before, afterwards.migrator_before()
    for path in [path for path, result in results.items() if result.is_new]:
        del results[path]
    named = [path for path in afterwards.results if path in results]
    finding = _finding(project, causes, [*named, *needed])
    blamed = _blamed(afterwards, named, causes)
    migrator.aim(named)
    for path in named:
        result, source = results[path], project.sources[path]
        if result.changed:  # Its findings may be placed in the text that it is not going to have.
            found = migrate_again(migrator, project, path).findings
            result.findings = [replace(each, finding=replace(each.finding, applied=False)) for each in found]
            result.before = result.after = None
        if path in blamed:
            result.findings.insert(0, Locator(source.repair().text, source.document()).locate(finding))


def _blamed(afterwards: Afterwards, named: list[str], causes: Collection[str]) -> list[str]:
    """One file of each group that has a cause in it, or else one of any."""
    migrator = afterwards.migrator_before()
    by_work = sorted(named, key=lambda path: not afterwards.results[path].changed)
    groups = migrator.groups(by_work)
    with_cause = [group for group in groups if any(each.path in causes for each in migrator.project.group(group[0]))]
    return [group[0] for group in with_cause] or by_work[:1]


def _finding(project: Project, causes: Mapping[str, Difference], paths: list[str]) -> Finding:
    effects = [f"{shown(project.root / path)} {_effect(difference)}" for path, difference in causes.items()]
    if len(effects) > _CAUSES_SHOWN:
        effects[_CAUSES_SHOWN - 1 :] = [f"and so on in {len(effects) - _CAUSES_SHOWN + 1} more files"]
    message = f"nothing is changed, because other files must be migrated in the same run: {'; '.join(effects)}"
    command = shlex.join(["torch-migrate", "fix", *_flags(project, paths), *_arguments(project, paths)])
    first = "save the file, and " if waiting.is_on_a_buffer(project) else ""
    help = f"{first}run `{command}`\nor go on without them, with `--ignore {waiting.RULE}`"
    return Finding(waiting.RULE, Kind.MANUAL, *marks.TOP_OF_FILE, message, help)


def _effect(difference: Difference) -> str:
    for verb, tasks in (("lose", difference.lost), ("gain", difference.gained)):
        if tasks:
            task = min(tasks, key=lambda task: (not task.edits, task.key[1:], task.key[0]))
            return f"would {verb} {'an edit' if task.edits else 'a finding'} ({task.key[0]})"
    return "has to change with this"


def _flags(project: Project, paths: list[str]) -> Iterator[str]:
    """What this run was told beyond the settings that a run on these paths would find."""
    untold = load_project(project.root, (project.root / path for path in paths), Options())
    given, usual = project.options, untold.options
    if given.select != usual.select:
        yield from ("--select", ",".join(sorted(given.select)))
    if ignored := given.ignore - usual.ignore:
        yield from ("--ignore", ",".join(sorted(ignored)))
    if given.release and given.release != usual.release:
        yield from ("--from", spelled(given.release))
    for name in ("exact", "safe_only", "strict"):
        if getattr(given, name) != getattr(usual, name):
            yield "--" + name.replace("_", "-")
    excluded = list(filter(project.is_excluded, project.sources))
    for path in _shortened(project, [path for path in excluded if not untold.is_excluded(path)], excluded):
        name = shown(project.root / path)
        yield from ("--exclude", name if "/" in name else f"./{name}")  # With a slash it is a path, and no pattern.


def _arguments(project: Project, paths: list[str]) -> list[str]:
    excluded = filter(project.is_excluded, project.sources)
    names = (shown(project.root / path) for path in _shortened(project, paths, [*paths, *excluded]))
    return [f"./{name}" if name.startswith("-") else name for name in names]


def _shortened(project: Project, paths: list[str], allowed: Collection[str]) -> list[str]:
    """In a long list, a folder stands for its files if it has none but those that are allowed."""
    if len(paths) <= _MOST_FILES:
        return sorted(paths)
    others = project.sources.keys() - set(allowed)
    unfit = {folder for path in others for folder in _folders_above(path)}
    folders = {folder for path in paths for folder in _folders_above(path)} - unfit
    # A folder that is named can become the root of a smaller project.
    fit = {folder for folder in folders if root_of(project.root / folder) == project.root}
    return sorted({next(filter(fit.__contains__, _folders_above(path)), path) for path in paths})


def _folders_above(path: str) -> list[str]:
    """From the root down."""
    folder = posixpath.dirname(path)
    return [*_folders_above(folder), folder] if path else []
