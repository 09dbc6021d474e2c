"""What `x.data[0]` and its kin gave in 0.3: the number in a loss, the first element of a vector, or a row."""

from __future__ import annotations

import ast
import enum
from typing import NamedTuple

from torch_migrate.transforms.domain.values import SQUEEZED, Sort
from torch_migrate.transforms.facts import Facts, flow, guards, syntax, uses, variables
from torch_migrate.transforms.facts.uses import Use

# Indexing a scalar only warned in 0.4, so code for that release still does it.
_SCALAR_INDEX_RAISES_SINCE = (1, 0)
_KEEP_THE_NUMBERS = ("cpu", "numpy", "tolist", "detach")


class Meaning(enum.Enum):
    SCALAR_NUMBER = "the number in what has no dimensions today"
    SCALAR_ITSELF = "what has no dimensions today, still as a tensor"
    NUMPY_SCALAR = "the NumPy scalar in an array that has no dimensions today"
    ONLY_OF_VECTOR = "the number in a vector of one element"
    FIRST_OF_VECTOR = "the first number of a vector"
    FIRST_OF_SQUEEZED = "the first number of a vector that may have no dimensions today"
    FIRST_NUMBER = "the first number, of a tensor whose rank is not known"
    ROW = "the first row"
    NUMBER_OR_ROW = "a number or a row: nothing shows which"


class Reading(NamedTuple):
    meaning: Meaning
    tensor: ast.expr  # The `loss` of `loss.cpu().data.numpy()[0]`.
    evidence: str | None = None  # What the meaning rests on, unless it is certain.


def first(node: ast.Subscript, facts: Facts) -> Reading | None:
    """None for any other indexing, and where `[0]` plainly means today what it meant then."""
    if not syntax.is_constant(node.slice, 0, -1) or not syntax.is_read(node):
        return None
    reading = _read(node, facts)
    return None if reading is None or guards.version_guard(node, ".item", facts) else reading


def _read(node: ast.Subscript, facts: Facts) -> Reading | None:
    tensor, is_through_data = _unwrap(node.value, facts)
    if reading := _of_scalar(node, tensor, facts):
        return reading
    value = facts[tensor]
    if facts.era.legacy and is_through_data and syntax.is_constant(node.slice, 0):
        if value.is_tensor and value.rank is not None:
            return _by_rank(node, tensor, facts)
        if _may_be_torchs(tensor, facts):
            return _of_loss(tensor, facts) or _by_use(node, tensor, facts)
        return None
    if value.tags & SQUEEZED or (is_through_data and facts.era.release < _SCALAR_INDEX_RAISES_SINCE):
        return _of_loss(tensor, facts)
    return None


def _unwrap(node: ast.expr, facts: Facts) -> tuple[ast.expr, bool]:
    """The `loss` of `loss.cpu().data.numpy()`, and whether a `.data` stands on the way to it."""
    is_through_data = False
    while True:
        if owner := variables.data_owner(node, facts):
            node, is_through_data = owner, True
        elif isinstance(node, ast.Call) and syntax.method_name(node) in _KEEP_THE_NUMBERS and not node.args:
            node = syntax.receiver(node)
        else:
            return node, is_through_data


def _rank_evidence(node: ast.expr, facts: Facts) -> str | None:
    return None if facts[node].is_proved else "as far as its origin is known, it has this rank"


def _may_be_torchs(tensor: ast.expr, facts: Facts) -> bool:
    value = facts[tensor]
    if not value.may_be_tensor:
        return False
    return value.is_tensor or value.variable is not None or facts.mentions_torch or facts.has_legacy_idiom


def _of_scalar(node: ast.Subscript, tensor: ast.expr, facts: Facts) -> Reading | None:
    """Where the analysis knows that there is no dimension to index today."""
    value, indexed = facts[tensor], facts[node.value]
    if indexed.sort is Sort.ARRAY and indexed.shape == () and flow.next_attribute(node, facts):
        meaning = Meaning.SCALAR_ITSELF if flow.next_method(node, facts) == "item" else Meaning.NUMPY_SCALAR
        return Reading(meaning, tensor, _rank_evidence(node.value, facts))
    if value.shape != () or value.sort not in (Sort.TENSOR, Sort.ARRAY):
        return None
    is_indexed_itself = tensor is node.value and value.is_tensor
    if is_indexed_itself and (value.variable or Use.TENSOR in uses.uses(node, facts)):
        return Reading(Meaning.SCALAR_ITSELF, tensor, _rank_evidence(tensor, facts))
    return Reading(Meaning.SCALAR_NUMBER, tensor, _rank_evidence(tensor, facts))


def _by_rank(node: ast.Subscript, tensor: ast.expr, facts: Facts) -> Reading | None:
    value, evidence = facts[tensor], _rank_evidence(tensor, facts)
    if value.rank != 1 or syntax.attribute_name(node.value) != "data":
        return None
    if value.shape == (1,):
        return Reading(Meaning.ONLY_OF_VECTOR, tensor, evidence)
    if value.tags & SQUEEZED:
        return Reading(Meaning.FIRST_OF_SQUEEZED, tensor, evidence)
    return Reading(Meaning.FIRST_OF_VECTOR, tensor, evidence)


def _of_loss(tensor: ast.expr, facts: Facts) -> Reading | None:
    """Only a scalar's `backward` can do without a gradient."""
    if not isinstance(tensor, ast.Name):
        return None
    for mention in facts.mentions[tensor.id]:
        call = flow.called_method(mention, facts)
        if call is None or syntax.method_name(call) != "backward" or call.args:
            continue
        if facts.scope(mention) is facts.scope(tensor):
            return Reading(Meaning.SCALAR_NUMBER, tensor, "`backward()` is called on it")
    return None


def _by_use(node: ast.Subscript, tensor: ast.expr, facts: Facts) -> Reading | None:
    value = facts[tensor]
    indexes_data = syntax.attribute_name(node.value) == "data"
    if Use.TENSOR in uses.uses(node, facts):
        only_use_shows_tensor = not value.is_tensor and (facts[node.value].is_tensor or facts[node].is_tensor)
        if indexes_data and only_use_shows_tensor:
            return Reading(Meaning.ROW, tensor, f"it is a row: {Use.TENSOR.value}")
        return None
    ranks = {variant.rank for variant in facts.variants(tensor) if variant.is_tensor} - {None}
    if any(rank not in (0, 1) for rank in ranks):
        return Reading(Meaning.NUMBER_OR_ROW, tensor) if ranks & {0, 1} else None
    if 1 in ranks:
        return Reading(Meaning.FIRST_NUMBER, tensor, "it is a vector in some calls, and no matrix in any")
    if uses.is_named_like_a_loss(tensor):
        evidence = "it is named like a loss, and no tensor's method is called on the result"
        return Reading(Meaning.SCALAR_NUMBER, tensor, evidence)
    if sign := uses.sign_of_a_number(node, facts):
        return Reading(Meaning.FIRST_NUMBER, tensor, sign)
    # The `data` of an attribute or an item, of which nothing at all is known, is as likely a dataset's.
    is_anything = value.is_unknown and value.variable is None and not isinstance(tensor, ast.Call | ast.Name)
    if is_anything or not indexes_data:
        return None
    return Reading(Meaning.NUMBER_OR_ROW, tensor)
