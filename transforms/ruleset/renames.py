"""The engine for renames: turns a table of what became of each dotted name into a rule's checks."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from torch_migrate.transforms.facts import Facts, flow, guards, identity, syntax
from torch_migrate.transforms.ruleset.edits import Code, DropImport, Edit, Helper, Insert, MoveImport, Rename, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, fix, manual, note, safe


@dataclass(frozen=True)
class Moved:
    """It has another name.

    An import of it is repaired where it stands and goes on binding the same name, so files that get the name from
    there, by a star import for instance, need no change.
    """

    target: str
    doubt: str | None = None


@dataclass(frozen=True)
class MovedModule(Moved):
    """So has everything in it, and a use of that needs the new module imported."""


@dataclass(frozen=True)
class Renamed:
    """It has another name, which every mention takes. `when` picks the mentions, if not all need it."""

    target: str
    when: Callable[[ast.AST, Facts], bool] | None = None


@dataclass(frozen=True)
class Deprecated(Renamed):
    """The old name still works, so it stays where the code depends on it: see `reason_to_keep`."""


@dataclass(frozen=True)
class Inlined:
    """It has no name any more. Every mention becomes this template or helper, and its import goes."""

    code: str | Helper


@dataclass(frozen=True)
class Rebuilt:
    """It is gone, and this definition does its job in the place of its import. `$name` stands for its name."""

    source: str
    doubt: str | None = None
    inline: str = ""  # A template for a call that has just these positional arguments.

    def fits(self, call: ast.Call) -> bool:
        if not self.inline or call.keywords or syntax.has_stars(call):
            return False
        return len(call.args) == len(set(re.findall(r"\$\d", self.inline)))


@dataclass(frozen=True)
class Gone:
    advice: str


Fate = Moved | Renamed | Inlined | Rebuilt | Gone


def moved(package: str, to: str | None = None, same: str = "", **renamed: str) -> dict[str, Fate]:
    """Rows for names that went from one module to another: those in `same` as they were, the others renamed."""
    pairs = {name: name for name in same.split()} | renamed
    return {f"{package}.{old}": Moved(f"{to or package}.{new}") for old, new in pairs.items()}


def modules(package: str, **renamed: str) -> dict[str, Fate]:
    return {f"{package}.{old}".lstrip("."): MovedModule(new) for old, new in renamed.items()}


def gone(package: str, names: str, advice: str) -> dict[str, Fate]:
    return {f"{package}.{name}".lstrip("."): Gone(advice) for name in names.split()}


def register(rule: Rule, table: Mapping[str, Fate], emptied: tuple[str, ...] = ()) -> None:
    """`emptied` are modules that are gone or going, whose names the table sends to various places."""
    checks = _Checks(table, emptied)
    rule.on(ast.Import, ast.ImportFrom)(checks.check_import)
    rule.on_name(*table)(checks.check_mention)
    rule.on_call("unittest.mock.patch", "mock.patch")(checks.check_patch)


def renaming(node: ast.AST, facts: Facts, target: str) -> Edit | None:
    """The edit, if any, that gives this mention a new name. One under an `as` name is served by its import."""
    if isinstance(node, ast.alias):
        return MoveImport(node, target) if _is_taken_from_outside(node, facts) else None
    if not flow.is_written_out(node, facts):
        return None
    home, _, new = target.rpartition(".")
    if isinstance(node, ast.Attribute) and facts.name(node.value) == home:
        return Rename(node, new)
    if isinstance(node, ast.Name):
        old = facts.name(node).rpartition(".")[2]
        if node.id != old or node.id == new:
            return None
    return Replace(node, f"${{{target}}}")


def reason_to_keep(node: ast.AST, facts: Facts) -> Report | None:
    """A note, if the code would behave otherwise with this deprecated name's successor in its place."""
    old = facts.name(node)
    if place := facts.patches.place(old):
        return note(node, f"`{old}` is deprecated, but stays because {place} patches it", "rename the two together")
    if facts.era.legacy:
        return None  # It had no successor to be told from, and every mention is renamed.
    mentions = (other for other in facts.words.uses_in_file(old.rpartition(".")[2]) if facts.name(other) == old)
    if any(identity.is_compared(mention, facts) for mention in mentions):
        return note(node, f"`{old}` is deprecated, but stays because this file tells it from other objects")
    return None


