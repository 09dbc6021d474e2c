"""Offers each node of a module to the rules that asked for it."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.model import (
    AFTER_LEGACY,
    UNDECIDED,
    Era,
    Kind,
    Options,
    Origin,
    Release,
    SourceError,
    spelled,
)
from torch_migrate.transforms.rules import all_rules
from torch_migrate.transforms.ruleset.rule import Check, Report, Rule, undecided

Checks = list[tuple[Rule, Check, Release | None]]  # With a release, the check is only asked what it would do for that.


@cache
def _table(options: Options, era: Era) -> dict[object, Checks]:
    table: dict[object, Checks] = {}
    for rule in all_rules().values():
        for key, check in rule.checks if options.enables(rule.name) else ():
            releases = rule.releases_of(check)
            applies, first = era.is_within(releases), era.first_among(releases)
            if applies:
                table.setdefault(key, []).append((rule, check, None))
            # Any check may do more for 0.3 code, without declaring it.
            could_do_more = not applies or (not era.legacy and era.earliest < AFTER_LEGACY)
            if first and could_do_more and options.enables(UNDECIDED):
                table.setdefault(key, []).append((rule, check, first))
    return table


def _checks(facts: Facts) -> Iterator[tuple[ast.AST, Checks]]:
    asked = _table(facts.options, replace(facts.era, evidence="")).get
    name_of = facts.name
    for node in facts.nodes:
        if checks := asked(type(node)):
            yield node, checks
        if type(node) is ast.Call:
            if checks := asked(("call", name_of(node.func))):
                yield node, checks
            if type(node.func) is ast.Attribute and (checks := asked(("method", node.func.attr))):
                yield node, checks
            continue
        if type(node) is ast.Attribute and (checks := asked(("attribute", node.attr))):
            yield node, checks
        is_read = (type(node) is ast.Name or type(node) is ast.Attribute) and type(node.ctx) is ast.Load
        if (is_read or type(node) is ast.alias) and (name := name_of(node)) and (checks := asked(("name", name))):
            yield node, checks


def reports(facts: Facts) -> Iterator[tuple[Rule, Report]]:
    """Where the file's release leaves it open whether a rule applies, its edits become undecided places."""
    reported: set[tuple[str, ast.AST]] = set()
    doubted: list[tuple[Rule, Report, Release]] = []
    for node, checks in _checks(facts):
        for rule, check, release in checks:
            if release:
                doubted += ((rule, report, release) for report in _run(rule, check, node, _as_if(facts, release)))
                continue
            for report in _run(rule, check, node, facts):
                reported.add((rule.name, report.node))
                yield rule, report
    for rule, report, release in doubted:
        if report.kind is not Kind.NOTE and (rule.name, report.node) not in reported:
            yield all_rules()[UNDECIDED], _undecided(report, release)


def _run(rule: Rule, check: Check, node: ast.AST, facts: Facts) -> list[Report]:
    try:
        found = check(node, facts)
        return [found] if isinstance(found, Report) else list(found or ())
    except Exception as error:
        message = f"the rule {rule.name} failed ({type(error).__name__}: {error}); --ignore it to go on"
        raise SourceError(message, getattr(node, "lineno", None)) from error


def _as_if(facts: Facts, release: Release) -> Facts:
    supposed = copy.copy(facts)
    supposed.era = Era(release, "")
    return supposed


def _undecided(report: Report, release: Release) -> Report:
    name = spelled(release)
    origin = Origin(f"whether the code was written for torch {name}")
    help = f"if it is that old, pass `--from {name}`"
    return undecided(report.node, f"in torch {name}, {report.message}", help, origin)
