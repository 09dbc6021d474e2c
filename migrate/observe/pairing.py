"""Which part of a migrated file stands where each part of the old one stood.

Twins have the same role, so their values should agree. That is why `x.sum()` is the twin of `x.sum().item()`, and not
of the `x.sum()` inside it: an edit may wrap an expression precisely because that alone would now differ.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache

from torch_migrate.sources.align import align

Twins = dict[ast.AST, ast.AST]  # For a statement or an expression of the old code, that of the new.

_LEAST_LIKENESS = 0.3  # Less, and one statement was removed and another added.
_OPERATIONS = (ast.Call, ast.BinOp, ast.Compare)
_BLOCKS = (ast.stmt, ast.ExceptHandler, ast.match_case)


def twins_of(old: ast.Module, new: ast.Module) -> Twins:
    pairing = _Pairing()
    before, after = list(_statements(old, "")), list(_statements(new, ""))
    for block in align([key for key, _ in before], [key for key, _ in after]):
        olds = [statement for _, statement in before[block.old_start : block.old_end]]
        news = [statement for _, statement in after[block.new_start : block.new_end]]
        for pair in zip(olds, news, strict=True) if block.same else _likeliest(olds, news):
            pairing.pair(*pair)
    return pairing.twins


def own_parts(node: ast.AST) -> list[ast.AST]:
    """Its children, but for the statements under it."""
    return [child for child in ast.iter_child_nodes(node) if not isinstance(child, _BLOCKS)]


def is_alike(old: ast.AST, new: ast.AST) -> bool:
    """They are the same operation, whatever became of its operands."""
    return type(old) is type(new) and _head(old) == _head(new)


def _head(node: ast.AST) -> object:
    match node:
        case ast.Name():
            return node.id
        case ast.Attribute():
            return node.attr
        case ast.Call():
            return _head(node.func)
        case ast.keyword():
            return node.arg
        case ast.BinOp() | ast.UnaryOp() | ast.AugAssign():
            return type(node.op)
        case ast.Assign():
            return [ast.dump(target) for target in node.targets]
    return None


def _statements(node: ast.AST, scope: str) -> Iterator[tuple[tuple[str, ...], ast.stmt]]:
    """In order, each with a key that is the same if it is unchanged."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield (scope, type(child).__name__, *map(ast.dump, own_parts(child))), child
        if isinstance(child, _BLOCKS):
            is_definition = isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
            yield from _statements(child, f"{scope}.{vars(child)['name']}" if is_definition else scope)


def _likeliest(olds: list[ast.stmt], news: list[ast.stmt]) -> Iterator[tuple[ast.stmt, ast.stmt]]:
    words = cache(_words)
    scored = []
    for i, old in enumerate(olds):
        for j, new in enumerate(news):
            likeness = SequenceMatcher(None, words(old), words(new), autojunk=False).ratio()
            if likeness >= _LEAST_LIKENESS:
                scored.append((not is_alike(old, new), -likeness, i, j))
    taken: set[ast.stmt] = set()
    for *_, i, j in sorted(scored):
        if taken.isdisjoint((olds[i], news[j])):
            taken.update((olds[i], news[j]))
            yield olds[i], news[j]


def _words(statement: ast.stmt) -> list[object]:
    nodes = (node for node in _inside(statement) if isinstance(node, ast.Name | ast.Attribute))
    return [type(statement), *sorted(str(_head(node)) for node in nodes)]


def _inside(node: ast.AST) -> list[ast.AST]:
    """The outermost first."""
    found = own_parts(node)
    for part in found:  # It grows while it is walked.
        found += own_parts(part)
    return found


class _Pairing:
    def __init__(self) -> None:
        self.twins: Twins = {}

    def pair(self, old: ast.AST, new: ast.AST) -> None:
        self.twins[old] = new
        is_unwrapped = isinstance(old, ast.expr) and ast.dump(new) in map(ast.dump, _inside(old))
        same_operation = next((node for node in (new, *_inside(new)) if is_alike(old, node)), None)
        if same_operation and not is_unwrapped:
            self._pair_by_position(old, same_operation)
        else:
            self._pair_the_unchanged(own_parts(old), [new, *_inside(new)])

    def _pair_by_position(self, old: ast.AST, new: ast.AST) -> None:
        for field in old._fields:
            olds, news = _held(old, field), _held(new, field)
            if field == "keywords":
                pairs = [(a, b) for a in olds for b in news if is_alike(a, b)]
            elif len(olds) == len(news):
                pairs = list(zip(olds, news, strict=True))
            else:
                pairs = []
                self._pair_the_unchanged(olds, _inside(new))
            for a, b in pairs:
                if ast.dump(a) == ast.dump(b):
                    self.twins.update(zip(ast.walk(a), ast.walk(b), strict=True))
                else:
                    self.pair(a, b)

    def _pair_the_unchanged(self, olds: list[ast.AST], candidates: list[ast.AST]) -> None:
        """In another operation, an operand's role is not known. But the same code gives the same value.

        So does the one operation of its name, if only its own operands were edited.
        """
        by_code = {ast.dump(node): node for node in reversed(candidates)}
        for old in olds:  # It grows while it is walked.
            if new := by_code.get(ast.dump(old)):
                self.twins.update(zip(ast.walk(old), ast.walk(new), strict=True))
            elif isinstance(old, _OPERATIONS) and len(alike := [new for new in candidates if is_alike(old, new)]) == 1:
                self.pair(old, alike[0])
            else:
                olds += own_parts(old)


def _held(node: ast.AST, field: str) -> list[ast.AST]:
    value = getattr(node, field, None)
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, ast.AST) and not isinstance(item, _BLOCKS)]
