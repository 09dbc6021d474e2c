"""Plans the imports that edits need, and the removal of those that they left unused."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from torch_migrate.transforms.apply import top_level
from torch_migrate.transforms.apply.changes import Change, ImportNames
from torch_migrate.transforms.apply.spelling import Need
from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.facts.syntax import Import, local_name
from torch_migrate.transforms.ruleset.edits import Code, Delete, DropImport, Edit, Insert, MoveImport, Replace


@dataclass
class _Plan:
    """For one import statement."""

    changed: dict[int, str | None] = field(default_factory=dict)  # As in ImportNames.
    added: list[str] = field(default_factory=list)
    followers: list[str] = field(default_factory=list)  # New import statements, to stand below it.


class ImportPlanner:
    def __init__(self, facts: Facts) -> None:
        self.made: set[Change] = set()  # The rules' edits to imports that are carried out.
        self._facts = facts
        self._plans: dict[Import, _Plan] = {}
        self._leaders: list[Insert] = []  # New import statements, to stand above some statement.

    def drop_and_move(self, edits: Iterable[Edit], is_needed: Callable[[str], bool]) -> None:
        """`is_needed` tells whether the new code, or another file, still uses a name."""
        asked = {edit.node: edit for edit in edits if isinstance(edit, DropImport | MoveImport)}
        for alias in self._facts.aliases:
            statement, edit = self._facts.parents[alias], asked.get(alias)
            assert isinstance(statement, Import)
            if self._can_go(alias, edit, is_needed):
                self._plan(statement).changed[statement.names.index(alias)] = None
            elif isinstance(edit, MoveImport):
                self._move(statement, alias, edit.target)
            else:
                continue
            if edit:
                self.made.add(edit)

    def add(self, need: Need, at: ast.AST) -> None:
        """Beside the imports of the same package, among those that run before `at`."""
        earlier = top_level.statements_before(at, self._facts)
        imports = [node for node in earlier if isinstance(node, Import)]
        for node in imports:
            if need.name and isinstance(node, ast.ImportFrom) and _module(node) == need.module and not _is_star(node):
                self._plan(node).added.insert(0, need.name)
                return
        related = [node for node in imports if _package(node) == need.module.partition(".")[0]]
        plain = [node for node in related if isinstance(node, ast.Import)]
        if not imports:
            self._leaders.append(Insert(top_level.first_statement(earlier, self._facts), Code(str(need))))
        elif need.name and (stars := [node for node in imports if _is_star(node)]):  # None of them may hide the name.
            self._plan(max([*stars, *related], key=lambda node: node.lineno)).followers.insert(0, str(need))
        elif not related:
            self._plan(_end_of_first_run(earlier)).followers.insert(0, str(need))
        elif need.name:
            self._plan(related[-1]).followers.insert(0, str(need))
        elif plain and "." in need.module:  # `import a.b` goes below `import a`, and `import a` above all the rest.
            self._plan(plain[-1]).followers.insert(0, str(need))
        else:
            self._leaders.append(Insert(related[0], Code(str(need))))

    def changes(self) -> Iterator[Change]:
        yield from self._leaders
        for statement, plan in self._plans.items():
            followers = list(plan.followers)
            is_emptied = len(plan.changed) == len(statement.names) and not any(plan.changed.values()) and not plan.added
            if is_emptied:
                yield Replace(statement, followers.pop(0)) if followers else Delete(statement)
            elif plan.changed or plan.added:
                yield ImportNames(statement, plan.changed, plan.added)
            yield from (Insert(statement, Code(line), after=True) for line in followers)

    def _plan(self, statement: Import) -> _Plan:
        return self._plans.setdefault(statement, _Plan())

    def _can_go(self, alias: ast.alias, edit: Edit | None, is_needed: Callable[[str], bool]) -> bool:
        if isinstance(edit, DropImport):
            return edit.rebound or not is_needed(local_name(alias))
        # One that the old code did not use is the author's business, and `import a.b` may be there for its effect.
        name = local_name(alias)
        may_be_orphaned = name in self._facts.mentions and (bool(alias.asname) or "." not in alias.name)
        return may_be_orphaned and bool(self._facts.name(alias)) and not is_needed(name)

    def _move(self, statement: Import, alias: ast.alias, target: str) -> None:
        plan, position, name = self._plan(statement), statement.names.index(alias), alias.asname or alias.name
        if isinstance(statement, ast.Import):
            plan.changed[position] = target if "." in name else _bound_as(target, name)
            return
        package, _, last = target.rpartition(".")
        if package == statement.module:
            plan.changed[position] = _bound_as(last, name)
            return
        plan.changed[position] = None
        opening = f"from {package} import " if package else "import "
        for at, line in enumerate(plan.followers):
            if line.startswith(opening):
                plan.followers[at] += f", {_bound_as(last, name)}"
                return
        plan.followers.append(opening + _bound_as(last, name))


def _bound_as(imported: str, name: str) -> str:
    return imported if imported == name else f"{imported} as {name}"


def _is_star(node: Import) -> bool:
    return node.names[0].name == "*"


def _module(node: ast.ImportFrom) -> str:
    return "." * node.level + (node.module or "")


def _package(node: Import) -> str:
    """Empty for a relative import."""
    dotted = _module(node) if isinstance(node, ast.ImportFrom) else node.names[0].name
    return dotted.partition(".")[0]


def _end_of_first_run(statements: list[ast.stmt]) -> Import:
    """The last of the first imports that stand together."""
    run: list[Import] = []
    for node in statements:
        if isinstance(node, Import):
            run.append(node)
        elif run:
            break
    return run[-1]
