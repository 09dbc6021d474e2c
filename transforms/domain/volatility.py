"""How `volatile` travelled in 0.3: with the data, through every operation, call and return."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable

from torch_migrate.transforms.domain.values import (
    SEQUENCE_,
    Value,
    Volatility,
    When,
    deeply,
    join,
    leaves,
)

INHERITED = Volatility(When.INHERITED)
_STRENGTH = {When.ALWAYS: 3, When.INHERITED: 2, When.IF: 1, When.SOMETIMES: 0}
_PURE = (ast.Name, ast.Attribute, ast.Constant, ast.Compare, ast.BoolOp, ast.UnaryOp)


def is_pure(test: ast.expr) -> bool:
    """It can be evaluated a second time, a few lines further on."""
    return all(isinstance(node, _PURE) or not isinstance(node, ast.expr) for node in ast.walk(test))


def on_condition(
    sources: tuple[ast.AST, ...], test: ast.expr, holds: bool | None, negated: bool = False
) -> Volatility | None:
    while isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        test, negated = test.operand, not negated
    if isinstance(test, ast.Constant):
        return Volatility(When.ALWAYS, sources) if bool(test.value) != negated else None
    return Volatility(When.IF, sources, test, negated, holds) if is_pure(test) else Volatility(When.SOMETIMES, sources)


def of(values: Iterable[Value]) -> Volatility | None:
    """The volatility of something computed from all of these: one volatile input was enough."""
    strongest = None
    for value in values:
        found = of(leaves(value)) if value.sort is SEQUENCE_ else value.volatile
        if found and (strongest is None or _STRENGTH[found.when] > _STRENGTH[strongest.when]):
            strongest = found
    return strongest


def spread(value: Value, volatility: Volatility | None) -> Value:
    if volatility is None:
        return value
    return deeply(
        value, lambda v: v._replace(volatile=volatility) if v.may_be_tensor and v.variable is not False else v
    )


def across_branches(test: ast.expr, taken: Value, skipped: Value) -> Value:
    """Merge the two arms of an `if`. Data that is volatile in just one of them is volatile on that test."""
    merged = join(taken, skipped)
    if merged.volatile:
        for one, other, negated in ((taken, skipped, False), (skipped, taken, True)):
            if one.volatile and one.volatile.when is When.ALWAYS and not other.volatile and other.may_be_tensor:
                return merged._replace(volatile=on_condition(one.volatile.sources, test, None, negated))
    return merged


def in_one_branch(test: ast.expr, taken: Value, skipped: Value, decided: bool) -> Value:
    """The same, in a call whose arguments decide the test. The code must serve the other calls too."""
    actual, condition = taken if decided else skipped, across_branches(test, taken, skipped).volatile
    if condition and condition.when is When.IF and condition.test in list(ast.walk(test)) and actual.may_be_tensor:
        return actual._replace(volatile=condition._replace(holds=actual.volatile is not None))
    return actual


def entering(value: Value) -> Value:
    """An argument as the callee sees it. The caller will do the wrapping."""
    return deeply(value, lambda v: v._replace(volatile=INHERITED) if v.volatile else v) if of([value]) else value


def leaving(
    value: Value, inherited: Volatility | None, written: dict[str, ast.expr], shared: Callable[[str], bool]
) -> Value:
    """A result as the caller sees it.

    `written` has the caller's expression for each parameter; `shared` tells the names that mean the same to both.
    """

    def translate(leaf: Value) -> Value:
        own = leaf.volatile
        if own is None:
            return leaf
        if own.when is When.INHERITED or (own.when is When.SOMETIMES and not own.sources):
            return leaf._replace(volatile=inherited if own.when is When.INHERITED else None)
        if own.when is not When.IF:
            return leaf
        if isinstance(own.test, ast.Name) and own.test.id in written:
            return leaf._replace(volatile=on_condition(own.sources, written[own.test.id], own.holds, own.negated))
        if own.test and all(shared(node.id) for node in ast.walk(own.test) if isinstance(node, ast.Name)):
            return leaf
        if own.holds is False:
            return leaf._replace(volatile=None)
        return leaf._replace(volatile=Volatility(When.ALWAYS if own.holds else When.SOMETIMES, own.sources))

    return deeply(value, translate)


def stored(value: Value) -> Value:
    """A value as it is kept in an attribute or a container, where a condition would lose its meaning."""

    def settle(leaf: Value) -> Value:
        if leaf.volatile is None or leaf.volatile.when is When.ALWAYS:
            return leaf
        return leaf._replace(volatile=Volatility(When.SOMETIMES, leaf.volatile.sources))

    return deeply(value, settle) if value.volatile or (value.sort is SEQUENCE_ and of([value])) else value
