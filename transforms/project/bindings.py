"""What the names of a file are bound to, through its scopes and imports.

The interpreter knows more, but it has to be told a file's release before it runs. This looks only at the lines that it
is asked about.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from torch_migrate.transforms.nodes import children, walk

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
# What these mean where nothing in the project binds them, as after `from fastai.imports import *`.
_CUSTOMARY = {
    "torch": "torch",
    "nn": "torch.nn",
    "F": "torch.nn.functional",
    "Variable": "torch.autograd.Variable",
    "np": "numpy",
}


class Imported(NamedTuple):
    """`name` is what is taken from `module`: "" for the module itself. `level` counts leading dots."""

    module: str
    level: int
    name: str
    statement: ast.stmt

    @property
    def dotted(self) -> str:
        return ".".join(filter(None, (self.module, self.name)))


Binding = Imported | ast.expr | ast.ClassDef | None  # None is for a parameter, a function, or a part of a value.
Scope = defaultdict[str, list[Binding]]


class Bindings:
    """`find` gives those of the project's module with a dotted name and a level, or None if that is not one.

    `is_own` says whether an absolute name is that of such a module, without parsing it.
    """

    def __init__(
        self, text: str, tree: ast.Module, find: Callable[[str, int], Bindings | None], is_own: Callable[[str], bool]
    ) -> None:
        self.text = text
        self.tree = tree
        self._find = find
        self._is_own = is_own
        self._parents: dict[ast.AST, ast.AST] = {}
        self._scopes: dict[ast.AST, Scope] = {}
        self._on_line: dict[int, list[ast.AST]] = {}
        self._open: set[int] = set()  # What is being resolved, since names may be defined in a circle.

    def nodes_with(self, word: str) -> Iterator[ast.AST]:
        """The nodes that reach over a line with this text in it."""
        line, seen = 1, 0
        while (offset := self.text.find(word, seen)) >= 0:
            line += self.text.count("\n", seen, offset)
            if line not in self._on_line:
                self._on_line[line] = self._descend(line)
            yield from self._on_line[line]
            seen = offset + len(word)

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self._parents.get(node)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            yield node

    @cached_property
    def imports(self) -> list[Imported]:
        """Those outside functions and classes that load something from beyond the project."""
        bound = (binding for bindings in self.globals.values() for binding in bindings)
        imports = (binding for binding in bound if isinstance(binding, Imported))
        return [found for found in imports if not found.level and not self._is_own(found.module)]

    def of(self, name: ast.Name) -> list[Binding]:
        """All that the name is given in the scope to which it belongs."""
        is_nested = False
        for outer in self.ancestors(name):
            if isinstance(outer, (*_FUNCTIONS, *_COMPREHENSIONS)) or (
                isinstance(outer, ast.ClassDef) and not is_nested
            ):
                is_nested = True
                if name.id in self._scope(outer):
                    return self._scope(outer)[name.id]
        return self.globals.get(name.id, [])

    def enter(self, value: ast.expr) -> ast.expr:
        """Make the names in a value that `of` gave known, so that they can be looked up in turn."""
        for node in walk(value):
            self._parents.update(dict.fromkeys(children(node), node))
        return value

    def dotted(self, node: ast.expr) -> str:
        """The name of the thing outside the project that it refers to, or ''."""
        meaning = self._meaning(node)
        return meaning if isinstance(meaning, str) else ""

    def _meaning(self, node: ast.expr) -> str | Bindings | None:
        if isinstance(node, ast.Attribute):
            owner = self._meaning(node.value)
            if isinstance(owner, Bindings):
                return owner.top_level(node.attr)
            return owner and f"{owner}.{node.attr}"
        if not isinstance(node, ast.Name):
            return None
        if bindings := self.of(node):
            return self.agreed(bindings)
        meaning = self.top_level(node.id)
        if meaning is None and ("torch" in self.text or "fastai" in self.text):
            return _CUSTOMARY.get(node.id)
        return meaning

    def top_level(self, name: str) -> str | Bindings | None:
        """None if it is not bound, and '' if it is the project's own."""
        waiting, seen = [self], {self}
        while waiting:  # The last star import is the first to be asked.
            module = waiting.pop()
            if name in module.globals:
                return module.agreed(module.globals[name])
            waiting += [star for star in module.stars if star not in seen]
            seen.update(module.stars)
        return None

    @cached_property
    def globals(self) -> Scope:
        return self._scope(self.tree)

    @cached_property
    def stars(self) -> list[Bindings]:
        """The project's modules from which it imports `*`."""
        imports = (star for star in self.globals.get("*", ()) if isinstance(star, Imported))
        return [module for star in imports if (module := self._find(star.module, star.level))]

    def agreed(self, bindings: list[Binding]) -> str | Bindings:
        """What all of these mean, or '' if they differ."""
        if id(bindings) in self._open:
            return ""
        self._open.add(id(bindings))
        meanings = {self._of_binding(binding) for binding in bindings}
        self._open.remove(id(bindings))
        return (meanings.pop() or "") if len(meanings) == 1 else ""

    def _of_binding(self, binding: Binding) -> str | Bindings | None:
        if isinstance(binding, ast.Name | ast.Attribute):
            return self._meaning(self.enter(binding))
        if not isinstance(binding, Imported):
            return None
        if module := self._find(binding.dotted, binding.level):
            return module
        if package := self._find(binding.module, binding.level):
            return package.top_level(binding.name)
        return None if binding.level else binding.dotted

    def _descend(self, line: int) -> list[ast.AST]:
        found: list[ast.AST] = [self.tree]
        for node in found:
            for child in children(node):
                if _reaches(child, line):
                    self._parents[child] = node
                    found.append(child)
        return found

    def _scope(self, owner: ast.AST) -> Scope:
        if owner in self._scopes:
            return self._scopes[owner]
        scope = self._scopes[owner] = defaultdict(list)
        if isinstance(owner, _COMPREHENSIONS):
            for loop in owner.generators:
                _bind_parts(scope, loop.target)
        if isinstance(owner, _FUNCTIONS):
            spec = owner.args
            for parameter in filter(None, (*spec.posonlyargs, *spec.args, *spec.kwonlyargs, spec.vararg, spec.kwarg)):
                scope[parameter.arg].append(None)
        if not isinstance(owner, (ast.Lambda, *_COMPREHENSIONS)):
            self._bind_blocks(scope, owner)
        return scope

    def _bind_blocks(self, scope: Scope, outer: ast.AST) -> None:
        for node in (statement for block in _BLOCKS for statement in getattr(outer, block, ())):
            self._parents[node] = outer
            if isinstance(node, ast.Assign):
                self._parents[node.value] = node
            _bind(scope, node)
            if not isinstance(node, (*_FUNCTIONS, ast.ClassDef, ast.Assign, ast.Expr)):
                self._bind_blocks(scope, node)


