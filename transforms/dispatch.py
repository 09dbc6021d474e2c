"""Offers each node of a module to the rules that asked for it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache

from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.model import Options, SourceError
from torch_migrate.transforms.rules import all_rules
from torch_migrate.transforms.ruleset.rule import Check, Report, Rule

Checks = list[tuple[Rule, Check]]


@cache
def _table(options: Options, legacy: bool) -> dict[object, Checks]:
    table: dict[object, Checks] = {}
    for rule in all_rules().values():
        if options.enables(rule.name) and (legacy or not rule.legacy_only):
            for key, check in rule.checks:
                table.setdefault(key, []).append((rule, check))
    return table


def _checks(facts: Facts) -> Iterator[tuple[ast.AST, Checks]]:
    asked = _table(facts.options, facts.era.legacy).get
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
    for node, checks in _checks(facts):
        for rule, check in checks:
            try:
                found = check(node, facts)
                if found is not None:
                    for report in [found] if isinstance(found, Report) else found:
                        yield rule, report
            except Exception as error:
                message = f"the rule {rule.name} failed ({type(error).__name__}: {error}); --ignore it to go on"
                raise SourceError(message, getattr(node, "lineno", None)) from error
