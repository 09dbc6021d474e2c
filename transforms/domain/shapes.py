"""Shape arithmetic, shared by tensors and arrays. None is an unknown rank, or an unknown size."""

from __future__ import annotations

from itertools import zip_longest

from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    ARRAY_,
    NONE_,
    NUMBER_,
    OBJECT_,
    SEQUENCE_,
    TENSOR_,
    Shape,
    Value,
)

SLICE = "builtins.slice"
WHOLE = "builtins.slice.whole"
ELLIPSIS = "builtins.Ellipsis"


def of_rank(rank: int | None) -> Shape | None:
    return None if rank is None or rank < 0 else (None,) * rank


def _size(value: Value) -> int | None:
    return value.integer if value.integer is not None and value.integer >= 0 else None


def from_sizes(sizes: list[Value], starred: bool = False) -> Shape | None:
    """The shape that `zeros(2, 3)`, `zeros((2, 3))` or `view(x.size())` asks for."""
    if starred or not sizes:
        return None
    if len(sizes) > 1 or sizes[0].sort is NUMBER_:
        return tuple(map(_size, sizes))
    return None if sizes[0].items is None else tuple(map(_size, sizes[0].items))


def broadcast(a: Shape | None, b: Shape | None) -> Shape | None:
    if a is None or b is None:
        return None
    pairs = zip_longest(reversed(a), reversed(b), fillvalue=1)
    return tuple(y if x == 1 else x if y == 1 else x or y for x, y in pairs)[::-1]


def with_size(shape: Shape | None, dim: int | None, size: int | None) -> Shape | None:
    if shape is None or dim is None or not -len(shape) <= dim < len(shape):
        return of_rank(None if shape is None else len(shape))
    dim %= len(shape)
    return (*shape[:dim], size, *shape[dim + 1 :])


def without(shape: Shape | None, dim: int | None) -> Shape | None:
    if not shape:
        return shape
    if dim is None or not -len(shape) <= dim < len(shape):
        return of_rank(len(shape) - 1)
    dim %= len(shape)
    return shape[:dim] + shape[dim + 1 :]


def inserted(shape: Shape | None, dim: int | None, size: int | None) -> Shape | None:
    if shape is None or dim is None or not -len(shape) - 1 <= dim <= len(shape):
        return of_rank(None if shape is None else len(shape) + 1)
    dim %= len(shape) + 1
    return (*shape[:dim], size, *shape[dim:])


def reduced(shape: Shape | None, dim: int | None, keep: bool | None) -> Shape | None:
    if keep is None:
        return None
    return with_size(shape, dim, 1) if keep else without(shape, dim)


def squeezed(shape: Shape | None, call: Call) -> Shape | None:
    if shape is None:
        return None
    if call.get(0, "dim", "axis") is None:
        return None if None in shape[1:] else tuple(size for size in shape if size != 1)
    dim = call.integer(0, "dim", "axis")
    if dim is not None and -len(shape) <= dim < len(shape) and shape[dim] not in (1, None):
        return shape
    return without(shape, dim)  # Nobody squeezes a dimension that they expect to keep.


def permuted(shape: Shape | None, dims: list[int | None]) -> Shape | None:
    if shape is None or len(shape) != len(dims):
        return of_rank(len(dims))
    return tuple(shape[dim] if dim is not None and -len(shape) <= dim < len(shape) else None for dim in dims)


def transposed(shape: Shape | None, a: int | None, b: int | None) -> Shape | None:
    if shape is None or a is None or b is None or not all(-len(shape) <= dim < len(shape) for dim in (a, b)):
        return of_rank(None if shape is None else len(shape))
    return with_size(with_size(shape, a, shape[b]), b, shape[a])


def multiplied(a: Shape | None, b: Shape | None) -> Shape | None:
    if not a or not b:
        return None
    if len(b) == 1:
        return a[:-1]
    if len(a) == 1:
        return without(b, -2)
    return (*(broadcast(a[:-2], b[:-2]) or ()), a[-2], b[-1])


def indexed(shape: Shape | None, index: Value, several: bool) -> Shape | None:
    """The shape of `x[index]`. `several` says that the index is written as a tuple."""
    parts = index.items if several and index.items is not None else (index,)
    if len(parts) == 1 and index.sort is TENSOR_ and index.dtype in ("bool", "uint8"):
        return (
            (None,)
            if shape is None or index.rank in (None, len(shape))
            else of_rank(max(len(shape) - len(index.shape or ()), 0) + 1)
        )
    if shape is None:
        return None
    left = list(shape)
    result: list[int | None] = []
    picked: Shape | None = None
    for position, part in enumerate(parts):
        name = part.refs[0] if part.sort is OBJECT_ else None
        if part.sort is NONE_:
            result.append(1)
        elif name == ELLIPSIS:
            skipped = max(len(left) - sum(later.sort is not NONE_ for later in parts[position + 1 :]), 0)
            result += left[:skipped]
            del left[:skipped]
        elif not left:
            return () if not shape and len(parts) == 1 else None
        elif name in (SLICE, WHOLE):
            size = left.pop(0)
            result.append(size if name == WHOLE else None)
        elif part.sort is NUMBER_ or (part.sort in (TENSOR_, ARRAY_) and part.shape == ()):
            left.pop(0)
        elif part.sort is SEQUENCE_ or (part.sort in (TENSOR_, ARRAY_) and part.shape is not None):
            left.pop(0)
            if picked is None:
                picked = (None,) if part.shape is None or part.dtype in ("bool", "uint8") else part.shape
                result += picked
        else:
            return None
    return (*result, *left)
