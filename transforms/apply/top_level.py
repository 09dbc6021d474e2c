"""Places at the top level of a module, where imports and helpers are added."""

from __future__ import annotations

import ast

from torch_migrate.transforms.facts.tree import Tree, is_cell_break, is_foreign_cell


def statements_before(at: ast.AST, tree: Tree) -> list[ast.stmt]:
    """The top-level statements that run before this place is reached."""
    top = tree.statement(at)
    while tree.parents[top] is not tree.tree:
        top = tree.statement(tree.parents[top])
    return tree.tree.body[: tree.tree.body.index(top)]


def end_of_imports(alias: ast.alias, tree: Tree) -> ast.stmt:
    """The first statement after the imports that stand together with this one; or the last of them, at the very end."""
    rest = tree.tree.body[len(statements_before(alias, tree)) :]
    return next((node for node in rest if not isinstance(node, ast.Import | ast.ImportFrom)), rest[-1])


def within_first_cell(earlier: list[ast.stmt]) -> list[ast.stmt]:
    """These statements, as far as the end of a notebook's first cell of Python. A script has just the one cell."""
    for position, node in enumerate(earlier):
        if position and is_cell_break(node) and not _is_outside_python(earlier[position - 1]):
            return earlier[:position]
    return earlier


def _is_outside_python(node: ast.stmt) -> bool:
    """A cell that has only comments leaves two breaks in a row."""
    return is_foreign_cell(node) or is_cell_break(node)


def first_statement(earlier: list[ast.stmt], tree: Tree) -> ast.stmt:
    """Of the cell that these statements lead into; or of the module, less its docstring."""
    breaks = [position for position, node in enumerate(earlier) if is_cell_break(node)]
    if breaks:
        return tree.tree.body[breaks[-1] + 1]
    skips_docstring = bool(earlier) and ast.get_docstring(tree.tree) is not None
    return tree.tree.body[1 if skips_docstring else 0]
