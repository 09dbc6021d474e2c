"""Tells the edits that rest on a run from those that the code alone proves."""

from __future__ import annotations

import ast
import dataclasses
from dataclasses import replace

from torch_migrate.transforms.facts.tree import walk
from torch_migrate.transforms.model import Kind
from torch_migrate.transforms.observed import DIFFERENCE_RULE
from torch_migrate.transforms.plan import Plan
from torch_migrate.transforms.ruleset.edits import Code, Replace
from torch_migrate.transforms.ruleset.rule import Report, assumed

_LONGEST_QUOTE = 40  # Characters.


def credit_run(plan: Plan, unaided: Plan) -> None:
    """Make each edit that `unaided` lacks, or cannot prove, an assumed one that says what the run showed."""
    for key, report in plan.reports.items():
        if not report.edits or key[0] == DIFFERENCE_RULE:
            continue
        static = unaided.reports.get(key)
        if static and static.kind is Kind.SAFE and _plain(static.edits) == _plain(report.edits):
            plan.reports[key] = replace(report, kind=Kind.SAFE, message=static.message)
        elif report.kind is Kind.SAFE:
            plan.reports[key] = assumed(report.node, report.message, _evidence(report, plan, unaided), *report.edits)


def _plain(part: object) -> object:
    """An edit as something to compare. Edits themselves are equal only to themselves."""
    if isinstance(part, Code | Replace) or dataclasses.is_dataclass(part):
        return type(part), _plain(list(vars(part).values()))
    if isinstance(part, list | tuple):
        return [_plain(item) for item in part]
    return part


def _evidence(report: Report, plan: Plan, unaided: Plan) -> str:
    """The innermost part of which the run told something new."""
    for node in reversed(walk(report.node)):
        forms = plan.facts.run.forms(node)
        if isinstance(node, ast.expr) and forms and plan.facts[node] != unaided.facts[node]:
            code = " ".join(plan.text.of(node).split())
            if len(code) <= _LONGEST_QUOTE and (plan.facts[node].is_tensor or node is report.node):
                return f"in the run, `{code}` was {' or '.join(dict.fromkeys(map(str, forms)))}"
    return "the run showed what values reach it"
