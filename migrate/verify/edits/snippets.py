"""Cut the code of an edit out of its module, as it was and as it will be, with operands for all that it reads."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from torch_migrate.transforms.apply.render import Renderer
from torch_migrate.transforms.apply.spelling import Speller
from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.plan import Plan
from torch_migrate.transforms.ruleset.edits import (
    Code,
    Delete,
    Edit,
    Enclose,
    Helper,
    Insert,
    Replace,
    holes,
    is_wrapper,
)
from torch_migrate.verify.edits.operands import OF_LAYERS, Guess, Operand, guesses_for
from torch_migrate.verify.edits.runnable import REACHES_OUT, STRUCTURE, TORCHS_OWN, can_run, is_harmless

RESULT = "_result"  # Variables whose names start so hold the values of expressions.
REACHED = "_reached"  # A function that notes that a conditional piece of changed code ran, and returns its argument.

_SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.If, ast.Pass)


class Untriable(Exception):
    """The message says why the code cannot be run on its own."""


@dataclass(frozen=True)
class Snippet:
    """Two programs over the same operands."""

    before: str
    after: str
    operands: tuple[Operand, ...]
    prelude: str = ""  # The imports and helpers of `after`.
    stored: tuple[str, ...] = ()  # The variables that it sets.
    marks: frozenset[int] = frozenset()  # The calls of REACHED that both sides have.


class _InFull(Speller):
    """The snippet has none of the module's imports."""

    def __init__(self, facts: Facts) -> None:
        super().__init__(facts)
        self.packages: dict[str, None] = {}
        self.used: list[Helper] = []

    def spell(self, dotted: str, at: ast.AST, bare: bool = False) -> str:
        if not is_harmless(dotted) and dotted != "torch.set_grad_enabled":
            raise Untriable(f"it uses {dotted}, which is not run")
        self.packages[dotted.partition(".")[0]] = None
        return dotted

    def helper(self, helper: Helper, at: ast.AST) -> str:
        self.used += [] if helper in self.used else [helper]
        return helper.name


class _Returns(ast.NodeTransformer):
    def visit_Return(self, node: ast.Return) -> ast.AST:
        return ast.Assign([ast.Name(RESULT, ast.Store())], node.value or ast.Constant(None), lineno=0)


