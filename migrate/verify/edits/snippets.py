"""Cut the code of an edit out of its module, as it was and as it will be, with operands for all that it reads."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from dataclasses import replace

from torch_migrate.transforms.facts import flow
from torch_migrate.transforms.plan import Plan
from torch_migrate.transforms.ruleset.edits import Delete, Edit, Enclose, Replace, holes, is_wrapper
from torch_migrate.verify.edits.data import REACHED, Guess, Operand, Snippet
from torch_migrate.verify.edits.operands import guesses_for
from torch_migrate.verify.edits.programs import Writer
from torch_migrate.verify.edits.roles import OF_LAYERS
from torch_migrate.verify.edits.runnable import (
    REACHES_OUT,
    STRUCTURE,
    TORCHS_OWN,
    Untriable,
    can_run,
    is_harmless,
    not_run,
)

TOO_WIDE = "it changes a loop, a definition or the like"

_SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.If, ast.Pass)


class Cutter:
    """Decides which code is run, and stands operands in for the rest. Raises Untriable.

    `subject` is what the finding is about. `roots` are expressions and statements in the order of the source, and `run`
    are nodes in them that must be run.
    """

    def __init__(
        self, plan: Plan, subject: ast.AST, roots: Sequence[ast.AST], edits: Sequence[Edit], run: Iterable[ast.AST]
    ) -> None:
        self.inside = {inner for root in roots for inner in ast.walk(root)}
        self.kept: set[ast.AST] = set()  # The nodes that are run, whatever they are.
        self.replaced: list[ast.AST] = []  # The nodes that operands stand for.
        self._plan = plan
        self._facts = plan.facts
        self._subject = subject
        self._roots = roots
        self._edits = edits
        self._names: dict[str, str] = {}  # Of the variable for each piece of source.
        self._operands: dict[str, Operand] = {}
        self._stored: dict[str, None] = {}
        self._stand_ins: list[Edit] = []

        carried = [hole for edit in edits for hole in holes(edit)]
        above_holes = [self._facts.parents[hole] for hole in carried if hole in self.inside and hole not in roots]
        for node in (*run, *above_holes):
            while node in self.inside:
                self.kept.add(node)
                node = self._facts.parents[node]
        for node in (*roots, *(hole for hole in carried if hole not in self.inside)):
            self._visit(node)

    def snippet(self) -> Snippet:
        changed = dict.fromkeys(edit.node for edit in self._edits if isinstance(edit.node, ast.expr))
        conditional = filter(self._is_conditional, changed)
        marks = [Replace(node, f"{REACHED}({number}, $0)", node) for number, node in enumerate(conditional)]
        writer = Writer(self._plan, self._roots)
        before = writer.program([*self._stand_ins, *marks])
        after = writer.program([*self._stand_ins, *self._edits, *marks])

        operands = dict(self._operands)
        if self._facts.has_device(self._roots[0]) and "device" not in operands:
            operands["device"] = Operand("device", "device", (Guess("constant", value="cpu"),))
        names = (node for node in ast.walk(ast.parse(after)) if isinstance(node, ast.Name))
        rebound = [name.id for name in names if isinstance(name.ctx, ast.Store) and name.id in operands]
        scaffolding = self._scaffolding()
        return Snippet(
            before,
            after,
            operands=tuple(operands.values()),
            prelude=writer.prelude(),
            stored=tuple(name for name in dict.fromkeys([*self._stored, *rebound]) if name not in scaffolding),
            marks=frozenset(number for number in range(len(marks)) if f"{REACHED}({number}," in after),
        )

    def _visit(self, node: ast.AST) -> None:
        if isinstance(node, ast.stmt) and not isinstance(node, _SIMPLE):
            raise Untriable(TOO_WIDE)
        if isinstance(node, ast.expr) and not self._is_run(node):
            self._stand_in(node)
            return
        if isinstance(node, ast.Lambda | ast.comprehension | ast.Yield | ast.Await | ast.JoinedStr):
            raise Untriable(TOO_WIDE)
        if isinstance(node, ast.Attribute):
            name = self._facts.name(node)
            if name and not isinstance(self._facts.parents[node], ast.Attribute) and not is_harmless(name):
                raise not_run(name)
            if node.attr in REACHES_OUT:
                raise not_run(node.attr)
        children = [node.value, *node.targets] if isinstance(node, ast.Assign) else ast.iter_child_nodes(node)
        for child in children:
            if isinstance(child, ast.expr | ast.stmt | ast.keyword | ast.comprehension):
                self._visit(child)

    def _is_run(self, node: ast.expr) -> bool:
        facts, parent = self._facts, self._facts.parents[node]
        if isinstance(node, ast.Name):
            return False
        is_signed_literal = isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant)
        if node in self.kept or isinstance(node, STRUCTURE) or is_signed_literal:
            return True
        if isinstance(node, ast.Attribute):
            return self._is_attribute_run(node)
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            return facts[node.value].is_tensor
        if isinstance(parent, ast.Assign) and facts.callee(node).endswith(".Variable"):
            self.kept.add(node)
            return True
        if isinstance(parent, ast.If):
            return isinstance(node, ast.Compare) and can_run(node, facts)
        return isinstance(parent, ast.stmt) and isinstance(node, ast.Call) and not facts.callee(node)

    def _is_attribute_run(self, node: ast.Attribute) -> bool:
        facts = self._facts
        if name := facts.name(node):
            return bool(facts.name(node.value)) and is_harmless(name)
        call = flow.call_of(node, facts)
        if call is None:
            return node.attr == "_backend" or (node.attr in TORCHS_OWN and isinstance(node.ctx, ast.Store))
        if node.attr in OF_LAYERS:
            return True
        if facts.made(node):  # A layer, and not a method.
            return False
        if facts[node].is_identified:  # The user's own method, which is run only if the edit is to that call.
            return any(edit.node is call for edit in self._edits)
        return can_run(node, facts)

    def _stand_in(self, node: ast.expr) -> None:
        source = ast.unparse(node)
        name = self._names.setdefault(source, source if isinstance(node, ast.Name) else f"_operand{len(self._names)}")
        self.replaced.append(node)
        if not isinstance(node, ast.Name):
            self._stand_ins.append(Replace(node, name))
        is_target = isinstance(getattr(node, "ctx", None), ast.Store)
        has_value = name in self._operands or name in self._stored
        if not has_value and (not is_target or self._old_value_shows(node)):
            is_temporary = isinstance(node, ast.Call | ast.BinOp | ast.UnaryOp)
            self._operands[name] = Operand(name, source, self._guesses(node), is_temporary)
        if is_target:
            self._stored[name] = None

    def _old_value_shows(self, target: ast.expr) -> bool:
        """It is added to, or is assigned only on a condition."""
        if isinstance(self._facts.parents[target], ast.AugAssign):
            return True
        around = self._facts.parents[self._facts.statement(target)]
        return isinstance(around, ast.If) and around in self.inside

    def _guesses(self, node: ast.expr) -> tuple[Guess, ...]:
        found = guesses_for(node, self._facts, self.inside)
        if self._is_unboxed(node):  # The facts allow for the edit, so they say that it is a number already.
            found = tuple(replace(guess, kind="boxed") if guess.kind == "number" else guess for guess in found)
        found = tuple(guess for guess in found if guess.kind != "named" or is_harmless(guess.value))
        if flow.is_callee(node, self._facts) and not any(isinstance(edit, Enclose) for edit in self._edits):
            found = tuple(guess for guess in found if guess.kind != "model")  # It would ignore its arguments.
        if not found:
            name = self._facts.name(node)
            raise not_run(name) if name else Untriable("an operand cannot be generated")
        if self._may_have_changed(node):
            return tuple(replace(guess, foreign=True) for guess in found)
        return found

    def _is_unboxed(self, node: ast.expr) -> bool:
        wrappers = (edit for edit in self._edits if edit.node is node and is_wrapper(edit))
        return any(isinstance(edit, Replace) and edit.code.template == "$0.item()" for edit in wrappers)

    def _may_have_changed(self, node: ast.expr) -> bool:
        """The edit may be there because a library gives another kind of value now, which one guess cannot show."""
        value = self._facts[node]
        if value.is_tensor or value.is_number:
            return False
        if node is self._subject and any(edit.node is node and is_wrapper(edit) for edit in self._edits):
            return True
        return isinstance(node, ast.GeneratorExp) or (bool(self._facts.callee(node)) and not value.is_unknown)

    def _is_conditional(self, node: ast.AST) -> bool:
        around = (outer for outer in self._facts.ancestors(node) if outer in self.inside)
        return any(isinstance(outer, ast.If | ast.IfExp | ast.BoolOp) for outer in around)

    def _scaffolding(self) -> set[str]:
        """Variables that were only there for the rest of the edit, or to unpack what nobody reads."""
        facts = self._facts
        deleted = [edit.node for edit in self._edits if isinstance(edit, Delete) and len(self._roots) > 1]
        names = {inner.id for node in deleted for inner in ast.walk(node) if isinstance(inner, ast.Name)}
        for node in self.inside:
            if isinstance(node, ast.Name) and isinstance(facts.parents[node], ast.Tuple):
                reads = (read for read in facts.mentions[node.id] if isinstance(read.ctx, ast.Load))
                if not any(facts.scope(node) in facts.ancestors(read) for read in reads):
                    names.add(node.id)
        return names
