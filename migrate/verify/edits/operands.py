"""What may stand in for a value in the trial of an edit, made from the facts.

Every guess fits what is known. Where something is not known there are several, the likeliest first.
"""

from __future__ import annotations

import ast
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

from torch_migrate.transforms.domain.objects import Instance, Made
from torch_migrate.transforms.domain.values import (
    CARRIED,
    FLOATS,
    PARAMETER,
    STRIDED,
    UNKNOWN,
    Shape,
    Sort,
    Value,
    When,
)
from torch_migrate.transforms.facts import Facts, flow, ranks, syntax
from torch_migrate.verify.edits.data import SQUARE, Guess
from torch_migrate.verify.edits.roles import holds_signs, role_of


def constants(*values: object) -> list[Guess]:
    return [Guess("constant", value=value) for value in values]


N = None  # A size that is left to whoever makes the value.
_INT = Guess("number", dtype="long")
_FLOAT = Guess("number")
_MODEL = Guess("model")
_OPTIMIZER = Guess("optimizer")
_SHAPES: list[Shape] = [(N, N), (N,), (N, N, N, N), (N, N, N), (N, 1), SQUARE, ()]
_SHAPES_BY_ROLE: dict[str, list[Shape]] = {"indices": [(N,), (N, N)], "table": [(N, N), (N, N, N, N)]}
_DTYPES = ["float", "long", "bool"]
_DTYPES_BY_ROLE = {"indices": ["long"], "table": ["float"], "mask": ["bool"]}
_BY_ROLE = {
    "size": constants(2, 1, 3, 4, -1),
    "dim": constants(1, 0),
    "count": [_INT],
    "number": [_FLOAT, _INT],
    "fraction": constants(0.25),
    "flag": constants(False, True),
    "padding": constants(None, 1),
    "none": constants(None),
    "two": constants(2),
    "device": constants(None),
}
_NUMBERS_BY_DTYPE = {"bool": _BY_ROLE["flag"], "long": [_INT], "float": [_FLOAT]}
# How far down the list a tensor goes for not having the likeliest dtype, or for not being a Variable. Each shape
# further down `_SHAPES` costs 1.
_DTYPE_COSTS = (0, 1.5, 6)
_PLAIN_COST = 0.4
# A sequence is tried with only the first guesses for its items, since the search has a budget of runs.
_MOST_SEQUENCES = 6


def guesses_for(node: ast.AST, facts: Facts, inside: set[ast.AST]) -> tuple[Guess, ...]:
    """`inside` is the code that the trial runs."""
    role = role_of(node, facts) if node in inside else "flag"  # Otherwise it is the test of a `volatile=`.
    value = facts[node]
    if value.sort is Sort.SEQUENCE and (value.cells or not value.items):
        value = value._replace(items=None, element=facts.element(node))
    found = guesses(value, role, _viewable(node, facts))
    if facts.callee(node) == "builtins.len":
        found = constants(3, 1)
    if role == "flag" and value.is_number:
        found = _BY_ROLE[role]
    if role == "padding":
        if value.is_unknown or value.is_number:
            found = _BY_ROLE[role]
        found = _assigned_numbers(node, facts, inside) + found
    if role == "tested":
        found = _for_type_test(found, node, facts)
    if node in inside and holds_signs(node, facts):
        found = [replace(guess, signs=True, history=False) for guess in found]
    if isinstance(node, ast.expr):
        found = _without_impossible_tensors(found, node, facts)
    return tuple(dict.fromkeys(found))


def _without_impossible_tensors(found: list[Guess], node: ast.expr, facts: Facts) -> list[Guess]:
    """A value sums up all its calls with one level of evidence. Rules know more than that, and so must the trial."""
    is_of_pandas = isinstance(node, ast.Attribute) and facts.is_a(node.value, "pandas.")
    if is_of_pandas or (
        facts[node].sort is Sort.MIXED and not any(each.may_be_tensor for each in facts.variants(node))
    ):
        return [guess for guess in found if guess.kind != "tensor"]
    possible = ranks.certain(node, facts)
    if possible is None or not facts[node].may_be_tensor:
        return found
    return [guess for guess in found if guess.kind != "tensor" or len(guess.shape) in possible]


