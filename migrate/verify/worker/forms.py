"""A value without its numbers, taken quickly and without running any of the user's code.

A form is a tuple with the fields of `Form` in transforms/observed.py, or with the first few of them.
"""

from typing import Any, Optional, Tuple

import numpy as np

from torch_migrate.verify.worker import tensors

Form = Tuple[Any, ...]

OTHER: Form = ("object",)
MANY: Form = ("many",)
ITEMS = 4  # Of a sequence.
_PLAIN = {
    type(None): ("None",),
    str: ("string",),
    bool: ("number", None, "bool"),
    int: ("number", None, "long"),
    float: ("number", None, "float"),
}
_DTYPES = {
    "float32": "float",
    "float64": "double",
    "float16": "half",
    "int64": "long",
    "int32": "int",
    "int16": "short",
    "int8": "int8",
    "uint8": "uint8",
    "bool": "bool",
}
_NUMPY_NUMBERS = {"b": bool, "i": int, "u": int, "f": float}


def of(value: Any, depth: int = 0) -> Form:
    cls = type(value)
    if cls in _PLAIN:
        return _PLAIN[cls]
    if tensors.is_tensor(value):
        return _of_tensor(value)
    if cls is list or cls is tuple:
        items = () if depth else tuple(dict.fromkeys(of(item, 1) for item in value[:ITEMS]))
        return ("sequence", None, None, None, None, False, False, items)
    if issubclass(cls, np.ndarray):
        return ("array", _coarse(value.shape), _DTYPES.get(value.dtype.name))
    if issubclass(cls, np.generic) and value.dtype.kind in _NUMPY_NUMBERS:
        return _PLAIN[_NUMPY_NUMBERS[value.dtype.kind]]
    return OTHER


def _coarse(shape: Any) -> Tuple[Optional[int], ...]:
    return tuple([size if size < 2 else None for size in shape])


def _of_tensor(value: Any) -> Form:
    raw = tensors.unwrap(value)
    variable = hasattr(type(value), "volatile") if tensors.REAL_03 or raw is not value else None
    if tensors.REAL_03:
        shape, dtype = raw.size() or (0,), tensors.dtype_of(raw, tensors.to_array(raw))
    else:
        shape, dtype = raw.shape, str(raw.dtype)[len("torch.") :]
    device = "gpu" if raw.is_cuda else "cpu"
    volatile = bool(variable and value.volatile)
    return ("tensor", _coarse(shape), _DTYPES.get(dtype), device, variable, volatile, tensors.requires_grad(raw))


def version(value: Any) -> Optional[int]:
    """How often autograd has seen a tensor written to."""
    try:
        return getattr(tensors.unwrap(value), "_version", None) if tensors.is_tensor(value) else None
    except RuntimeError:  # One from inference mode keeps no count.
        return None
