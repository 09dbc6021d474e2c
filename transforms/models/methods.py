"""What each method and attribute of a tensor gives."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from torch_migrate.transforms.domain import shapes
from torch_migrate.transforms.domain.dtypes import CASTS, type_named
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import (
    ARRAY_,
    BOOL,
    CARRIED,
    ELEMENT,
    FRESH,
    INT,
    LOADER,
    NONE,
    NUMPY,
    PARAMETER,
    REDUCED,
    SAMPLED,
    SEQUENCE_,
    SQUEEZED,
    STRIDED,
    SWITCH,
    TENSOR_,
    TEXT,
    UNKNOWN,
    Shape,
    Value,
    sequence_of,
    tuple_of,
)
from torch_migrate.transforms.models.tensors import (
    carried,
    construct,
    derived,
    matmul,
    number_from,
    pointwise,
    to_scalar,
    viewed,
)

if TYPE_CHECKING:
    from torch_migrate.transforms.interpret.machine import Machine


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


COMPARISONS = _words("eq ne lt le gt ge isnan isinf isfinite")
REDUCTIONS = _words("sum mean prod std var norm any all logsumexp")
_WITH_INDICES = _words("max min median mode")
_TO_FLOAT = _words(
    "exp log log1p log2 log10 expm1 sqrt rsqrt sin cos tan tanh sinh cosh asin acos atan atan2 sigmoid erf erfinv "
    "reciprocal frac lgamma softmax log_softmax relu lerp floor ceil round trunc"
)
POINTWISE = _TO_FLOAT | _words(
    "abs neg sign clamp add sub mul div pow fmod remainder addcmul addcdiv clone masked_fill bernoulli"
)
_SAME_SHAPE = _words(
    "cumsum cumprod tril triu renorm scatter scatter_add index_fill index_add index_copy "
    "masked_scatter inverse cross flip potrf potri potrs cholesky"
)
_RANDOM = _words("random_ uniform_ normal_ bernoulli_ exponential_ geometric_")
# No common type but a tensor has these, so calling one shows that an unknown value is a tensor.
ONLY_TENSORS = _words(
    "unsqueeze unsqueeze_ squeeze_ view_as expand_as type_as contiguous permute detach index_select masked_fill "
    "masked_fill_ masked_select topk mm bmm long float double half byte numel nelement dim fill_ zero_ uniform_ "
    "normal_ bernoulli_ mul_ add_ div_ sub_ clamp clamp_ scatter_ resize_ resize_as_ copy_ narrow multinomial numpy "
    "t sigmoid addcmul_ addcdiv_ pow chunk neg requires_grad_ reshape_as"
)


def attribute(m: Machine, x: Value, name: str) -> Value:
    if name == "data":
        plain = False if m.legacy else None
        return x._replace(variable=plain, history=False, volatile=None, tags=x.tags & ~(PARAMETER | ELEMENT))
    if name in ("grad", "_grad"):
        return Value(
            TENSOR_, x.sure, x.shape, x.dtype, x.device, True, None if m.frame.module.differentiates_twice else False
        )
    if name == "shape":
        return _size(m, x, Call([], {}))
    if name == "is_cuda":
        return BOOL._replace(tags=SWITCH)
    return BOOL if name in ("requires_grad", "volatile", "is_sparse") else UNKNOWN


def method(m: Machine, x: Value, name: str, call: Call) -> Value:
    if handler := _METHODS.get(name):
        return handler(m, x, call)
    if name in REDUCTIONS:
        return _reduce(m, x, name, call)
    if name in _WITH_INDICES:
        return _extreme(m, x, call)
    if name in CASTS:
        result = pointwise(x, CASTS[name])._replace(sure=True)
        return result._replace(tags=result.tags & ~ELEMENT)
    if name in COMPARISONS:
        return pointwise(x, "bool", *call.args)
    if name in POINTWISE:
        return pointwise(x, x.dtype or ("float" if name in _TO_FLOAT else None), *call.args)
    if name in _SAME_SHAPE:
        return derived(
            x, x.shape, "uint8" if x.is_mask and name.startswith("cum") else x.dtype, *call.args[2:], tags=carried(x)
        )
    if name.endswith("_") and not name.endswith("__"):
        if name[:-1] in ("squeeze", "unsqueeze", "t", "transpose", "resize", "resize_as"):
            return method(m, x, name[:-1], call)
        history = x.history or any(arg.history for arg in call.args) or x.history
        return x._replace(history=history, tags=x.tags | SAMPLED if name in _RANDOM else x.tags)
    return UNKNOWN


def _reduce(m: Machine, x: Value, name: str, call: Call) -> Value:
    at = int(name == "norm")
    dtype = "bool" if name in ("any", "all") else "long" if x.is_mask else x.dtype
    if dtype is None and name in ("mean", "std", "var", "norm"):
        dtype = "float"
    dim = call.get(at, "dim", "axis")
    if dim is None or dim.dtype == "bool":
        if call.starred:
            return derived(x, None, dtype)
        result = to_scalar(m, x, dtype)
        return result._replace(dtype="bool") if dtype == "bool" else result
    keep = call.flag(at + 1 + (name in ("std", "var")), "keepdim", False)
    shape = shapes.reduced(x.shape, dim.integer, keep) if dim.sort is not SEQUENCE_ else None
    return derived(x, shape, dtype, tags=_reduction_tag(x, dim, keep))


def _reduction_tag(x: Value, dim: Value, keep: bool | None) -> int:
    return REDUCED if x.shape is None and dim.integer in (0, -1) and not keep else 0


def _extreme(m: Machine, x: Value, call: Call) -> Value:
    dim = call.get(0, "dim", "other")
    if dim is None:
        return to_scalar(m, x, x.dtype)
    if dim.is_tensor:
        return pointwise(x, x.dtype, dim)
    if dim.is_unknown and "dim" not in call.keywords and len(call.args) < 2:
        return UNKNOWN
    keep = call.flag(1, "keepdim", False)
    return _with_indices(x, shapes.reduced(x.shape, dim.integer, keep), _reduction_tag(x, dim, keep))


def _with_indices(x: Value, shape: Shape | None, tags: int = 0) -> Value:
    indices = derived(x, shape, "long", tags=tags)
    return tuple_of([derived(x, shape, x.dtype, tags=tags), indices._replace(tags=indices.tags & ~(LOADER | NUMPY))])


def _size(m: Machine, x: Value, call: Call) -> Value:
    sizes = None if x.shape is None else [INT._replace(const=size) for size in x.shape or (1,) * m.legacy]
    if call.get(0, "dim") is None:
        return sequence_of(INT) if sizes is None else tuple_of(sizes)
    dim = call.integer(0, "dim")
    return sizes[dim] if sizes and dim is not None and -len(sizes) <= dim < len(sizes) else INT


def _reshape(m: Machine, x: Value, call: Call) -> Value:
    result = viewed(x, shapes.from_sizes(call.args, call.starred))
    return result._replace(tags=result.tags & ~(STRIDED | CARRIED))


def _like(m: Machine, x: Value, call: Call) -> Value:
    other = call.get(0, "other") or UNKNOWN
    return derived(x, other.shape, x.dtype)._replace(variable=other.variable if x.variable is None else x.variable)


def _expand_as(m: Machine, x: Value, call: Call) -> Value:
    return viewed(x, (call.get(0, "other") or UNKNOWN).shape)


def _product(rank: int) -> Callable[[Machine, Value, Call], Value]:
    def product(m: Machine, x: Value, call: Call) -> Value:
        other = call.args[-1] if call.args else UNKNOWN
        shape = shapes.multiplied(x.shape, other.shape) if len(call.args) == 1 else None
        return derived(
            x, shape if shape and len(shape) == rank else shapes.of_rank(rank), x.dtype or other.dtype, *call.args
        )

    return product


def _move(m: Machine, x: Value, call: Call) -> Value:
    """`.to` and `.type`."""
    if not call.values():
        return TEXT
    dtype, device = x.dtype, x.device
    for arg in [*call.args, *(call.keywords[key] for key in ("dtype", "device") if key in call.keywords)]:
        if named := type_named(arg):
            dtype, device = named[0], named[1] or (device if arg.refs and "Tensor" not in arg.refs[0] else None)
        elif arg.is_tensor:
            dtype, device = arg.dtype, arg.device
        elif isinstance(arg.const, str):
            device = "cpu" if arg.const == "cpu" else "gpu"
        elif arg.dtype != "bool":
            device = None
            if arg.is_unknown and call.node and getattr(call.node.func, "attr", "") != "to":
                dtype = None
    return viewed(x, x.shape, carried(x))._replace(dtype=dtype, device=device)


def _tolist(m: Machine, x: Value, call: Call) -> Value:
    if x.shape is None:
        return sequence_of(UNKNOWN)
    result = number_from(x)
    for _ in range(max(len(x.shape), m.legacy)):
        result = sequence_of(result)
    return result


def _new(m: Machine, x: Value, call: Call) -> Value:
    made = construct(m, x.dtype, x.device, call)
    return made._replace(variable=x.variable, tags=made.tags & ~FRESH if x.device != "cpu" else made.tags)


def _pieces(m: Machine, x: Value, call: Call) -> Value:
    return sequence_of(viewed(x, shapes.with_size(x.shape, call.integer(1, "dim") if call.get(1, "dim") else 0, None)))


def _topk(m: Machine, x: Value, call: Call) -> Value:
    dim = call.integer(1, "dim") if call.get(1, "dim") else -1
    return _with_indices(x, shapes.with_size(x.shape, dim, call.integer(0, "k")))


def _select(m: Machine, x: Value, call: Call) -> Value:
    shape = shapes.without(x.shape, call.integer(0, "dim"))
    return to_scalar(m, x, x.dtype) if shape == () else viewed(x, shape)


def _squeeze(m: Machine, x: Value, call: Call) -> Value:
    shape = shapes.squeezed(x.shape, call)
    keeps_one = (
        bool(call.values()) or (m.legacy and x.is_column) or any(size not in (1, None) for size in x.shape or ())
    )
    return viewed(x, shape, 0 if keeps_one or shape == () else SQUEEZED)


def _backward(m: Machine, x: Value, call: Call) -> Value:
    m.trains()
    return NONE


_METHODS: dict[str, Callable[[Machine, Value, Call], Value]] = {
    "size": _size,
    **dict.fromkeys(("dim", "ndimension", "numel", "nelement", "get_device"), lambda m, x, c: INT),
    **dict.fromkeys(("equal", "is_contiguous"), lambda m, x, c: BOOL),
    **dict.fromkeys(("view", "reshape", "resize"), _reshape),
    **dict.fromkeys(("view_as", "reshape_as", "resize_as"), _like),
    **dict.fromkeys(("to", "type", "type_as"), _move),
    **dict.fromkeys(("chunk", "split"), _pieces),
    **dict.fromkeys(("dot", "dist", "trace"), lambda m, x, c: to_scalar(m, x, x.dtype, *c.args[:1])),
    **dict.fromkeys(("mm", "addmm", "ger", "addbmm", "spmm"), _product(2)),
    **dict.fromkeys(("bmm", "baddbmm"), _product(3)),
    **dict.fromkeys(("mv", "addmv"), _product(1)),
    **dict.fromkeys(("new_zeros", "new_ones", "new_empty"), _new),
    "new": _new,
    "flatten": lambda m, x, c: derived(x, None if c.values() else (None,), x.dtype),
    "matmul": matmul,
    "expand_as": _expand_as,
    "expand": lambda m, x, c: viewed(x, shapes.from_sizes(c.args, c.starred)),
    "repeat": lambda m, x, c: derived(
        x, shapes.of_rank(len(shapes.from_sizes(c.args, c.starred) or ()) or None), x.dtype
    ),
    "unsqueeze": lambda m, x, c: viewed(
        x, shapes.inserted(x.shape or (x.shape if x.shape is None else (1,) * m.legacy), c.integer(0, "dim"), 1)
    ),
    "squeeze": _squeeze,
    "t": lambda m, x, c: viewed(x, shapes.permuted(x.shape, [1, 0]), STRIDED),
    "transpose": lambda m, x, c: viewed(x, shapes.transposed(x.shape, c.integer(0), c.integer(1)), STRIDED),
    "permute": lambda m, x, c: viewed(
        x, None if c.starred or len(c.args) < 2 else shapes.permuted(x.shape, [a.integer for a in c.args]), STRIDED
    ),
    "contiguous": lambda m, x, c: derived(x, x.shape, x.dtype),
    "narrow": lambda m, x, c: viewed(x, shapes.with_size(x.shape, c.integer(0), c.integer(2))),
    "select": _select,
    "unbind": lambda m, x, c: sequence_of(viewed(x, shapes.without(x.shape, c.integer(0, "dim") or 0))),
    "index_select": lambda m, x, c: derived(x, shapes.with_size(x.shape, c.integer(0, "dim"), None), x.dtype),
    "gather": lambda m, x, c: derived(x, (c.get(1, "index") or UNKNOWN).shape or shapes.of_rank(x.rank), x.dtype),
    "masked_select": lambda m, x, c: derived(x, (None,), x.dtype),
    "nonzero": lambda m, x, c: derived(x, (None, x.rank), "long"),
    "diag": lambda m, x, c: derived(x, shapes.of_rank(3 - x.rank if x.rank else None), x.dtype),
    "multinomial": lambda m, x, c: derived(
        x, shapes.with_size(x.shape, -1, c.integer(0) if c.values() else 1), "long", tags=SAMPLED
    ),
    "topk": _topk,
    "sort": lambda m, x, c: _with_indices(x, x.shape, carried(x)),
    "kthvalue": lambda m, x, c: _with_indices(x, shapes.without(x.shape, c.integer(1, "dim"))),
    "argmax": lambda m, x, c: derived(
        x, shapes.reduced(x.shape, c.integer(0, "dim"), c.flag(1, "keepdim", False)) if c.values() else (), "long"
    ),
    "cuda": lambda m, x, c: viewed(x, x.shape, carried(x))._replace(device="gpu"),
    "cpu": lambda m, x, c: x._replace(device="cpu", tags=x.tags & ~(FRESH | ELEMENT | PARAMETER)),
    "pin_memory": lambda m, x, c: x,
    "detach": lambda m, x, c: viewed(x, x.shape, x.tags & SQUEEZED)._replace(
        variable=True if m.legacy and not m.frame.module.idioms.new else None, history=False
    ),
    "requires_grad_": lambda m, x, c: x._replace(variable=True, history=True),
    "item": lambda m, x, c: number_from(x),
    "tolist": _tolist,
    "numpy": lambda m, x, c: Value(ARRAY_, x.sure, x.shape, x.dtype, tags=x.tags & SQUEEZED),
    "backward": _backward,
}
_ALL_METHODS = frozenset([*_METHODS, *POINTWISE, *REDUCTIONS, *_WITH_INDICES, *COMPARISONS, *_SAME_SHAPE])


def has_method(name: str) -> bool:
    return name in _ALL_METHODS


BY_TRAIT = {
    Trait.CASTS: frozenset(CASTS),
    Trait.IGNORES_HISTORY: _words(
        "size shape dim numel nelement ndimension new tolist type is_cuda eq ne gt ge lt le item"
    ),
    Trait.KEEPS_VALUES: _words("view unsqueeze expand expand_as repeat cuda cpu t contiguous"),
    Trait.NEEDS_A_DIMENSION: _words("tolist unsqueeze size index_select narrow transpose"),
    Trait.NEEDS_NUMBERS: _words("max min sort topk argmax cumprod mm bmm matmul neg clamp abs tolist numpy"),
    Trait.REDUCES: REDUCTIONS,
    Trait.RESHAPES_IN_PLACE: _words("resize_ resize_as_ set_ squeeze_ unsqueeze_ t_ transpose_"),
    Trait.SHARES_MEMORY: _words("view view_as t transpose narrow select squeeze unsqueeze numpy permute"),
    Trait.TAKES_INDICES: _words("index_select gather scatter scatter_ scatter_add_ index_add_ index_fill_ index_copy_"),
    Trait.TAKES_MASK: _words(
        "masked_fill masked_fill_ masked_select masked_scatter masked_scatter_ masked_copy masked_copy_"
    ),
    Trait.TAKES_SIZES: _words("view reshape narrow repeat expand"),
}
