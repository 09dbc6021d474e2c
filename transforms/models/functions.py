"""What the functions of the `torch` package give, and `Variable(...)`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from torch_migrate.transforms.domain import dtypes, shapes, volatility
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    BOOL,
    ELEMENT,
    NUMPY,
    PARAMETER,
    SAMPLED,
    SOME_TENSOR,
    TENSOR_,
    UNKNOWN,
    WRAPPED,
    Value,
    Volatility,
    When,
    tuple_of,
)
from torch_migrate.transforms.models import methods, tensors

if TYPE_CHECKING:
    from torch_migrate.transforms.interpret.machine import Machine


_FACTORIES = frozenset({"zeros", "ones", "empty", "rand", "randn"})


def function(m: Machine, name: str, call: Call) -> Value:
    """`torch.<name>(...)`."""
    first = call.get(0, "input", "data", "tensors", "tensor") or UNKNOWN
    if made := _factory(m, name, first, call):
        dtype, device = dtypes.type_named(call.keywords.get("dtype")) or (
            None if "dtype" in call.keywords else made.dtype,
            None,
        )
        if out := call.keywords.get("out"):
            return made._replace(dtype=out.dtype, device=out.device)
        made = made._replace(dtype=dtype, device=None if "device" in call.keywords else made.device)
        return made._replace(variable=True, history=True) if "requires_grad" in call.keywords else made
    if name in ("cat", "stack"):
        x = m.element(first)
        x = x if x.is_tensor else SOME_TENSOR._replace(volatile=x.volatile)
        dim = call.integer(1, "dim") if call.get(1, "dim") else 0
        shape = x.shape or (x.shape if x.shape is None else (1,) * m.legacy)
        shape = shapes.with_size(shape, dim, None) if name == "cat" else shapes.inserted(shape, dim, None)
        joined = tensors.derived(x, shape, x.dtype, *(first.items or ()), tags=tensors.carried(x) if x.rank != 2 else 0)
        return joined._replace(volatile=volatility.of([first, x]))
    if name in ("is_tensor", "equal"):
        return BOOL
    if name == "atleast_1d" and first.is_tensor:
        return tensors.viewed(first, (1,) if first.shape == () else first.shape)
    if name == "Size":
        return first
    if name in ("gesv", "trtrs", "gels", "qr", "symeig", "eig", "svd"):
        matrix = tensors.derived(first if first.is_tensor else SOME_TENSOR, (None, None), first.dtype)
        solution = matrix._replace(shape=first.shape) if name in ("gesv", "trtrs") and first.rank == 2 else matrix
        vector = matrix._replace(shape=(None,))
        return tuple_of({"symeig": [vector, matrix], "svd": [matrix, vector, matrix]}.get(name, [solution, matrix]))
    if methods.has_method(name):
        if first.is_number and len(call.args) > 1:  # The old `addmm(beta, ...)`.
            first, call = call.args[1], call.rest()
        x = first if first.is_tensor else SOME_TENSOR._replace(volatile=first.volatile, tags=first.tags)
        return methods.method(m, x, name, call.rest())
    return m.make("torch.device", call) if name == "device" else UNKNOWN


def _factory(m: Machine, name: str, first: Value, call: Call) -> Value | None:
    if name in _FACTORIES:
        return tensors.new(
            m, shapes.from_sizes(call.args, call.starred), "float", tags=SAMPLED if name.startswith("rand") else 0
        )
    if name.endswith("_like"):
        return Value(
            TENSOR_, True, first.shape, first.dtype, first.device, first.variable, False, tensors.carried(first)
        )
    if name in ("from_numpy", "tensor", "as_tensor"):
        data = tensors.contents(m, first)
        tags = data.tags | (NUMPY if name == "from_numpy" else 0)
        return tensors.new(m, data.shape, data.dtype, tags=tags)._replace(
            sure=data.sure or (data.shape is None and data.dtype is None)
        )
    if name == "arange":
        whole = not m.legacy and all(arg.dtype == "long" for arg in call.args)
        return tensors.new(m, (None,), "long" if whole else "float" if m.legacy else None)
    if name in ("range", "linspace", "logspace"):
        return tensors.new(m, (None,), "float")
    if name == "randperm":
        return tensors.new(m, (None,), "long", tags=SAMPLED)
    if name == "randint":
        return tensors.new(m, shapes.from_sizes(call.args[-1:]), "long", tags=SAMPLED)
    if name == "eye":
        return tensors.new(m, (None, None), "float")
    if name == "normal":
        x = next((arg for arg in call.values() if arg.is_tensor), SOME_TENSOR)
        return tensors.derived(x, x.shape, "float", tags=SAMPLED)
    return None


def wrap(m: Machine, call: Call) -> Value:
    """`Variable(...)`."""
    x = call.get(0, "data") or UNKNOWN
    x = x if x.is_tensor else Value(TENSOR_, tags=x.tags)
    wants_grad = call.flag(1, "requires_grad", False)
    volatile = None
    if call.node and (flag := call.get(2, "volatile")) is not None:
        test = next((k.value for k in call.node.keywords if k.arg == "volatile"), None)
        test = test or (call.node.args[2] if len(call.node.args) > 2 else None)
        if test:
            volatile = volatility.on_condition((call.node,), test, flag.truth)
        elif flag.truth is not False:  # It came in `**kwargs`.
            volatile = Volatility(When.ALWAYS if flag.truth else When.SOMETIMES, (call.node,))
    return x._replace(
        variable=True, history=wants_grad, volatile=volatile, tags=x.tags & ~(ELEMENT | PARAMETER) | WRAPPED
    )
