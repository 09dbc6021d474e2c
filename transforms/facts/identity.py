"""Where it matters which function or class a name stands for, and not only what that does."""

from __future__ import annotations

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.facts.words import words_of


def is_compared(node: ast.AST, facts: Facts) -> bool:
    """It is tested against, or is a member of a set or a key of a dict: here, or through the variable that holds it."""
    return any(_is_compared_here(use, facts) for use in _uses(node, facts))


def is_listed(node: ast.AST, facts: Facts) -> bool:
    """It is an item of a list or tuple that is kept whole, and not unpacked at once."""
    return isinstance(facts.parents[node], ast.List | ast.Tuple) and flow.bound_to(node, facts) is None


def _uses(node: ast.AST, facts: Facts) -> list[ast.AST]:
    if is_listed(node, facts):
        return _uses(facts.parents[node], facts)
    variable = flow.bound_to(node, facts)
    if variable and facts.scope(variable) is facts.tree:
        return [node, *facts.mentions[variable.id]]
    return flow.aliases(node, facts)


def _is_compared_here(node: ast.AST, facts: Facts) -> bool:
    match parent := facts.parents[node]:
        case ast.Set() | ast.MatchValue() | ast.MatchClass():
            return True
        case ast.Compare(comparators=[other, *_]):
            return not syntax.is_constant(other, None)
        case ast.Dict(keys):
            return node in keys
        case ast.Call(function) if node is not function:
            return facts.callee(parent) in flow.TYPE_TESTS or "assert" in words_of(syntax.last_name(function))
    return flow.is_index(node, facts)
