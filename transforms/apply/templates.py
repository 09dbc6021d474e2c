"""Fills in a template, with parentheses around the holes that need them."""

from __future__ import annotations

import ast
import re
from functools import cache
from typing import NamedTuple

from torch_migrate.transforms.apply import precedence

MARKER = re.compile(r"\$(\d+)|\$\{([\w.]+)\}")


class Piece(NamedTuple):
    text: str
    precedence: int = precedence.ATOM

    def placed(self, needed: int, bracketed: bool) -> str:
        bare = self.precedence >= needed and (bracketed or not precedence.breaks_lines(self.text))
        return self.text if bare else f"({self.text})"


class Layout(NamedTuple):
    precedence: int | None  # None if the template is just one hole.
    places: list[
        tuple[int, bool]
    ]  # For each marker in turn: the precedence that it needs, and whether it is in brackets.


@cache
def layout(template: str) -> Layout:
    if template.startswith("@"):
        return Layout(precedence.ATOM, [])
    count = iter(range(1000))
    source = MARKER.sub(lambda _: f"_marker{next(count)}", template)
    tree = ast.parse(source + " pass" if source.endswith(":") else source)
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    places = [(precedence.TUPLE, True)] * next(count)
    for node, parent in parents.items():
        if isinstance(node, ast.Name) and node.id.startswith("_marker") and not isinstance(parent, ast.Expr):
            places[int(node.id[7:])] = precedence.needed(node, parent), precedence.is_bracketed(node, parent)
    first = tree.body[0]
    if not isinstance(first, ast.Expr):
        return Layout(precedence.ATOM, places)
    return Layout(None if re.fullmatch(r"\$\d+", template) else precedence.of(first.value, source), places)
