"""Whether an indexing or a reduction gave a Python number in 0.3, where it gives a 0-d tensor today."""

from __future__ import annotations

import ast
import enum

from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import (
    ELEMENT,
    FOREIGN,
    LOADER,
    MAYBE_INTEGER,
    MAYBE_PLAIN,
    MAYBE_VARIABLE,
    MAYBE_VECTOR,
    OF_KIND,
    POSSIBLE,
    SQUEEZED,
    Sort,
    Value,
)
from torch_migrate.transforms.facts import Facts, iteration, operations, syntax, uses

_REDUCTIONS = operations.having(Trait.REDUCES) - {"all", "any"} | {"max", "min", "median"}


class Was(enum.Enum):
    NUMBER = "a number, in every call"
    NUMBER_IF_SCALAR = "a number wherever it is now a 0-d tensor; it may also be a row, or no tensor at all"
    NUMBER_OR_VARIABLE = "a number on one path, and a Variable on another"
    NUMBER_IF_PLAIN = "part of a tensor, or reduced from one, that may or may not have been a Variable"
    UNKNOWN = "taken from a value of which nothing is known"


def was(node: ast.expr, facts: Facts) -> Was | None:
    """None if it is known that it was no number, or that it still is one."""
    variants = facts.variants(node)
    if not any(map(_may_be_one_element, variants)):
        return None
    source = source_of(node, facts)
    if source is None:
        return None
    value = facts[node]
    if value.sort is Sort.BOXED:
        may_be_list = isinstance(node, ast.Subscript) and value.evidence is POSSIBLE
        return Was.NUMBER_IF_SCALAR if may_be_list else Was.NUMBER
    kinds = 0
    for variant in filter(_may_be_one_element, variants):
        kinds |= MAYBE_PLAIN if variant.sort is Sort.BOXED else variant.suspicions
    if kinds & MAYBE_PLAIN:
        return Was.NUMBER_OR_VARIABLE if kinds & MAYBE_VARIABLE else Was.NUMBER_IF_SCALAR
    if kinds & MAYBE_VARIABLE or value.variable:
        return None
    return Was.NUMBER_IF_PLAIN if value.is_tensor else Was.UNKNOWN


def _may_be_one_element(value: Value) -> bool:
    if value.is_unknown:
        return not value.tags & FOREIGN
    return value.sort is Sort.BOXED or value.is_scalar or bool(value.tags & ELEMENT)


def source_of(node: ast.expr, facts: Facts) -> ast.expr | None:
    """What it is taken from, if it is the reduction or the indexing itself and not a call that passes a result on."""
    if isinstance(node, ast.Subscript):
        return node.value if _picks_element(node, facts) else None
    if isinstance(node, ast.BinOp):
        return node.left if isinstance(node.op, ast.MatMult) and not facts[node].is_unknown else None
    if not isinstance(node, ast.Call):
        return None
    if name := facts.callee(node):
        gives_tensor = name.startswith("torch.") and not facts[node].is_unknown
        return next(iter(node.args), node) if gives_tensor else None
    if not syntax.method_name(node):
        return None
    receiver = syntax.receiver(node)
    if facts[node].is_unknown or facts[receiver].is_unknown:
        reduces_all = syntax.method_name(node) in _REDUCTIONS and not syntax.argument_count(node)
        return receiver if reduces_all and facts[receiver].may_be_tensor else None
    return receiver if _has_dimensions(facts[receiver]) else None


def _picks_element(node: ast.Subscript, facts: Facts) -> bool:
    if syntax.attribute_name(node.value) == "data" and syntax.is_constant(node.slice, 0):
        return False  # That is for `elements`.
    if not syntax.is_read(node):
        return False
    owners = facts.variants(node.value)
    if any(map(_has_dimensions, owners)):
        return True
    by_numbers = all(facts[index].is_number or facts[index].is_unknown for index in syntax.indices(node))
    return by_numbers and any(owner.is_unknown for owner in owners)


def _has_dimensions(value: Value) -> bool:
    return value.is_tensor and not value.is_scalar


def is_seen_as_either(node: ast.expr, facts: Facts) -> bool:
    """One call is known to make it a number, and another a Variable with no dimensions."""
    variants = facts.variants(node)
    if any(value.sort is Sort.BOXED for value in variants):
        return any(value.is_scalar and value.variable for value in variants)
    return any(value.is_scalar and value.is_proved and value.suspicions & OF_KIND == OF_KIND for value in variants)


def has_no_gradient(node: ast.expr, facts: Facts) -> bool:
    """In every call it is one value that needs no gradient, and in none is it seen to be a Variable."""
    others = (value for value in facts.variants(node) if value.sort is not Sort.BOXED)
    return all(value.is_scalar and value.history is False and not value.may_be(MAYBE_VARIABLE) for value in others)


def counts_a_mask(node: ast.AST, facts: Facts) -> bool:
    """It is `mask.sum()`, which has no gradient and has `.item()`, be the mask a tensor or an array."""
    if not isinstance(node, ast.Call) or syntax.method_name(node) != "sum" or syntax.argument_count(node):
        return False
    return facts[syntax.receiver(node)].dtype == "bool"


def is_likely_number(node: ast.Subscript, facts: Facts) -> bool:
    """For an item of unknown rank that is only stored or passed on. Most such items are rows."""
    if facts.function_name(node) == "__getitem__":
        return False  # A dataset's items are collated.
    if facts[node.value].may_be(MAYBE_VECTOR) and not facts[node.value].tags & LOADER:
        return True
    if facts[node].is_unknown:
        return uses.is_collected(node, facts)
    if facts[node].may_be(MAYBE_INTEGER):
        return True
    return isinstance(node.value, ast.Subscript) or len(syntax.indices(node)) > 1 or uses.is_collected(node, facts)


def arrives_as_tensor(node: ast.expr, facts: Facts) -> bool:
    """It may have been a number and be a 0-d tensor, and is made out of sight of this function."""
    if not any(_may_be_boxed(value) for value in facts.variants(node)):
        return False
    return not _is_made_here(node, facts, set())


def _may_be_boxed(value: Value) -> bool:
    if not value.may_be(MAYBE_PLAIN):
        return False
    if value.is_unknown:
        return bool(value.tags & (ELEMENT | SQUEEZED))
    return bool(value.tags & ELEMENT) or (value.is_scalar and value.variable is None)


def _is_made_here(node: ast.expr, facts: Facts, seen: set[ast.expr]) -> bool:
    """What makes it is then asked for a number itself."""
    if node in seen:
        return False
    seen.add(node)
    if was(node, facts):
        return True
    if isinstance(node, ast.BinOp):
        return _is_made_here(node.left, facts, seen) or _is_made_here(node.right, facts, seen)
    if not isinstance(node, ast.Name):
        return False
    targets = (mention for mention in facts.mentions[node.id] if isinstance(mention.ctx, ast.Store))
    for target in targets:
        if facts.scope(target) is not facts.scope(node):
            continue
        binder = facts.parents[target]
        if isinstance(binder, ast.Assign | ast.AugAssign) and _is_made_here(binder.value, facts, seen):
            return True
        if iteration.is_item_of_tensor(target, facts):
            return True
    return False
