"""Offers each node of a module to the rules that asked for it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache

from torch_migrate.transforms.analysis.facts import Facts
from torch_migrate.transforms.model import Options, SourceError
from torch_migrate.transforms.rewrite.rule import Check, Report, Rule, all_rules


@cache
def _table(options: Options, legacy: bool) -> dict[object, list[tuple[Rule, Check]]]:
    table: dict[object, list[tuple[Rule, Check]]] = {}
    for rule in all_rules().values():
        if options.enables(rule.name) and (legacy or not rule.legacy_only):
            for key, check in rule.checks:
                table.setdefault(key, []).append((rule, check))
    return table


def _keys(node: ast.AST, facts: Facts) -> tuple[object, ...]:
    kind = type(node)
    if type(node) is ast.Name:
        name = facts.name(node) if type(node.ctx) is ast.Load else ""
        return (kind, ("name", name)) if name else (kind,)
    if type(node) is ast.Attribute:
        return kind, ("attribute", node.attr), ("name", type(node.ctx) is ast.Load and facts.name(node))
    if type(node) is ast.Call:
        return kind, ("call", facts.name(node.func)), ("method", getattr(node.func, "attr", None))
    return (kind, ("name", facts.name(node))) if kind is ast.alias else (kind,)


def reports(facts: Facts) -> Iterator[tuple[Rule, Report]]:
    table = _table(facts.module.project.options, facts.era.legacy)
    for node in facts.nodes:
        for key in _keys(node, facts):
            for rule, check in table.get(key, ()):
                try:
                    found = check(node, facts)
                    if found is not None:
                        yield from ((rule, report) for report in ([found] if isinstance(found, Report) else found))
                except Exception as error:
                    message = f"the rule {rule.name} failed ({type(error).__name__}: {error}); --ignore it to go on"
                    raise SourceError(message, getattr(node, "lineno", None)) from error