class Cutter:
    """`roots` are expressions and statements in the order of the source; `run` are nodes in them that must be run."""

    def __init__(
        self, plan: Plan, subject: ast.AST, roots: Sequence[ast.AST], edits: Sequence[Edit], run: Iterable[ast.AST]
    ) -> None:
        self.subject = subject  # What the finding is about.
        self.plan, self.facts, self.roots, self.edits = plan, plan.facts, roots, edits
        self.inside = {inner for root in roots for inner in ast.walk(root)}
        self.kept: set[ast.AST] = set()
        self.names: dict[str, str] = {}
        self.operands: dict[str, Operand] = {}
        self.stored: dict[str, None] = {}
        self.stand_ins: list[Edit] = []
        self.replaced: list[ast.AST] = []  # The nodes that operands stand for.
        carried = [hole for edit in edits for hole in holes(edit)]
        paths = [self.facts.parents[hole] for hole in carried if hole in self.inside and hole not in roots]
        for node in (*run, *paths):
            for outer in (node, *self.facts.ancestors(node)):
                if outer not in self.inside:
                    break
                self.kept.add(outer)
        for node in (*roots, *(hole for hole in carried if hole not in self.inside)):
            self._visit(node)

    def _visit(self, node: ast.AST) -> None:
        facts, parent = self.facts, self.facts.parents[node]
        if isinstance(node, ast.stmt) and not isinstance(node, _SIMPLE):
            raise Untriable("it changes a loop, a definition or the like")
        if isinstance(node, ast.expr) and not self._is_run(node):
            self._stand_in(node)
            return
        if isinstance(node, ast.Lambda | ast.comprehension | ast.Yield | ast.Await | ast.JoinedStr):
            raise Untriable("it changes a loop, a definition or the like")
        if isinstance(node, ast.Attribute):
            if (name := facts.name(node)) and not isinstance(parent, ast.Attribute) and not is_harmless(name):
                raise Untriable(f"it uses {name}, which is not run")
            if node.attr in REACHES_OUT:
                raise Untriable(f"it uses {node.attr}, which is not run")
        children = [node.value, *node.targets] if isinstance(node, ast.Assign) else ast.iter_child_nodes(node)
        for child in children:
            if isinstance(child, ast.expr | ast.stmt | ast.keyword | ast.comprehension):
                self._visit(child)

    def _is_run(self, node: ast.expr) -> bool:
        facts, parent = self.facts, self.facts.parents[node]
        if isinstance(node, ast.Name):
            return False
        if node in self.kept or isinstance(node, STRUCTURE) or isinstance(getattr(node, "operand", 0), ast.Constant):
            return True
        if isinstance(node, ast.Attribute):
            if name := facts.name(node):
                return bool(facts.name(node.value)) and is_harmless(name)
            if getattr(parent, "func", None) is node:  # A method, unless it is a layer or the user's.
                is_changed = any(edit.node is parent for edit in self.edits)
                if node.attr in OF_LAYERS:
                    return True
                return not facts.made(node) and (can_run(node, facts) if not facts[node].refs else is_changed)
            return node.attr in TORCHS_OWN and (node.attr == "_backend" or isinstance(node.ctx, ast.Store))
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            return facts[node.value].is_tensor
        if isinstance(parent, ast.Assign) and facts.callee(node).endswith(".Variable"):
            self.kept.add(node)
            return True
        if isinstance(parent, ast.If):
            return isinstance(node, ast.Compare) and can_run(node, facts)
        return isinstance(parent, ast.stmt) and isinstance(node, ast.Call) and not facts.callee(node)

    def _stand_in(self, node: ast.expr) -> None:
        facts, source = self.facts, ast.unparse(node)
        name = self.names.setdefault(source, source if isinstance(node, ast.Name) else f"_operand{len(self.names)}")
        self.replaced.append(node)
        if not isinstance(node, ast.Name):
            self.stand_ins.append(Replace(node, f"({name})" if isinstance(node, ast.GeneratorExp) else name))
        if isinstance(getattr(node, "ctx", None), ast.Store):
            is_read = (
                isinstance(facts.parents[node], ast.AugAssign)
                or isinstance(facts.parents[facts.statement(node)], ast.If)
                and facts.parents[facts.statement(node)] in self.inside
            )
            if not is_read or name in self.operands:
                self.stored[name] = None
                return
        if name not in self.operands and name not in self.stored:
            found = guesses_for(node, facts, self.inside)
            found = tuple(guess for guess in found if guess.kind != "named" or is_harmless(guess.value))
            if getattr(facts.parents[node], "func", None) is node and not self._encloses():
                found = tuple(guess for guess in found if guess.kind != "model")  # It would ignore its arguments.
            if not found:
                what = facts.name(node)
                raise Untriable(f"it uses {what}, which is not run" if what else "an operand cannot be generated")
            if self._may_have_changed(node):
                found = tuple(replace(guess, foreign=True) for guess in found)
            self.operands[name] = Operand(name, source, found, isinstance(node, ast.Call | ast.BinOp | ast.UnaryOp))
        if isinstance(getattr(node, "ctx", None), ast.Store):
            self.stored[name] = None

    def _encloses(self) -> bool:
        return any(isinstance(edit, Enclose) for edit in self.edits)

    def _may_have_changed(self, node: ast.expr) -> bool:
        """The edit may be there because a library gives another kind of value now, which one guess cannot show."""
        value = self.facts[node]
        if value.is_tensor or value.is_number:
            return False
        is_wrapped = node is self.subject and any(edit.node is node and is_wrapper(edit) for edit in self.edits)
        return (
            is_wrapped or isinstance(node, ast.GeneratorExp) or (bool(self.facts.callee(node)) and not value.is_unknown)
        )

    def _is_conditional(self, node: ast.AST) -> bool:
        for outer in self.facts.ancestors(node):
            if outer not in self.inside:
                break
            if isinstance(outer, ast.If | ast.IfExp | ast.BoolOp):
                return True
        return False

    def snippet(self) -> Snippet:
        changed = dict.fromkeys(edit.node for edit in self.edits if isinstance(edit.node, ast.expr))
        marks = [Replace(n, f"{REACHED}({at}, $0)", n) for at, n in enumerate(filter(self._is_conditional, changed))]
        speller = _InFull(self.facts)
        before = self._program([], marks, speller)[0]
        after, renderer = self._program(self.edits, marks, speller)
        top = self.facts.tree.body[0]
        helpers = [renderer.fill(Code(h.source.strip().replace("$name", h.name)), top).text for h in speller.used]
        operands = dict(self.operands)
        if self.facts.has_device(self.roots[0]) and "device" not in operands:
            operands["device"] = Operand("device", "device", (Guess("constant", value="cpu"),))
        prelude = "\n".join([*(f"import {package}" for package in speller.packages), *helpers])
        names = (node for node in ast.walk(ast.parse(after)) if isinstance(node, ast.Name))
        rebound = [name.id for name in names if isinstance(name.ctx, ast.Store) and name.id in operands]
        stored = [name for name in dict.fromkeys([*self.stored, *rebound]) if name not in self._scaffolding()]
        kept = frozenset(at for at in range(len(marks)) if f"{REACHED}({at}," in after)
        return Snippet(before, after, tuple(operands.values()), prelude, tuple(stored), kept)

    def _scaffolding(self) -> set[str]:
        """Variables that were only there for the rest of the edit, or to unpack what nobody reads."""
        deleted = [edit.node for edit in self.edits if isinstance(edit, Delete) and len(self.roots) > 1]
        names = {inner.id for node in deleted for inner in ast.walk(node) if isinstance(inner, ast.Name)}
        for node in self.inside:
            if isinstance(node, ast.Name) and isinstance(self.facts.parents[node], ast.Tuple):
                scope = self.facts.scope(node)
                reads = (read for read in self.facts.mentions[node.id] if isinstance(read.ctx, ast.Load))
                names |= set() if any(scope in self.facts.ancestors(read) for read in reads) else {node.id}
        return names

    def _program(self, edits: Sequence[Edit], marks: Sequence[Edit], speller: Speller) -> tuple[str, Renderer]:
        """Whole statements are put together here, since the renderer would do that in place in the module."""
        whole = [edit for edit in edits if isinstance(edit, Insert | Delete | Enclose) and edit.node in self.roots]
        inner = [edit for edit in edits if not any(edit is other for other in whole)]
        renderer = Renderer(self.facts, self.plan.text, [*self.stand_ins, *inner, *marks])
        renderer.speller = speller
        renderer.module()
        body: list[ast.stmt] = []
        block, last = body, None
        for at, root in enumerate(self.roots):
            own = [edit for edit in whole if edit.node is root]
            for edit in own:
                if isinstance(edit, Enclose):
                    body += ast.parse(renderer.fill(edit.header, root).text + " pass").body
                    block, last = vars(body[-1])["body"], edit.last
                    block.clear()
            pieces = [] if any(isinstance(edit, Delete) for edit in own) else [renderer.piece(root).text]
            for edit in own:
                if isinstance(edit, Insert):
                    pieces.insert(len(pieces) * edit.after, renderer.fill(edit.code, root).text)
            for piece in pieces:
                block += self._parse(piece, root, at)
            block = body if root is last else block
        return ast.unparse(_Returns().visit(ast.Module(body, []))), renderer

    def _parse(self, code: str, root: ast.AST, at: int) -> list[ast.stmt]:
        if isinstance(root, ast.expr):
            parent = self.facts.parents[root]
            is_unused = isinstance(parent, ast.Expr) and self._is_in_place(root)
            is_test = getattr(parent, "test", None) is root or isinstance(getattr(parent, "op", None), ast.Not)
            if isinstance(parent, ast.BoolOp):
                is_test = getattr(self.facts.parents[parent], "test", None) is parent
            target = "" if is_unused else f"{RESULT}{at} = {'bool' * is_test}"
            return ast.parse(f"{target}({code}\n)").body
        margin = self.plan.text.margin(self.plan.text.start(root))
        for indentation in (margin, margin + self.plan.text.unit):
            try:
                tree = ast.parse(f"if 1:\n{indentation}{code}" if indentation else code)
            except SyntaxError:
                continue
            return list(vars(tree.body[0])["body"]) if indentation else tree.body
        raise Untriable("it cannot be cut out of the code around it")

    def _is_in_place(self, root: ast.expr) -> bool:
        """A call that stands as a statement for its effect, whose value nobody sees."""
        return isinstance(root, ast.Call) and ast.unparse(root.func).endswith(("_", "backward", "zero_grad"))
