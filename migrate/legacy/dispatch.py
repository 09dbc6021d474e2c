"""The rules that every old operation obeyed, and the table of operations.

Tensors and Variables do not mix; one volatile input makes the results volatile; a result that is no view is
contiguous. An operation is written on today's tensors, and learns from its first argument whether they stand for
Variables.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch

from torch_migrate.legacy.values import Raw, Tensor, Value, Variable, class_of, tensor, variable

Call = Callable[..., Any]
C = TypeVar("C", bound=Call)

METHODS: dict[type, dict[str, Call]] = {Tensor: {}, Variable: {}}
FUNCTIONS: dict[str, Call] = {}


@dataclass
class Inputs:
    """What the arguments of one call turned out to hold."""

    tensors: bool = False
    variables: bool = False
    volatile: bool = False

    def unwrap(self, value: Any) -> Any:
        if isinstance(value, Variable):
            self.variables = True
            self.volatile |= value._volatile
            return value._raw
        if isinstance(value, Tensor):
            self.tensors = True
            return value._raw
        if type(value) in (list, tuple):
            return type(value)(self.unwrap(item) for item in value)
        if type(value) is dict:
            return {key: self.unwrap(item) for key, item in value.items()}
        return value.item() if isinstance(value, np.generic) else value

    def refuse_mix(self, name: str) -> None:
        if self.tensors and self.variables:
            raise RuntimeError(f"{name}() received an invalid combination of arguments: a Tensor and a Variable")

    def wrap(self, result: Any, view: bool = False) -> Any:
        if isinstance(result, Raw):
            if not view and not result.is_sparse:
                result = result.contiguous()
            if self.volatile and result.requires_grad:
                result = result.detach()
            return variable(result, self.volatile) if self.variables else tensor(result)
        if isinstance(result, tuple) and not isinstance(result, torch.Size):
            return tuple(self.wrap(item, view) for item in result)
        return result

    def run(self, function: Call, *args: Any, **named: Any) -> Any:
        # Set either way: hooks and Functions run inside today's backward pass, which turns recording off.
        with torch.set_grad_enabled(not self.volatile):
            return function(*args, **named)

    def written(self, target: Value) -> Any:
        """Finish an in-place operation: a volatile operand makes the target volatile."""
        if self.volatile and isinstance(target, Variable) and not target._volatile:
            target._raw, target._volatile = target._raw.detach(), True
        return target


def lift(name: str, operation: Call, *, view: bool = False) -> Call:
    """Make the old function, with its `out=`, from `operation(on_variables, *raw_arguments)`."""

    def old(*args: Any, out: Any = None, **named: Any) -> Any:
        inputs = Inputs()
        args, named = inputs.unwrap(args), inputs.unwrap(named)
        inputs.refuse_mix(name)
        if not (inputs.tensors or inputs.variables or any(isinstance(x, Raw) for x in args)):
            raise TypeError(f"torch.{name} received an invalid combination of arguments: no tensor")
        result = inputs.wrap(inputs.run(operation, inputs.variables, *args, **named), view)
        return result if out is None else store(out, result)

    old.__name__ = name
    return old


def lift_in_place(name: str, operation: Call) -> Call:
    """Make the old method from an operation that writes into its first tensor."""

    def old(self: Value, *args: Any, **named: Any) -> Any:
        inputs = Inputs()
        args, named = inputs.unwrap((self, *args)), inputs.unwrap(named)
        inputs.refuse_mix(name)
        inputs.run(operation, inputs.variables, *args, **named)
        return inputs.written(self)

    old.__name__ = name
    return old


def store(out: Any, result: Any) -> Any:
    if isinstance(out, tuple | list):
        return tuple(store(*pair) for pair in zip(out, result, strict=True))
    return out.resize_(result.size()).copy_(result)


def add_method(name: str, method: Call, owners: tuple[type, ...] = (Tensor, Variable)) -> None:
    for owner in owners:
        METHODS[owner][name] = method


def method(*names: str, on: tuple[type, ...] = (Tensor, Variable)) -> Callable[[C], C]:
    """Register a method that is written on the old values themselves."""

    def register(function: C) -> C:
        for name in names:
            add_method(name, function, on)
        return function

    return register


def define(name: str, operation: Call, *, view: bool = False, function: bool = True, in_place: bool = False) -> None:
    """Register `x.name(...)`, and on request `torch.name(x, ...)` and an `x.name_(...)` that stores its result."""
    add_method(name, lift(name, operation, view=view))
    if function:
        FUNCTIONS[name] = METHODS[Tensor][name]

    def overwrite(on_variables: bool, target: Raw, *args: Any, **named: Any) -> None:
        operands = [fitted(x, target) if name in ELEMENTWISE and isinstance(x, Raw) else x for x in args]
        # The backward pass may need the value that is about to be lost.
        before = target.clone() if on_variables else target
        operands = [before if x is target else x for x in operands]
        target.copy_(operation(on_variables, before, *operands, **named))

    if in_place:
        add_method(name + "_", lift_in_place(name + "_", overwrite))


ELEMENTWISE: set[str] = set()


def operation(*names: str, view: bool = False, function: bool = True, in_place: bool = False) -> Callable[[C], C]:
    def register(implementation: C) -> C:
        for name in names:
            define(name, implementation, view=view, function=function, in_place=in_place)
        return implementation

    return register


def native(name: str) -> Call:
    """Today's method, looked up at each call: it may have been patched."""

    def forward(on_variables: bool, input: Raw, *args: Any, **named: Any) -> Any:
        return getattr(input, name)(*args, **named)

    return forward


