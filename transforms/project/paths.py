"""Works out the paths that a module opens, as far as its code shows them."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from torch_migrate.transforms.nodes import children, walk
from torch_migrate.transforms.project import loading
from torch_migrate.transforms.project.strings import GAP, Strings, last_name

_MOST_VARIABLES = 8  # A path that goes through more of them in a row is not known.


class Paths(Strings):
    """For expressions of `tree`. It follows their variables by scope, sees through `open`, and knows options' defaults.

    `others` are the texts of further files that may declare those options.
    """

    def __init__(self, path: str, text: str, tree: ast.Module, others: Iterable[str]) -> None:
        super().__init__(text, loading.given_names(path))
        self._tree = tree
        self._all_texts = [text, *others]
        self._following: list[ast.Name] = []
        self._followed: dict[ast.Name, list[str]] = {}

    def _values(self, node: ast.expr) -> Iterator[str]:
        match node:
            case ast.Call(func=ast.Attribute(value=path, attr="open"), args=[ast.Constant(value="rb")] | []):
                yield from self.values(path)
            case ast.Call(func=function, args=[path, *_]) if last_name(function) == "open":
                yield from self.values(path)
            case ast.Name() if node.id not in self._given:
                yield from self._of_variable(node)
            case ast.Attribute(attr=name) if defaults := self._defaults(name):
                yield from defaults
                yield GAP  # It may be given another.
            case _:
                yield from super()._values(node)

    def _of_variable(self, name: ast.Name) -> list[str]:
        if name in self._following or len(self._following) >= _MOST_VARIABLES:
            return [GAP]
        if name not in self._followed:
            self._following.append(name)
            found = [self.values(source) if source else [GAP] for source in self._sources(name)]
            self._following.pop()
            self._followed[name] = [value for values in found for value in values] or [GAP]
        return self._followed[name]

    def _sources(self, name: ast.Name) -> list[ast.expr | None]:
        """What it may have been given. None is for a caller in some other file."""
        if latest := self._latest_source(name):
            return [latest]
        for scope in (node for node in self._ancestors(name) if isinstance(node, ast.FunctionDef | ast.Module)):
            inside = (node for node in self._binders if self._scope(node) is scope)
            found: list[ast.expr | None] = [value for node in inside if (value := _given_by(node, name.id))]
            if isinstance(scope, ast.FunctionDef):
                found += self._passed(scope, name.id)
            if found:
                return found
        return []

    def _latest_source(self, name: ast.Name) -> ast.expr | None:
        """What it was last given on the way here, if that is the same on every way."""
        binders = (node for node in self._binders if _given_by(node, name.id))
        binding = {outer for node in binders for outer in (node, *self._ancestors(node))}
        for statement in (node for node in self._ancestors(name) if isinstance(node, ast.stmt)):
            if isinstance(statement, ast.FunctionDef):
                return None
            outer = self._parents[statement]
            block = next(each for _, each in ast.iter_fields(outer) if isinstance(each, list) and statement in each)
            for earlier in reversed(block[: block.index(statement)]):
                if earlier in binding and not isinstance(earlier, ast.FunctionDef):
                    return _given_by(earlier, name.id) if isinstance(earlier, ast.Assign) else None
            if given := _given_by(outer, name.id):
                return given
        return None

    def _passed(self, function: ast.FunctionDef, name: str) -> Iterator[ast.expr | None]:
        parameters = [parameter.arg for parameter in function.args.args if parameter.arg not in ("self", "cls")]
        if name not in parameters:
            return
        yield None
        yield dict(zip(reversed(parameters), reversed(function.args.defaults), strict=False)).get(name)
        for call in self._parents:
            if isinstance(call, ast.Call) and last_name(call.func) == function.name:
                yield from call.args[parameters.index(name) :][:1]
                yield from (keyword.value for keyword in call.keywords if keyword.arg == name)

    @cached_property
    def _texts(self) -> list[str]:
        return [text for text in self._all_texts if "add_argument" in text]

    @cached_property
    def _parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in walk(self._tree) for child in children(node)}

    @cached_property
    def _binders(self) -> list[ast.stmt]:
        return [node for node in self._parents if isinstance(node, (ast.Assign, ast.For, ast.With))]

    def _ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            yield node

    def _scope(self, node: ast.stmt) -> ast.AST:
        return next(outer for outer in self._ancestors(node) if isinstance(outer, ast.FunctionDef | ast.Module))

    def _defaults(self, option: str) -> list[str]:
        """From the first file that declares it."""
        spellings = (option, option.replace("_", "-"))
        for text in self._texts:
            if any(spelling in text for spelling in spellings) and option in _defaults_in(text):
                return _defaults_in(text)[option]
        return []


@lru_cache(maxsize=16)  # All the scripts of a project ask about the same few files.
def _defaults_in(text: str) -> dict[str, list[str]]:
    """For each option that it declares."""
    strings = Strings(text, {})
    found: dict[str, list[str]] = {}
    for call in strings.nodes_near("add_argument"):
        if isinstance(call, ast.Call) and last_name(call.func) == "add_argument":
            defaults = [keyword.value for keyword in call.keywords if keyword.arg == "default"]
            values = [value for default in defaults for value in strings.values(default) if value.strip(GAP)]
            for option in _declared_by(call):
                found.setdefault(option, []).extend(values)
    return found


def _declared_by(call: ast.Call) -> set[str]:
    names = [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg == "dest")]
    texts = (name.value for name in names if isinstance(name, ast.Constant) and isinstance(name.value, str))
    return {text.lstrip("-").replace("-", "_") for text in texts}


def _given_by(node: ast.AST, name: str) -> ast.expr | None:
    """For a loop, that is what it goes through."""
    match node:
        case ast.Assign(targets=[ast.Name(id=bound)], value=value) | ast.For(target=ast.Name(id=bound), iter=value):
            return value if bound == name else None
        case ast.With(items=items):
            for item in items:
                if isinstance(item.optional_vars, ast.Name) and item.optional_vars.id == name:
                    return item.context_expr
    return None
