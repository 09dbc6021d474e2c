"""The names of dtypes, and of the tensor classes that stood for a dtype and a device."""

from __future__ import annotations

import re

from torch_migrate.transforms.domain.values import Sort, Value, join_all

TYPE_NAME = re.compile(r"torch\.(?P<cuda>cuda\.)?(?P<cast>Float|Double|Half|Long|Int|Short|Char|Byte|Bool|)Tensor")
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
_SIZED = {
    "float32": "float",
    "float64": "double",
    "float16": "half",
    "int64": "long",
    "int32": "int",
    "int16": "short",
    "int8": "int8",
    "uint8": "uint8",
}
_BY_DOTTED_NAME = {f"torch.{name}": dtype for name, dtype in (CASTS | _SIZED).items()}


def type_named(value: Value | None) -> tuple[str | None, str | None] | None:
    """The dtype and device that `torch.cuda.LongTensor`, its name or `torch.long` stands for."""
    if value is None:
        return None
    found = []
    for name in value.refs or [value.const]:
        if not isinstance(name, str):
            return None
        if match := TYPE_NAME.fullmatch(name):
            dtype = CASTS[match["cast"].lower() or "float"]
            found.append(Value(Sort.TENSOR, dtype=dtype, device="gpu" if match["cuda"] else "cpu"))
        elif name in _BY_DOTTED_NAME:
            found.append(Value(Sort.TENSOR, dtype=_BY_DOTTED_NAME[name]))
        else:
            return None
    merged = join_all(found)
    return merged.dtype, merged.device
