"""What the code needs of packages that are dead: the findings that a successor settles, and those that none does."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from torch_migrate.afterwards import Afterwards
from torch_migrate.requirements import missing, retired
from torch_migrate.requirements.imports import Import, Need
from torch_migrate.requirements.revisions import Code
from torch_migrate.results import FileResult, Located
from torch_migrate.sources import listings, pins
from torch_migrate.sources.listings.specs import normalised
from torch_migrate.transforms.model import Finding, Kind, SourceError
from torch_migrate.transforms.rules.stack import dead_package


def advice(imports: list[Import], code: Code) -> dict[str, str]:
    """For each of their modules that nothing provides any more."""
    found = missing.advice_by_module(each.module for each in imports)
    if code.uses_old_fastai:
        found["fastai"] = retired.OLD_FASTAI_ADVICE
    if code.uses_later_torchtext:
        found["torchtext"] = retired.LATER_TORCHTEXT_ADVICE
    return found


def report(afterwards: Afterwards, imports: list[Import], dead: dict[str, str]) -> None:
    """Work is left where a file cannot even be imported without one. One finding for each package is enough."""
    needed = [each for each in imports if each.module in dead and each.need is Need.ALWAYS]
    needed = [each for each in needed if each.path in afterwards.results]
    for module in dict.fromkeys(each.module for each in needed):
        users = [each for each in needed if each.module == module]
        if any(_is_reported(afterwards.results[each.path], module) for each in users):
            continue
        node = users[0].node
        place = node.lineno, node.col_offset, node.end_lineno or node.lineno, node.end_col_offset or 0
        message = f"no release of {module} that this code fits installs beside today's libraries"
        afterwards.add_findings(
            users[0].path, [Finding(dead_package.rule.name, Kind.MANUAL, *place, message, dead[module])]
        )


def settle(results: Iterable[FileResult], listed: Collection[str]) -> None:
    """The advice to install a successor is carried out, once the requirements list it."""
    provided = [name for name, successor in retired.SUCCESSORS.items() if normalised(successor.name) in listed]

    def is_settled(finding: Finding) -> bool:
        return _is_advice(finding) and any(name in finding.message.split() for name in provided)

    for result in results:
        result.findings = [replace(each, is_settled=is_settled(each.finding)) for each in result.findings]


def settle_as_listed(results: Mapping[str, FileResult], requirements: Mapping[str, str]) -> None:
    """Without `--pins`: a list that speaks for a file already has the very requirement that a finding asks for."""
    for path, text in requirements.items():
        try:
            written = {f"{entry.name}{entry.versions}" for entry in listings.read(path, text).entries}
        except SourceError:
            continue
        wanted = (retired.SUCCESSORS["torchtext"], retired.OLD_TORCHTEXT, retired.SUCCESSORS["bcolz"])
        listed = [str(each) for each in wanted if any(line.startswith(str(each)) for line in written)]
        below = (
            result for name, result in results.items() if name.startswith(posixpath.join(pins.folder_of(path), ""))
        )
        for result in below:
            result.findings = [_settled_by(each, listed) for each in result.findings]


def _settled_by(located: Located, listed: list[str]) -> Located:
    if _is_advice(located.finding) and any(requirement in located.finding.help for requirement in listed):
        return replace(located, is_settled=True)
    return located


def _is_advice(finding: Finding) -> bool:
    return finding.rule == dead_package.rule.name and not finding.fixable


def _is_reported(result: FileResult, module: str) -> bool:
    findings = (each.finding for each in result.findings if each.finding.rule == dead_package.rule.name)
    return any(finding.kind is Kind.MANUAL and module in finding.message for finding in findings)
