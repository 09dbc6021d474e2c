"""What a module imports, by name and through star imports."""

from __future__ import annotations

import ast
from functools import cached_property

from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.facts.beliefs import Beliefs
from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.models import fastai
from torch_migrate.transforms.project.modules import Module


class Imports:
    def __init__(self, analysis: Analysis, module: Module, beliefs: Beliefs) -> None:
        self._analysis = analysis
        self._module = module
        self._beliefs = beliefs

    def dotted(self, alias: ast.alias) -> str:
        """The dotted name that it takes from outside the project, as written. '' if the project provides it."""
        statement = self._beliefs.parents[alias]
        if isinstance(statement, ast.ImportFrom):
            return f"{statement.module}.{alias.name}" if self._beliefs.name(statement) else ""
        return alias.name if self._beliefs.name(alias) else ""

    def sees(self, package: str) -> bool:
        """The module imports this package, itself or through a star import."""
        if any(fastai.star_imports_package(star, package) for star in self._outside_stars):
            return True
        for module in self._namespaces:
            for value in self._analysis.module_frame(module).imported.values():
                if any(isinstance(ref, str) and package in syntax.prefixes(ref) for ref in value.refs):
                    return True
        return False

    def may_bring_torch(self) -> bool:
        """It has a star import, or names torch or a package that is named for it, such as `torchvision`."""
        if "torch" in self._beliefs.mentions:
            return True
        for alias in self._beliefs.aliases:
            statement = self._beliefs.parents[alias]
            home = statement.module if isinstance(statement, ast.ImportFrom) else ""
            if alias.name == "*" or "torch" in f"{home}.{alias.name}":
                return True
        return False

    def comes_from_outside_star(self, node: ast.Name) -> bool:
        """Only a star import from outside the project binds it, so there is no import to repair."""
        if not any(self._beliefs.name(node) == f"{star}.{node.id}" for star in self._outside_stars):
            return False
        is_named_in_import = any(node.id in self._analysis.module_frame(module).imported for module in self._namespaces)
        return self._beliefs.is_imported(node) and not is_named_in_import

    def only_passes_on(self, alias: ast.alias) -> bool:
        """A module of a package imports it without using it, and is itself star-imported: it is part of an API."""
        folder, mentions = self._module.folder, self._beliefs.mentions
        if (alias.asname or alias.name) in mentions or not self._module.project.has_init(folder):
            return False
        imported = [other.name for other in self._beliefs.aliases if not other.asname]
        unused = [name for name in imported if name not in mentions]
        is_hub = len(unused) > len(imported) / 2
        if not self._analysis.sees_callers:
            return is_hub
        users = [other for other in self._analysis.modules if self._module in self._analysis.stars_of(other)]
        # If the scripts that use the package are in the tree, they are migrated with it.
        return is_hub and bool(users) and all(user.path.startswith(f"{folder}/") for user in users)

    @cached_property
    def from_stars(self) -> dict[str, str]:
        """The names that star imports are sure to bind to things outside the project, and those things."""
        found: dict[str, str] = {}
        for star in self._analysis.stars_of(self._module):
            if isinstance(star, Module):
                found |= self._passed_on_by(star)
            else:
                found |= fastai.sure_names(star)
        return found

    def _passed_on_by(self, module: Module) -> dict[str, str]:
        if module in self._analysis.exports:  # It has an `__all__`.
            return {}
        found = {}
        for name, value in self._analysis.module_frame(module).imported.items():
            if len(value.refs) == 1 and isinstance(value.refs[0], str) and not name.startswith("_"):
                found[name] = value.refs[0]
        return found

    @property
    def _outside_stars(self) -> list[str]:
        return [star for star in self._analysis.stars_of(self._module) if isinstance(star, str)]

    @property
    def _namespaces(self) -> list[Module]:
        """The module, and those of the project's whose names it gets by star imports."""
        return [self._module, *(star for star in self._analysis.stars_of(self._module) if isinstance(star, Module))]
