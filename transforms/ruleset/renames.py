"""Turns a table of moved and removed names into a rule's checks.

An import is repaired where it stands and goes on binding the same name, so files that get the name from it, by a
star import for instance, need no change.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from torch_migrate.transforms.apply.spelling import local_name
from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.facts.facts import Facts
from torch_migrate.transforms.rules.stack import context
from torch_migrate.transforms.ruleset.edits import Code, DropImport, Helper, MoveImport, Rename, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, fix, manual, safe


@dataclass(frozen=True)
class Moved:
    """It has another name."""

    target: str
    doubt: str | None = None


@dataclass(frozen=True)
class MovedModule(Moved):
    """So has everything in it, and a use of that needs the new module imported."""


@dataclass(frozen=True)
class Rebuilt:
    """It is gone, and this definition does its job. `$name` stands for its name."""

    source: str
    doubt: str | None = None
    inline: str = ""  # A template for a call that has just these positional arguments.

    def fits(self, call: ast.Call) -> bool:
        holes = len(set(re.findall(r"\$\d", self.inline)))
        return bool(self.inline) and len(call.args) == holes and not call.keywords and not syntax.has_stars(call)


@dataclass(frozen=True)
class Gone:
    advice: str


Fate = Moved | Rebuilt | Gone


def moved(package: str, to: str | None = None, same: str = "", **renamed: str) -> dict[str, Fate]:
    """Rows for names that went from one module to another: those in `same` as they were, the others renamed."""
    pairs = {name: name for name in same.split()} | renamed
    return {f"{package}.{old}": Moved(f"{to or package}.{new}") for old, new in pairs.items()}


def gone(package: str, names: str, advice: str) -> dict[str, Fate]:
    return {f"{package}.{name}".lstrip("."): Gone(advice) for name in names.split()}


class Names:
    """`emptied` are modules that are gone or going, whose names the table sends to various places."""

    def __init__(self, rule: Rule, table: Mapping[str, Fate], emptied: tuple[str, ...] = ()) -> None:
        self.table = table
        self.emptied = emptied
        rule.on(ast.Import, ast.ImportFrom)(self.check_import)
        rule.on_name(*table)(self.check_use)

    def fate(self, dotted: str) -> Fate | None:
        prefix = next((prefix for prefix in context.prefixes(dotted) if prefix in self.table), None)
        fate = self.table[prefix] if prefix else None
        return Moved(fate.target + dotted[len(prefix or "") :], fate.doubt) if isinstance(fate, Moved) else fate

    def check_import(self, node: context.Import, facts: Facts) -> Iterator[Report]:
        rebuilt = {}
        for alias in node.names:
            old = context.imported(alias, facts)
            fate = self.fate(old)
            is_emptied = any(prefix in self.emptied for prefix in context.prefixes(old))
            if (fate is None and not is_emptied) or context.has_fallback(alias, facts):
                continue
            if fate is None:
                yield self._emptied_import(alias, old, facts)
            elif isinstance(fate, Gone):
                yield manual(alias, f"`{old}` is gone", fate.advice)
            elif isinstance(fate, Rebuilt):
                rebuilt[alias] = fate
            elif alias.name == "*":
                edit = Replace(node, f"from {fate.target[:-2]} import *")
                yield fix(node, _message(old[:-2], fate.target[:-2]), fate.doubt, edit)
            else:
                yield fix(alias, _message(old, fate.target), fate.doubt, MoveImport(alias, fate.target))
        if rebuilt:
            source = "\n\n".join(fate.source.strip().replace("$name", local_name(a)) for a, fate in rebuilt.items())
            source = f"\n{source}\n" if facts.parents[node] is facts.tree else source
            message = ", ".join(f"`{context.imported(alias, facts)}`" for alias in rebuilt) + " is gone: defined here"
            doubt = next(iter(rebuilt.values())).doubt
            yield fix(node, message, doubt, *context.bind_otherwise(node, list(rebuilt), Code(source)))

    def _emptied_import(self, alias: ast.alias, old: str, facts: Facts) -> Report:
        """It can go, if the table has a new home for everything that the file takes from it."""
        is_module = old in self.emptied or any(name.startswith(f"{old}.") for name in self.table)
        chains = (node for node in facts.nodes if type(node) is ast.Attribute)
        taken = [facts.name(node) for node in chains if type(facts.parents[node]) is not ast.Attribute]
        if not is_module or any(name.startswith(f"{old}.") and self.fate(name) is None for name in taken):
            return manual(alias, f"`{old}` is gone from recent releases", "see its documentation for what replaces it")
        top = local_name(alias)
        if "." in alias.name and not alias.asname and top not in self.emptied:
            return safe(alias, f"`{old}` is gone", MoveImport(alias, top))
        return safe(alias, f"`{old}` is gone", DropImport(alias))

    def check_use(self, node: ast.AST, facts: Facts) -> Report | None:
        old = facts.name(node)
        fate, (package, _, last) = self.table[old], old.rpartition(".")
        if isinstance(node, ast.Attribute):
            if not facts.name(node.value):
                return None  # An attribute of the project's, repaired where it is set.
        elif not (isinstance(node, ast.Name) and context.comes_from_star(node, facts)):
            return None
        parent = facts.parents[node]
        if context.has_fallback(node, facts) or (
            isinstance(parent, ast.Attribute) and facts.name(parent) in self.table
        ):
            return None
        if isinstance(fate, Gone):
            return manual(node, f"`{old}` is gone", fate.advice)
        if isinstance(fate, Rebuilt):
            if isinstance(parent, ast.Call) and parent.func is node and fate.fits(parent):
                return fix(node, f"`{old}` is gone", fate.doubt, Replace(parent, fate.inline, *parent.args))
            edit = Replace(node, "$0", Helper(last, fate.source))
            return fix(node, f"`{old}` is gone: a function of this file does its job", fate.doubt, edit)
        home, _, name = fate.target.rpartition(".")
        message = _message(old, fate.target)
        if isinstance(node, ast.Attribute) and home == package and not self._is_module(old):
            return fix(node, message, fate.doubt, Rename(node, name))
        if self._is_module(old) and isinstance(parent, ast.Attribute):
            return fix(node, message, fate.doubt, Replace(parent, f"${{{fate.target}.{parent.attr}}}"))
        return fix(node, message, fate.doubt, Replace(node, f"${{{fate.target}}}"))

    def _is_module(self, dotted: str) -> bool:
        return isinstance(self.table[dotted], MovedModule)


def modules(package: str, **renamed: str) -> dict[str, Fate]:
    return {f"{package}.{old}".lstrip("."): MovedModule(new) for old, new in renamed.items()}


def _message(old: str, new: str) -> str:
    return f"`{old}` is now `{new.removeprefix('builtins.')}`"
