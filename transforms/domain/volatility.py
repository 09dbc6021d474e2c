"""How `volatile` travelled in 0.3: with the data, through every operation, call and return."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable

from torch_migrate.transforms.domain.merging import join
from torch_migrate.transforms.domain.values import WRAPPED, Sort, Value, Volatility, When, deeply, leaves

INHERITED = Volatility(When.INHERITED)
_STRENGTH = {When.ALWAYS: 3, When.INHERITED: 2, When.IF: 1, When.SOMETIMES: 0}
_SEQUENCE = Sort.SEQUENCE  # It is read for every argument and assignment, and a global is quicker than a property.
_PURE = (ast.Name, ast.Attribute, ast.Constant, ast.Compare, ast.BoolOp, ast.UnaryOp)


def is_pure(test: ast.expr) -> bool:
    """It can be evaluated a second time, a few lines further on."""
    return all(isinstance(node, _PURE) or not isinstance(node, ast.expr) for node in ast.walk(test))


def on_condition(
    sources: tuple[ast.AST, ...], test: ast.expr, *, holds: bool | None, negated: bool = False
) -> Volatility | None:
    """The volatility of data that is made with `volatile=test`. `holds` is the flag's value in this call."""
    while isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        test, negated = test.operand, not negated
    if isinstance(test, ast.Constant):
        is_set = bool(test.value) != negated
        return Volatility(When.ALWAYS, sources) if is_set else None
    if not is_pure(test):
        return Volatility(When.SOMETIMES, sources)
    return Volatility(When.IF, sources, test=test, negated=negated, holds=holds)


def stronger(a: Volatility | None, b: Volatility | None) -> Volatility | None:
    """The one that is more certain to hold, or else the first."""
    if a is None or b is None:
        return a or b
    return b if _STRENGTH[b.when] > _STRENGTH[a.when] else a


def of(values: Iterable[Value]) -> Volatility | None:
    """The volatility of something computed from all of these: one volatile input was enough."""
    strongest = None
    for value in values:
        found = of(leaves(value)) if value.sort is _SEQUENCE else value.volatile
        if found:
            strongest = stronger(strongest, found)
    return strongest


def is_in(value: Value) -> bool:
    """The value, or something that it holds, may be volatile."""
    if value.volatile:
        return True
    return value.sort is _SEQUENCE and of([value]) is not None


def across_branches(test: ast.expr, if_true: Value, if_false: Value) -> Value:
    """Merge the two arms of an `if`. Data that is volatile in just one of them is volatile on that test."""
    merged = join(if_true, if_false)
    if not merged.volatile:
        return merged
    for one, other, negated in ((if_true, if_false, False), (if_false, if_true, True)):
        is_ordinary = other.may_be_tensor and not other.volatile
        if one.volatile and one.volatile.when is When.ALWAYS and is_ordinary:
            return merged._replace(volatile=on_condition(one.volatile.sources, test, holds=None, negated=negated))
    return merged


def in_one_branch(test: ast.expr, if_true: Value, if_false: Value, decided: bool) -> Value:
    """The same, in a call whose arguments decide the test. The code must serve the other calls too."""
    actual = if_true if decided else if_false
    condition = across_branches(test, if_true, if_false).volatile
    if condition is None or condition.when is not When.IF or not actual.may_be_tensor:
        return actual
    if not any(part is condition.test for part in ast.walk(test)):  # It was volatile on some other test already.
        return actual
    return actual._replace(volatile=condition._replace(holds=actual.volatile is not None))


def wrapped_unless_variable(merged: Value, wrapped: Value) -> Value:
    """After `if not isinstance(x, Variable): x = Variable(x, volatile=True)`, x is presumed to be volatile."""
    if wrapped.volatile is None or not wrapped.tags & WRAPPED:
        return merged
    return merged._replace(volatile=wrapped.volatile._replace(presumed=True))


def entering(value: Value) -> Value:
    """An argument as the callee sees it. The caller will do the wrapping."""
    return deeply(value, _as_inherited) if of([value]) else value


def _as_inherited(leaf: Value) -> Value:
    return leaf._replace(volatile=INHERITED) if leaf.volatile else leaf


def leaving(
    value: Value, inherited: Volatility | None, written: dict[str, ast.expr], is_shared: Callable[[str], bool]
) -> Value:
    """A result as the caller sees it.

    `inherited` is the volatility of the arguments, and `written` has the caller's expression for each parameter.
    `is_shared` tells the names that mean the same to caller and callee.
    """

    def translate(leaf: Value) -> Value:
        own = leaf.volatile
        if own is None or own.when is When.ALWAYS:
            return leaf
        if own.when is When.INHERITED:
            return leaf._replace(volatile=inherited)
        if own.test is None:  # With no source, it is only the blur of one caller's volatile data with another's.
            return leaf if own.sources else leaf._replace(volatile=None)
        if isinstance(own.test, ast.Name) and own.test.id in written:
            restated = on_condition(own.sources, written[own.test.id], holds=own.holds, negated=own.negated)
            return leaf._replace(volatile=restated and restated._replace(presumed=own.presumed))
        if all(is_shared(node.id) for node in ast.walk(own.test) if isinstance(node, ast.Name)):
            return leaf
        return leaf._replace(volatile=_without_test(own))

    return deeply(value, translate)


def _without_test(volatile: Volatility) -> Volatility | None:
    """What is left of a condition that cannot be written down: its outcome in this call, if that is known."""
    if volatile.holds is None:
        return Volatility(When.SOMETIMES, volatile.sources)
    return Volatility(When.ALWAYS, volatile.sources, presumed=volatile.presumed) if volatile.holds else None


def stored(value: Value) -> Value:
    """A value as it is kept in an attribute or a container, where a condition would lose its meaning."""
    return deeply(value, _unconditional) if is_in(value) else value


def _unconditional(leaf: Value) -> Value:
    if leaf.volatile is None or leaf.volatile.when is When.ALWAYS:
        return leaf
    return leaf._replace(volatile=Volatility(When.SOMETIMES, leaf.volatile.sources))