def _reaches(node: ast.AST, line: int) -> bool:
    last = getattr(node, "end_lineno", None)
    if last is None:  # A list of parameters, say.
        return True
    if last < line:
        return False
    decorators = getattr(node, "decorator_list", None)
    return getattr(decorators[0] if decorators else node, "lineno", line) <= line


def _bind(scope: Scope, node: ast.AST) -> None:
    match node:
        case ast.Assign(targets=targets, value=value):
            for target in targets:
                if isinstance(target, ast.Name):
                    scope[target.id].append(value)
                else:
                    _bind_parts(scope, target)
        case ast.Import(names=aliases):
            for alias in aliases:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                scope[alias.asname or module].append(Imported(module, 0, "", node))
                if module != alias.name:  # It is loaded, and no plain name stands for it.
                    scope[alias.name].append(Imported(alias.name, 0, "", node))
        case ast.ImportFrom(module=module, names=aliases, level=level):
            for alias in aliases:
                scope[alias.asname or alias.name].append(Imported(module or "", level, alias.name, node))
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
            scope[name].append(None)
        case ast.ClassDef(name=name):
            scope[name].append(node)
        case ast.For(target=target) | ast.AnnAssign(target=target):
            _bind_parts(scope, target)
        case ast.With(items=items):
            for item in items:
                _bind_parts(scope, item.optional_vars)


def _bind_parts(scope: Scope, target: ast.expr | None) -> None:
    if isinstance(target, ast.Name):
        scope[target.id].append(None)
    elif isinstance(target, ast.Tuple | ast.List):
        for part in target.elts:
            _bind_parts(scope, part)
