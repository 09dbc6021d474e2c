"""How a file should write a dotted name, and which imports and helpers that makes it need."""

from __future__ import annotations

import ast
from functools import cached_property
from itertools import count
from typing import NamedTuple

from torch_migrate.transforms.apply.text import Placed
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.facts.tree import SCOPES
from torch_migrate.transforms.project import packages
from torch_migrate.transforms.ruleset.edits import Helper

CUSTOMS = {"numpy": "np", "pandas": "pd", "torch.nn.functional": "F"}
_UNFAMILIAR = ("torch.cuda", "torch.autograd", "torch.Tensor")  # Clearer in full, whatever the file imports.
_LOADS_ITS_PARTS = ("torch", "numpy", "torchvision", "os")  # Importing one of these is enough to use all that is in it.


class Need(NamedTuple):
    """`from module import name`, or `import module as alias`."""

    module: str
    name: str = ""
    alias: str = ""

    def __str__(self) -> str:
        if self.name:
            return f"from {self.module} import {self.name}"
        return f"import {self.module} as {self.alias}" if self.alias else f"import {self.module}"


def modules_that_reach(dotted: str) -> list[str]:
    """Importing any of these is enough to use it. The innermost comes first."""
    top = dotted.partition(".")[0]
    package = dotted.rpartition(".")[0] or top
    return syntax.prefixes(package) if top in _LOADS_ITS_PARTS else [package]


class Speller:
    """`at` is the place where a name is to be written."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.needs: dict[Need, Placed] = {}  # With the first place that has the need.
        self.helpers: dict[Helper, tuple[str, Placed]] = {}  # With the name that it gets, and its first use.

    def spell(self, dotted: str, at: Placed, bare: bool = False) -> str:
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

        homes = modules_that_reach(dotted)
        for home in homes:
            if home in visible and not (home in _UNFAMILIAR and "torch" in visible):
                return visible[home] + dotted.removeprefix(home)
            if home in CUSTOMS and CUSTOMS[home] not in self._taken:
                return self._import(Need(home, alias=CUSTOMS[home]), at) + dotted.removeprefix(home)

        module = homes[-1]
        means_nothing_else = top not in self._taken or visible.get(top) == top or top in _LOADS_ITS_PARTS
        need = Need(module)
        if not (means_nothing_else and self._is_free(top, at)):
            need = Need(module, alias=self._unused("_" + module.replace(".", "_")))
        return self._import(need, at) + dotted.removeprefix(module)

    def helper(self, helper: Helper, at: Placed) -> str:
        if helper not in self.helpers:
            if self._is_defined(helper) or self._is_imported(helper):
                return helper.name  # An earlier run added it.
            self.helpers[helper] = self._unused(helper.name), at
        name, first = self.helpers[helper]
        if at.lineno < first.lineno:
            self.helpers[helper] = name, at
        return name

    def _is_defined(self, helper: Helper) -> bool:
        """The file has a function of its name and parameters."""
        heading = helper.source.strip().replace("$name", helper.name).partition("\n")[0]
        functions = (node for node in self._facts.tree.body if isinstance(node, ast.FunctionDef))
        namesakes = [function for function in functions if function.name == helper.name]
        if not namesakes or "$" in heading or not heading.startswith("def "):
            return False
        wanted = next(syntax.find(ast.arguments, ast.parse(f"{heading} pass")))
        return any(syntax.same(function.args, wanted) for function in namesakes)

    def _is_imported(self, helper: Helper) -> bool:
        """From the module in which its package keeps them."""
        imports = (node for node in self._facts.tree.body if isinstance(node, ast.ImportFrom))
        from_home = (node for node in imports if (node.module or "").rpartition(".")[2] in packages.NAMES)
        return any(alias.name == helper.name and not alias.asname for node in from_home for alias in node.names)

    def _import(self, need: Need, at: Placed) -> str:
        if need not in self.needs or at.lineno < self.needs[need].lineno:
            self.needs[need] = at
        return need.name or need.alias or need.module

    def _unused(self, name: str) -> str:
        for choice in (name, name.upper()):
            if choice not in self._taken:
                return choice
        padded = (name + "_" * length for length in count(1))
        return next(choice for choice in padded if choice not in self._taken)

    def _is_free(self, name: str, at: ast.AST) -> bool:
        """No variable or parameter hides it there."""
        scopes = self._assigned.get(name)
        return not scopes or scopes.isdisjoint(self._facts.ancestors(at))

    @cached_property
    def _assigned(self) -> dict[str, set[ast.AST]]:
        """The scopes in which each name is bound by something other than an import."""
        facts = self._facts
        found: dict[str, set[ast.AST]] = {}
        for node in facts.nodes:
            if type(node) is ast.Name and type(node.ctx) is ast.Store:
                name = node.id
            elif type(node) is ast.arg:
                name = node.arg
            elif isinstance(node, ast.FunctionDef | ast.ClassDef) and not isinstance(facts.parents[node], ast.ClassDef):
                name = node.name
            else:
                continue
            found.setdefault(name, set()).add(facts.scope(node))
        return found

    @cached_property
    def _taken(self) -> set[str]:
        return {*self._facts.mentions, *self._assigned, *map(syntax.local_name, self._facts.aliases)}

    def _bindings(self, at: Placed) -> list[tuple[str, str]]:
        """Imported names that are sure to be bound there, and what they refer to. Later ones are preferred."""
        facts = self._facts
        around = set(facts.ancestors(at))
        is_in_function = any(isinstance(outer, SCOPES) for outer in around)
        found: list[tuple[str, str]] = []
        for alias in facts.aliases:
            statement = facts.parents[alias]
            home = facts.parents[statement]
            has_run = alias.lineno <= at.lineno or (is_in_function and home is facts.tree)
            if home not in around or not has_run:
                continue
            name = syntax.local_name(alias)
            if alias.name == "*":
                found += facts.imports.from_stars.items()
            elif isinstance(statement, ast.Import) and not alias.asname and facts.name(alias):
                found += [(name, name), (alias.name, alias.name)]  # `import a.b` makes both `a` and `a.b` usable.
            elif target := facts.name(alias):
                found.append((name, target))
        last = dict(found)
        return [(name, target) for name, target in found if last[name] == target]