def inlining(node: ast.AST, facts: Facts, code: str | Helper) -> Edit | None:
    """The edit, if any, that puts a template or a helper in the place of this mention."""
    if isinstance(node, ast.alias):
        return DropImport(node) if _is_taken_from_outside(node, facts) else None
    if not flow.is_written_out(node, facts):
        return None
    if isinstance(code, Helper):
        return Replace(node, "$0", code)
    return Replace(node, code)


def bind_otherwise(statement: syntax.Import, aliases: list[ast.alias], code: Code) -> list[Edit]:
    """Take these names out of an import, and let `code` bind them."""
    if len(aliases) == len(statement.names):
        return [Replace(statement, code.template, *code.holes)]
    return [Insert(statement, code, after=True), *(DropImport(alias, rebound=True) for alias in aliases)]


def _is_taken_from_outside(alias: ast.alias, facts: Facts) -> bool:
    """`from PACKAGE import name`, where the package is the name's own, and not a module that passes it on."""
    if not isinstance(facts.parents[alias], ast.ImportFrom):
        return False
    return facts.imports.dotted(alias).partition(".")[0] == facts.name(alias).partition(".")[0]


def _is_now(old: str, new: str) -> str:
    return f"`{old}` is now `{new.removeprefix('builtins.')}`"


class _Checks:
    def __init__(self, table: Mapping[str, Fate], emptied: tuple[str, ...]) -> None:
        self._table = table
        self._emptied = emptied
        self._packages = {name.partition(".")[0] for name in (*table, *emptied)}

    def check_import(self, node: syntax.Import, facts: Facts) -> Iterator[Report]:
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] not in self._packages:
            return  # Every table is offered every import.
        rebuilt = {}
        for alias in node.names:
            old = facts.imports.dotted(alias)
            if old.partition(".")[0] not in self._packages:
                continue
            fate = self._fate(old)
            is_emptied = any(prefix in self._emptied for prefix in syntax.prefixes(old))
            if (fate is None and not is_emptied) or guards.has_fallback(alias, old, facts):
                continue
            match fate:
                case None:
                    yield self._emptied_import(alias, old, facts)
                case Gone():
                    yield manual(alias, f"`{old}` is gone", fate.advice)
                case Rebuilt():
                    rebuilt[alias] = fate
                case Moved() if alias.name == "*":
                    home = fate.target.removesuffix(".*")
                    edit = Replace(node, f"from {home} import *")
                    yield fix(node, _is_now(old.removesuffix(".*"), home), fate.doubt, edit)
                case Moved():
                    yield fix(alias, _is_now(old, fate.target), fate.doubt, MoveImport(alias, fate.target))
        if rebuilt:
            yield _defined_here(node, rebuilt, facts)

    def check_mention(self, node: ast.AST, facts: Facts) -> Report | None:
        old = facts.name(node)
        fate = self._table[old]
        if isinstance(fate, Renamed):
            if fate.when and not fate.when(node, facts):
                return None
            edit = renaming(node, facts, fate.target)
            if edit and isinstance(fate, Deprecated) and (kept := reason_to_keep(node, facts)):
                return kept
            return safe(node, _is_now(old, fate.target), edit) if edit else None
        if isinstance(fate, Inlined):
            edit = inlining(node, facts, fate.code)
            return safe(node, f"`{old}` is gone", edit) if edit else None
        if not self._has_no_import_to_repair(node, facts) or guards.has_fallback(node, old, facts):
            return None
        if isinstance(fate, Gone):
            return manual(node, f"`{old}` is gone", fate.advice)
        if isinstance(fate, Rebuilt):
            return _rebuilt_mention(node, fate, facts)
        return fix(node, _is_now(old, fate.target), fate.doubt, _moved_mention(node, fate, facts))

    def check_patch(self, node: ast.Call, facts: Facts) -> Report | None:
        old = syntax.string(syntax.argument(node, 0, "target"))
        fate = self._table.get(old)
        if fate is None or isinstance(fate, Deprecated):
            return None
        instead = f"`{fate.target}`" if isinstance(fate, Moved | Renamed) else "what the code uses now"
        return manual(node, f"this patches `{old}`, which migrated code no longer uses", f"patch {instead}")

    def _fate(self, dotted: str) -> Fate | None:
        """What became of it, or of the module that it is in."""
        for prefix in syntax.prefixes(dotted):
            fate = self._table.get(prefix)
            if isinstance(fate, Moved):
                return Moved(fate.target + dotted.removeprefix(prefix), fate.doubt)
            if fate:
                return fate
        return None

    def _has_no_import_to_repair(self, node: ast.AST, facts: Facts) -> bool:
        parent = facts.parents[node]
        if isinstance(parent, ast.Attribute) and facts.name(parent) in self._table:
            return False  # The longer name has a row of its own.
        if isinstance(node, ast.Attribute):
            return flow.is_written_out(node, facts)  # An attribute of the project's is repaired where it is set.
        return isinstance(node, ast.Name) and facts.imports.comes_from_outside_star(node)

    def _emptied_import(self, alias: ast.alias, old: str, facts: Facts) -> Report:
        """It can go, if the table has a new home for everything that the file takes from it."""
        is_module = old in self._emptied or any(name.startswith(f"{old}.") for name in self._table)
        attributes = (node for node in facts.nodes if isinstance(node, ast.Attribute))
        in_full = [facts.name(node) for node in attributes if not isinstance(facts.parents[node], ast.Attribute)]
        taken = [name for name in in_full if name.startswith(f"{old}.")]
        if not is_module or not all(map(self._fate, taken)):
            return manual(alias, f"`{old}` is gone from recent releases", "see its documentation for what replaces it")
        top = syntax.local_name(alias)
        if "." in alias.name and not alias.asname and top not in self._emptied:  # `import scipy.misc` binds `scipy`.
            return safe(alias, f"`{old}` is gone", MoveImport(alias, top))
        return safe(alias, f"`{old}` is gone", DropImport(alias))


