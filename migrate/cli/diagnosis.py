"""What `explain` says of one error: its cause, where the user's files have it, and what to do."""

from __future__ import annotations

import os
import re
import shlex
import textwrap
from typing import TYPE_CHECKING, NamedTuple

from torch_migrate.report import tracebacks
from torch_migrate.report.style import Console, printable, where

if TYPE_CHECKING:
    from torch_migrate.transforms.ruleset.rule import Rule

_MAX_CAUSES = 4  # A common message is known to many rules, and the latest in the text are the likeliest.
_MAX_SITES = 5  # Enough to start on. `check` lists them all.


class Site(NamedTuple):
    rule: str
    place: str
    is_fixable: bool
    is_in_traceback: bool


class Search(NamedTuple):
    """Of the traceback's files, as far as they are here."""

    root: str = "."
    files: tuple[str, ...] = ()
    sites: tuple[Site, ...] = ()


def explain(console: Console, text: str, causes: list[tuple[Rule, str]]) -> None:
    frames = tracebacks.user_frames(text)
    search = _search(frames, {rule.name for rule, _ in causes})
    blamed = {site.rule for site in search.sites if site.is_in_traceback} or {site.rule for site in search.sites}
    causes = ([cause for cause in causes if cause[0].name in blamed] or causes)[:_MAX_CAUSES]
    console.line(f"{console.paint('Error:', bold=True)} {printable(causes[0][1])}")
    if frames:
        console.line(f"{console.paint('Your line:', bold=True)} {printable(frames[0].path)}:{frames[0].line}")
        if frames[0].code:
            console.line(f"    {printable(frames[0].code)}")
    for rule, _ in causes:
        label = "Cause:" if rule.name in blamed else "Possible cause:"
        console.line(f"\n{console.paint(label, bold=True)} {rule.summary} [{console.paint(rule.name, fg='cyan')}]")
        console.line(textwrap.indent(rule.explanation.strip().split("\n\n")[0], "    "))
        for place in list(dict.fromkeys(site.place for site in search.sites if site.rule == rule.name))[:_MAX_SITES]:
            console.line(f"    found at {printable(place)}")
    console.line()
    _advise(console, [rule for rule, _ in causes], search, text)
    if not search.sites and (package := tracebacks.installed_package(text)):
        console.line(f"    The error passes through the installed package `{package}`. If the old code is there, put a")
        console.line("    copy of the package in your project and migrate it with the rest.")


def _advise(console: Console, rules: list[Rule], search: Search, text: str) -> None:
    names = [rule.name for rule in rules]
    selection = f"--select {','.join(names)} {search.root}"
    if cure := next((rule.command for rule in rules if rule.command), ""):  # Its cause is not in the code.
        console.line(f"{console.paint('Fix:', bold=True)} {cure} {search.root}")
        console.line(f"    To see first what it would change: {cure} --dry-run {search.root}")
        if len(rules) == 1:
            return
    if search.files and not search.sites:
        files = printable(", ".join(search.files))
        console.line(f"{console.paint('Not found:', bold=True)} there is no such place in {files}.")
        console.line("    The error may have another cause, or the code may be read as later than it is (see --from).")
        console.line(f"    To look in the whole project: torch-migrate check {selection}")
        return
    if search.sites:
        can_fix = any(site.is_fixable for site in search.sites if site.rule in names)
    else:
        can_fix = any(_rewrites(rule, text) for rule in rules)
    if can_fix:
        console.line(f"{console.paint('Fix:', bold=True)} torch-migrate fix {search.root}")
        console.line(f"    To see only this change first: torch-migrate diff {selection}")
    else:
        console.line(f"{console.paint('By hand:', bold=True)} no rewrite is right for this. To list the places:")
        console.line(f"    torch-migrate check --verbose {selection}")


def _rewrites(rule: Rule, text: str) -> bool:
    has_edits = rule.example.after is not None and not rule.example.by_hand and not rule.example.exact
    return has_edits and any(re.search(pattern, text, re.MULTILINE) for pattern in rule.errors)


def _search(frames: list[tracebacks.Frame], names: set[str]) -> Search:
    from torch_migrate import api, waiting
    from torch_migrate.results import shown

    lines = {(os.path.realpath(os.path.expanduser(frame.path)), frame.line) for frame in frames}
    paths = sorted({path for path, _ in lines if os.path.isfile(path)})
    try:
        report = api.migrate_paths(paths, api.Options(ignore=frozenset({waiting.RULE})))
    except api.ConfigError:
        return Search()
    if not report.files:
        return Search()
    sites = (
        Site(
            located.finding.rule,
            where(file.name, located.place.cell, located.place.line),
            located.finding.fixable,
            is_in_traceback=(os.path.realpath(file.path), located.place.line) in lines,
        )
        for file, located in report.findings()
        if located.finding.rule in names
    )
    return Search(shlex.quote(shown(report.files[0].root)), tuple(file.name for file in report.files), tuple(sites))
