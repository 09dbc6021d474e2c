"""What NumPy gives: enough to tell an array from a tensor, and to know the rank and dtype that reach torch."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from torch_migrate.transforms.domain import shapes
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    ARRAY,
    ARRAY_,
    FLOAT,
    FLOATS,
    INT,
    NUMBER,
    NUMBER_,
    SAMPLED,
    TENSOR_,
    UNKNOWN,
    Shape,
    Value,
    sequence_of,
    tuple_of,
)
from torch_migrate.transforms.models import tensors

if TYPE_CHECKING:
    from torch_migrate.transforms.interpret.machine import Machine

_DTYPES = {
    **dict.fromkeys(("float", "float64", "double", "float_"), "double"),
    **dict.fromkeys(("int", "int64", "long", "int_"), "long"),
    **dict.fromkeys(("bool", "bool_"), "bool"),
    **{"float32": "float", "float16": "half", "int32": "int", "int16": "short", "int8": "int8", "uint8": "uint8"},
}
_REDUCTIONS = frozenset("sum mean std var max min prod median argmax argmin average any all".split())
_SAME = frozenset("abs copy clip triu tril ascontiguousarray sort flip roll round zeros_like ones_like".split())
_REAL = frozenset("exp log sqrt sin cos tanh floor ceil power".split())
_OTHER_ARRAYS = frozenset(
    "dot matmul tile repeat pad cumsum transpose squeeze expand_dims "
    "append outer diag loadtxt genfromtxt fromstring frombuffer".split()
)


def dtype_named(value: Value | None, default: str | None) -> str | None:
    if value is None:
        return default
    name = value.refs[0] if len(value.refs) == 1 else value.const
    return _DTYPES.get(name.rpartition(".")[2]) if isinstance(name, str) else None


def array(shape: Shape | None, dtype: str | None, tags: int = 0) -> Value:
    return Value(ARRAY_, True, shape, dtype, tags=tags)


def element(x: Value, index: Value = INT, several: bool = False) -> Value:
    shape = shapes.indexed(x.shape, index, several)
    if x.shape == () or (shape == () and x.dtype in ("long", "double", None)):
        return tensors.number_from(x)
    return x._replace(shape=shape)  # Other scalars keep their dtype, which matters to a loader.


def arithmetic(op: type[ast.AST], a: Value, b: Value) -> Value:
    x, other = (a, b) if a.sort is ARRAY_ else (b, a)
    shape = x.shape if other.sort is NUMBER_ else shapes.broadcast(x.shape, other.shape)
    same = other.dtype == x.dtype or (other.sort is NUMBER_ and (x.dtype in FLOATS or other.dtype == "long"))
    dtype = x.dtype if same and (op is not ast.Div or x.dtype in FLOATS) else None
    return x._replace(shape=None if op is ast.MatMult else shape, dtype=dtype)


def attribute(x: Value, name: str) -> Value:
    if name == "shape":
        return sequence_of(INT) if x.shape is None else tuple_of(INT._replace(const=size) for size in x.shape)
    if name == "T":
        return x._replace(shape=x.shape and x.shape[::-1])
    return INT if name in ("size", "ndim") else UNKNOWN


def method(x: Value, name: str, call: Call) -> Value:
    if name == "astype":
        return x._replace(dtype=dtype_named(call.get(0, "dtype"), None))
    if name == "reshape":
        return x._replace(shape=shapes.from_sizes(call.args, call.starred))
    if name in ("flatten", "ravel"):
        return x._replace(shape=(None,))
    if name in _REDUCTIONS:
        dtype = "long" if name.startswith("arg") else None
        if call.get(0, "axis") is None:
            return INT if dtype else NUMBER
        return array(None if "keepdims" in call.keywords else shapes.without(x.shape, call.integer(0, "axis")), dtype)
    if name in _SAME:
        return x
    if name == "item":
        return tensors.number_from(x)
    if name == "tolist":
        return sequence_of(tensors.number_from(x) if x.rank == 1 else UNKNOWN)
    return array(None, x.dtype) if name in _OTHER_ARRAYS or name == "swapaxes" else UNKNOWN


def function(m: Machine, name: str, call: Call) -> Value:
    """`numpy.<name>(...)`."""
    first = call.get(0, "shape", "object") or UNKNOWN
    if name.startswith("random."):
        return _random(name[7:], call)
    if name in ("array", "asarray"):
        data = tensors.contents(m, first)
        dtype = "double" if data.dtype == "float" and first.sort not in (ARRAY_, TENSOR_) else data.dtype
        return array(data.shape, dtype_named(call.get(1, "dtype"), dtype))
    if name in ("zeros", "ones", "empty"):
        return array(shapes.from_sizes([first]), dtype_named(call.get(1, "dtype"), "double"))
    if name in ("arange", "linspace"):
        whole = name == "arange" and all(arg.dtype == "long" for arg in call.args)
        return array((None,), dtype_named(call.keywords.get("dtype"), "long" if whole else None))
    if name in ("eye", "identity"):
        return array((None, None), dtype_named(call.keywords.get("dtype"), "double"))
    if name in ("concatenate", "hstack", "vstack", "stack"):
        # Lists lose their dtype here: one empty list makes the whole result float64.
        part = m.element(first)
        data = tensors.contents(m, part)
        rank = data.rank and {"stack": data.rank + 1, "vstack": max(data.rank, 2)}.get(name, data.rank)
        return array(shapes.of_rank(rank or None), data.dtype if part.sort is ARRAY_ else None)
    if name in _REAL:
        return FLOAT if first.sort is NUMBER_ else UNKNOWN if first.is_unknown else array(first.shape, None)
    if name == "argsort":
        return array(first.shape, "long")
    if name in _REDUCTIONS or name in _SAME or name in _OTHER_ARRAYS or name == "reshape":
        return NUMBER if first.sort is NUMBER_ else method(first if first.sort is ARRAY_ else ARRAY, name, call.rest())
    return UNKNOWN


def _random(name: str, call: Call) -> Value:
    if name in ("rand", "randn"):
        return array(shapes.from_sizes(call.args, call.starred), "double", SAMPLED) if call.args else FLOAT
    if name == "permutation":
        return array((None,), "long", SAMPLED) if call.args and call.args[0].is_number else ARRAY
    at = {"randint": 2, "random_integers": 2, "uniform": 2, "normal": 2, "binomial": 2, "choice": 1, "random": 0}.get(
        name
    )
    if at is None:
        return UNKNOWN
    dtype: str | None = "double" if name in ("uniform", "normal", "random") else "long"
    if name == "choice" and not (call.args and call.args[0].is_number):
        dtype = None
    size = call.get(at, "size")
    if size is None:
        return UNKNOWN if dtype is None else INT if dtype == "long" else FLOAT
    return array(shapes.from_sizes([size]), dtype_named(call.keywords.get("dtype"), dtype), SAMPLED)
