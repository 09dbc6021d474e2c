"""Writes out the code of a trial as a small program of its own, with some edits made by libcst."""

from __future__ import annotations

import ast
from collections.abc import Sequence

import libcst as cst

from torch_migrate.transforms.apply.comments import code_of
from torch_migrate.transforms.apply.spelling import Speller
from torch_migrate.transforms.apply.text import Placed
from torch_migrate.transforms.apply.transformer import EditTransformer
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.plan import Plan
from torch_migrate.transforms.ruleset.edits import Code, Delete, Edit, Enclose, Helper, Insert, holes
from torch_migrate.verify.edits.data import RESULT
from torch_migrate.verify.edits.runnable import is_harmless, not_run


class Writer:
    """`roots` are expressions and statements, in the order of the source. A program runs them one after another."""

    def __init__(self, plan: Plan, roots: Sequence[ast.AST]) -> None:
        self._facts = plan.facts
        self._text = plan.text
        self._roots = roots
        self._speller = _InFull(plan.facts)

    def program(self, edits: Sequence[Edit]) -> str:
        """Edits that add, delete or enclose a root are made here, since the roots need not be neighbours."""
        between = [edit for edit in edits if isinstance(edit, Insert | Delete | Enclose) and edit.node in self._roots]
        within = [edit for edit in edits if edit not in between]
        wanted = [*self._roots, *(hole for edit in between for hole in holes(edit))]
        transformer = EditTransformer(self._facts, self._text, self._speller, within, wanted)
        program: list[ast.stmt] = []
        block, last_enclosed = program, None
        for position, root in enumerate(self._roots):
            if isinstance(root, ast.stmt):
                own = [edit for edit in between if edit.node is root]
                for edit in own:
                    if isinstance(edit, Enclose):
                        program += _parsed(transformer.templates.header(edit.header, root))
                        block = vars(program[-1])["body"] = []
                        last_enclosed = edit.last
                block += _statements(root, own, transformer)
            else:
                block += self._evaluation(root, code_of(transformer.rewritten(root)), f"{RESULT}{position}")
            if root is last_enclosed:
                block = program
        return ast.unparse(_Returns().visit(ast.Module(program, [])))

    def prelude(self) -> str:
        """The imports and helpers of the programs that were written so far."""
        templates = EditTransformer(self._facts, self._text, self._speller, []).templates
        sources = [helper.source.strip().replace("$name", helper.name) for helper in self._speller.used]
        helpers = [code_of(*templates.lines(Code(source), self._facts.tree.body[0])).rstrip() for source in sources]
        return "\n".join([*(f"import {package}" for package in self._speller.packages), *helpers])

    def _evaluation(self, root: ast.AST, code: str, variable: str) -> list[ast.stmt]:
        """A statement that keeps as much of an expression's value as the user's code looks at."""
        if isinstance(self._facts.parents[root], ast.Expr) and _is_for_its_effect(root):
            return ast.parse(f"({code}\n)").body
        if self._is_only_tested(root):
            return ast.parse(f"{variable} = bool({code}\n)").body
        return ast.parse(f"{variable} = ({code}\n)").body

    def _is_only_tested(self, node: ast.AST) -> bool:
        parent = self._facts.parents[node]
        if isinstance(parent, ast.BoolOp):
            return syntax.is_test_of(parent, self._facts.parents[parent])
        return syntax.is_test_of(node, parent) or (isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not))


def _statements(root: ast.stmt, edits: Sequence[Edit], transformer: EditTransformer) -> list[ast.stmt]:
    is_deleted = any(isinstance(edit, Delete) for edit in edits)
    lines = [] if is_deleted else transformer.rewritten_lines(root)
    for edit in edits:
        if isinstance(edit, Insert):
            added = transformer.templates.lines(edit.code, root)
            lines = lines + added if edit.after else added + lines
    return _parsed(*lines)


def _parsed(*lines: cst.CSTNode) -> list[ast.stmt]:
    return ast.parse(code_of(*lines)).body


def _is_for_its_effect(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("_", "backward", "zero_grad"))


class _InFull(Speller):
    """A program has none of the module's imports."""

    def __init__(self, facts: Facts) -> None:
        super().__init__(facts)
        self.packages: dict[str, None] = {}
        self.used: dict[Helper, None] = {}

    def spell(self, dotted: str, at: Placed, bare: bool = False) -> str:
        if not is_harmless(dotted) and dotted != "torch.set_grad_enabled":
            raise not_run(dotted)
        self.packages[dotted.partition(".")[0]] = None
        return dotted

    def helper(self, helper: Helper, at: Placed) -> str:
        self.used[helper] = None
        return helper.name


class _Returns(ast.NodeTransformer):
    def visit_Return(self, node: ast.Return) -> ast.AST:
        return ast.Assign([ast.Name(RESULT, ast.Store())], node.value or ast.Constant(None), lineno=0)
