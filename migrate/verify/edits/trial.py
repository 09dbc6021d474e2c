"""Turn a finding into a trial: the edit's own code, before and after, and what its operands may be.

Nothing is run here. A trial has a ladder of snippets. The first is the least code that holds the edit. The others add
what consumes its value, for an edit that only makes sense there, or whose value is a function that must be called
before anything can be compared.
"""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from torch_migrate.transforms.domain.merging import join_all
from torch_migrate.transforms.domain.values import SOME_TENSOR, Sort
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.model import Key, Kind
from torch_migrate.transforms.plan import Plan
from torch_migrate.transforms.ruleset.edits import DropImport, Edit, Enclose, MoveImport, Replace, holes, is_wrapper
from torch_migrate.transforms.ruleset.rule import Report
from torch_migrate.verify.edits.data import RESULT, Guess, Operand, Snippet, Trial
from torch_migrate.verify.edits.operands import guesses
from torch_migrate.verify.edits.runnable import Untriable, can_run, is_harmless, not_run
from torch_migrate.verify.edits.snippets import TOO_WIDE, Cutter

# How many consumers of an edit's value may be added. Each brings more operands to guess, and so fewer inputs that run.
_MOST_CONSUMERS = 2
_CAST = re.compile(r"\$0(\.(long|int|float|double|byte|bool|tolist)\(\))+")
_ONLY_AN_IMPORT = "it drops or guards an import"
# By rule. What such an edit keeps the same shows only in a later backward pass or step.
_MEANT_TO_DIFFER = {
    "in-place": "it is meant to change which memory is written",
    "optimizer-state": "it is meant to change what an optimizer holds",
    "subclasses": TOO_WIDE,
}
_COLUMN = (None, 1)


