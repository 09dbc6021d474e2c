"""Makes libcst nodes from an edit's template, with the user's code in its holes and the file's habits throughout."""

from __future__ import annotations

import ast
import re
from functools import lru_cache
from itertools import count
from typing import NamedTuple, Protocol

import libcst as cst

from torch_migrate.transforms.apply import precedence
from torch_migrate.transforms.apply.blocks import Line
from torch_migrate.transforms.apply.precedence import Place
from torch_migrate.transforms.apply.spelling import Speller
from torch_migrate.transforms.apply.text import Placed, Text
from torch_migrate.transforms.apply.walking import CodeTransformer
from torch_migrate.transforms.facts.tree import Tree
from torch_migrate.transforms.ruleset.edits import Code, Helper

_MARKER = re.compile(r"\$(?P<hole>\d+)|\$\{(?P<name>[\w.]+)\}")
_STAND_IN = "_marker_"  # With a number, the name that a marker is parsed as.
_TOP_LEVEL = re.compile(r"(torch|numpy)\.(\w+|Tensor\.\w+)")
_TEMPLATE_INDENT = "    "


class _Parsed(NamedTuple):
    module: cst.Module
    markers: dict[str, tuple[re.Match[str], Place]]  # By the name that stands in for each.


class UsersCode(Protocol):
    """Gives what fills a hole: a node of the user's code, with its own edits made."""

    def rewritten(self, node: ast.AST) -> cst.CSTNode: ...

    def moved_lines(self, node: ast.stmt) -> list[Line]: ...


class Templates:
    """`at` is the place that the code is for."""

    def __init__(self, tree: Tree, text: Text, speller: Speller, users_code: UsersCode) -> None:
        self._tree = tree
        self._text = text
        self._speller = speller
        self._users_code = users_code

    def expression(self, code: Code, at: Placed) -> cst.BaseExpression:
        """It has no parentheses around it but those of the template."""
        if marker := _MARKER.fullmatch(code.template):
            return self._marker(marker, code, at)
        line = cst.ensure_type(self._filled(code, at).body[0], cst.SimpleStatementLine)
        return cst.ensure_type(line.body[0], cst.Expr).value

    def lines(self, code: Code, at: ast.stmt) -> list[Line]:
        """For a template of statements, which may also be just a hole that is a statement."""
        if code.template == "$0" and isinstance(code.holes[0], ast.stmt):
            return self._users_code.moved_lines(code.holes[0])
        module = self._filled(code, at)
        return [*module.header, *module.body, *module.footer]

    def header(self, code: Code, at: ast.stmt) -> cst.BaseCompoundStatement:
        """For a template such as `with ...:`. Its body is to be replaced."""
        statement = self._filled(Code(f"{code.template} pass", *code.holes), at).body[0]
        assert isinstance(statement, cst.BaseCompoundStatement)
        return statement

    def _filled(self, code: Code, at: Placed) -> cst.Module:
        template, indent = code.template, _TEMPLATE_INDENT
        if '"' in template and '"""' not in template:  # A helper with a docstring is left as it was written.
            template = template.replace('"', self._quote(at))
        if isinstance(at, ast.stmt) and "\n" in template:
            indent = self._text.indent_below(at)
            template = template.replace(_TEMPLATE_INDENT, indent)
        parsed = _parse(template)
        filling = {}
        for name, (marker, place) in parsed.markers.items():
            if self._is_on_one_line(marker, code):
                place = place._replace(in_brackets=True)  # So it need not be written out and searched for a break.
            filling[name] = precedence.placed(self._marker(marker, code, at), place)
        return parsed.module.visit(_Filler(filling, indent))

    def _is_on_one_line(self, marker: re.Match[str], code: Code) -> bool:
        hole = code.holes[int(marker["hole"])] if marker["hole"] else None
        if isinstance(hole, ast.expr):
            return hole.lineno == hole.end_lineno
        return not isinstance(hole, Code)

    def _marker(self, marker: re.Match[str], code: Code, at: Placed) -> cst.BaseExpression:
        if marker["hole"]:
            return self._hole(code.holes[int(marker["hole"])], at)
        name = marker["name"]
        for hole in code.holes:
            if isinstance(hole, Helper) and hole.name == name:
                return self._hole(hole, at)
        # A name that was imported with `from` is replaced in kind, unless by one at the top of torch or NumPy.
        bare = isinstance(at, ast.Name) and marker[0] == code.template and not _TOP_LEVEL.fullmatch(name)
        return _dotted(self._speller.spell(name, at, bare))

    def _hole(self, hole: ast.AST | Helper | Code, at: Placed) -> cst.BaseExpression:
        if isinstance(hole, Code):
            return self.expression(hole, at)
        if isinstance(hole, Helper):
            return cst.Name(self._speller.helper(hole, at))
        twin = self._users_code.rewritten(hole)
        if isinstance(twin, cst.Arg | cst.StarredElement):
            return cst.StarredElement(twin.value)
        assert isinstance(twin, cst.BaseExpression)
        return twin

    def _quote(self, at: Placed) -> str:
        for outer in self._tree.ancestors(at):
            if isinstance(outer, ast.JoinedStr):
                return self._text.quote_inside(outer, at)
        return self._text.quote


@lru_cache(maxsize=1024)  # A few templates hold the user's names, so there is no end to them in a long-lived server.
def _parse(template: str) -> _Parsed:
    numbers = count()
    source = _MARKER.sub(lambda _: f"{_STAND_IN}{next(numbers)}", template) + "\n"
    places = {
        child.id: precedence.place_of(child, parent)
        for parent in ast.walk(ast.parse(source))
        for child in ast.iter_child_nodes(parent)
        if isinstance(child, ast.Name)
    }
    names = (f"{_STAND_IN}{number}" for number in count())
    markers = {name: (marker, places[name]) for marker, name in zip(_MARKER.finditer(template), names, strict=False)}
    return _Parsed(cst.parse_module(source), markers)


def _dotted(name: str) -> cst.BaseExpression:
    first, *rest = name.split(".")
    node: cst.BaseExpression = cst.Name(first)
    for attribute in rest:
        node = cst.Attribute(node, cst.Name(attribute))
    return node


class _Filler(CodeTransformer):
    def __init__(self, filling: dict[str, cst.BaseExpression], indent: str) -> None:
        super().__init__()
        self._filling = filling
        self._indent = indent

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.BaseExpression:
        return self._filling.get(updated_node.value, updated_node)

    def leave_IndentedBlock(self, original_node: cst.IndentedBlock, updated_node: cst.IndentedBlock) -> cst.BaseSuite:
        return updated_node.with_changes(indent=self._indent)  # Or it would take the default of wherever it is put.