def guesses(value: Value, role: str = "any", first_shapes: Sequence[Shape] = ()) -> list[Guess]:
    """`first_shapes` are tried before the usual ones, for a tensor whose shape is not known."""
    match value.sort:
        case Sort.TENSOR:
            return _tensors(value, role, first_shapes)
        case Sort.ARRAY:
            return _tensors(value._replace(variable=False), role, kind="array")
        case Sort.NONE:
            return constants(None)
        case Sort.BOXED:
            dtypes = [value.dtype] if value.dtype else ["float", "long"]
            return [Guess("boxed", dtype=dtype) for dtype in dtypes]
        case Sort.NUMBER | Sort.TEXT if value.const is not None and value.is_proved:
            return constants(value.const)
        case Sort.NUMBER:
            return _numbers(value, role)
        case Sort.TEXT:
            return []
        case Sort.SEQUENCE if role != "sizes":
            return _sequences(value)
        case Sort.MAPPING:
            return [Guess("dict")]
        case Sort.OBJECT if role != "embedding":
            found = _objects(value)
            return [_MODEL] if not found and role == "callee" else found
    return _unknown(value, role, first_shapes)


def _numbers(value: Value, role: str) -> list[Guess]:
    if role == "index":
        return _BY_ROLE["size"]
    if role in _BY_ROLE and role != "number":
        return _BY_ROLE[role]
    return _NUMBERS_BY_DTYPE.get(value.dtype or "", [_INT, _FLOAT])


def _sequences(value: Value) -> list[Guess]:
    """The nth has the nth guess for each item, or its last."""
    items = value.items or [value.element or UNKNOWN] * 2
    choices = [guesses(item) for item in items]
    if not all(choices):
        return []
    kind = "tuple" if value.items else "list"
    count = min(_MOST_SEQUENCES, max(map(len, choices)))
    return [Guess(kind, items=tuple(each[min(nth, len(each) - 1)] for each in choices)) for nth in range(count)]


def _tensors(value: Value, role: str, first_shapes: Sequence[Shape] = (), kind: str = "tensor") -> list[Guess]:
    shapes = _shapes(value, role, first_shapes)
    dtypes = [value.dtype] if value.dtype else _DTYPES_BY_ROLE.get(role, _DTYPES)
    as_variable = [True, False] if value.variable is None else [value.variable]
    common = _with_volatility(Guess(kind, strided=_strides(value)), value)
    ranked: list[tuple[float, Guess]] = []
    choices = itertools.product(enumerate(shapes), enumerate(dtypes), enumerate(as_variable))
    for (nth_shape, shape), (nth_dtype, dtype), (nth_wrapping, variable) in choices:
        history = variable and dtype in FLOATS and value.history is not False and value.volatile is None
        is_mask = not value.dtype and dtype == "bool" and role != "mask"  # Arithmetic on one is another rule's concern.
        guess = replace(
            common,
            shape=shape,
            dtype=dtype,
            variable=variable,
            history=history,
            parameter=history and bool(value.tags & PARAMETER),
            weak=is_mask or (value.shape is None and shape == ()),
            foreign=is_mask,
            unlikely=nth_dtype > 0,
        )
        ranked.append((nth_shape + _DTYPE_COSTS[nth_dtype] + _PLAIN_COST * nth_wrapping, guess))
    return [guess for _, guess in sorted(ranked, key=lambda pair: pair[0])]


def _shapes(value: Value, role: str, first_shapes: Sequence[Shape]) -> list[Shape]:
    if value.shape is None:
        return _SHAPES_BY_ROLE.get(role) or [*first_shapes, *_SHAPES]
    return [value.shape, SQUARE] if value.shape == (N, N) else [value.shape]


def _strides(value: Value) -> str:
    if value.tags & STRIDED:
        return "always"
    return "today" if value.tags & CARRIED else ""


