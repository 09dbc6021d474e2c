"""Turn a finding into a trial: the edit's own code, before and after, and what its operands may be.

This is text and data only; `verify.edits` runs it. A trial has a ladder of snippets. The first is the least code that
holds the edit. The others add what consumes its value, for an edit that only makes sense there, or whose value is a
function that must be called before anything can be compared.
"""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from torch_migrate.transforms.domain.values import SOME_TENSOR, Sort, join_all
from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.model import Kind, Release
from torch_migrate.transforms.plan import Key, Plan
from torch_migrate.transforms.ruleset.edits import DropImport, Edit, Enclose, MoveImport, Replace, holes, is_wrapper
from torch_migrate.transforms.ruleset.rule import Report, manual
from torch_migrate.verify.edits.operands import Guess, Operand, guesses
from torch_migrate.verify.edits.runnable import can_run, is_harmless
from torch_migrate.verify.edits.snippets import (
    RESULT,
    Cutter,
    Snippet,
    Untriable,
)

WIDEST = 2  # How many consumers of an edit's value may be added.
_CAST = re.compile(r"\$0\.(long|int|float|double|byte|bool)\(\)")


@dataclass(frozen=True)
class Trial:
    ladder: tuple[Snippet, ...]
    release: Release
    assumed: bool  # Its evidence may rule out some of the guesses.
    python2: bool = False  # `/` on integers floored.
    graphless: bool = False  # It is there to keep a graph from being built.


def withhold(plan: Plan, key: Key, message: str, help: str) -> None:
    """Leave a finding to the user. The other files must then keep the imports that its old code needs."""
    plan.reports[key] = manual(plan.reports[key].node, message, help)
    vars(plan).pop("names_afterwards", None)


