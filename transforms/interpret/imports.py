"""What import statements bind."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.values import UNKNOWN, Value, thing
from torch_migrate.transforms.interpret import attributes, scopes
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import names
from torch_migrate.transforms.project import runs
from torch_migrate.transforms.project.modules import Module


def import_statement(machine: Machine, node: ast.Import) -> None:
    for alias in node.names:
        module = machine.values[alias] = _load(machine, alias.name)
        if alias.asname or "." not in alias.name:
            _bind(machine, alias.asname or alias.name, module)
        else:  # `import a.b` binds `a`.
            top = alias.name.partition(".")[0]
            _bind(machine, top, _load(machine, top))


def from_statement(machine: Machine, node: ast.ImportFrom) -> None:
    package = machine.values[node] = _load(machine, node.module or "", node.level)
    for alias in node.names:
        if alias.name == "*":
            _import_star(machine, package)
            if runs.is_run(node.module or ""):
                _override_variables(machine, package)
        else:
            value = machine.values[alias] = _take(machine, package, alias.name)
            _bind(machine, alias.asname or alias.name, value)


def _load(machine: Machine, dotted: str, level: int = 0) -> Value:
    module = machine.module.project.find(machine.module, dotted, level)
    if module is None:
        return UNKNOWN if level else names.outside(dotted)
    if module.source:
        machine.program.module_frame(module)
    return thing(module)


def _take(machine: Machine, package: Value, name: str) -> Value:
    """In an `__init__.py`, `from . import name` means the module, whatever else the file binds to that name."""
    own = machine.module
    if package.refs == (own,) and (child := own.project.child(own, name)):
        return thing(child)
    return attributes.attribute(machine, package, name)


def _import_star(machine: Machine, package: Value) -> None:
    """The names are looked up when they are used: see `scopes`."""
    for star in package.refs:
        if isinstance(star, str):
            machine.program.add_star(machine.module, star)
        elif isinstance(star, Module) and star.source:
            machine.program.add_star(machine.module, star)
            _override_imports(machine, star)


def _override_imports(machine: Machine, star: Module) -> None:
    """A star import overrides what earlier imports bound, where the project itself defines the name."""
    defined = machine.program.module_frame(star).shared
    for name in list(machine.frame.imported):
        if name in defined and not name.startswith("_") and machine.program.is_exported(star, name):
            value = defined[name].value
            if value.is_identified:
                _bind(machine, name, value)


def _override_variables(machine: Machine, script: Value) -> None:
    """A script that is run often sets variables that the notebook has too."""
    for module in script.refs:
        if isinstance(module, Module) and module is not machine.module:
            frame = machine.program.module_frame(module)
            stars = [star for star in (module, *machine.program.stars_of(module)) if isinstance(star, Module)]
            for name in [name for name in machine.env if name not in machine.frame.imported]:
                is_mentioned = any(name in star.words for star in stars)
                if is_mentioned and (value := scopes.global_in(machine, frame, name)):
                    machine.bind(name, value)


def _bind(machine: Machine, name: str, value: Value) -> None:
    is_top_level = machine.frame.function is None and machine.defining is None
    if is_top_level:
        machine.env[name] = machine.frame.imported[name] = value
    else:
        machine.bind(name, value)