def _with_volatility(guess: Guess, value: Value) -> Guess:
    volatile = value.volatile
    if volatile is None:
        return guess
    condition = (ast.unparse(volatile.test), not volatile.negated) if volatile.test else None
    return replace(guess, volatile=volatile.when is When.ALWAYS, volatile_if=condition)


def _viewable(node: ast.AST, facts: Facts) -> list[Shape]:
    """A shape that has the elements for `.view(-1, 320)`."""
    call = flow.called_method(node, facts)
    if call is None or syntax.method_name(call) != "view":
        return []
    return [(2, math.prod(abs(facts[size].integer or 2) for size in call.args))]


def _objects(value: Value) -> list[Guess]:
    return list(dict.fromkeys(guess for ref in value.refs if (guess := _object(ref))))


def _object(ref: object) -> Guess | None:
    if isinstance(ref, str):
        return Guess("named", value=ref)
    if isinstance(ref, Made):
        if ref.name.startswith("torch.optim.") and "lr_scheduler" not in ref.name:
            return _OPTIMIZER
        if ref.name.startswith("torch.nn.") and ".utils." not in ref.name:
            return Guess("layer", value=ref.name) if ref.name.endswith(("Loss", "Embedding")) else _MODEL
    if isinstance(ref, Instance):
        if ref.cls.inherits("torch.nn."):
            return _MODEL
        if ref.cls.inherits("torch.optim.") and not ref.cls.inherits("torch.optim.lr_scheduler"):
            return _OPTIMIZER
    return None


def _unknown(value: Value, role: str, first_shapes: Sequence[Shape]) -> list[Guess]:
    if role in _BY_ROLE:
        return _BY_ROLE[role]
    tensors = _tensors(value._replace(shape=None, dtype=None), role, first_shapes)
    sizes = Guess("tuple", items=tuple(constants(2, 3)))
    match role:
        case "indices" | "table" | "mask" | "tensor":
            return tensors
        case "sizes":
            return [sizes]
        case "keywords":
            return [Guess("dict")]
        case "callee":
            return [_MODEL]
        case "layer":
            return [_MODEL, _OPTIMIZER]
        case "embedding":
            return [Guess("layer", value="torch.nn.Embedding")]
        case "index":
            return [*constants(0), *_tensors(value, "indices")]
        case "receiver":
            return [*tensors, Guess("array", (N, N), foreign=True), _MODEL]
        case "tested":
            return [*tensors[:2], Guess("list", items=(_INT,)), Guess("dict"), _INT, *constants("text")]
    pair = Guess("list", items=(tensors[0], tensors[0]))
    return [*tensors[:3], *constants(2), *tensors[3:6], _FLOAT, pair, sizes, *tensors[6:]]


def _for_type_test(found: list[Guess], node: ast.AST, facts: Facts) -> list[Guess]:
    """Plain tensors and Variables are one type now, so a test is held only to the kind that it asks about."""
    test = facts.parents[node]
    if facts.callee(test) == "builtins.type":
        test = facts.parents[test]
    names = {facts.name(inner) for inner in ast.walk(test)}
    if not any(name.startswith("torch.") for name in names):
        return found
    wanted = any(name.endswith(".Variable") for name in names)

    def as_asked(guess: Guess) -> Guess:
        if guess.kind != "tensor":
            return guess
        return replace(guess, variable=wanted, history=wanted and guess.dtype in FLOATS, volatile=False)

    return list(map(as_asked, found))


def _assigned_numbers(node: ast.AST, facts: Facts, inside: set[ast.AST]) -> list[Guess]:
    """The constants that code outside the trial gives to this variable, such as a `padding_idx` of -1."""
    if not isinstance(node, ast.Name):
        return []
    found = []
    for mention in facts.mentions[node.id]:
        assignment = facts.parents[mention]
        if not isinstance(assignment, ast.Assign) or mention not in assignment.targets:
            continue
        is_earlier = mention not in inside and mention.lineno < node.lineno
        number = facts[assignment.value].integer
        if is_earlier and number is not None and facts.scope(mention) is facts.scope(node):
            found += constants(number)
    return found
