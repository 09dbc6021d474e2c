"""setup.py, from its syntax tree."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterator

from torch_migrate.sources import syntax
from torch_migrate.sources.listings import specs
from torch_migrate.sources.listings.model import Entry, Listing, Slot, Span, slot_in_brackets

_MAIN = "install_requires"
_OTHERS = ("extras_require", "tests_require", "setup_requires")
_STRING = re.compile(r"""[uUrR]?(?P<quote>'''|\"\"\"|'|")(?P<content>.*)(?P=quote)""", re.DOTALL)
_LINE = re.compile(r"^[ \t]*([^\s#](?:.*\S)?)", re.MULTILINE)
_TORCH_WORD = re.compile(r"(?<![^\s'\"])[^\s'\"]*(?:torch|fastai)[^\s'\"]*")


def read(text: str) -> Listing:
    """The listing's text is not the one given if that needed a repair, as Python 2 does. Raises SourceError."""
    repair = syntax.repair(text, convert=True)
    return _Script(repair.text, repair.tree).listing()


class _Script:
    def __init__(self, text: str, tree: ast.Module) -> None:
        self._text = text
        self._lines = text.split("\n")
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in self._lines)]
        self._nodes = list(ast.walk(tree))
        self._parents = {child: node for node in self._nodes for child in ast.iter_child_nodes(node)}

    def listing(self) -> Listing:
        listing = Listing(self._text)
        main = self._parts_of(_MAIN)
        others = [part for keyword in _OTHERS for part in self._parts_of(keyword)]
        for part in dict.fromkeys([*main, *others]):
            listing.entries += self._entries(part)
        for part in self._parts_of("python_requires"):
            if span := self._content(part):
                listing.entries.append(specs.table_entry(self._text, "python", Span(span.start, span.start), span))
        for node in self._nodes:
            if node not in main and node not in others:
                listing.mentions += self._mentions(node)
        listing.open_tuples += filter(None, map(self._open_tuple, [*main, *others]))
        if not any(map(self._is_computed, main)):
            listing.slot = next(filter(None, map(self._slot, main)), None)
        return listing

    def _is_computed(self, part: ast.expr) -> bool:
        """As when it is read from a file, which is then the one to add to."""
        return not isinstance(part, ast.Constant | ast.List | ast.Tuple) and not self._inside(part)

    def _open_tuple(self, part: ast.expr) -> Span | None:
        if not isinstance(part, ast.Tuple) or not part.elts:
            return None
        items = Span(self._span(part.elts[0]).start, self._span(part.elts[-1]).end)
        return None if self._text[items.end :].lstrip().startswith(",") else items

    def _parts_of(self, keyword: str) -> list[ast.expr]:
        """Each expression that the value of this argument of `setup` is made of."""
        parts = list(self._arguments(keyword))
        for part in parts:  # It grows.
            parts += [inner for inner in self._inside(part) if inner not in parts]
        return parts

    def _arguments(self, keyword: str) -> Iterator[ast.expr]:
        """Given in a call, or through a dict."""
        for node in self._nodes:
            match node:
                case ast.keyword(arg=name, value=value) if name == keyword:
                    yield value
                case ast.Dict(keys=keys, values=values):
                    pairs = zip(keys, values, strict=True)
                    yield from (value for key, value in pairs if isinstance(key, ast.Constant) and key.value == keyword)
                case ast.Assign(targets=[ast.Subscript(slice=ast.Constant(value=key))], value=value) if key == keyword:
                    yield value

    def _inside(self, part: ast.expr) -> list[ast.expr]:
        match part:
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items) | ast.Dict(values=items):
                return items
            case ast.BinOp(op=ast.Add(), left=first, right=second) | ast.IfExp(body=first, orelse=second):
                return [first, second]
            case ast.Starred(value=value):
                return [value]
            case ast.Call(func=ast.Name(id="dict" | "list" | "sorted"), args=args, keywords=keywords):
                return [*args, *(keyword.value for keyword in keywords)]
            case ast.Call(func=ast.Attribute(value=value, attr="split" | "splitlines" | "strip")):
                return [value]
            case ast.Name(id=name):
                return list(self._put_into(name))
        return []

    def _put_into(self, name: str) -> Iterator[ast.expr]:
        for node in self._nodes:
            match node:
                case (
                    ast.Assign(targets=[ast.Name(id=target) | ast.Subscript(value=ast.Name(id=target))], value=value)
                    | ast.AugAssign(target=ast.Name(id=target), value=value)
                    | ast.AnnAssign(target=ast.Name(id=target), value=ast.expr() as value)
                    | ast.Call(func=ast.Attribute(value=ast.Name(id=target), attr="append" | "extend"), args=[value])
                ) if target == name:
                    yield value

    def _entries(self, node: ast.expr) -> Iterator[Entry]:
        """A string has one requirement, or one on each line."""
        content = self._content(node)
        if content is None or self._depends_on_python(node):
            return
        lines = [Span(*line.span(1)) for line in _LINE.finditer(self._text, *content)]
        if "\n" in self._text[content.start : content.end]:
            yield from filter(None, (specs.pip_entry(self._text, line, line) for line in lines))
            return
        item = self._span(node) if isinstance(self._parents[node], ast.List | ast.Tuple) else None
        if entry := specs.pip_entry(self._text, content, item):
            yield entry

    def _mentions(self, node: ast.AST) -> list[Entry]:
        """Such as the address of a wheel in `dependency_links`, or in a command."""
        if not isinstance(node, ast.Constant) or not isinstance(node.value, str):
            return []
        words = _TORCH_WORD.finditer(self._text, *self._span(node))
        entries = (specs.pip_entry(self._text, Span(*word.span()), None) for word in words)
        return [entry for entry in entries if entry and entry.versions]

    def _slot(self, part: ast.expr) -> Slot | None:
        if not isinstance(part, ast.List | ast.Tuple) or self._conditions(part):
            return None
        if isinstance(part, ast.Tuple) and not part.elts:
            return None  # One item in it would need a comma.
        return slot_in_brackets(self._text, self._span(part).start, list(map(self._span, part.elts)))

    def _conditions(self, node: ast.AST) -> list[str]:
        tests = []
        while node in self._parents:
            node = self._parents[node]
            if isinstance(node, ast.If | ast.IfExp):
                tests.append(ast.unparse(node.test))
        return [test for test in tests if "__name__" not in test]

    def _depends_on_python(self, node: ast.AST) -> bool:
        """Its author has already said which Python it is for."""
        return any("version_info" in test or "PY2" in test for test in self._conditions(node))

    def _content(self, node: ast.expr) -> Span | None:
        """Of a string that is written in one piece and without escapes."""
        if not isinstance(node, ast.Constant):
            return None
        match = _STRING.fullmatch(self._text, *self._span(node))
        if not match or match["content"] != node.value:
            return None
        return Span(*match.span("content"))

    def _span(self, node: ast.expr) -> Span:
        assert node.end_lineno and node.end_col_offset is not None
        return Span(self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset))

    def _offset(self, line: int, bytes_before: int) -> int:
        before = self._lines[line - 1].encode("utf-8", "surrogatepass")[:bytes_before]
        return self._starts[line - 1] + len(before.decode("utf-8", "surrogatepass"))