class Trials:
    """The trials of one file."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.facts = plan, plan.facts
        self._touching: dict[ast.AST, list[Report]] = {}
        for report in plan.reports.values():
            if report.kind is Kind.SAFE or not plan.options.safe_only:
                for edit in report.edits:
                    self._touching.setdefault(edit.node, []).append(report)

    def of(self, key: Key) -> Trial:
        """Raises Untriable."""
        report, facts = self.plan.reports[key], self.facts
        ladder = self._import(report) if isinstance(report.node, ast.alias) else self._ladder(report)
        graphless = any(isinstance(edit, Enclose) and "_grad" in edit.header.template for edit in report.edits)
        python2 = facts.floors_division
        return Trial(tuple(ladder), facts.era.release, report.kind is Kind.ASSUMED, python2, graphless)

    def _import(self, report: Report) -> list[Snippet]:
        edit, old = report.edits[0], self.facts.name(report.node)
        if not isinstance(edit, MoveImport) or len(report.edits) > 1:
            raise Untriable("it drops or guards an import")
        for name in (old, edit.target):
            if not is_harmless(name):
                raise Untriable(f"it uses {name or 'a name'}, which is not run")
        named = [Operand(side, n, (Guess("named", value=n),)) for side, n in (("_old", old), ("_new", edit.target))]
        own = Snippet(f"{RESULT} = _old", f"{RESULT} = _new", tuple(named))
        return [own, *self._called(own, report.node)]

    def _ladder(self, report: Report) -> list[Snippet]:
        if any(isinstance(edit, DropImport | MoveImport) for edit in report.edits) or isinstance(
            report.node, ast.Import | ast.ImportFrom
        ):
            raise Untriable("it drops or guards an import")
        if not all(isinstance(edit.node, ast.expr | ast.stmt) for edit in report.edits):
            raise Untriable("it changes a loop, a definition or the like")
        roots = self._roots(report)
        own = self._cut(report, roots)
        if len(roots) > 1 or not isinstance(roots[0], ast.expr):
            return [own]
        ladder = [] if all(_is_cast(edit) and edit.node is roots[0] for edit in report.edits) else [own]
        for _, consumer in zip(range(WIDEST), _consumers(roots[0], self.facts), strict=False):
            with contextlib.suppress(Untriable):
                ladder.append(self._cut(report, [consumer], is_wider=True))
        if not ladder:
            raise Untriable("it is a cast for code that is not run")
        value = self.facts[roots[0]]
        return [*ladder, *self._called(own, roots[0])] if value.refs else ladder

    def _roots(self, report: Report) -> list[ast.AST]:
        """For each statement that the report changes, the least part of it that holds the changes."""
        facts = self.facts
        parts: dict[ast.stmt, list[ast.AST]] = {}
        for edit in report.edits:
            for node in _spanned(edit, facts):
                parts.setdefault(facts.statement(node), []).append(node)
        for node in (report.node, *(hole for edit in report.edits for hole in holes(edit))):
            if isinstance(node, ast.expr) and facts.statement(node) in parts:
                parts[facts.statement(node)].append(node)
        if len({facts.scope(statement) for statement in parts}) > 1:
            raise Untriable("it changes more than one function")
        roots = [_whole(_common(nodes, facts), facts) for nodes in parts.values()]
        outermost = [root for root in roots if not any(outer in roots for outer in facts.ancestors(root))]
        return sorted(dict.fromkeys(outermost), key=self.plan.text.start)

    def _cut(self, report: Report, roots: Sequence[ast.AST], is_wider: bool = False) -> Snippet:
        """Other edits to the very operations that are run, such as a second one to a call, are made too."""
        reports = [report]
        while True:
            edits = [edit for each in reports for edit in each.edits]
            run = [edit.node for edit in edits if not is_wrapper(edit)]
            run += [edit.node for edit in report.edits if can_run(edit.node, self.facts)]
            run += [self.facts.parents[edit.node] for edit in edits if is_wrapper(edit) and edit.node not in roots]
            run += [each.node for each in reports if not any(edit.node is each.node for edit in each.edits)]
            run += [root for root in roots if not any(edit.node is root for edit in edits)]
            if any(isinstance(edit, Enclose) for edit in edits):  # What matters is what the layers in it do.
                calls = (node for root in roots for node in ast.walk(root) if isinstance(node, ast.Call))
                run += [call for call in calls if not self.facts.callee(call) and not can_run(call, self.facts)]
            cutter = Cutter(self.plan, report.node, roots, edits, run)
            callees = [node.func for node in cutter.kept if isinstance(node, ast.Call)]
            others = {
                id(other): other
                for node in sorted([*cutter.kept, *callees], key=self.plan.text.start)
                for other in self._touching.get(node, ())
                if not any(other is each for each in reports)
                and all(edit.node in cutter.inside for edit in other.edits)
                and (is_wider or not all(is_wrapper(edit) and edit.node in roots for edit in other.edits))
                and not any(isinstance(edit, Enclose) for edit in other.edits)
            }
            others |= {
                id(other): other
                for node in cutter.replaced
                for other in self._touching.get(node, ())
                if not any(other is each for each in reports)
                and all(_fits_to_consumer(edit) and edit.node in cutter.replaced for edit in other.edits)
                and node not in roots
            }
            if not others:
                return cutter.snippet()
            reports += others.values()

    def _called(self, own: Snippet, node: ast.AST) -> Iterator[Snippet]:
        """A function or a layer is compared by what it does to one tensor, or to two."""
        seen = self.facts.inputs(node)
        first = Operand("_input", "its input", tuple(guesses(join_all(seen) if seen else SOME_TENSOR)))
        inputs = guesses(SOME_TENSOR, extra=[(None, 1)])  # A column comes first: losses paired it with a vector.
        if isinstance(node, ast.Call):  # A layer's operands are aligned by an edit where it is called.
            inputs = [guess for guess in inputs if guess.shape != (None, 1)]
        targets = guesses(SOME_TENSOR._replace(history=False), extra=[(None,)])
        targets = [guess for guess in targets if guess.shape != (None, 1)]
        pair = Operand("_input", "its input", tuple(inputs)), Operand("_target", "its target", tuple(targets))
        result = own.before.partition(" = ")[0]
        for operands in ((first,), pair) if first.guesses and result.startswith(RESULT) else ():
            call = f"\n{result} = {result}({', '.join(operand.name for operand in operands)})"
            yield replace(own, before=own.before + call, after=own.after + call, operands=own.operands + operands)


def _is_cast(edit: Edit) -> bool:
    """It is meant to change its value, so only what takes that value can be compared."""
    return isinstance(edit, Replace) and is_wrapper(edit) and _CAST.fullmatch(edit.code.template) is not None


def _fits_to_consumer(edit: Edit) -> bool:
    """Such as `.squeeze()` on an argument. An operand's facts already allow for an `.item()`."""
    return isinstance(edit, Replace) and is_wrapper(edit) and not edit.code.template.endswith(".item()")


def _spanned(edit: Edit, facts: Facts) -> list[ast.AST]:
    if isinstance(edit, Enclose):
        block = facts.block(edit.node)
        return list(block[block.index(edit.node) : block.index(edit.last) + 1])
    return [edit.node]


def _common(nodes: list[ast.AST], facts: Facts) -> ast.AST:
    lines = [[node, *facts.ancestors(node)] for node in nodes]
    return next(outer for outer in lines[0] if all(outer in line for line in lines))


def _whole(node: ast.AST, facts: Facts) -> ast.AST:
    """A callee needs its call, a target its statement, and a number the comparison that is all that is asked of it."""
    while not isinstance(node, ast.stmt):
        parent = facts.parents[node]
        is_part = isinstance(node, ast.keyword | ast.Starred | ast.Slice) or getattr(parent, "func", None) is node
        is_part |= isinstance(parent, ast.Compare) and facts[node].sort is Sort.NUMBER  # `x.dim() > 0`
        if not is_part and not isinstance(getattr(node, "ctx", None), ast.Store):
            break
        node = parent
    return node


def _consumers(node: ast.AST, facts: Facts) -> Iterator[ast.AST]:
    """The operations around an expression, from the inside out, as far as they can be run."""
    while isinstance(node := facts.parents[node], ast.expr | ast.keyword):
        if not can_run(node, facts):
            return
        if _whole(node, facts) is node and not isinstance(node, ast.Tuple | ast.List):
            yield node
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple):  # Some of a result may be unused.
        yield node
