"""Offers each node of a module to the rules that asked for it."""

from __future__ import annotations

import ast
import copy
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.model import (
    AFTER_LEGACY,
    EXHAUSTION,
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
def _table(options: Options, era: Era) -> defaultdict[str, dict[object, Checks]]:
    """By the way of asking (such as "type", "call" or "name"), and then by what is asked for."""
    table: defaultdict[str, dict[object, Checks]] = defaultdict(dict)
    for rule in all_rules().values():
        for key, check in rule.checks if options.enables(rule.name) else ():
            way, wanted = key if isinstance(key, tuple) else ("type", key)
            releases = rule.releases_of(check)
            applies, first = era.is_within(releases), era.first_among(releases)
            if applies:
                table[way].setdefault(wanted, []).append((rule, check, None))
            # Any check may do more for 0.3 code, without declaring it.
            could_do_more = not applies or (not era.legacy and era.earliest < AFTER_LEGACY)
            if first and could_do_more and options.enables(UNDECIDED):
                table[way].setdefault(wanted, []).append((rule, check, first))
    return table


def _checks(facts: Facts) -> Iterator[tuple[ast.AST, Checks]]:
    table = _table(facts.options, replace(facts.era, evidence=""))
    types, calls, methods, attributes, names = (table[way] for way in ("type", "call", "method", "attribute", "name"))
    heirs, name_of = table["heir"], facts.name
    for node in facts.nodes:
        if type(node) in types:
            yield node, types[type(node)]
        if type(node) is ast.Name or type(node) is ast.Attribute:
            if type(node) is ast.Attribute and node.attr in attributes:
                yield node, attributes[node.attr]
            if type(node.ctx) is ast.Load and (name := name_of(node)) in names and not _is_vouched_for(node, facts):
                yield node, names[name]
        elif type(node) is ast.Call:
            if (name := name_of(node.func)) in calls:
                yield node, calls[name]
            elif not name and (base := facts.inherited_constructor(node)) in heirs:
                yield node, heirs[base]
            if type(node.func) is ast.Attribute and node.func.attr in methods:
                yield node, methods[node.func.attr]
        elif type(node) is ast.alias and (name := name_of(node)) in names:
            yield node, names[name]


def _is_vouched_for(node: ast.AST, facts: Facts) -> bool:
    """It is listed for `safe_globals`, which is no use of it."""
    listing = facts.parents[node]
    return isinstance(listing, ast.List) and facts.callee(facts.parents[listing]).endswith("safe_globals")


def reports(facts: Facts) -> Iterator[tuple[Rule, Report]]:
    """Where the file's release leaves it open whether a rule applies, its edits become undecided places."""
    found = list(_found(facts))
    certain = [(rule, report) for rule, report, release in found if release is None]
    yield from certain
    reported = {(rule.name, report.node) for rule, report in certain}
    for rule, report, release in found:
        if release and report.kind is not Kind.NOTE and (rule.name, report.node) not in reported:
            yield all_rules()[UNDECIDED], _undecided(report, release)


def _found(facts: Facts) -> Iterator[tuple[Rule, Report, Release | None]]:
    """Nearly every check finds nothing, so that case costs no call but the check's own."""
    as_if = cache(partial(_as_if, facts))
    for node, checks in _checks(facts):
        for rule, check, release in checks:
            try:
                found = check(node, as_if(release) if release else facts)
                if found is not None:
                    for report in [found] if isinstance(found, Report) else found:
                        if not (rule.unless and rule.unless(facts)):
                            yield rule, report, release
            except EXHAUSTION:
                raise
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
