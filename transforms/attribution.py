"""Sets a file's plan against the one that it would have without a run: what rests on the run, and what must not."""

from __future__ import annotations

import ast
import dataclasses
from dataclasses import replace

from torch_migrate.transforms.model import Kind
from torch_migrate.transforms.nodes import walk
from torch_migrate.transforms.observed import DIFFERENCE_RULE
from torch_migrate.transforms.plan import Plan
from torch_migrate.transforms.ruleset.edits import Code, Replace
from torch_migrate.transforms.ruleset.rule import Report, assumed

_LONGEST_QUOTE = 40  # Characters.
_DECLARATIONS = (ast.Import, ast.ImportFrom, ast.ClassDef)  # Their edits follow from those of other statements.


def keep_unaided_edits(plan: Plan, unaided: Plan) -> None:
    """In a function that never ran, a statement that is edited without the run is edited in just that way.

    Those edits allow for callers that the run did not have, and nothing would show that a plainer one is wrong.
    """
    facts = plan.facts
    ran = {facts.scope(node) for node in facts.run.seen()}

    def statement_of(report: Report) -> ast.AST | None:
        return next((node for node in (report.node, *facts.ancestors(report.node)) if isinstance(node, ast.stmt)), None)

    edited = {statement_of(report) for report in unaided.reports.values() if report.edits}
    kept = {each for each in edited if each and not isinstance(each, _DECLARATIONS) and facts.scope(each) not in ran}
    plan.reports = {
        **{key: report for key, report in plan.reports.items() if statement_of(report) not in kept},
        **{key: report for key, report in unaided.reports.items() if statement_of(report) in kept},
    }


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
