"""NumPy: enough to tell an array from a tensor, and to know the rank and dtype that reach torch."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from functools import partial

from torch_migrate.transforms.domain import shapes
from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import (
    ARRAY,
    FLOAT,
    FLOATS,
    INT,
    LOADER,
    NO_TENSOR,
    NUMBER,
    NUMPY,
    SAMPLED,
    Shape,
    Sort,
    Value,
    sequence_of,
    tuple_of,
    whole_number,
)
from torch_migrate.transforms.models import pandas
from torch_migrate.transforms.models.blocks import block_from, number_from
from torch_migrate.transforms.models.library import Library, Model, ObjectModel, SortModel, TypeTest, makes_object
from torch_migrate.transforms.models.protocol import Context

_STAR = re.compile(r"[a-z]\w*|Inf|NaN")
# NumPy's names for dtypes, and torch's for the same.
_DTYPES = {
    **dict.fromkeys(("float", "float64", "double", "float_"), "double"),
    **dict.fromkeys(("int", "int64", "long", "int_"), "long"),
    **dict.fromkeys(("bool", "bool_"), "bool"),
    **{"float32": "float", "float16": "half", "int32": "int", "int16": "short", "int8": "int8", "uint8": "uint8"},
}
# A scalar of one of these is as good as a Python number. Others keep their dtype, which matters to a loader.
_PLAIN_DTYPES = ("long", "double", None)


def _from_star(package: str, name: str) -> str | None:
    if package == "numpy" and _STAR.fullmatch(name):
        return f"numpy.{name}"
    return None


def _array(shape: Shape | None, dtype: str | None, tags: int = 0) -> Value:
    return Value(Sort.ARRAY, shape=shape, dtype=dtype, tags=tags)


def _dtype_named(value: Value | None, default: str | None) -> str | None:
    """What a `dtype=` argument asks for: `np.int32`, `"int32"` or `int`."""
    if value is None:
        return default
    name = value.refs[0] if len(value.refs) == 1 else value.const
    if not isinstance(name, str):
        return None
    return _DTYPES.get(name.rpartition(".")[2])


# Operators and attributes.


def _item(context: Context, x: Value, index: Value = INT, several: bool = False) -> Value:
    shape = shapes.indexed(x.shape, index, several)
    if x.shape == () or (shape == () and x.dtype in _PLAIN_DTYPES):
        return number_from(x)._replace(tags=NUMPY)
    return x._replace(shape=shape)


def _arithmetic(context: Context, operator: ast.operator, left: Value, right: Value) -> Value | None:
    if not left.is_array and not right.is_array:
        return None
    x, other = (left, right) if left.is_array else (right, left)
    if isinstance(operator, ast.MatMult):
        shape = None
    elif other.sort is Sort.NUMBER:
        shape = x.shape
    else:
        shape = shapes.broadcast(x.shape, other.shape)
    return x._replace(shape=shape, dtype=x.dtype if _keeps_dtype(operator, x, other) else None)


def _keeps_dtype(operator: ast.operator, x: Value, other: Value) -> bool:
    is_number = other.sort is Sort.NUMBER
    if x.dtype in FLOATS:
        return is_number or other.dtype == x.dtype
    if isinstance(operator, ast.Div):
        return False
    return other.dtype == x.dtype or (is_number and other.dtype == "long")


def _compare(left: Value, right: Value) -> Value | None:
    for x in (left, right):
        if x.is_array:
            return x._replace(dtype="bool")
    return None


def _type_test(context: Context, variable: ast.Name, value: Value, types: list[object]) -> TypeTest | None:
    if "numpy.ndarray" not in types or not all(isinstance(each, str) and each.startswith("numpy.") for each in types):
        return None
    if value.is_array:
        return TypeTest(True, if_true=value, if_false=value)
    array = ARRAY._replace(tags=value.tags & (LOADER | NUMPY))
    return TypeTest(None if value.is_unknown else False, if_true=array, if_false=value)


def _attribute(context: Context, x: Value, name: str) -> Value:
    if name == "shape":
        return sequence_of(INT) if x.shape is None else tuple_of(map(whole_number, x.shape))
    if name == "T":
        return x._replace(shape=None if x.shape is None else tuple(reversed(x.shape)))
    if name in ("size", "ndim"):
        return INT
    return NO_TENSOR


# Methods.

_Method = Callable[[Value, Call], Value]


def _reduce(x: Value, call: Call, dtype: str | None = None) -> Value:
    if call.get(0, "axis") is None:
        return (INT if dtype == "long" else NUMBER)._replace(tags=NUMPY)
    if "keepdims" in call.keywords:
        return _array(None, dtype)
    return _array(shapes.without(x.shape, call.integer(0, "axis")), dtype)


def _unchanged(x: Value, call: Call) -> Value:
    return x


def _of_some_shape(x: Value, call: Call) -> Value:
    return _array(None, x.dtype)


def _product(x: Value, call: Call) -> Value:
    other = call.value(0)
    shape = shapes.multiplied(x.shape, other.shape)
    return NUMBER._replace(tags=NUMPY) if shape == () else _array(shape, x.dtype)


def _tolist(x: Value, call: Call) -> Value:
    return sequence_of(number_from(x) if x.rank == 1 else NO_TENSOR)


# `numpy.name(x, ...)` is `x.name(...)`.
_METHODS_AND_FUNCTIONS: dict[str, _Method] = {
    **dict.fromkeys("sum mean std var max min prod median average any all".split(), _reduce),
    **dict.fromkeys(("argmax", "argmin"), partial(_reduce, dtype="long")),
    **dict.fromkeys("abs copy clip triu tril ascontiguousarray sort flip roll round".split(), _unchanged),
    **dict.fromkeys(("zeros_like", "ones_like"), _unchanged),
    **dict.fromkeys("tile repeat pad cumsum transpose squeeze expand_dims".split(), _of_some_shape),
    **dict.fromkeys("append outer diag loadtxt genfromtxt fromstring frombuffer".split(), _of_some_shape),
    **dict.fromkeys(("dot", "matmul"), _product),
    "reshape": lambda x, call: x._replace(shape=shapes.from_sizes(call.args, call.starred)),
}
_METHODS: dict[str, _Method] = {
    **_METHODS_AND_FUNCTIONS,
    **dict.fromkeys(("flatten", "ravel"), lambda x, call: x._replace(shape=(None,))),
    "astype": lambda x, call: x._replace(dtype=_dtype_named(call.get(0, "dtype"), None)),
    "item": lambda x, call: number_from(x),
    "swapaxes": _of_some_shape,
    "tolist": _tolist,
}


def method(context: Context, x: Value, name: str, call: Call) -> Value:
    return _METHODS[name](x, call) if name in _METHODS else NO_TENSOR


# Functions.


def _first(call: Call) -> Value:
    return call.value(0, "shape", "object")


def _method_as_function(model: _Method, context: Context, call: Call) -> Value:
    x = _first(call)
    if x.sort is Sort.NUMBER:
        return NUMBER._replace(tags=NUMPY)
    return model(x if x.is_array else ARRAY, call.rest())


def _from_data(context: Context, call: Call) -> Value:
    data = _first(call)
    block = block_from(context, data)
    dtype = block.dtype
    if dtype == "float" and not (data.is_array or data.is_tensor):  # Python's floats have 64 bits.
        dtype = "double"
    return _array(block.shape, _dtype_named(call.get(1, "dtype"), dtype))


def _filled(context: Context, call: Call) -> Value:
    return _array(shapes.from_sizes([_first(call)]), _dtype_named(call.get(1, "dtype"), "double"))


def _arange(context: Context, call: Call) -> Value:
    is_whole = all(arg.dtype == "long" for arg in call.args)
    return _array((None,), _dtype_named(call.keywords.get("dtype"), "long" if is_whole else None))


def _linspace(context: Context, call: Call) -> Value:
    return _array((None,), _dtype_named(call.keywords.get("dtype"), None))


def _eye(context: Context, call: Call) -> Value:
    return _array((None, None), _dtype_named(call.keywords.get("dtype"), "double"))


def _joined(context: Context, call: Call, *, new_dims: int = 0, least_rank: int = 1) -> Value:
    part = context.element(_first(call))
    block = block_from(context, part)
    rank = max(block.rank + new_dims, least_rank) if block.rank else None
    # Lists lose their dtype here: one empty list makes the whole result float64.
    return _array(shapes.of_rank(rank), block.dtype if part.is_array else None)


def _real_function(context: Context, call: Call) -> Value:
    x = _first(call)
    if x.sort is Sort.NUMBER:
        return FLOAT._replace(tags=NUMPY)
    if pandas.is_frame(x):
        return x
    return NO_TENSOR if x.is_unknown else _array(x.shape, None)


def _norm(context: Context, call: Call) -> Value:
    is_of_all = call.get(2, "axis") is None and "keepdims" not in call.keywords
    return FLOAT._replace(tags=NUMPY) if is_of_all else NO_TENSOR


def _argsort(context: Context, call: Call) -> Value:
    return _array(_first(call).shape, "long")


def _draws_from_range(call: Call) -> bool:
    """`choice(n)` and `permutation(n)` draw from `range(n)`."""
    return bool(call.args) and call.args[0].is_number


def _rand(context: Context, call: Call) -> Value:
    if not call.args:
        return FLOAT
    return _array(shapes.from_sizes(call.args, call.starred), "double", SAMPLED)


def _permutation(context: Context, call: Call) -> Value:
    return _array((None,), "long", SAMPLED) if _draws_from_range(call) else ARRAY


def _choice(context: Context, call: Call) -> Value:
    return _sample(context, call, size_at=1, dtype="long" if _draws_from_range(call) else None)


def _sample(context: Context, call: Call, *, size_at: int, dtype: str | None) -> Value:
    size = call.get(size_at, "size")
    if size is not None:
        return _array(shapes.from_sizes([size]), _dtype_named(call.keywords.get("dtype"), dtype), SAMPLED)
    if dtype is None:
        return NO_TENSOR
    return INT if dtype == "long" else FLOAT


_FUNCTIONS: dict[str, Model] = {
    **{name: partial(_method_as_function, model) for name, model in _METHODS_AND_FUNCTIONS.items()},
    **dict.fromkeys(("array", "asarray"), _from_data),
    **dict.fromkeys(("zeros", "ones", "empty"), _filled),
    **dict.fromkeys(("eye", "identity"), _eye),
    **dict.fromkeys("exp log sqrt sin cos tanh floor ceil power".split(), _real_function),
    "linalg.norm": _norm,
    "arange": _arange,
    "linspace": _linspace,
    "argsort": _argsort,
    "concatenate": _joined,
    "hstack": _joined,
    "vstack": partial(_joined, least_rank=2),
    "stack": partial(_joined, new_dims=1),
    "random.rand": _rand,
    "random.randn": _rand,
    "random.permutation": _permutation,
    "random.choice": _choice,
    "random.random": partial(_sample, size_at=0, dtype="double"),
    "random.uniform": partial(_sample, size_at=2, dtype="double"),
    "random.normal": partial(_sample, size_at=2, dtype="double"),
    "random.randint": partial(_sample, size_at=2, dtype="long"),
    "random.random_integers": partial(_sample, size_at=2, dtype="long"),
    "random.binomial": partial(_sample, size_at=2, dtype="long"),
}


def _generator_method(context: Context, generator: Made, name: str, call: Call) -> Value:
    """A `RandomState` has the functions of `numpy.random` as its methods."""
    model = _FUNCTIONS.get(f"random.{name}")
    return model(context, call) if model else NO_TENSOR


LIBRARY = Library(
    packages=("numpy",),
    from_star=_from_star,
    constants=dict.fromkeys(("numpy.pi", "numpy.e", "numpy.inf"), FLOAT),
    functions={f"numpy.{name}": model for name, model in _FUNCTIONS.items()},
    families={r"(numpy\.random\.RandomState)": makes_object},
    objects={r"numpy\.random\.RandomState": ObjectModel(method=_generator_method)},
    sorts={Sort.ARRAY: SortModel(attribute=_attribute, method=method, element=_item, item=_item)},
    arithmetic=_arithmetic,
    compare=_compare,
    type_test=_type_test,
)
