"""The table of a tensor's methods and attributes: how each one's result is computed, and its traits."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from torch_migrate.transforms.domain.dtypes import BOOL_MASKS_SINCE, CASTS
from torch_migrate.transforms.domain.objects import Bound, Call
from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import (
    BOOL,
    INT,
    NO_TENSOR,
    OF_RANK,
    SWITCH,
    UNKNOWN,
    Value,
    suspected,
    thing,
)
from torch_migrate.transforms.models.library import gives
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import arranging, computing, converting

Method = Callable[[Context, Value, Call], Value]
Attribute = Callable[[Context, Value], Value]


class Operation(NamedTuple):
    traits: tuple[Trait, ...]
    method: Method | None = None  # What calling it gives.
    attribute: Attribute | None = None  # What reading it gives.


def _method(result: Method | None, *traits: Trait) -> Operation:
    return Operation(traits, method=result)


def _in_place(result: Method, *traits: Trait) -> Operation:
    return _method(result, Trait.IN_PLACE, *traits)


def _cast(name: str, *traits: Trait) -> Operation:
    return _method(partial(converting.cast, CASTS[name]), Trait.CASTS, *traits)


def _attribute(result: Attribute, *traits: Trait) -> Operation:
    return Operation(traits, attribute=result)


# An in-place method needs an entry only if it has more traits, or does more than overwrite the elements.
OPERATIONS = {
    "abs": _method(computing.same_dtype, Trait.NEEDS_NUMBERS),
    "acos": _method(computing.real),
    "add": _method(computing.same_dtype, Trait.NEEDS_NUMBERS),
    "add_": _in_place(computing.overwritten, Trait.ONLY_ON_TENSORS),
    "addbmm": _method(computing.matrix_product),
    "addcdiv": _method(computing.same_dtype),
    "addcdiv_": _in_place(computing.overwritten, Trait.ONLY_ON_TENSORS),
    "addcmul": _method(computing.same_dtype),
    "addcmul_": _in_place(computing.overwritten, Trait.ONLY_ON_TENSORS),
    "addmm": _method(computing.matrix_product),
    "addmv": _method(computing.vector_product),
    "addr": _method(computing.matrix_product),
    "all": _method(computing.any_or_all, Trait.REDUCES),
    "any": _method(computing.any_or_all, Trait.REDUCES),
    "argmax": _method(computing.argmax, Trait.NEEDS_NUMBERS),
    "argmin": _method(computing.argmax, Trait.NEEDS_NUMBERS),
    "asin": _method(computing.real),
    "atan": _method(computing.real),
    "atan2": _method(computing.real),
    "backward": _method(converting.backward),
    "baddbmm": _method(computing.batch_product),
    "bernoulli": _method(computing.same_dtype),
    "bernoulli_": _in_place(computing.sampled, Trait.ONLY_ON_TENSORS),
    "bmm": _method(computing.batch_product, Trait.NEEDS_NUMBERS, Trait.ONLY_ON_TENSORS),
    "bool": _cast("bool"),
    "byte": _cast("byte", Trait.ONLY_ON_TENSORS),
    "ceil": _method(computing.real),
    "char": _cast("char"),
    "cholesky": _method(computing.same_shape),
    "chunk": _method(arranging.pieces, Trait.ONLY_ON_TENSORS),
    "clamp": _method(computing.same_dtype, Trait.NEEDS_NUMBERS, Trait.ONLY_ON_TENSORS),
    "clamp_": _in_place(computing.overwritten, Trait.ONLY_ON_TENSORS),
    "clone": _method(computing.same_dtype),
    "contiguous": _method(arranging.contiguous, Trait.KEEPS_VALUES, Trait.ONLY_ON_TENSORS),
    "copy_": _in_place(computing.overwritten, Trait.ONLY_ON_TENSORS),
    "cos": _method(computing.real),
    "cosh": _method(computing.real),
    "cpu": _method(converting.cpu, Trait.KEEPS_VALUES),
    "cross": _method(computing.same_shape),
    "cuda": _method(converting.cuda, Trait.KEEPS_VALUES),
    "cumprod": _method(computing.cumulative, Trait.NEEDS_NUMBERS),
    "cumsum": _method(computing.cumulative),
    "data": _attribute(converting.data),
    "detach": _method(converting.detach, Trait.ONLY_ON_TENSORS),
    "diag": _method(arranging.diag),
    "dim": _method(gives(INT), Trait.IGNORES_HISTORY, Trait.ONLY_ON_TENSORS),
    "dist": _method(computing.to_scalar),
    "div": _method(computing.same_dtype),
    "div_": _in_place(computing.overwritten, Trait.ONLY_ON_TENSORS),
    "dot": _method(computing.to_scalar, Trait.NEEDS_NUMBERS),
    "double": _cast("double", Trait.ONLY_ON_TENSORS),
    "element_size": _method(gives(INT)),
    "eq": _method(computing.comparison, Trait.IGNORES_HISTORY),
    "equal": _method(gives(BOOL)),
    "erf": _method(computing.real),
    "erfinv": _method(computing.real),
    "exp": _method(computing.real),
    "expand": _method(arranging.expand, Trait.KEEPS_VALUES, Trait.TAKES_SIZES),
    "expand_as": _method(arranging.expand_as, Trait.KEEPS_VALUES, Trait.ONLY_ON_TENSORS),
    "expm1": _method(computing.real),
    "exponential_": _in_place(computing.sampled),
    "fill_": _in_place(computing.overwritten, Trait.ONLY_ON_TENSORS),
    "flatten": _method(arranging.flatten),
    "flip": _method(computing.same_shape),
    "float": _cast("float", Trait.ONLY_ON_TENSORS),
    "floor": _method(computing.real),
    "fmod": _method(computing.same_dtype),
    "frac": _method(computing.real),
    "gather": _method(arranging.gather, Trait.TAKES_INDICES),
    "ge": _method(computing.comparison, Trait.IGNORES_HISTORY),
    "geometric_": _in_place(computing.sampled),
    "ger": _method(computing.matrix_product),
    "get_device": _method(gives(INT)),
    "_grad": _attribute(converting.grad),
    "grad": _attribute(converting.grad),
    "gt": _method(computing.comparison, Trait.IGNORES_HISTORY),
    "half": _cast("half", Trait.ONLY_ON_TENSORS),
    "histc": _method(arranging.some_vector),
    "index_add": _method(computing.same_shape),
    "index_add_": _in_place(computing.overwritten, Trait.TAKES_INDICES),
    "index_copy": _method(computing.same_shape),
    "index_copy_": _in_place(computing.overwritten, Trait.TAKES_INDICES),
    "index_fill": _method(computing.same_shape),
    "index_fill_": _in_place(computing.overwritten, Trait.TAKES_INDICES),
    "index_select": _method(
        arranging.index_select, Trait.NEEDS_A_DIMENSION, Trait.ONLY_ON_TENSORS, Trait.TAKES_INDICES
    ),
    "int": _cast("int"),
    "inverse": _method(computing.same_shape),
    "is_contiguous": _method(gives(BOOL)),
    "is_cuda": _attribute(gives(BOOL._replace(tags=SWITCH)), Trait.IGNORES_HISTORY),
    "is_sparse": _attribute(gives(BOOL)),
    "isfinite": _method(computing.comparison),
    "isinf": _method(computing.comparison),
    "isnan": _method(computing.comparison),
    "item": _method(converting.item, Trait.IGNORES_HISTORY),
    "kthvalue": _method(computing.kthvalue, Trait.NEEDS_NUMBERS),
    "le": _method(computing.comparison, Trait.IGNORES_HISTORY),
    "lerp": _method(computing.real),
    "lgamma": _method(computing.real),
    "log": _method(computing.real),
    "log10": _method(computing.real),
    "log1p": _method(computing.real),
    "log2": _method(computing.real),
    "log_softmax": _method(computing.real),
    "logsumexp": _method(computing.total, Trait.REDUCES),
    "long": _cast("long", Trait.ONLY_ON_TENSORS),
    "lt": _method(computing.comparison, Trait.IGNORES_HISTORY),
    "masked_copy": _method(None, Trait.TAKES_MASK),
    "masked_copy_": _in_place(computing.overwritten, Trait.TAKES_MASK),
    "masked_fill": _method(computing.same_dtype, Trait.ONLY_ON_TENSORS, Trait.TAKES_MASK),
    "masked_fill_": _in_place(computing.overwritten, Trait.ONLY_ON_TENSORS, Trait.TAKES_MASK),
    "masked_scatter": _method(computing.same_shape, Trait.TAKES_MASK),
    "masked_scatter_": _in_place(computing.overwritten, Trait.TAKES_MASK),
    "masked_select": _method(arranging.some_vector, Trait.ONLY_ON_TENSORS, Trait.TAKES_MASK),
    "matmul": _method(computing.matmul, Trait.NEEDS_NUMBERS),
    "max": _method(computing.extreme, Trait.NEEDS_NUMBERS),
    "mean": _method(computing.mean, Trait.REDUCES),
    "median": _method(computing.extreme, Trait.NEEDS_NUMBERS),
    "min": _method(computing.extreme, Trait.NEEDS_NUMBERS),
    "mm": _method(computing.matrix_product, Trait.NEEDS_NUMBERS, Trait.ONLY_ON_TENSORS),
    "mode": _method(computing.mode),
    "mul": _method(computing.same_dtype),
    "mul_": _in_place(computing.overwritten, Trait.ONLY_ON_TENSORS),
    "multinomial": _method(computing.multinomial, Trait.ONLY_ON_TENSORS),
    "mv": _method(computing.vector_product, Trait.NEEDS_NUMBERS),
    "narrow": _method(
        arranging.narrow, Trait.NEEDS_A_DIMENSION, Trait.ONLY_ON_TENSORS, Trait.SHARES_MEMORY, Trait.TAKES_SIZES
    ),
    "ndimension": _method(gives(INT), Trait.IGNORES_HISTORY),
    "ne": _method(computing.comparison, Trait.IGNORES_HISTORY),
    "neg": _method(computing.same_dtype, Trait.NEEDS_NUMBERS, Trait.ONLY_ON_TENSORS),
    "nelement": _method(gives(INT), Trait.IGNORES_HISTORY, Trait.ONLY_ON_TENSORS),
    "new": _method(converting.new, Trait.IGNORES_HISTORY),
    "new_empty": _method(converting.new),
    "new_ones": _method(converting.new),
    "new_zeros": _method(converting.new),
    "nonzero": _method(arranging.nonzero),
    "norm": _method(computing.norm, Trait.REDUCES),
    "normal_": _in_place(computing.sampled, Trait.ONLY_ON_TENSORS),
    "numel": _method(gives(INT), Trait.IGNORES_HISTORY, Trait.ONLY_ON_TENSORS),
    "numpy": _method(converting.numpy, Trait.NEEDS_NUMBERS, Trait.ONLY_ON_TENSORS, Trait.SHARES_MEMORY),
    "permute": _method(arranging.permute, Trait.ONLY_ON_TENSORS, Trait.SHARES_MEMORY),
    "pin_memory": _method(converting.itself),
    "potrf": _method(computing.same_shape),
    "potri": _method(computing.same_shape),
    "potrs": _method(computing.same_shape),
    "pow": _method(computing.same_dtype, Trait.ONLY_ON_TENSORS),
    "prod": _method(computing.total, Trait.REDUCES),
    "random_": _in_place(computing.sampled),
    "reciprocal": _method(computing.real),
    "register_hook": _method(converting.register_hook),
    "relu": _method(computing.relu),
    "remainder": _method(computing.same_dtype),
    "renorm": _method(computing.same_shape),
    "repeat": _method(arranging.repeat, Trait.KEEPS_VALUES, Trait.TAKES_SIZES),
    "requires_grad": _attribute(gives(BOOL)),
    "requires_grad_": _method(converting.require_grad, Trait.BECOMES_RESULT, Trait.ONLY_ON_TENSORS),
    "reshape": _method(arranging.reshape, Trait.TAKES_SIZES),
    "reshape_as": _method(arranging.reshape_as, Trait.ONLY_ON_TENSORS),
    "resize": _method(arranging.reshape),
    "resize_": _in_place(arranging.reshape, Trait.BECOMES_RESULT, Trait.ONLY_ON_TENSORS, Trait.RESHAPES_IN_PLACE),
    "resize_as": _method(arranging.reshape_as),
    "resize_as_": _in_place(arranging.reshape_as, Trait.BECOMES_RESULT, Trait.ONLY_ON_TENSORS, Trait.RESHAPES_IN_PLACE),
    "round": _method(computing.real),
    "rsqrt": _method(computing.real),
    "scatter": _method(computing.same_shape, Trait.TAKES_INDICES),
    "scatter_": _in_place(computing.overwritten, Trait.ONLY_ON_TENSORS, Trait.TAKES_INDICES),
    "scatter_add": _method(computing.same_shape),
    "scatter_add_": _in_place(computing.overwritten, Trait.TAKES_INDICES),
    "select": _method(arranging.select, Trait.SHARES_MEMORY),
    "set_": _in_place(computing.overwritten, Trait.RESHAPES_IN_PLACE),
    "shape": _attribute(converting.shape, Trait.IGNORES_HISTORY),
    "short": _cast("short"),
    "sigmoid": _method(computing.real, Trait.ONLY_ON_TENSORS),
    "sign": _method(computing.same_dtype),
    "sin": _method(computing.real),
    "sinh": _method(computing.real),
    "size": _method(converting.size, Trait.IGNORES_HISTORY, Trait.NEEDS_A_DIMENSION),
    "softmax": _method(computing.real),
    "sort": _method(computing.sort, Trait.NEEDS_NUMBERS),
    "split": _method(arranging.pieces),
    "spmm": _method(computing.matrix_product),
    "sqrt": _method(computing.real),
    "squeeze": _method(arranging.squeeze, Trait.SHARES_MEMORY),
    "squeeze_": _in_place(arranging.squeeze, Trait.BECOMES_RESULT, Trait.ONLY_ON_TENSORS, Trait.RESHAPES_IN_PLACE),
    "std": _method(computing.deviation, Trait.REDUCES),
    "stride": _method(gives(NO_TENSOR)),
    "sub": _method(computing.same_dtype, Trait.NEEDS_NUMBERS),
    "sub_": _in_place(computing.overwritten, Trait.ONLY_ON_TENSORS),
    "sum": _method(computing.total, Trait.REDUCES),
    "t": _method(arranging.t, Trait.KEEPS_VALUES, Trait.ONLY_ON_TENSORS, Trait.SHARES_MEMORY),
    "t_": _in_place(arranging.t, Trait.BECOMES_RESULT, Trait.RESHAPES_IN_PLACE),
    "take": _method(arranging.take),
    "tan": _method(computing.real),
    "tanh": _method(computing.real),
    "to": _method(converting.move),
    "tolist": _method(converting.tolist, Trait.IGNORES_HISTORY, Trait.NEEDS_A_DIMENSION, Trait.NEEDS_NUMBERS),
    "topk": _method(computing.topk, Trait.NEEDS_NUMBERS, Trait.ONLY_ON_TENSORS),
    "trace": _method(computing.to_scalar, Trait.NEEDS_NUMBERS),
    "transpose": _method(arranging.transpose, Trait.NEEDS_A_DIMENSION, Trait.SHARES_MEMORY),
    "transpose_": _in_place(arranging.transpose, Trait.BECOMES_RESULT, Trait.RESHAPES_IN_PLACE),
    "tril": _method(computing.same_shape),
    "triu": _method(computing.same_shape),
    "trunc": _method(computing.real),
    "type": _method(converting.move, Trait.IGNORES_HISTORY),
    "type_as": _method(converting.move, Trait.ONLY_ON_TENSORS),
    "unbind": _method(arranging.unbind),
    "unfold": _method(arranging.unfold),
    "uniform_": _in_place(computing.sampled, Trait.ONLY_ON_TENSORS),
    "unsqueeze": _method(
        arranging.unsqueeze, Trait.KEEPS_VALUES, Trait.NEEDS_A_DIMENSION, Trait.ONLY_ON_TENSORS, Trait.SHARES_MEMORY
    ),
    "unsqueeze_": _in_place(arranging.unsqueeze, Trait.BECOMES_RESULT, Trait.ONLY_ON_TENSORS, Trait.RESHAPES_IN_PLACE),
    "var": _method(computing.deviation, Trait.REDUCES),
    "view": _method(arranging.reshape, Trait.KEEPS_VALUES, Trait.SHARES_MEMORY, Trait.TAKES_SIZES),
    "view_as": _method(arranging.reshape_as, Trait.ONLY_ON_TENSORS, Trait.SHARES_MEMORY),
    "volatile": _attribute(gives(BOOL)),
    "zero_": _in_place(computing.overwritten, Trait.ONLY_ON_TENSORS),
}

HAVING = {trait: frozenset(name for name, entry in OPERATIONS.items() if trait in entry.traits) for trait in Trait}
# The methods for which `torch.name(x, ...)` is taken to be `x.name(...)`. `torch.long` is a dtype.
FUNCTIONS = (
    frozenset(name for name, entry in OPERATIONS.items() if entry.method) - HAVING[Trait.CASTS] - HAVING[Trait.IN_PLACE]
)


def attribute(context: Context, x: Value, name: str) -> Value:
    entry = OPERATIONS.get(name)
    if entry and entry.attribute:
        return entry.attribute(context, x)
    if entry and entry.method:
        return thing(Bound(f"torch.Tensor.{name}", (x,)))
    return UNKNOWN


def method(context: Context, x: Value, name: str, call: Call) -> Value:
    entry = OPERATIONS.get(name)
    if entry and entry.method:
        if x.dtype == "bool" and context.release < BOOL_MASKS_SINCE and Trait.NEEDS_NUMBERS in entry.traits:
            x = x._replace(dtype="uint8")  # It is given `.byte()`.
        return entry.method(context, x, call)
    if name.endswith("_") and not name.endswith("__"):
        return computing.overwritten(context, x, call)
    return suspected(x.suspicions & ~OF_RANK)
