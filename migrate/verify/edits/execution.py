"""Run one side of a snippet, and compare what the two sides did."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

import numpy as np
import torch

from torch_migrate import legacy
from torch_migrate.verify import values
from torch_migrate.verify.edits.data import REACHED, RESULT, Guess, Snippet
from torch_migrate.verify.edits.inputs import MISSING, Case, Inputs
from torch_migrate.verify.model import Mismatch, Tolerance
from torch_migrate.verify.worker import draws, snapshot, tensors

_PYTHON2 = 'if 0: print ""\n'  # The 0.3 semantics divide as Python 2 did only in code that is Python 2.


@dataclass
class Run:
    """Snapshots by what they are of, in the user's words."""

    results: dict[str, Any] = field(default_factory=dict)
    objects: dict[str, Any] = field(default_factory=dict)  # The results themselves.
    operands: dict[str, Any] = field(default_factory=dict)
    changed: bool = False  # The code changed an operand.
    tracked: dict[str, bool] = field(default_factory=dict)  # Whether each tensor requires a gradient.
    made: list[str] = field(default_factory=list)  # The tensors among the results.
    volatile: set[str] = field(default_factory=set)
    gradients: list[Any] = field(default_factory=list)
    reached: set[int] = field(default_factory=set)


@functools.lru_cache(64)
def _compile(source: str, old: bool) -> CodeType:
    return legacy.compile_source(source, "<before>") if old else compile(source, "<edit>", "exec")


def _take(value: Any) -> Any:
    if hasattr(type(value), "add_param_group"):  # An optimizer that the code made.
        value = {key: item for key, item in value.param_groups[0].items() if key in ("lr", "betas", "momentum")}
    if isinstance(value, zip | enumerate):
        value = [list(items) for items in value]
    if isinstance(value, tuple):  # Results are named tuples today.
        value = list(value)
    # A layer is compared by calling it. Text changes on purpose: the name of a type, or of a module.
    return snapshot.OPAQUE if tensors.is_module(value) or isinstance(value, str) else snapshot.take(value)


def _tensors_in(label: str, value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, list | tuple):
        return [pair for at, item in enumerate(value[:20]) for pair in _tensors_in(f"{label}[{at}]", item)]
    return [(label, value)] if tensors.is_tensor(value) else []


def _state(inputs: Inputs, labels: Sequence[str]) -> dict[str, Any]:
    state = {label: snapshot.take(value) for label, value in zip(labels, inputs.values, strict=True)}
    return state | {f"the `.grad` of parameter {at}": snapshot.of_tensor(x.grad) for at, x in enumerate(inputs.leaves)}


def _gradients(results: list[Any], leaves: list[torch.Tensor]) -> list[Any]:
    """Of a sum of the results in which each element has a weight of its own."""
    raws = [raw for raw in map(tensors.unwrap, results) if raw.requires_grad and not raw.is_sparse]
    if not raws or not leaves:
        return [None] * len(leaves)
    total: Any = sum((raw.reshape(-1) * torch.linspace(1, 2, raw.numel())).sum() for raw in raws)
    return [snapshot.of_tensor(gradient) for gradient in torch.autograd.grad(total, leaves, allow_unused=True)]


def run(snippet: Snippet, source: str, guesses: Sequence[Guess], case: Case, old: bool, python2: bool = False) -> Run:
    """Raises whatever the code does."""
    inputs, found = Inputs([operand.source for operand in snippet.operands], guesses, case, old), Run()
    labels = {operand.name: f"`{operand.source}`" for operand in snippet.operands}

    def reached(mark: int, value: Any) -> Any:
        found.reached.add(mark)
        return value

    scope = {name: value for name, value in zip(labels, inputs.values, strict=True) if value is not MISSING}
    scope[REACHED] = reached
    if python2 and old and "/" in source:
        source = _PYTHON2 + source
    code = _compile(source, old)
    initial = _state(inputs, list(labels.values()))
    draws.counts.clear()
    torch.default_generator.manual_seed(0)
    np.random.seed(0)
    with torch.enable_grad():
        exec(code, scope)
    found.operands = _state(inputs, list(labels.values()))
    found.changed = found.operands != initial
    for name in (*(name for name in scope if name.startswith(RESULT)), *snippet.stored):
        if name in scope:
            label = labels.get(name, "the result" if name.startswith("_") else f"`{name}`")
            label += "'" * sum(other.rstrip("'") == label for other in found.results)
            found.objects[label], found.results[label] = scope[name], _take(scope[name])
    pairs = zip(snippet.operands, inputs.values, strict=True)
    given = [(f"the original `{operand.source}`", value) for operand, value in pairs if not operand.temporary]
    made = [pair for label, value in found.objects.items() for pair in _tensors_in(label, value)]
    for label, tensor in (*made, *(pair for each in given for pair in _tensors_in(*each))):
        found.tracked[label] = tensors.requires_grad(tensor)
        if legacy.is_variable(tensor) and tensor.volatile:
            found.volatile.add(label)
    found.made = [label for label, _ in made]
    found.gradients = _gradients([tensor for _, tensor in made], inputs.leaves)
    return found


def _is_uninitialised(before: Any, after: Any) -> bool:
    """Such memory holds zeros in the 0.3 semantics, and today's torch has been told to mark it."""
    old, new = values.numbers_of(before), values.numbers_of(after)
    if not old or not new or new.origin != "tensor" or old.shape != new.shape or old.data.any():
        return False
    if new.data.dtype.kind == "f":
        return bool(np.isnan(new.data).all())
    return new.data.dtype.kind != "b" and bool((new.data == np.iinfo(new.data.dtype).max).all())


def _words(what: str, mismatch: Mismatch) -> str:
    return f"{what}{mismatch.path}: {mismatch.reason} ({mismatch.before} before, {mismatch.after} after)"


def compared(before: Run, after: Run, graphless: bool) -> bool:
    """Whether there is anything by which the two could have differed."""
    if graphless:
        return any(label in before.volatile for label in before.made)
    for label, old in before.results.items():
        if label in after.results and values.comparable(old, after.results[label]):
            return True
        if before.objects[label] is not None and before.objects[label] is after.objects.get(label):
            return True
    return before.changed or after.changed


def difference(before: Run, after: Run, graphless: bool) -> str | None:
    for label, old in before.results.items():
        if label not in after.results:
            return f"{label} is no longer set"
        new = after.results[label]
        if type(old) is int and type(new) is float and old == new:
            continue
        if (found := values.difference(old, new, Tolerance())) and not _is_uninitialised(old, new):
            return _words(label, found)
    for label, old in before.operands.items():
        new = after.operands.get(label)
        if (found := values.difference(old, new, Tolerance())) and not _is_uninitialised(old, new):
            return _words(f"{label} afterwards", found)
    if graphless:
        kept = [label for label in before.made if label in before.volatile and after.tracked.get(label)]
        return f"{kept[0]}: has a graph, and had none" if kept else None
    if before.volatile:  # Whether a graph is built is then up to the edit that adds `no_grad`.
        return None
    for label, tracked in before.tracked.items():
        if after.tracked.get(label, tracked) != tracked:
            return f"{label}: `requires_grad` differs ({tracked} before, {not tracked} after)"
    for old, new in zip(before.gradients, after.gradients, strict=True):
        if found := values.gradient_difference(old, new, Tolerance()):
            return _words("a gradient", found)
    return None
