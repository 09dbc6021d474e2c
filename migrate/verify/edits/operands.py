"""What may stand in for a value in the trial of an edit: plain data, made from the facts.

Every guess fits what is known. Where something is not known there are several, the likeliest first.
"""

from __future__ import annotations

import ast
import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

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
from torch_migrate.transforms.facts import Facts


@dataclass(frozen=True)
class Guess:
    """`kind` is tensor, array, number, boxed, constant, named, layer, model, optimizer, list, tuple or dict."""

    kind: str
    shape: Shape = ()  # Sizes of None are left to whoever makes the value.
    dtype: str = "float"
    variable: bool = False
    history: bool = False
    parameter: bool = False
    volatile: bool = False
    volatile_if: tuple[str, bool] | None = None  # The source of a test, and the answer that makes it volatile.
    strided: str = ""  # "always", or "today" for what was contiguous in 0.3.
    value: Any = None  # Of a constant; the dotted name of something named, or of a layer's class.
    items: tuple[Guess, ...] = ()
    weak: bool = False  # Much that is wrong would agree on it: a single element, or no sign.
    unlikely: bool = False  # Its dtype is not the likeliest, so it proves nothing if today's torch refuses it.
    foreign: bool = False  # It may well be something else that has the same methods, so a difference proves nothing.


@dataclass(frozen=True)
class Operand:
    name: str
    source: str  # The user's code that it stands for.
    guesses: tuple[Guess, ...]
    temporary: bool = False  # Nothing else holds it, so what becomes of it does not matter.


def constants(*values: Any) -> list[Guess]:
    return [Guess("constant", value=value) for value in values]


N = None
SQUARE = (4, 4)  # Such a matrix is made symmetric and positive definite.
INT, FLOAT = Guess("number", dtype="long"), Guess("number")
MODEL, OPTIMIZER = Guess("model"), Guess("optimizer")
_SHAPES: list[Shape] = [(N, N), (N,), (N, N, N, N), (N, N, N), (N, 1), SQUARE, ()]
_ROLES = {
    "size": constants(2, 1, 3, 4, -1),
    "dim": constants(1, 0),
    "count": [INT],
    "number": [FLOAT, INT],
    "fraction": constants(0.25),
    "flag": constants(False, True),
    "padding": constants(None, 1),
    "none": constants(None),
    "two": constants(2),
    "device": constants(None),
}
# What torch's functions and methods take, by their last name, less `_` and the receiver. The last role repeats.
_TAKES = {
    "embedding Embedding": "indices table padding none two flag",
    "nll_loss cross_entropy NLLLoss CrossEntropyLoss": "table indices any",
    "dropout dropout2d dropout3d alpha_dropout": "tensor fraction flag",
    "view reshape repeat expand resize zeros ones rand randn eye": "size",
    "size squeeze unsqueeze transpose permute": "dim",
    "arange range": "count",
    "masked_fill": "mask number",
    "masked_select": "mask",
    "fill normal uniform clamp": "number",
    "Variable": "tensor flag",
    "cuda": "device flag",
}
_BY_CALLEE = {name: roles.split() for names, roles in _TAKES.items() for name in names.split()}
_KEYWORDS = {
    "flag": "requires_grad volatile training inplace keepdim size_average reduce bias upper non_blocking sparse",
    "dim": "dim",
    "fraction": "p lr momentum eps weight_decay",
    "padding": "padding_idx",
    "number": "std mean gain",
    "two": "scale_factor",
}
_BY_KEYWORD = {name: role for role, names in _KEYWORDS.items() for name in names.split()}
OF_LAYERS = frozenset({"zero_grad", "parameters", "state_dict", "named_parameters"})


