"""How the code uses 0.3's `Variable`: the wrapper's arguments, its `.data`, and tests for it."""

from __future__ import annotations

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax


def data_owner(node: ast.AST | None, facts: Facts) -> ast.expr | None:
    """The `x` of `x.data`, if x may be a tensor."""
    if isinstance(node, ast.Attribute) and node.attr == "data" and facts[node.value].may_be_tensor:
        return node.value
    return None


def wrapped(wrapper: ast.Call) -> ast.expr | None:
    """The `x` of `Variable(x)`."""
    return syntax.argument(wrapper, 0, "data")


def requires_grad(wrapper: ast.Call) -> ast.expr | None:
    """That argument, as it is written."""
    return syntax.argument(wrapper, 1, "requires_grad")


def gradient_flag(wrapper: ast.Call) -> ast.expr | None:
    """Its `requires_grad`, unless that is plainly off."""
    flag = requires_grad(wrapper)
    return None if syntax.is_constant(flag, False, None, 0) else flag


def may_be_volatile(wrapper: ast.Call) -> bool:
    flag = syntax.argument(wrapper, 2, "volatile")
    return flag is not None and not syntax.is_constant(flag, False)


def repackaged(wrapper: ast.Call, facts: Facts) -> ast.expr | None:
    """The `h` of `Variable(h.data)`, if the call does nothing more than that."""
    if gradient_flag(wrapper) or may_be_volatile(wrapper) or syntax.has_stars(wrapper):
        return None
    return data_owner(wrapped(wrapper), facts)


def type_test(mention: ast.AST, facts: Facts) -> ast.Call | ast.Compare | None:
    """The `isinstance`, `issubclass` or comparison in which this class is named, alone or among others."""
    test = facts.parents[mention]
    if isinstance(test, ast.Tuple | ast.List | ast.Set):
        test = facts.parents[test]
    if isinstance(test, ast.Compare):
        return test
    if isinstance(test, ast.Call) and facts.callee(test) in flow.TYPE_TESTS:
        return test
    return None