def same_type(first: Raw, *others: Any) -> None:
    for other in others:
        if isinstance(other, Raw) and other.dtype != first.dtype:
            expected, found = class_of(first).old_name, class_of(other).old_name
            raise RuntimeError(f"Expected object of type {expected} but found type {found}")


def require(raw: Raw, dtype: torch.dtype) -> Raw:
    if not isinstance(raw, Raw):
        raise TypeError(f"expected a tensor, got {type(raw).__name__}")
    same_type(torch.empty(0, dtype=dtype), raw)
    return raw


def floating(name: str, raw: Raw) -> Raw:
    if not raw.is_floating_point():
        raise TypeError(f"{name} is not implemented for type {class_of(raw).old_name}")
    return raw


def scalar(on_variables: bool, value: Any, like: Raw) -> Any:
    """A number as an element of `like`. An integer Variable cut off the fraction; an integer Tensor refused it."""
    if not isinstance(value, int | float):
        raise TypeError(f"expected a number or a {class_of(like).old_name}, got {type(value).__name__}")
    if like.is_floating_point():
        return float(value)
    if isinstance(value, float) and not on_variables:
        raise TypeError(f"{class_of(like).old_name} received an invalid combination of arguments: got (float)")
    return int(value) % 256 if like.dtype == torch.uint8 else int(value)


def broadcasts(source: torch.Size, target: torch.Size) -> bool:
    pairs = zip(reversed(source), reversed(target), strict=False)
    return len(source) <= len(target) and all(a in (1, b) for a, b in pairs)


def fitted(source: Raw, target: Raw) -> Raw:
    """Shape `source` for `target`. What did not broadcast was paired element by element, if the counts were equal."""
    if broadcasts(source.shape, target.shape):
        return source
    if math.prod(source.shape) != math.prod(target.shape):
        raise RuntimeError(f"inconsistent tensor size: {list(target.shape)} and {list(source.shape)}")
    return source.reshape(target.shape)


def paired(first: Raw, second: Raw) -> Raw:
    """Like `fitted`, where either side may be expanded."""
    pairs = zip(reversed(first.shape), reversed(second.shape), strict=False)
    return second if all(a == b or 1 in (a, b) for a, b in pairs) else fitted(second, first)


def whole(on_variables: bool, result: Raw) -> Any:
    """A single value: a Variable of one element, or a Python number."""
    return result if on_variables else result.item()
