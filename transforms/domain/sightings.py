"""How the forms that a run showed settle what the analysis believes.

A run sees some calls of a function, and the analysis sees the code of all. So a sighting fills in what is unknown and
corrects a guess, but never takes away what is proved, nor a conflict between paths that the run may not have taken.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

from torch_migrate.transforms.domain.dtypes import BOOL_MASKS_SINCE
from torch_migrate.transforms.domain.merging import join, join_all
from torch_migrate.transforms.domain.values import (
    ELEMENT,
    INFERRED,
    MAYBE_INTEGER,
    MAYBE_MASK,
    MAYBE_TENSOR,
    MAYBE_VECTOR,
    NO_TENSOR,
    NOTHING,
    OF_DTYPE,
    OF_KIND,
    OF_RANK,
    PROVED,
    REDUCED,
    SQUEEZED,
    TEXT,
    UNKNOWN,
    Sort,
    Value,
    known,
    sequence_of,
)
from torch_migrate.transforms.model import AFTER_LEGACY, Release
from torch_migrate.transforms.observed import Form, Seen

_DOUBTS = MAYBE_TENSOR | OF_DTYPE | OF_KIND | MAYBE_VECTOR | ELEMENT | REDUCED


@dataclass(frozen=True)
class Sightings:
    seen: dict[ast.expr, Value] = field(default_factory=dict)
    # Where the code itself shows no conflict of sorts. Any there comes from a helper that was seen with several.
    unconflicted: set[ast.expr] = field(default_factory=set)
    # Where the run must not be trusted: the values that the expression has without it.
    unaided: dict[ast.expr, list[Value]] = field(default_factory=dict)


def value_of(forms: Iterable[Form], release: Release) -> Value:
    """What holds of all these sightings once the code is migrated. NOTHING if they show nothing."""
    forms = list(forms)
    if any(form.kind is Seen.MANY for form in forms):
        return NOTHING
    return join_all(_migrated(form, release) for form in forms)


def _migrated(form: Form, release: Release) -> Value:
    if form.kind is Seen.TENSOR:
        return _tensor(form, release)
    if form.kind is Seen.ARRAY:
        may_be_0d_now = form.shape == (1,) and release < AFTER_LEGACY
        return Value(Sort.ARRAY, shape=None if may_be_0d_now else form.shape, dtype=form.dtype)
    if form.kind is Seen.NUMBER:
        return Value(Sort.NUMBER, dtype=form.dtype)
    if form.kind is Seen.SEQUENCE:
        return sequence_of(known(value_of(form.items, release)))
    return {Seen.TEXT: TEXT, Seen.OTHER: NO_TENSOR}.get(form.kind, NOTHING)


def _tensor(form: Form, release: Release) -> Value:
    """Its device says nothing, as the run need not have had a GPU. Nor does a lack of history in a few steps."""
    shape, dtype, tags = form.shape, form.dtype, 0
    if release < AFTER_LEGACY:
        if shape == (0,):  # An empty tensor had no shape.
            return NOTHING
        if shape == (1,):  # So was every scalar.
            tags |= SQUEEZED
    if dtype == "uint8" and release < BOOL_MASKS_SINCE:
        dtype, tags = None, tags | MAYBE_MASK | MAYBE_INTEGER
    history = False if form.variable is False else form.history or None
    return Value(Sort.TENSOR, shape=shape, dtype=dtype, variable=form.variable, history=history, tags=tags)


def settled(node: ast.expr, believed: Value, seen: Value) -> Value:
    """The value of an expression, given what the analysis believes of it in one call and what the run saw of it."""
    if believed.sort is Sort.UNKNOWN:
        return _of_unknown(believed, seen)
    if not believed.is_tensor:
        is_wrong_guess = believed.evidence is INFERRED and seen.is_tensor
        return seen if is_wrong_guess and not believed.is_identified else believed
    if seen.is_number and believed.tags & ELEMENT:
        return seen._replace(sort=Sort.BOXED) if isinstance(node, ast.Subscript | ast.Call) else seen
    if seen.is_tensor and _agree(believed, seen):
        return _completed(believed, seen)
    if believed.is_proved:
        return believed
    return _of_unknown(believed, seen) if believed.evidence is INFERRED else join(believed, seen)


def unaided(believed: Value, variants: list[Value]) -> Value:
    """Containers and objects belong to the analysis that made them, and cannot be taken from another."""
    elements = [variant.element for variant in variants if variant.is_sequence and variant.element]
    if believed.is_sequence and believed.element and len(elements) == len(variants):
        return believed._replace(element=unaided(believed.element, elements))
    if believed in variants or believed.refs or not all(map(_is_plain, variants)):
        return believed
    value = join_all(variants)
    return value._replace(cells=believed.cells if value.is_unknown else ())


def _is_plain(value: Value) -> bool:
    is_container = value.items or value.element or (value.cells and not value.is_unknown)
    return not (value.refs or is_container or value.is_nothing)


def _of_unknown(believed: Value, seen: Value) -> Value:
    """Where it came from still holds, and so does what was put into it."""
    if seen.sort is Sort.UNKNOWN:  # Some object. Whatever is taken from it is as unknown as before.
        return UNKNOWN if believed.is_tensor else believed
    if seen.is_sequence:
        element = seen.element and seen.element._replace(volatile=believed.volatile)
        return seen._replace(cells=believed.cells, element=element, evidence=INFERRED)
    if seen.is_tensor or seen.sort is Sort.MIXED:
        tags = seen.tags | believed.tags & ~(_DOUBTS | OF_RANK | NO_TENSOR.tags)
        return seen._replace(tags=tags, volatile=believed.volatile, history=_first(seen.history, believed.history))
    return seen


def _first(*facts: bool | None) -> bool | None:
    return next((fact for fact in facts if fact is not None), None)


def _agree(believed: Value, seen: Value) -> bool:
    is_same_scalar = believed.shape == () and bool(seen.tags & SQUEEZED)
    pairs = [(believed.dtype, seen.dtype), (believed.variable, seen.variable)]
    ranks_agree = is_same_scalar or None in (believed.rank, seen.rank) or believed.rank == seen.rank
    return ranks_agree and all(a is None or b is None or a == b for a, b in pairs)


def _completed(believed: Value, seen: Value) -> Value:
    """Of a tensor that is proved to be one, a suspicion is a path in the code, which the run may not have taken."""
    unseen = believed.suspicions & ~seen.suspicions if believed.is_proved else 0
    value = believed._replace(evidence=PROVED, history=seen.history or _first(believed.history, seen.history))
    if not believed.is_proved:  # A guess that the run has not borne out must not pass for proved.
        value = value._replace(history=_first(seen.history, believed.history or None), device=None)
    if believed.dtype is None and not unseen & OF_DTYPE:
        value = value._replace(dtype=seen.dtype, tags=value.tags & ~OF_DTYPE | seen.tags & OF_DTYPE)
    if believed.variable is None and not unseen & OF_KIND:
        value = value._replace(variable=seen.variable, tags=value.tags & ~OF_KIND | seen.tags & OF_KIND)
    if believed.shape is None and not unseen & MAYBE_VECTOR:
        doubts = 0 if seen.shape is None else MAYBE_VECTOR | ELEMENT | REDUCED
        value = value._replace(shape=seen.shape, tags=value.tags & ~doubts | seen.tags & OF_RANK)
    elif believed.shape and seen.shape:
        value = value._replace(shape=tuple(a or b for a, b in zip(believed.shape, seen.shape, strict=True)))
    return value