def _role(node: ast.AST, facts: Facts) -> str:
    """What the code around a value asks of it."""
    parent = facts.parents[node]
    if isinstance(parent, ast.keyword):
        return _BY_KEYWORD.get(parent.arg or "", "any") if parent.arg else "keywords"
    if isinstance(parent, ast.Starred):
        return "sizes"
    if isinstance(parent, ast.Attribute):
        return "embedding" if parent.attr == "_backend" else "layer" if parent.attr in OF_LAYERS else "receiver"
    if isinstance(parent, ast.Subscript):
        return "index" if node is parent.slice else "receiver"
    if isinstance(parent, ast.Slice):
        return "size"
    if isinstance(parent, ast.If | ast.IfExp) and node is parent.test:
        return "flag"
    if isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.Is | ast.IsNot):
        return "padding"
    if not isinstance(parent, ast.Call):
        return "any"
    if node is parent.func:
        return "callee"
    callee = facts.callee(parent) or next((made.name for made in facts.made(parent.func)), "")
    if callee in ("builtins.isinstance", "builtins.type", "torch.is_tensor") and node is parent.args[0]:
        return "tested"
    name = (callee or ast.unparse(parent.func)).removesuffix(".apply").rpartition(".")[2].rstrip("_")
    roles = _BY_CALLEE.get(name, ["any"])
    operands = len(parent.args) + (not callee)
    if operands == {"add": 3, "sub": 3, "addcmul": 4, "addcdiv": 4}.get(name):  # The old `x.add(scalar, y)`.
        roles = ["tensor", "number", "tensor"][not callee :]
    if callee.startswith("torch.") and name in ("squeeze", "unsqueeze", "transpose", "normal", "uniform", "clamp"):
        roles = ["tensor", *roles]
    return roles[min(parent.args.index(node), len(roles) - 1)]  # type: ignore[arg-type]


def _tensors(value: Value, role: str, extra: list[Shape], kind: str = "tensor") -> list[Guess]:
    shapes = [*extra, *_SHAPES] if value.shape is None else [value.shape]
    shapes += [SQUARE] if value.shape == (N, N) else []
    dtypes = [value.dtype] if value.dtype else ["float", "long", "bool"]
    if value.shape is None and role in ("indices", "table"):
        shapes = [(N,), (N, N)] if role == "indices" else [(N, N), (N, N, N, N)]
    if not value.dtype and role in ("indices", "table", "mask"):
        dtypes = {"indices": ["long"], "table": ["float"], "mask": ["bool"]}[role]
    wrapped = [value.variable] if value.variable is not None else [True, False] if kind == "tensor" else [False]
    volatile = value.volatile is not None and value.volatile.when is When.ALWAYS
    flag = value.volatile
    condition = (ast.unparse(flag.test), not flag.negated) if flag and flag.test else None
    strided = "always" if value.tags & STRIDED else "today" if value.tags & CARRIED else ""
    ranked = []
    choices = itertools.product(enumerate(shapes), enumerate(dtypes), enumerate(wrapped))
    for (s, shape), (d, dtype), (w, variable) in choices:
        history = variable and dtype in FLOATS and value.history is not False and value.volatile is None
        is_mask = not value.dtype and dtype == "bool" and role != "mask"  # Arithmetic on one is another rule's concern.
        weak = is_mask or (value.shape is None and shape == ())
        parameter = history and bool(value.tags & PARAMETER)
        guess = Guess(kind, shape, dtype, variable, history, parameter, volatile, condition, strided)
        guess = replace(guess, weak=weak, foreign=is_mask, unlikely=d > 0)
        ranked.append((s + (0, 1.5, 6)[d] + w * 0.4, guess))
    return [guess for _, guess in sorted(ranked, key=lambda pair: pair[0])]


def _viewable(node: ast.AST, facts: Facts) -> list[Shape]:
    """A shape that has the elements for `.view(-1, 320)`."""
    method = facts.parents[node]
    call = facts.parents.get(method)
    if getattr(method, "attr", "") != "view" or not isinstance(call, ast.Call):
        return []
    return [(2, math.prod(abs(facts[size].integer or 2) for size in call.args))]


def _objects(value: Value) -> list[Guess]:
    found = []
    for ref in value.refs:
        if isinstance(ref, Made) and ref.name.startswith("torch.optim."):
            found += [] if "lr_scheduler" in ref.name else [OPTIMIZER]
        elif isinstance(ref, Made) and ref.name.startswith("torch.nn.") and ".utils." not in ref.name:
            found += [Guess("layer", value=ref.name)] if ref.name.endswith(("Loss", "Embedding")) else [MODEL]
        elif isinstance(ref, Instance) and ref.cls.inherits("torch.nn."):
            found.append(MODEL)
        elif isinstance(ref, Instance) and ref.cls.inherits("torch.optim."):
            found += [] if ref.cls.inherits("torch.optim.lr_scheduler") else [OPTIMIZER]
        elif isinstance(ref, str):
            found.append(Guess("named", value=ref))
    return list(dict.fromkeys(found))


