"""backward, grad, and both styles of Function, whose forward saw Tensors and never Variables."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch

from torch_migrate.legacy.dispatch import Call, Inputs
from torch_migrate.legacy.errors import refuse
from torch_migrate.legacy.values import Raw, Tensor, Value, Variable, gradient, tensor, variable


def _listed(values: Any) -> list[Any]:
    return [values] if values is None or isinstance(values, Value) else list(values)


def _seeds(outputs: Sequence[Variable], given: Any, create_graph: bool | None) -> tuple[list[Any], bool]:
    """The starting gradients. One that is a Variable, and not volatile, asked for a graph of the backward pass."""
    seeds = [None] * len(outputs) if given is None else _listed(given)
    if any(output.volatile for output in outputs):
        raise RuntimeError("calling backward on a volatile variable")
    if create_graph is None:
        create_graph = any(isinstance(seed, Variable) and not seed.volatile for seed in seeds)
    raws = [
        seed._raw.reshape(output._raw.shape) if isinstance(seed, Value) and seed.numel() == output.numel() else seed
        for output, seed in zip(outputs, seeds, strict=True)
    ]
    return Inputs().unwrap(raws), create_graph


def backward(
    variables: Any,
    grad_variables: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool | None = None,
    retain_variables: bool | None = None,
) -> None:
    outputs = _listed(variables)
    seeds, create_graph = _seeds(outputs, grad_variables, create_graph)
    if retain_variables is not None:
        if retain_graph is not None:
            raise ValueError("only one of retain_graph and retain_variables can be specified")
        retain_graph = retain_variables
    retain = create_graph if retain_graph is None else bool(retain_graph)
    torch.autograd.backward([output._raw for output in outputs], seeds, retain, bool(create_graph))


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool | None = None,
    only_inputs: bool = True,
    allow_unused: bool = False,
) -> tuple[Any, ...]:
    if not only_inputs:
        refuse("autograd.grad(only_inputs=False)")
    outputs = _listed(outputs)
    seeds, create_graph = _seeds(outputs, grad_outputs, create_graph)
    sources, targets = [x._raw for x in outputs], [x._raw for x in _listed(inputs)]
    found: Any = torch.autograd.grad(sources, targets, seeds, retain_graph, create_graph, allow_unused=allow_unused)
    return tuple(None if raw is None else variable(raw.contiguous(), not create_graph) for raw in found)


class Function:
    """Called as an instance (the old style), or through `apply`, where an instance serves as the context."""

    needs_input_grad: tuple[bool, ...] = ()
    _to_save: tuple[Any, ...] = ()
    _dirty: tuple[Any, ...] = ()
    _constant: tuple[Any, ...] = ()
    _saved: tuple[Any, ...] = ()

    def forward(self, *args: Any) -> Any:
        raise NotImplementedError

    def backward(self, *args: Any) -> Any:
        raise NotImplementedError

    def save_for_backward(self, *tensors: Any) -> None:
        self._to_save = tensors

    def mark_dirty(self, *tensors: Any) -> None:
        self._dirty = tensors

    def mark_non_differentiable(self, *tensors: Any) -> None:
        self._constant = tensors

    def mark_shared_storage(self, *pairs: Any) -> None:
        """Today's torch sees shared storage for itself."""

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        return tuple(None if raw is None else tensor(raw.data) for raw in self._saved)

    @property
    def saved_variables(self) -> tuple[Any, ...]:
        return tuple(None if raw is None else variable(raw) for raw in self._saved)

    def __call__(self, *args: Any) -> Any:
        for arg in args:
            if not isinstance(arg, Variable):
                raise RuntimeError(f"expected a Variable argument, but got {type(arg).__name__}")
        return _run(self, self.forward, once_differentiable(type(self).backward), args)

    @classmethod
    def apply(cls, *args: Any) -> Any:
        context = object.__new__(cls)
        forward: Any = cls.forward
        return _run(context, functools.partial(forward, context), cls.backward, args)


class InplaceFunction(Function):
    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace


def once_differentiable(function: Call) -> Call:
    """Let a backward method work on Tensors."""

    @functools.wraps(function)
    def on_tensors(context: Function, *gradients: Any) -> Any:
        return function(context, *(None if x is None else x.data for x in gradients))

    return on_tensors


def _run(context: Function, forward: Call, backward: Call, args: tuple[Any, ...]) -> Any:
    inputs = Inputs(variables=True)
    raws = [inputs.unwrap(arg) if isinstance(arg, Variable) else None for arg in args]
    context.needs_input_grad = tuple(raw is not None and raw.requires_grad and not inputs.volatile for raw in raws)
    plain = [arg.data if isinstance(arg, Variable) else arg for arg in args]
    return inputs.wrap(inputs.run(_Bridge.apply, (context, forward, backward, plain), *raws), view=True)


class _Bridge(torch.autograd.Function):
    """Runs an old Function as one node of today's graph."""

    @staticmethod
    def forward(ctx: Any, job: tuple[Function, Call, Call, list[Any]], *raws: Raw | None) -> Any:
        context, forward, ctx.old_backward, plain = job
        ctx.old, ctx.shapes = context, [None if raw is None else raw.shape for raw in raws]
        result = forward(*plain)
        results = result if isinstance(result, tuple) else (result,)
        if not all(isinstance(item, Tensor) for item in results):
            raise TypeError(f"{type(context).__name__}.forward must return tensors")
        known = {id(old): raw for old, raw in zip(plain, raws, strict=True) if raw is not None}
        dirty = {id(old) for old in context._dirty}
        outputs = [known[id(old)] if id(old) in dirty else old._raw.data for old in results]
        known = {id(old): raw for old, raw in zip(results, outputs, strict=True)} | known

        def find(olds: tuple[Any, ...]) -> list[Any]:
            return [None if old is None else known.get(id(old), old._raw) for old in olds]

        ctx.mark_dirty(*find(context._dirty))
        constant = {id(old) for old in context._constant}
        ctx.mark_non_differentiable(*(raw for old, raw in zip(results, outputs, strict=True) if id(old) in constant))
        ctx.save_for_backward(*find(context._to_save))
        return tuple(outputs) if isinstance(result, tuple) else outputs[0]

    @staticmethod
    def backward(ctx: Any, *raws: Raw) -> Any:
        ctx.old._saved = ctx.saved_tensors
        result = ctx.old_backward(ctx.old, *map(gradient, raws))
        ctx.old._saved = ()  # They refer back to this node.
        results = list(result) if isinstance(result, tuple) else [result]
        while len(results) > len(ctx.shapes) and results[-1] is None:
            results.pop()
        if len(results) != len(ctx.shapes):
            raise RuntimeError(
                f"{type(ctx.old).__name__} returned an invalid number of gradients "
                f"(expected {len(ctx.shapes)}, but got {len(results)})"
            )
        pairs = zip(results, ctx.shapes, strict=True)
        return None, *(None if old is None or shape is None else _shaped(old._raw, shape) for old, shape in pairs)


def _shaped(raw: Raw, shape: torch.Size) -> Raw:
    """Nothing checked the shape of a gradient."""
    return raw.reshape(shape) if raw.numel() == shape.numel() else raw
