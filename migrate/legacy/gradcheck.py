"""torch.autograd.gradcheck. It nudged the inputs' own memory, and read the derivatives from their `.grad`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch

from torch_migrate.legacy import autograd
from torch_migrate.legacy.dispatch import Call
from torch_migrate.legacy.values import Raw, Variable


def _variables(nested: Any) -> Iterator[Variable]:
    if isinstance(nested, Variable):
        yield nested
    elif hasattr(nested, "__iter__") and not isinstance(nested, str) and not hasattr(nested, "shape"):
        for item in nested:
            yield from _variables(item)


def _differentiable(nested: Any) -> list[Variable]:
    return [variable for variable in _variables(nested) if variable.requires_grad]


def zero_gradients(x: Any) -> None:
    for variable in _variables(x):
        if variable.grad is not None:
            variable.grad = Variable(variable.grad.data.zero_(), volatile=variable.grad.volatile)


def _flat(variable: Variable) -> Raw:
    raw = variable._raw.detach()
    return (raw.to_dense() if raw.is_sparse else raw).reshape(-1).to(torch.float64, copy=True)


def _by_backward(output: Variable, sources: list[Variable]) -> Raw:
    """The Jacobian, with a row for each element of the output."""
    rows = []
    for element in range(output.numel()):
        seed = output.data.clone().zero_()
        seed.view(-1)[element] = 1
        zero_gradients(sources)
        autograd.backward(output, seed, retain_graph=True)
        rows.append(torch.cat([_flat(x).zero_() if x.grad is None else _flat(x.grad) for x in sources]))
    return torch.stack(rows)


def _by_differences(evaluate: Call, sources: list[Variable], eps: float) -> Raw:
    columns = []
    for source in sources:
        elements = source.contiguous().data.view(-1)
        for position, value in enumerate(elements.tolist()):
            elements[position] = value - eps
            below = _flat(evaluate())
            elements[position] = value + eps
            above = _flat(evaluate())
            elements[position] = value
            columns.append((above - below) / (2 * eps))
    return torch.stack(columns, 1)


def _fault(func: Call, inputs: Any, eps: float, atol: float, rtol: float) -> str | None:
    sources, outputs = _differentiable(inputs), _differentiable(func(*inputs))
    if not sources or not outputs:
        return None
    for index, output in enumerate(outputs):
        analytical, again = _by_backward(output, sources), _by_backward(output, sources)
        numerical = _by_differences(lambda index=index: _differentiable(func(*inputs))[index], sources, eps)
        if not ((analytical - numerical).abs() <= atol + rtol * numerical.abs()).all():
            return f"for output no. {index},\n numerical:{numerical.tolist()}\nanalytical:{analytical.tolist()}\n"
        if not analytical.equal(again):
            return "not reentrant"
    zero_gradients(sources)
    outputs = _differentiable(func(*inputs))
    autograd.backward(outputs, [output.data.clone().zero_() for output in outputs], retain_graph=True)
    if any(source.grad is not None and _flat(source.grad).any() for source in sources):
        return "backward not multiplied by grad_output"
    return None


def gradcheck(
    func: Call, inputs: Any, eps: float = 1e-6, atol: float = 1e-5, rtol: float = 1e-3, raise_exception: bool = True
) -> bool:
    fault = _fault(func, inputs, eps, atol, rtol)
    if fault and raise_exception:
        raise RuntimeError(fault)
    return fault is None


def gradgradcheck(
    func: Call, inputs: Any, grad_outputs: Any = None, eps: float = 1e-6, atol: float = 1e-5, rtol: float = 1e-3
) -> bool:
    if grad_outputs is None:
        grad_outputs = [Variable(y.data.clone().normal_(), requires_grad=True) for y in _differentiable(func(*inputs))]

    def first_derivatives(*_: Any) -> Any:
        return autograd.grad(_differentiable(func(*inputs)), _differentiable(inputs), grad_outputs)

    return gradcheck(first_derivatives, (*inputs, *grad_outputs), eps, atol, rtol)
