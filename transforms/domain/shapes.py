"""Shape arithmetic, shared by tensors and arrays. None is an unknown rank, or an unknown size.

A `dim` that is None or out of range is one that is not known: the rank is then all that can be told.
"""

from __future__ import annotations

from itertools import zip_longest

from torch_migrate.transforms.domain.dtypes import MASKS
from torch_migrate.transforms.domain.values import Shape, Sort, Value

# What the parts of an index refer to, if they are not values.
SLICE = "builtins.slice"
WHOLE = "builtins.slice.whole"  # A bare `:`, which keeps the size.
ELLIPSIS = "builtins.Ellipsis"


def of_rank(rank: int | None) -> Shape | None:
    if rank is None or rank < 0:
        return None
    return (None,) * rank


def scalar_had_one_dimension(shape: Shape | None, legacy: bool) -> Shape | None:
    """The shape as the code sees it. 0.3 had no 0-d tensors: what is a scalar today had shape (1,)."""
    if legacy and shape == ():
        return (1,)
    return shape


def has_dim(shape: Shape, dim: int) -> bool:
    return -len(shape) <= dim < len(shape)


def from_sizes(sizes: list[Value], starred: bool = False) -> Shape | None:
    """The shape that `zeros(2, 3)`, `zeros((2, 3))` or `view(x.size())` asks for."""
    if starred or not sizes:
        return None
    if len(sizes) > 1 or sizes[0].sort is Sort.NUMBER:
        return tuple(map(_size, sizes))
    if sizes[0].items is None:
        return None
    return tuple(map(_size, sizes[0].items))


def _size(value: Value) -> int | None:
    size = value.integer
    if size is None or size < 0:  # -1 stands for whatever is left.
        return None
    return size


def broadcast(a: Shape | None, b: Shape | None) -> Shape | None:
    if a is None or b is None:
        return None
    sizes = [_broadcast_size(x, y) for x, y in zip_longest(reversed(a), reversed(b), fillvalue=1)]
    return tuple(reversed(sizes))


def _broadcast_size(a: int | None, b: int | None) -> int | None:
    if a == 1:
        return b
    if b == 1:
        return a
    return a or b  # They are taken to be equal, so either will do.


def with_size(shape: Shape | None, dim: int | None, size: int | None) -> Shape | None:
    if shape is None:
        return None
    if dim is None or not has_dim(shape, dim):
        return of_rank(len(shape))
    dim %= len(shape)
    return (*shape[:dim], size, *shape[dim + 1 :])


def without(shape: Shape | None, dim: int | None) -> Shape | None:
    if not shape:
        return shape
    if dim is None or not has_dim(shape, dim):
        return of_rank(len(shape) - 1)
    dim %= len(shape)
    return shape[:dim] + shape[dim + 1 :]


def inserted(shape: Shape | None, dim: int | None, size: int | None) -> Shape | None:
    if shape is None:
        return None
    rank = len(shape) + 1
    if dim is None or not -rank <= dim < rank:
        return of_rank(rank)
    dim %= rank
    return (*shape[:dim], size, *shape[dim:])


def reduced(shape: Shape | None, dim: int | None, keep: bool | None) -> Shape | None:
    if keep is None:
        return None
    return with_size(shape, dim, 1) if keep else without(shape, dim)


def squeezed(shape: Shape | None) -> Shape | None:
    """An unknown first size is taken for that of a batch, which stays. Any other may be 1."""
    if shape is None or None in shape[1:]:
        return None
    return tuple(size for size in shape if size != 1)


def squeezed_at(shape: Shape | None, dim: int | None) -> Shape | None:
    if shape is None:
        return None
    if dim is not None and has_dim(shape, dim) and shape[dim] not in (1, None):
        return shape
    return without(shape, dim)  # Nobody squeezes a dimension that they expect to keep.


def permuted(shape: Shape | None, dims: list[int | None]) -> Shape | None:
    if shape is None or len(shape) != len(dims):
        return of_rank(len(dims))
    return tuple(size_at(shape, dim) for dim in dims)


def size_at(shape: Shape, dim: int | None) -> int | None:
    if dim is None or not has_dim(shape, dim):
        return None
    return shape[dim]


def transposed(shape: Shape | None, a: int | None, b: int | None) -> Shape | None:
    if shape is None:
        return None
    if a is None or b is None or not (has_dim(shape, a) and has_dim(shape, b)):
        return of_rank(len(shape))
    return with_size(with_size(shape, a, shape[b]), b, shape[a])


def multiplied(a: Shape | None, b: Shape | None) -> Shape | None:
    """The shape of `a @ b`."""
    if not a or not b:
        return None
    if len(b) == 1:
        return a[:-1]
    if len(a) == 1:
        return without(b, -2)
    batch = broadcast(a[:-2], b[:-2]) or ()
    return (*batch, a[-2], b[-1])


def is_mask_index(index: Value) -> bool:
    return index.is_tensor and index.dtype in MASKS


def indexed(shape: Shape | None, index: Value, several: bool) -> Shape | None:
    """The shape of `x[index]`. `several` says that the index is written as a tuple."""
    if is_mask_index(index):
        return _masked(shape, index.rank)
    if shape is None:
        return None
    if several and index.items is not None:
        return _indexed_by_parts(shape, index.items)
    return _indexed_by_parts(shape, (index,))


def _masked(shape: Shape | None, mask_rank: int | None) -> Shape | None:
    """The dimensions that a mask covers become one. It is taken to cover them all unless more is known."""
    if shape is None or mask_rank is None:
        return (None,)
    return of_rank(max(len(shape) - mask_rank, 0) + 1)


def _indexed_by_parts(shape: Shape, parts: tuple[Value, ...]) -> Shape | None:
    left = list(shape)  # The dimensions that no part has taken yet.
    result: list[int | None] = []
    has_picked = False  # All the lists and arrays in an index pick together, and add their dimensions once.
    for position, part in enumerate(parts):
        name = part.refs[0] if part.refs else None
        if part.is_none:
            result.append(1)
        elif name == ELLIPSIS:
            needed = [later for later in parts[position + 1 :] if not later.is_none]
            while len(left) > len(needed):
                result.append(left.pop(0))
        elif not left:
            reads_a_scalar = shape == () and len(parts) == 1  # `loss[0]`, which 0.3 allowed.
            return () if reads_a_scalar else None
        elif name in (SLICE, WHOLE):
            size = left.pop(0)
            result.append(size if name == WHOLE else None)
        elif (picked := _picked_by(part)) is None:
            return None
        else:
            left.pop(0)
            if picked and not has_picked:
                result += picked
                has_picked = True
    return (*result, *left)


def _picked_by(part: Value) -> Shape | None:
    """The dimensions that a number, a list, a tensor or an array puts in place of the one that it indexes."""
    if part.sort is Sort.NUMBER:
        return ()
    if part.is_sequence:
        return (None,)
    if not (part.is_tensor or part.is_array):
        return None
    if part.shape and part.dtype in MASKS:
        return (None,)
    return part.shape
