"""Places at the top level of a module, where imports and helpers are added."""

from __future__ import annotations

import ast

from torch_migrate.transforms.facts.tree import Tree, is_cell_break


def statements_before(at: ast.AST, tree: Tree) -> list[ast.stmt]:
    """The top-level statements that run before this place is reached."""
    top = tree.statement(at)
    while tree.parents[top] is not tree.tree:
        top = tree.statement(tree.parents[top])
    return tree.tree.body[: tree.tree.body.index(top)]


def first_statement(earlier: list[ast.stmt], tree: Tree) -> ast.stmt:
    """Of the cell that these statements lead into; or of the module, less its docstring."""
    breaks = [position for position, node in enumerate(earlier) if is_cell_break(node)]
    if breaks:
        return tree.tree.body[breaks[-1] + 1]
    skips_docstring = bool(earlier) and ast.get_docstring(tree.tree) is not None
    return tree.tree.body[1 if skips_docstring else 0]