def _unknown(value: Value, role: str, extra: list[Shape]) -> list[Guess]:
    if role in _ROLES:
        return _ROLES[role]
    tensors = _tensors(value._replace(shape=None, dtype=None), role, extra)
    sizes = Guess("tuple", items=tuple(constants(2, 3)))
    if role in ("indices", "table", "mask", "tensor"):
        return tensors
    special = {
        "sizes": [sizes],
        "keywords": [Guess("dict")],
        "callee": [MODEL],
        "layer": [MODEL, OPTIMIZER],
        "embedding": [Guess("layer", value="torch.nn.Embedding")],
        "index": [*constants(0), *_tensors(value, "indices", [])],
        "receiver": [*tensors, Guess("array", (N, N), foreign=True), MODEL],
        "tested": [*tensors[:2], Guess("list", items=(INT,)), Guess("dict"), INT, *constants("text")],
    }
    pair = Guess("list", items=(tensors[0], tensors[0]))
    return special.get(role) or [*tensors[:3], *constants(2), *tensors[3:6], FLOAT, pair, sizes, *tensors[6:]]


def guesses(value: Value, role: str = "any", extra: list[Shape] | None = None) -> list[Guess]:
    if value.sort is Sort.TENSOR:
        return _tensors(value, role, extra or [])
    if value.sort is Sort.ARRAY:
        return _tensors(value._replace(variable=False), role, [], "array")
    if value.sort is Sort.NONE:
        return constants(None)
    if value.sort is Sort.BOXED:
        return [Guess("boxed", dtype=dtype) for dtype in ([value.dtype] if value.dtype else ["float", "long"])]
    if value.sort in (Sort.NUMBER, Sort.TEXT) and value.const is not None and value.sure:
        return constants(value.const)
    if value.sort is Sort.NUMBER:
        by_type = {"bool": _ROLES["flag"], "long": [INT], "float": [FLOAT]}.get(value.dtype or "", [INT, FLOAT])
        return _ROLES.get("size" if role == "index" else role, by_type) if role != "number" else by_type
    if value.sort is Sort.SEQUENCE and role != "sizes":
        parts = [guesses(item) for item in value.items or [value.element or UNKNOWN] * 2]
        rows = range(min(6, max(map(len, parts)))) if all(parts) else range(0)
        kind = "tuple" if value.items else "list"
        return [Guess(kind, items=tuple(part[min(row, len(part) - 1)] for part in parts)) for row in rows]
    if value.sort is Sort.MAPPING:
        return [Guess("dict")]
    if value.sort is Sort.OBJECT and role != "embedding":
        return _objects(value) or ([MODEL] if role == "callee" else [])
    return [] if value.sort is Sort.TEXT else _unknown(value, role, extra or [])


def _for_type_test(found: list[Guess], node: ast.AST, facts: Facts) -> list[Guess]:
    """Plain tensors and Variables are one type now, so a test is held only to the kind that it asks about."""
    test = facts.parents[node]
    test = facts.parents[test] if facts.callee(test) == "builtins.type" else test
    names = {facts.name(inner) for inner in ast.walk(test)}
    if not any(name.startswith("torch.") for name in names):
        return found
    wanted = any(name.endswith(".Variable") for name in names)
    return [
        replace(guess, variable=wanted, history=wanted and guess.dtype in FLOATS, volatile=False)
        if guess.kind == "tensor"
        else guess
        for guess in found
    ]


def _assigned_numbers(node: ast.AST, facts: Facts, inside: set[ast.AST]) -> list[Guess]:
    """The constants that code outside the trial gives to this variable, such as a `padding_idx` of -1."""
    found = []
    for mention in facts.mentions.get(getattr(node, "id", ""), ()):
        assignment = facts.parents[mention]
        nearby = mention not in inside and mention.lineno < getattr(node, "lineno", 0)
        if nearby and isinstance(assignment, ast.Assign) and mention in assignment.targets:
            number = facts[assignment.value].integer
            if number is not None and facts.scope(mention) is facts.scope(node):
                found += constants(number)
    return found


def guesses_for(node: ast.AST, facts: Facts, inside: set[ast.AST]) -> tuple[Guess, ...]:
    """`inside` is the code that the trial runs."""
    role = _role(node, facts) if node in inside else "flag"  # Otherwise it is the test of a `volatile=`.
    value = facts[node]
    if value.sort is Sort.SEQUENCE and (value.refs or not value.items):
        value = value._replace(items=None, element=facts.element(node))
    found = guesses(value, role, _viewable(node, facts))
    if facts.callee(node) == "builtins.len":
        found = constants(3, 1)
    if role == "flag" and facts[node].is_number:
        found = _ROLES[role]
    if role == "padding":
        unsure = facts[node].is_unknown or facts[node].is_number
        found = [*_assigned_numbers(node, facts, inside), *(_ROLES[role] if unsure else found)]
    return tuple(dict.fromkeys(_for_type_test(found, node, facts) if role == "tested" else found))
