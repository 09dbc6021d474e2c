"""Make the values that guesses describe, once as torch 0.3 had them and once as they are today."""

from __future__ import annotations

import enum
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from torch_migrate import legacy
from torch_migrate.verify.edits.data import SQUARE, Guess

SIZES = (4, 3, 6, 2, 2)  # For dimensions that the facts leave open.
MOST_ELEMENTS = 100_000
DTYPES = {"float": "float32", "double": "float64", "half": "float16", "long": "int64", "int": "int32", "short": "int16"}
_AWKWARD_INTEGERS = (-7, 5, -1, 9, -4, 3, -11)
_AWKWARD_FLOATS = (-2.5, 0.5, 1.75, -0.5, 2.5, -1.25, 3.5)


class Case(enum.Enum):
    ORDINARY = "ordinary values"
    NEGATIVE = "negative values and halves"
    LAST_ROW = "the first and last row as indices"
    ONE = "a batch of one"


@functools.cache
def _import(name: str, old: bool) -> Any:
    source, scope = f"import {name}", dict[str, Any]()
    exec(legacy.compile_source(source, "<old import>") if old else source, scope)
    return scope[name.partition(".")[0]]


def named(dotted: str, old: bool) -> Any:
    parts = dotted.split(".")
    found = _import(parts[0], old)
    for count, part in enumerate(parts[1:], 2):
        if not hasattr(found, part):
            _import(".".join(parts[:count]), old)
        found = getattr(found, part)
    return found


def shape_of(guess: Guess, case: Case) -> tuple[int, ...]:
    sizes = [SIZES[at % len(SIZES)] if size is None else size for at, size in enumerate(guess.shape)]
    if case is Case.ONE and guess.shape[:1] == (None,) and not guess.parameter:
        sizes[0] = 1
    while math.prod(sizes) > MOST_ELEMENTS:
        sizes[sizes.index(max(sizes))] = min(7, max(sizes) - 1)
    return tuple(sizes)


@functools.cache
def _model_class(old: bool) -> Any:
    nn = named("torch.nn", old)

    def __init__(self: Any, weight: Any) -> None:
        nn.Module.__init__(self)
        self.weight = nn.Parameter(weight)

    def forward(self: Any, *args: Any, **_: Any) -> Any:
        """Takes anything, and gives what depends on both its first input and its weight."""
        return args[0].float() * self.weight.sum()

    return type("Model", (nn.Module,), {"__init__": __init__, "forward": forward})


