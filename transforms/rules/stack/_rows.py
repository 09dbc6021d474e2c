"""Signs that a list's rows differ in length. They are read from syntax alone, so any file can be asked."""

import ast

from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.facts.tree import Tree

# Rows are traced through this many variables. Those may be assigned from one another, so there must be an end.
_MOST_VARIABLES = 4
_MAKE_ARRAYS = ("array", "asarray", "_array_of_rows")


def last_assignment(name: ast.Name, tree: Tree) -> ast.AST | None:
    """What binds the variable most recently in its own scope: an assignment, a loop, a tuple of targets or the like."""
    scope, statement = tree.scope(name), tree.statement(name)
    earlier = [
        mention
        for mention in tree.mentions[name.id]
        if isinstance(mention.ctx, ast.Store)
        and syntax.position(mention) < syntax.position(statement)
        and tree.scope(mention) is scope
    ]
    return tree.parents[earlier[-1]] if earlier else None


def origin(node: ast.expr, tree: Tree) -> ast.expr:
    """What a variable was last assigned; or else the expression itself."""
    assignment = last_assignment(node, tree) if isinstance(node, ast.Name) else None
    return assignment.value if isinstance(assignment, ast.Assign) else node


def is_array(node: ast.expr, tree: Tree) -> bool:
    made = origin(node, tree)
    if not isinstance(made, ast.Call):
        return False
    return syntax.last_name(made.func) in _MAKE_ARRAYS or ast.unparse(made.func) in ("np.load", "numpy.load")


def may_be_ragged(rows: ast.expr, tree: Tree, variables: int = 0) -> bool:
    if variables > _MOST_VARIABLES:
        return False
    match rows:
        case ast.ListComp(row, [loop, *_]):
            return _follows(row, loop, tree, variables)
        case ast.Call(function, [inner]) if syntax.last_name(function) in _MAKE_ARRAYS:
            return may_be_ragged(inner, tree, variables)
        case ast.Name():
            made = origin(rows, tree)
            return is_taken_row_by_row(rows, tree) or (made is not rows and may_be_ragged(made, tree, variables + 1))
    return False


def _follows(row: ast.expr, loop: ast.comprehension, tree: Tree, variables: int) -> bool:
    """Its length depends on the loop's item."""
    items = syntax.names_in(loop.target)
    match row:
        case ast.ListComp(generators=[inner, *_]):
            return bool(items & syntax.names_in(inner.iter))
        case ast.BinOp(left, ast.Add(), right):
            return _follows(left, loop, tree, variables) or _follows(right, loop, tree, variables)
        case ast.Call(ast.Attribute(text, "split")):
            return bool(items & syntax.names_in(text))
        case ast.Subscript(ast.Name(name), ast.Slice()) if name in items:
            return may_be_ragged(loop.iter, tree, variables + 1)
    return False


def is_taken_row_by_row(rows: ast.Name, tree: Tree) -> bool:
    """A loop over a variable of this name measures each row, or loops over it. A matrix would need neither."""
    for mention in tree.mentions[rows.id]:
        if tree.scope(mention) is not tree.scope(rows):
            continue
        match tree.parents[mention]:
            case ast.Call(ast.Name("map"), [ast.Name("len"), _]):
                return True
            case ast.comprehension(ast.Name(row)) as loop if _measures(tree.parents[loop], row, tree):
                return True
            case ast.For(ast.Name(row)) as loop if _measures(loop, row, tree):
                return True
    return False


def _measures(loop: ast.AST, row: str, tree: Tree) -> bool:
    for mention in syntax.find(ast.Name, loop):
        if mention.id != row:
            continue
        match tree.parents[mention]:
            case ast.Call(ast.Name("len")):
                return True
            case ast.comprehension(iter=walked) | ast.For(iter=walked) if walked is mention:
                return True
    return False
