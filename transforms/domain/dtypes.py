"""The names of dtypes, and of the tensor classes that stood for a dtype and a device."""

from __future__ import annotations

import re
from typing import NamedTuple

from torch_migrate.transforms.domain.merging import agreed
from torch_migrate.transforms.domain.values import Value

TYPE_NAME = re.compile(r"torch\.(?P<cuda>cuda\.)?(?P<cast>Float|Double|Half|Long|Int|Short|Char|Byte|Bool|)Tensor")
BOOL_MASKS_SINCE = (1, 2)
TRUE_DIVISION_SINCE = (1, 6)
PROMOTED_SINCE = (1, 3)  # Until then, a number took the dtype of the tensor that it met.
MASKS = frozenset({"bool", "uint8"})  # A tensor of one of these selects elements when it is an index.
# The methods that convert a tensor, and the dtype that each gives.
CASTS = {
    "float": "float",
    "double": "double",
    "half": "half",
    "long": "long",
    "int": "int",
    "short": "short",
    "bool": "bool",
    "byte": "uint8",
    "char": "int8",
}
SIZED = {
    "float32": "float",
    "float64": "double",
    "float16": "half",
    "int64": "long",
    "int32": "int",
    "int16": "short",
    "int8": "int8",
    "uint8": "uint8",
}
_BY_DOTTED_NAME = {f"torch.{name}": dtype for name, dtype in (CASTS | SIZED).items()}


class TensorType(NamedTuple):
    dtype: str | None
    device: str | None


def type_named(value: Value | None) -> TensorType | None:
    """What `torch.cuda.LongTensor`, that name in a string, or `torch.long` stands for."""
    if value is None:
        return None
    merged = None
    for name in value.refs or [value.const]:
        found = _type_of_name(name) if isinstance(name, str) else None
        if found is None:
            return None
        if merged is not None:
            found = TensorType(agreed(merged.dtype, found.dtype), agreed(merged.device, found.device))
        merged = found
    return merged


def _type_of_name(name: str) -> TensorType | None:
    if match := TYPE_NAME.fullmatch(name):
        dtype = CASTS[match["cast"].lower() or "float"]
        return TensorType(dtype, "gpu" if match["cuda"] else "cpu")
    if name in _BY_DOTTED_NAME:
        return TensorType(_BY_DOTTED_NAME[name], device=None)
    return None