class Inputs:
    """The operands of one run. `leaves` are today's tensors behind them that gradients can reach."""

    def __init__(self, sources: Sequence[str], guesses: Sequence[Guess], case: Case, old: bool) -> None:
        self.case, self.old = case, old
        self._flags = {source: bool(guess.value) for source, guess in zip(sources, guesses, strict=True)}
        self.leaves: list[torch.Tensor] = []
        tables = [guess for guess in guesses if len(guess.shape) == 2 and guess.dtype == "float"]
        self._rows = shape_of(tables[0], case)[0] if tables else SIZES[0]
        self._made = 0
        self.values = [self._make(guess) for guess in guesses]

    def _numbers(self, shape: tuple[int, ...], dtype: str) -> Any:
        self._made += 1
        places = np.arange(math.prod(shape)) + self._made
        if shape == SQUARE and dtype in ("float", "double"):
            root = (places * 0.618034 % 1).reshape(shape)
            return ((root @ root.T + np.eye(len(root))) / 6).astype(DTYPES[dtype])
        kind = np.dtype(DTYPES.get(dtype, dtype))
        if dtype in ("bool", "uint8"):
            values = (places % 3 != 0).astype(kind)
        elif self.case is Case.NEGATIVE:
            awkward = _AWKWARD_FLOATS if kind.kind == "f" else _AWKWARD_INTEGERS
            values = np.take(awkward, places * (self._made % 6 + 1), mode="wrap")
            if kind.kind == "f":  # At a tie between operands, the gradients of torch's own kernels have changed.
                values = values + (self._made - 1) / 64
        elif kind.kind == "f":
            values = 0.05 + 0.9 * (places * 0.618034 * self._made % 1)
        elif self.case is Case.LAST_ROW:
            values = (places - self._made + 1) % 2 * (self._rows - 1)
        else:
            values = places % 2 + 1
        return values.astype(kind).reshape(shape)

    def _tensor(self, guess: Guess) -> Any:
        raw = torch.from_numpy(self._numbers(shape_of(guess, self.case), guess.dtype))
        if guess.signs:
            raw = (1 - torch.arange(raw.numel()) % 2 * 2).reshape(raw.shape).to(raw.dtype)
        if raw.dim() > 1 and (guess.strided == "always" or (guess.strided and not self.old)):
            raw = raw.transpose(0, -1).contiguous().transpose(0, -1)
        made: Any = raw
        if self.old:
            made = legacy.as_tensor(raw)
            if guess.variable and not guess.parameter:
                volatile = guess.volatile
                if guess.volatile_if and guess.volatile_if[0] in self._flags:
                    volatile = self._flags[guess.volatile_if[0]] == guess.volatile_if[1]
                made = named("torch.autograd.Variable", True)(made, guess.history, volatile)
        if guess.parameter:
            made = named("torch.nn.Parameter", self.old)(made)
        elif guess.history and not self.old:
            made.requires_grad_()
        if guess.history:
            self.leaves.append(legacy.unwrap(made))  # type: ignore[arg-type]
        return made * 1 if guess.history and not guess.parameter else made

    def _with_gradients(self, layer: Any) -> Any:
        for parameter in layer.parameters():
            raw: Any = legacy.unwrap(parameter)
            raw.data.copy_(torch.from_numpy(self._numbers(tuple(raw.shape), "float")))
            raw.grad = torch.ones_like(raw)
            self.leaves.append(raw)
        return layer

    def _make(self, guess: Guess) -> Any:
        match guess.kind:
            case "tensor":
                return self._tensor(guess)
            case "array":
                numbers = self._numbers(shape_of(guess, self.case), guess.dtype)
                return numbers.reshape(1) if self.old and not guess.shape else numbers
            case "number" | "boxed":
                number = self._numbers((), guess.dtype)
                number = number + 1 if guess.dtype == "long" and self.case is not Case.NEGATIVE else number
                return torch.tensor(number) if guess.kind == "boxed" and not self.old else number.item()
            case "named":
                return self._named(guess.value)
            case "layer":
                sizes = SIZES[:2] if guess.value.endswith("Embedding") else ()
                return self._with_gradients(named(guess.value, self.old)(*sizes))
            case "model":
                weight = torch.zeros(3)
                return self._with_gradients(_model_class(self.old)(legacy.as_tensor(weight) if self.old else weight))
            case "optimizer":
                return named("torch.optim.SGD", self.old)(self._make(Guess("model")).parameters(), 0.1, 0.9)
            case "list" | "tuple":
                items = [self._make(item) for item in guess.items]
                return items if guess.kind == "list" else tuple(items)
        return {} if guess.kind == "dict" else guess.value

    def _named(self, dotted: str) -> Any:
        """Only one side may have it, or need it."""
        try:
            return named(dotted, self.old)
        except (ImportError, AttributeError):
            return MISSING


MISSING = object()


def describe(guess: Guess, case: Case) -> str:
    if guess.kind in ("tensor", "array"):
        noun = "Variable" if guess.variable else guess.kind
        return f"a {guess.dtype} {noun} of shape {shape_of(guess, case)}"
    if guess.kind in ("number", "boxed"):
        return "an int" if guess.dtype == "long" else "a float"
    return repr(guess.value) if guess.kind == "constant" else guess.value or f"a generated {guess.kind}"
