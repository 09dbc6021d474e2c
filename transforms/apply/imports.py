"""Adds the imports and helpers that edits need, and drops the imports that they left unused."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable
from functools import partial

from torch_migrate.transforms.apply.render import Renderer
from torch_migrate.transforms.apply.spelling import Need
from torch_migrate.transforms.apply.text import STRING_OR_COMMENT, lost_comments
from torch_migrate.transforms.facts.syntax import local_name
from torch_migrate.transforms.model import CELL_BREAK
from torch_migrate.transforms.ruleset.edits import Code, DropImport, Edit, Helper, MoveImport

Import = ast.Import | ast.ImportFrom
_IMPORT_LINE = re.compile(r"\b(?:from[ \t]+[\w.]+[ \t]+)?import[ \t]+(?:\([^)]*\)|(?:\\\n|[^\n;])*)")


def names_used(code: str) -> set[str]:
    """Every name that the code may read. An f-string, or a string that is just a name, counts as code."""

    def blank(match: re.Match[str]) -> str:
        formatted = code[max(match.start() - 2, 0) : match.start()].lower().rstrip("r").endswith("f")
        return match[0] if match[0][0] != "#" and (formatted or match[0][1:-1].isidentifier()) else " "

    return set(re.findall(r"(?<![\w.])\w+", _IMPORT_LINE.sub("", STRING_OR_COMMENT.sub(blank, code))))


def _is_cell_break(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and getattr(node.value, "id", "") == CELL_BREAK


def _package(node: Import) -> str:
    return (node.module or "" if isinstance(node, ast.ImportFrom) else node.names[0].name).partition(".")[0]


class Imports:
    """`body` is the module with every other edit made; `exported` tells whether another file needs a name of it."""

    def __init__(self, renderer: Renderer, edits: Iterable[Edit], body: str, exported: Callable[[str], bool]) -> None:
        self.renderer = renderer
        self.facts = renderer.facts
        self.changes: dict[Import, dict[int, str | None]] = {}
        self.additions: dict[Import, list[str]] = {}
        self.followers: dict[Import, list[str]] = {}
        definitions = [self._definition(helper, *where) for helper, where in list(renderer.speller.helpers.items())]
        used = names_used("\n".join([body, *(text for text, _ in definitions)]))
        self._drop_and_move(list(edits), used, exported)
        for need, at in sorted(renderer.speller.needs.items(), key=lambda item: str(item[0]), reverse=True):
            self._add(need, at)
        for statement in dict.fromkeys([*self.changes, *self.additions, *self.followers]):
            self._rewrite(statement)
        together: dict[int, list[tuple[str, ast.AST]]] = {}  # By the number of imports that precede them.
        for text, at in definitions:
            together.setdefault(sum(isinstance(node, Import) for node in self._before(at)), []).append((text, at))
        for group in together.values():
            first = min((at for _, at in group), key=lambda at: getattr(at, "lineno", 0))
            self._define("\n\n\n".join(text for text, _ in group), first)

    def _drop_and_move(self, edits: list[Edit], used: set[str], exported: Callable[[str], bool]) -> None:
        asked = {edit.node: edit for edit in edits if isinstance(edit, DropImport | MoveImport)}
        for alias in (node for node in self.facts.nodes if type(node) is ast.alias and node.name != "*"):
            statement, name, edit = self.facts.parents[alias], local_name(alias), asked.get(alias)
            assert isinstance(statement, Import)
            orphaned = (
                name in self.facts.mentions and (alias.asname or "." not in alias.name) and self.facts.name(alias)
            )
            unneeded = (orphaned or isinstance(edit, DropImport)) and name not in used and not exported(name)
            if unneeded or (isinstance(edit, DropImport) and edit.rebound):
                self.changes.setdefault(statement, {})[statement.names.index(alias)] = None
            elif isinstance(edit, MoveImport):
                self._move(statement, alias, edit.target)
            else:
                continue
            self.renderer.done.add(id(edit))

    def _move(self, statement: Import, alias: ast.alias, target: str) -> None:
        package, _, last = target.rpartition(".")
        name, changes = alias.asname or alias.name, self.changes.setdefault(statement, {})
        text = last if last == name else f"{last} as {name}"
        place = statement.names.index(alias)
        if isinstance(statement, ast.Import):
            changes[place] = target if target == name or "." in name else f"{target} as {name}"
        elif package == statement.module:
            changes[place] = text
        else:
            changes[place] = None
            lines = self.followers.setdefault(statement, [])
            start = f"from {package} import " if package else "import "
            same = next((at for at, line in enumerate(lines) if line.startswith(start)), None)
            if same is None:
                lines.append(start + text)
            else:
                lines[same] += f", {text}"

    def _before(self, at: ast.AST) -> list[ast.stmt]:
        """The top-level statements that run before this place is reached."""
        body = self.facts.tree.body
        top = next(node for node in (at, *self.facts.ancestors(at)) if self.facts.parents.get(node) is self.facts.tree)
        return body[: body.index(top)]  # type: ignore[arg-type]

    def _add(self, need: Need, at: ast.AST) -> None:
        earlier = self._before(at)
        imports = [node for node in earlier if isinstance(node, Import)]
        for node in imports:
            if (
                need.name
                and isinstance(node, ast.ImportFrom)
                and node.module == need.module
                and node.names[0].name != "*"
            ):
                self.additions.setdefault(node, []).insert(0, need.name)
                return
        related = [node for node in imports if _package(node) == need.module.partition(".")[0]]
        plain = [node for node in related if isinstance(node, ast.Import)]
        if related and not need.name and (not plain or "." not in need.module):
            self.renderer.insert(related[0], partial(str, need), after=False)
        elif imports:
            anchor = (plain if plain and not need.name else related or self._first_run(earlier))[-1]
            self.followers.setdefault(anchor, []).insert(0, str(need))
        else:
            self.renderer.insert(self._first_statement(earlier), partial(str, need), after=False)

    @staticmethod
    def _first_run(statements: list[ast.stmt]) -> list[Import]:
        run: list[Import] = []
        for node in statements:
            if isinstance(node, Import):
                run.append(node)
            elif run:
                break
        return run

    def _first_statement(self, earlier: list[ast.stmt]) -> ast.stmt:
        """Of the cell, or of the module, less its docstring."""
        body = self.facts.tree.body
        start = max((at + 1 for at, node in enumerate(earlier) if _is_cell_break(node)), default=0)
        return body[start + (start == 0 and bool(earlier) and ast.get_docstring(self.facts.tree) is not None)]

    def _rewrite(self, statement: Import) -> None:
        renderer, text = self.renderer, self.renderer.text
        changes, added = self.changes.get(statement, {}), self.additions.get(statement, [])
        followers = self.followers.get(statement, [])
        gone = len(changes) == len(statement.names) and not any(changes.values()) and not added
        if gone and not followers:
            renderer.delete(statement)
            return
        if gone or changes or added:
            if gone:
                new = followers.pop(0)
            else:
                from torch_migrate.transforms.apply import lists

                new = lists.edit_import(text.of(statement), changes, added)
            for comment in lost_comments(text.of(statement), new):
                renderer.insert(statement, partial(str, comment), after=False)
            renderer.add(text.start(statement), text.end(statement), renderer.depth(statement), partial(str, new))
        for line in followers:
            renderer.insert(statement, partial(str, line), after=True)

    def _definition(self, helper: Helper, name: str, at: ast.AST) -> tuple[str, ast.AST]:
        place = self.facts.tree.body[len(self._before(at))]
        source = helper.source.strip().replace("$name", name)
        return self.renderer.fill(Code(source), place).text, at

    def _define(self, source: str, at: ast.AST) -> None:
        """After the imports that precede its first use."""
        text, earlier = self.renderer.text, self._before(at)
        last = max((place for place, node in enumerate(earlier) if isinstance(node, Import)), default=None)
        gap = "\n\n" if source.startswith(("def ", "class ")) else "\n"
        if last is None:
            self.renderer.insert(self._first_statement(earlier), lambda: gap + source + gap, after=False)
            return
        following = self.facts.tree.body[last + 1]
        end = min(text.line_end(text.end(earlier[last])) + 1, text.statement_start(following))
        blank = len(re.match(r"\n*", text.code[end:])[0])  # type: ignore[index]
        wanted = (
            0 if _is_cell_break(following) else 2 if isinstance(following, ast.FunctionDef | ast.ClassDef) else len(gap)
        )
        if not text.starts_line(text.statement_start(following)):
            self.renderer.insert(following, lambda: source, after=False)
        else:
            self.renderer.add(end, end, 0.5, lambda: gap + source + "\n" * max(1, wanted + 1 - blank))
