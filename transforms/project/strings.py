"""Works out the strings that a file builds for `sys.path` and `importlib`, without running it.

The import graph needs them from every file of a project, before anything is analysed. So only the few statements that
matter are parsed, each by itself, which works on Python 2 code too.
"""

from __future__ import annotations

import ast
import itertools
import posixpath
import re
import warnings
from collections.abc import Iterator, Mapping
from functools import cached_property

from torch_migrate.transforms import lexing
from torch_migrate.transforms.nodes import walk

GAP = "\0"  # Stands in a string for a part that is not known.

# What is cut off by these is not known, and an import that needs it stays unresolved.
_MOST_VALUES = 32
_MOST_NAMES_IN_A_ROW = 8
_LONGEST = 1000  # Characters, of a value and of a statement.

_CLAUSE = re.compile(r"^(?:(?:else|try|finally)\s*:\s*|el(?=if\b))")
_PERCENT_FIELD = re.compile(r"%(?:\(\w+\))?[-#0 +\d.]*[a-z]")
_BRACE_FIELD = re.compile(r"\{[^{}]*\}")
_SAME_PATH = {"abspath", "realpath", "normpath", "expanduser", "fspath", "str", "resolve", "absolute", "as_posix"}
_JOINS = {"join", "joinpath", "Path", "PurePath"}
_WORKING_FOLDER = {"getcwd", "cwd"}


def last_name(node: ast.expr) -> str:
    """`join` of `os.path.join`, however that was imported."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


class Strings:
    """`given` holds the values of names such as `__file__`."""

    def __init__(self, text: str, given: Mapping[str, str]) -> None:
        self._text = text
        self._given = given
        self._known: dict[str, list[str]] = {}
        self._depth = 0

    @cached_property
    def _lines(self) -> list[str]:
        return list(lexing.logical_lines(self._text))

    def nodes_near(self, word: str) -> Iterator[ast.AST]:
        """The nodes of each statement that holds this word. Of a compound statement, only those of its header."""
        for line in self._lines:
            if word in line and len(line) <= _LONGEST and (statement := _parse_alone(line)):
                yield from walk(statement)

    def values(self, node: ast.expr) -> list[str]:
        """Each string that it may be; for a list, each that it may hold."""
        found = itertools.islice(self._values(node), _MOST_VALUES)
        return list(dict.fromkeys(value if len(value) <= _LONGEST else GAP for value in found))

    def _values(self, node: ast.expr) -> Iterator[str]:
        match node:
            case ast.Constant(value=str(text)):
                yield text
            case ast.Name(id=name):
                yield from self._of_name(name)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                for item in items:
                    yield from self.values(item)
            case ast.IfExp(body=first, orelse=second):
                yield from self.values(first) + self.values(second)
            case ast.FormattedValue(value=inner):
                yield from self.values(inner)
            case ast.JoinedStr(values=parts):
                yield from map("".join, self._combinations(parts))
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                yield from map("".join, self._combinations([left, right]))
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                yield from itertools.starmap(posixpath.join, self._combinations([left, right]))
            case ast.BinOp(left=left, op=ast.Mod(), right=right):
                fillers = right.elts if isinstance(right, ast.Tuple) else [right]
                yield from (_fill(_PERCENT_FIELD, *parts) for parts in self._combinations([left, *fillers]))
            case ast.Attribute(value=path, attr="parent"):
                yield from map(_parent, self.values(path))
            case ast.Attribute(attr="pardir"):
                yield ".."
            case ast.Attribute(attr="curdir"):
                yield "."
            case ast.Subscript(value=ast.Attribute(value=path, attr="parents"), slice=ast.Constant(value=int(up))):
                yield from (_parent(each, up + 1) for each in self.values(path))
            case ast.Subscript(value=ast.Call(func=function, args=[path]), slice=ast.Constant(value=0)):
                is_split = ast.unparse(function).endswith(("path.split", "osp.split"))
                yield from map(_parent, self.values(path)) if is_split else [GAP]
            case ast.Call():
                yield from self._of_call(node)
            case _:
                yield GAP

    def _of_call(self, call: ast.Call) -> Iterator[str]:
        name, operands = last_name(call.func), call.args
        match call.func, call.args:
            case ast.Attribute(value=ast.Constant(value=str(glue)), attr="join"), [ast.List(parts) | ast.Tuple(parts)]:
                yield from map(glue.join, self._combinations(parts))
                return
            case ast.Attribute(value=ast.Constant(), attr="join"), _:
                yield GAP
                return
            case ast.Attribute(value=own, attr="format" | "joinpath" | "resolve" | "absolute" | "as_posix"), _:
                operands = [own, *call.args]
        if name in _WORKING_FOLDER:
            yield "."
        elif name == "format" and operands:
            yield from (_fill(_BRACE_FIELD, *parts) for parts in self._combinations(operands))
        elif name in _JOINS and operands:
            yield from itertools.starmap(posixpath.join, self._combinations(operands))
        elif name == "dirname" and operands:
            yield from map(_parent, self.values(operands[0]))
        elif name in _SAME_PATH and operands:
            yield from self.values(operands[0])
        else:
            yield GAP

    def _combinations(self, nodes: list[ast.expr]) -> Iterator[tuple[str, ...]]:
        return itertools.product(*map(self.values, nodes))

    def _of_name(self, name: str) -> list[str]:
        if name in self._given:
            return [self._given[name]]
        if name not in self._known and self._depth < _MOST_NAMES_IN_A_ROW:
            self._known[name] = []
            self._depth += 1
            for bound in self._bindings(name):  # In order, so that `root = dirname(root)` sees the one before.
                self._known[name] = self._known[name] + (self.values(bound) if bound else [GAP])
            self._depth -= 1
        return self._known.get(name) or [GAP]

    def _bindings(self, name: str) -> Iterator[ast.expr | None]:
        """What the name is given anywhere in the file. None is for a caller in some other file."""
        for node in self.nodes_near(name):
            match node:
                case ast.Assign(targets=[ast.Name(id=bound)], value=value) if bound == name:
                    yield value
                case ast.For(target=ast.Name(id=bound), iter=value) if bound == name:
                    yield value
                case ast.comprehension(target=ast.Name(id=bound), iter=value) if bound == name:
                    yield value
                case ast.FunctionDef(args=ast.arguments(args=parameters)) if name in [p.arg for p in parameters]:
                    yield None
                    yield from self._arguments(node.name, [parameter.arg for parameter in parameters].index(name))

    def _arguments(self, function: str, position: int) -> Iterator[ast.expr]:
        for node in self.nodes_near(function):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == function:
                yield from node.args[position : position + 1]


def _parse_alone(line: str) -> ast.Module | None:
    code = _CLAUSE.sub("", line.strip())
    for candidate in (code, f"{code}\n pass"):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # Old code is full of "\d".
                return ast.parse(candidate)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return None


def _parent(path: str, times: int = 1) -> str:
    if GAP in path or times > _MOST_VALUES:
        return GAP
    return posixpath.normpath(posixpath.join(path, *[".."] * times))


def _fill(field: re.Pattern[str], template: str, *fillers: str) -> str:
    """Fields that are named or numbered are left as gaps."""
    waiting = iter(fillers)
    return field.sub(lambda found: next(waiting, GAP) if found[0] in ("%s", "{}") else GAP, template)
