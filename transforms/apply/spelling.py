"""How a file should write a dotted name, and which imports and helpers that makes it need."""

from __future__ import annotations

import ast
from functools import cached_property
from typing import NamedTuple

from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.facts.syntax import local_name
from torch_migrate.transforms.facts.tree import SCOPES
from torch_migrate.transforms.ruleset.edits import Helper

_CUSTOMS = {"numpy": "np", "pandas": "pd", "torch.nn.functional": "F"}
_UNFAMILIAR = ("torch.cuda", "torch.autograd", "torch.Tensor")  # Clearer in full, whatever the file imports.
_LOADS_ITS_PARTS = ("torch", "numpy", "torchvision", "os")


class Need(NamedTuple):
    """`from module import name`, or `import module as alias`."""

    module: str
    name: str = ""
    alias: str = ""

    def __str__(self) -> str:
        if self.name:
            return f"from {self.module} import {self.name}"
        return f"import {self.module} as {self.alias}" if self.alias else f"import {self.module}"


class Speller:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.needs: dict[Need, ast.AST] = {}  # With the first place that has the need.
        self.helpers: dict[Helper, tuple[str, ast.AST]] = {}

    def spell(self, dotted: str, at: ast.AST, bare: bool = False) -> str:
        """`bare` asks for a plain name, in place of one that the file imported with `from`."""
        top = dotted.partition(".")[0]
        package, _, last = dotted.rpartition(".")
        if top == "builtins":
            return last if self._is_free(last, at) else f"{self._import(Need(top), at)}.{last}"
        visible = {target: name for name, target in self._bindings(at) if self._is_free(name, at)}
        if dotted in visible:
            return visible[dotted]
        if bare and package and last not in self._taken:
            return self._import(Need(package, last), at)
        prefix = package or dotted
        while prefix:
            if prefix in visible and not (prefix in _UNFAMILIAR and "torch" in visible):
                return visible[prefix] + dotted[len(prefix) :]
            if prefix in _CUSTOMS and _CUSTOMS[prefix] not in self._taken:
                return self._import(Need(prefix, alias=_CUSTOMS[prefix]), at) + dotted[len(prefix) :]
            prefix = prefix.rpartition(".")[0] if top in _LOADS_ITS_PARTS else ""
        module = top if top in _LOADS_ITS_PARTS else package or top
        if self._is_free(top, at) and (top not in self._taken or visible.get(top) == top or top in _LOADS_ITS_PARTS):
            return self._import(Need(module), at) + dotted[len(module) :]
        return (
            self._import(Need(module, alias=self._unused("_" + module.replace(".", "_"))), at) + dotted[len(module) :]
        )

    def helper(self, helper: Helper, at: ast.AST) -> str:
        if helper not in self.helpers:
            heading = helper.source.strip().replace("$name", helper.name).partition("\n")[0]
            if "$" not in heading and self.facts.words.in_file(f"\n{heading}\n"):
                return helper.name  # An earlier run added it.
            self.helpers[helper] = self._unused(helper.name), at
        return self.helpers[helper][0]

    def _import(self, need: Need, at: ast.AST) -> str:
        if getattr(at, "lineno", 0) < getattr(self.needs.setdefault(need, at), "lineno", 0):
            self.needs[need] = at
        return need.name or need.alias or need.module

    def _unused(self, name: str) -> str:
        return next(
            choice
            for choice in (name, name.upper(), *(name + "_" * n for n in range(1, 99)))
            if choice not in self._taken
        )

    def _is_free(self, name: str, at: ast.AST) -> bool:
        """No variable or parameter hides it there."""
        scopes = self._assigned.get(name, ())
        return not scopes or not any(outer in scopes for outer in self.facts.ancestors(at))

    @cached_property
    def _assigned(self) -> dict[str, set[ast.AST]]:
        found: dict[str, set[ast.AST]] = {}
        for node in self.facts.nodes:
            if type(node) is ast.Name and type(node.ctx) is ast.Store:
                found.setdefault(node.id, set()).add(self.facts.scope(node))
            elif type(node) in (ast.arg, ast.FunctionDef, ast.ClassDef) and not isinstance(
                self.facts.parents[node], ast.ClassDef
            ):
                found.setdefault(getattr(node, "arg", None) or getattr(node, "name", ""), set()).add(
                    self.facts.scope(node)
                )
        return found

    @cached_property
    def _taken(self) -> set[str]:
        return {*self.facts.mentions, *self._assigned, *map(local_name, self._aliases)}

    @cached_property
    def _aliases(self) -> list[ast.alias]:
        return [node for node in self.facts.nodes if type(node) is ast.alias]

    def _bindings(self, at: ast.AST) -> list[tuple[str, str]]:
        """Imported names that are sure to be bound there, and what they refer to. Later ones are preferred."""
        facts = self.facts
        around = set(facts.ancestors(at))
        deferred = any(isinstance(outer, SCOPES) for outer in around)
        found: list[tuple[str, str]] = []
        for alias in self._aliases:
            statement = facts.parents[alias]
            home = facts.parents[statement]
            if home not in around or (
                alias.lineno > getattr(at, "lineno", 0) and not (deferred and home is facts.tree)
            ):
                continue
            if alias.name == "*":
                found += facts.imports.from_stars.items()
            elif isinstance(statement, ast.Import) and not alias.asname and facts.name(alias):
                found += [(local_name(alias), local_name(alias)), (alias.name, alias.name)]
            elif target := facts.name(alias):
                found.append((local_name(alias), target))
        last = dict(found)
        return [(name, target) for name, target in found if last[name] == target]