def _defined_here(statement: syntax.Import, rebuilt: dict[ast.alias, Rebuilt], facts: Facts) -> Report:
    message = ", ".join(f"`{facts.imports.dotted(alias)}`" for alias in rebuilt) + " is gone: defined here"
    doubt = next(iter(rebuilt.values())).doubt
    is_at_top = facts.parents[statement] is facts.tree
    if is_at_top and all(_is_only_binding(alias, facts) for alias in rebuilt):
        drops = [DropImport(alias, True, _helper(alias.name, fate)) for alias, fate in rebuilt.items()]
        return fix(statement, message, doubt, *drops)
    if is_at_top:  # The name is still bound just here, whatever the imports around it bind.
        lines = (f"{syntax.local_name(alias)} = ${number}" for number, alias in enumerate(rebuilt))
        code = Code("\n".join(lines), *(_helper(alias.name, fate) for alias, fate in rebuilt.items()))
    else:
        sources = (fate.source.strip().replace("$name", syntax.local_name(alias)) for alias, fate in rebuilt.items())
        code = Code("\n\n".join(sources))
    return fix(statement, message, doubt, *bind_otherwise(statement, list(rebuilt), code))


def _is_only_binding(alias: ast.alias, facts: Facts) -> bool:
    """No other import could give this name another meaning, so its definition need not stand just here."""
    others = [other for other in facts.aliases if other is not alias]
    if not facts.path.endswith(
        ".ipynb"
    ):  # It will stand below the earlier ones, but a notebook's is in its first cell.
        others = [other for other in others if other.lineno >= alias.lineno]
    return not alias.asname and not any(syntax.local_name(other) in ("*", alias.name) for other in others)


def _helper(old: str, fate: Rebuilt) -> Helper:
    """Its name is private, so that no star import takes its place."""
    return Helper("_" + old.rpartition(".")[2], fate.source)


def _rebuilt_mention(node: ast.AST, fate: Rebuilt, facts: Facts) -> Report:
    old, call = facts.name(node), flow.call_of(node, facts)
    if call and fate.fits(call):
        return fix(node, f"`{old}` is gone", fate.doubt, Replace(call, fate.inline, *call.args))
    edit = Replace(node, "$0", _helper(old, fate))
    return fix(node, f"`{old}` is gone: a function of this file does its job", fate.doubt, edit)


def _moved_mention(node: ast.AST, fate: Moved, facts: Facts) -> Edit:
    parent = facts.parents[node]
    home, _, new = fate.target.rpartition(".")
    if isinstance(fate, MovedModule):
        if isinstance(parent, ast.Attribute):
            return Replace(parent, f"${{{fate.target}.{parent.attr}}}")
    elif isinstance(node, ast.Attribute) and facts.name(node).rpartition(".")[0] == home:
        return Rename(node, new)
    return Replace(node, f"${{{fate.target}}}")