class Trials:
    """The trials of one file."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._facts = plan.facts
        self._touching: dict[ast.AST, list[Report]] = {}
        for report in plan.reports.values():
            if report.kind is Kind.SAFE or not plan.facts.options.safe_only:
                for edit in report.edits:
                    self._touching.setdefault(edit.node, []).append(report)

    def of(self, key: Key) -> Trial:
        """Raises Untriable."""
        if reason := _MEANT_TO_DIFFER.get(key[0]):
            raise Untriable(reason)
        report = self._plan.reports[key]
        ladder = self._import(report) if isinstance(report.node, ast.alias) else self._ladder(report)
        return Trial(
            tuple(ladder),
            self._facts.era.release,
            assumed=report.kind is Kind.ASSUMED,
            python2=self._facts.floors_division,
            graphless=any(isinstance(edit, Enclose) and "_grad" in edit.header.template for edit in report.edits),
        )

    def _import(self, report: Report) -> list[Snippet]:
        edit = report.edits[0]
        if not isinstance(edit, MoveImport) or len(report.edits) > 1:
            raise Untriable(_ONLY_AN_IMPORT)
        operands = []
        for variable, name in (("_old", self._facts.name(report.node)), ("_new", edit.target)):
            if not is_harmless(name):
                raise not_run(name or "a name")
            operands.append(Operand(variable, name, (Guess("named", value=name),)))
        own = Snippet(f"{RESULT} = _old", f"{RESULT} = _new", tuple(operands))
        return [own, *self._called(own, report.node)]

    def _ladder(self, report: Report) -> list[Snippet]:
        changes_import = any(isinstance(edit, DropImport | MoveImport) for edit in report.edits)
        if changes_import or isinstance(report.node, ast.Import | ast.ImportFrom):
            raise Untriable(_ONLY_AN_IMPORT)
        if not all(isinstance(edit.node, ast.expr | ast.stmt) for edit in report.edits):
            raise Untriable(TOO_WIDE)
        roots = self._roots(report)
        if any(_tests_for_gpu_type(root, self._facts) for root in roots):
            raise Untriable("it tests for a tensor on a GPU")
        own, root = self._cut(report, roots), roots[0]
        if len(roots) > 1 or not isinstance(root, ast.expr):
            return [own]
        is_only_cast = all(_is_cast(edit, self._facts) and edit.node is root for edit in report.edits)
        ladder = [] if is_only_cast else [own]
        for consumer in _nearest_consumers(root, self._facts):
            with contextlib.suppress(Untriable):
                ladder.append(self._cut(report, [consumer], is_wider=True))
        if not ladder:
            raise Untriable("it is a cast for code that is not run")
        if self._facts[root].is_identified:
            ladder += self._called(own, root)
        return ladder

    def _roots(self, report: Report) -> list[ast.AST]:
        """For each statement that the report changes, the least part of it that holds the changes."""
        facts = self._facts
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
        return sorted(dict.fromkeys(outermost), key=_position)

    def _cut(self, report: Report, roots: Sequence[ast.AST], is_wider: bool = False) -> Snippet:
        """Other edits to the very operations that are run, such as a second one to a call, are made too."""
        reports = [report]
        while True:
            edits = [edit for each in reports for edit in each.edits]
            cutter = Cutter(self._plan, report.node, roots, edits, self._must_run(reports, roots))
            found = {id(other): other for other in self._other_reports(cutter, roots, is_wider)}
            for known in reports:
                found.pop(id(known), None)
            if not found:
                return cutter.snippet()
            reports += found.values()

    def _must_run(self, reports: list[Report], roots: Sequence[ast.AST]) -> Iterator[ast.AST]:
        """The nodes that no operand may stand in for. The first report is the one on trial."""
        facts = self._facts
        edits = [edit for report in reports for edit in report.edits]
        for edit in edits:
            if not is_wrapper(edit):
                yield edit.node
            elif edit.node not in roots:
                yield facts.parents[edit.node]
        yield from (edit.node for edit in reports[0].edits if can_run(edit.node, facts))
        yield from (report.node for report in reports if not any(edit.node is report.node for edit in report.edits))
        yield from (root for root in roots if not any(edit.node is root for edit in edits))
        if any(isinstance(edit, Enclose) for edit in edits):  # What matters is what the layers in it do.
            calls = (node for root in roots for node in ast.walk(root) if isinstance(node, ast.Call))
            yield from (call for call in calls if not facts.callee(call) and not can_run(call, facts))

    def _other_reports(self, cutter: Cutter, roots: Sequence[ast.AST], is_wider: bool) -> Iterator[Report]:
        """Those that change an operation that is run, or fit one of its operands to it."""
        callees = [node.func for node in cutter.kept if isinstance(node, ast.Call)]
        literals = [node for node in cutter.inside if isinstance(node, ast.Constant)]
        for node in sorted([*cutter.kept, *callees, *literals], key=_position):
            for other in self._touching.get(node, ()):
                is_within = all(edit.node in cutter.inside and not isinstance(edit, Enclose) for edit in other.edits)
                only_wraps_result = all(is_wrapper(edit) and edit.node in roots for edit in other.edits)
                if is_within and (is_wider or not only_wraps_result):
                    yield other
        for node in cutter.replaced:
            for other in self._touching.get(node, ()):
                fits = all(_fits_to_consumer(edit) and edit.node in cutter.replaced for edit in other.edits)
                if fits and node not in roots:
                    yield other

    def _called(self, own: Snippet, node: ast.AST) -> Iterator[Snippet]:
        """A function or a layer is compared by what it does to one tensor, or to two."""
        seen = self._facts.inputs(node)
        alone = Operand("_input", "its input", tuple(guesses(join_all(seen) if seen else SOME_TENSOR)))
        result = own.before.partition(" = ")[0]
        if not alone.guesses or not result.startswith(RESULT):
            return
        inputs = guesses(SOME_TENSOR, first_shapes=[_COLUMN])  # Losses paired a column with a vector.
        if isinstance(node, ast.Call):  # A layer's operands are aligned by an edit where it is called.
            inputs = [guess for guess in inputs if guess.shape != _COLUMN]
        targets = guesses(SOME_TENSOR._replace(history=False), first_shapes=[(None,)])
        targets = [guess for guess in targets if guess.shape != _COLUMN]
        pair = Operand("_input", "its input", tuple(inputs)), Operand("_target", "its target", tuple(targets))
        for operands in ((alone,), pair):
            call = f"\n{result} = {result}({', '.join(operand.name for operand in operands)})"
            yield replace(own, before=own.before + call, after=own.after + call, operands=own.operands + operands)


def _position(node: ast.AST) -> tuple[int, int]:
    assert isinstance(node, ast.expr | ast.stmt | ast.keyword)
    return node.lineno, node.col_offset


def _tests_for_gpu_type(node: ast.AST, facts: Facts) -> bool:
    if facts.callee(node) != "builtins.isinstance":
        return False
    return any(facts.name(part).startswith("torch.cuda.") for part in ast.walk(node))


def _is_cast(edit: Edit, facts: Facts) -> bool:
    """It is meant to change its value, so only what takes that value can be compared."""
    if not isinstance(edit, Replace) or not is_wrapper(edit):
        return False
    if edit.code.template == "$0.item()":
        return facts[edit.node].is_tensor and facts[edit.node].variable is True
    return _CAST.fullmatch(edit.code.template) is not None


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
    """The least code around it that can stand alone."""
    while not isinstance(node, ast.stmt) and _is_only_a_part(node, facts):
        node = facts.parents[node]
    return node


def _is_only_a_part(node: ast.AST, facts: Facts) -> bool:
    """A callee needs its call, a target its statement, and a value the test that is all that is asked of it."""
    parent = facts.parents[node]
    if isinstance(node, ast.keyword | ast.Starred | ast.Slice) or flow.is_callee(node, facts):
        return True
    if isinstance(node, ast.Tuple) and isinstance(parent, ast.Subscript) and node is parent.slice:
        return True
    if isinstance(parent, ast.Compare) and facts[node].sort is Sort.NUMBER:  # `x.dim() > 0`
        return True
    if facts.callee(parent) == "builtins.isinstance":
        return True
    return isinstance(getattr(node, "ctx", None), ast.Store)


def _nearest_consumers(node: ast.AST, facts: Facts) -> Iterator[ast.AST]:
    """A method that names no other variable brings nothing to guess, and so is not counted."""
    count = 0
    for consumer in _consumers(node, facts):
        is_method = isinstance(consumer, ast.Call) and syntax.method_name(consumer) and not facts.callee(consumer)
        count += not is_method or syntax.names_in(consumer) != syntax.names_in(node)
        if count > _MOST_CONSUMERS:
            return
        yield consumer


def _consumers(node: ast.AST, facts: Facts) -> Iterator[ast.AST]:
    """The operations around an expression, from the inside out, as far as they can be run."""
    while isinstance(node := facts.parents[node], ast.expr | ast.keyword):
        if not can_run(node, facts):
            return
        if _whole(node, facts) is node and not isinstance(node, ast.Tuple | ast.List):
            yield node
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple):  # Some of a result may be unused.
        yield node
