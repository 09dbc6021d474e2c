"""Between Python's numbers and the blocks of them that tensors and arrays are."""

from __future__ import annotations

from torch_migrate.transforms.domain.values import FLOATS, NUMPY, OF_DTYPE, ORIGIN, UNKNOWN, Sort, Value
from torch_migrate.transforms.models.protocol import Context

# A list can hold itself, so the walk into nested lists must stop. Real data is written with fewer levels than this;
# of deeper data, neither the shape nor the dtype is known.
MOST_LEVELS = 6


def number_from(x: Value) -> Value:
    """One element of a tensor or an array, as a Python number."""
    dtype = None
    if x.dtype is not None:
        dtype = "float" if x.dtype in FLOATS else "long"
    return Value(Sort.NUMBER, evidence=x.evidence, dtype=dtype)


def block_from(context: Context, data: Value, levels: int = MOST_LEVELS) -> Value:
    """Nested lists, a tensor or an array, as one block of numbers: its shape, dtype and origin."""
    if data.is_tensor:
        return data._replace(tags=data.tags & (ORIGIN | OF_DTYPE))
    if data.is_array:
        return data._replace(tags=data.tags & (ORIGIN | OF_DTYPE) | NUMPY)
    if data.sort is Sort.NUMBER:
        return Value(Sort.ARRAY, evidence=data.evidence, shape=(), dtype=data.dtype)
    if not data.is_sequence or levels == 0:
        return UNKNOWN._replace(gap=data.gap)
    row = block_from(context, context.element(data), levels - 1)
    length = len(context.fixed_items(data) or ()) or None
    if row.shape is None:
        return Value(Sort.ARRAY, evidence=data.evidence, dtype=row.dtype, tags=row.tags)
    evidence = min(data.evidence, row.evidence)
    return Value(Sort.ARRAY, evidence=evidence, shape=(length, *row.shape), dtype=row.dtype, tags=row.tags)
