"""Compare two snapshots (see worker/snapshot.py), allowing for the changes that a migration intends."""

from __future__ import annotations

import base64
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from torch_migrate.verify import shown
from torch_migrate.verify.model import Mismatch, Tolerance

# (rtol, atol). Integers are compared exactly.
DEFAULTS = {
    "float64": (1e-7, 1e-10),
    "float32": (1e-4, 1e-6),
    "float16": (1e-2, 1e-4),
    "bfloat16": (5e-2, 1e-3),
    "complex128": (1e-7, 1e-10),
    "complex64": (1e-4, 1e-6),
}
INTEGERS = {"bool", "uint8", "int8", "int16", "int32", "int64"}


@dataclass(frozen=True)
class Numbers:
    """An array, a Python number, or a flat list of Python numbers."""

    data: Any
    shape: tuple[int, ...]
    dtype: str
    origin: str  # tensor, numpy or python.
    digest: bool = False
    collated: bool = False  # A loader's batch of Python's bools, which used to be longs.


def limits(dtype: str, tolerance: Tolerance) -> tuple[float, float]:
    if dtype not in DEFAULTS:
        return 0.0, 0.0
    rtol, atol = (default * tolerance.slack for default in DEFAULTS[dtype])
    if tolerance.rtol is not None:
        rtol = tolerance.rtol
    if tolerance.atol is not None:
        atol = tolerance.atol
    return rtol, atol


def kind_of(snapshot: Any) -> str:
    if isinstance(snapshot, dict):
        return str(snapshot["kind"])
    if snapshot is None:
        return "None"
    return "string" if isinstance(snapshot, str) else "number"


def numbers_of(snapshot: Any) -> Numbers | None:
    kind = kind_of(snapshot)
    if kind == "array":
        data = np.frombuffer(base64.b64decode(snapshot["data"]), snapshot["stored"])
        shape, collated = tuple(snapshot["shape"]), snapshot.get("collated", False)
        return Numbers(data, shape, snapshot["dtype"], snapshot["origin"], snapshot["digest"], collated)
    if kind == "number":
        data = np.array(snapshot)
    elif kind == "list" and snapshot["length"] == sum(kind_of(item) == "number" for item in snapshot["items"]):
        data = np.array(snapshot["items"])
    else:
        return None
    return Numbers(data.reshape(-1), data.shape, data.dtype.name, "python")


def total(snapshot: Any) -> float:
    """The sum of the elements: one point of a loss curve."""
    numbers = numbers_of(snapshot)
    if numbers is None:
        return math.nan
    if numbers.digest:
        return float(numbers.data.reshape(3, -1)[1].mean() * math.prod(numbers.shape))
    return float(numbers.data.sum(dtype="float64"))


def comparable(before: Any, after: Any) -> bool:
    """Whether comparing them looks at any value at all."""
    kinds = {kind_of(before), kind_of(after)}
    if "opaque" in kinds or kinds == {"None"}:
        return False
    if kinds == {"object"}:
        return any(comparable(v, after["fields"][k]) for k, v in before["fields"].items() if k in after["fields"])
    if kinds == {"list"}:
        return any(comparable(*pair) for pair in zip(before["items"], after["items"], strict=False))
    if kinds == {"dict"}:
        return bool(before["items"])
    return True


def _same_shape(before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    """0.3 had no 0-d tensors, and its empty tensors had no shape."""
    return before == after or {before, after} == {(), (1,)} or (before == (0,) and 0 in after)


def _same_dtype(before: Numbers, after: Numbers) -> bool:
    if "python" in (before.origin, after.origin):  # A Python number has no width.
        return (before.dtype in DEFAULTS) == (after.dtype in DEFAULTS)
    if before.dtype == after.dtype or {before.dtype, after.dtype} == {"uint8", "bool"}:
        return True
    if before.dtype == "int64" and after.collated:
        return True
    if before.shape == after.shape == () and before.origin == after.origin == "numpy":  # NumPy 2 promotes less.
        return (before.dtype in DEFAULTS) == (after.dtype in DEFAULTS)
    return before.dtype in INTEGERS and after.dtype == "int64"  # Indices and targets are cast on purpose.


def _precision(before: Numbers, after: Numbers) -> str:
    """Doubles outside torch mostly hold what was computed in float32, so only a double tensor is held to more."""
    floats = [n.dtype if n.origin == "tensor" else "float32" for n in (before, after) if n.dtype in DEFAULTS]
    return max(floats, key=lambda dtype: DEFAULTS[dtype], default="int64")


def _text(number: Any) -> str:
    return f"{number:.7g}" if isinstance(number, (float, np.floating)) else str(int(number))


def _largest_error(before: Numbers, after: Numbers, tolerance: Tolerance) -> Mismatch | None:
    old, new = before.data, after.data
    wrong = old != new
    if not wrong.any():
        return None
    with np.errstate(all="ignore"):
        errors = np.abs(old.astype("float64") - new.astype("float64"))
        precision = _precision(before, after)
        if precision in DEFAULTS:
            rtol, atol = limits(precision, tolerance)
            sizes = np.abs(old.astype("float64"))
            finite = np.isfinite(sizes)
            # An element near zero is often a difference of large terms, and carries their rounding error.
            typical = np.median(sizes[finite]) if finite.any() else 0.0
            wrong &= ~(finite & (errors <= atol + rtol * np.maximum(sizes, typical)))
            wrong &= ~(np.isnan(sizes) & np.isnan(new.astype("float64")))
    if not wrong.any():
        return None
    worst = int(np.argmax(np.where(wrong, np.nan_to_num(errors, nan=np.inf, posinf=np.inf), -1.0)))
    found = Mismatch("values differ", _text(old[worst]), _text(new[worst]), error=float(errors[worst]))
    if before.digest:
        blocks = len(old) // 3
        start = worst % blocks * math.prod(before.shape) // blocks // (2 if "complex" in before.dtype else 1)
        found, worst = replace(found, reason="values differ in a block of elements"), start
    elif "complex" in before.dtype:
        worst //= 2
    if math.prod(before.shape) == 1:
        return found
    return replace(found, index=tuple(int(i) for i in np.unravel_index(worst, before.shape)))


def _numbers(before: Numbers, after: Numbers, tolerance: Tolerance) -> Mismatch | None:
    if not _same_shape(before.shape, after.shape):
        return Mismatch("shapes differ", str(before.shape), str(after.shape))
    if not before.data.size:
        return None
    found = _largest_error(before, after, tolerance) if before.data.shape == after.data.shape else None
    if _same_dtype(before, after):
        return found
    if found:
        return replace(found, reason=f"values differ, and {before.dtype} became {after.dtype}")
    return Mismatch("dtypes differ", before.dtype, after.dtype)


# An optimizer's state has it as a float now.
_COUNT_OF_STEPS = ("['step']", "dtypes differ")


def _parts(before: Any, after: Any) -> list[tuple[str, Any, Any]] | Mismatch:
    if before["kind"] == "object":  # A field that one side lacks, such as an added `device`, is no difference.
        return [(f".{k}", v, after["fields"][k]) for k, v in before["fields"].items() if k in after["fields"]]
    if before["length"] != after["length"]:
        return Mismatch("lengths differ", str(before["length"]), str(after["length"]))
    pairs = list(zip(before["items"], after["items"], strict=True))
    if before["kind"] == "list":
        return [(f"[{index}]", old, new) for index, (old, new) in enumerate(pairs)]
    for (old_key, _), (new_key, _) in pairs:
        if old_key != new_key:
            return Mismatch("keys differ", old_key, new_key)
    return [(f"[{key}]", old, new) for (key, old), (_, new) in pairs]


def difference(before: Any, after: Any, tolerance: Tolerance) -> Mismatch | None:
    """The first way in which two snapshots differ, with the largest error there."""
    kinds = kind_of(before), kind_of(after)
    if "opaque" in kinds or (kinds[0] == "array" and before == after):
        return None
    if kinds[0] == kinds[1] and kinds[0] in ("list", "dict", "object"):
        parts = _parts(before, after)
        if isinstance(parts, Mismatch):
            return parts
        for path, old, new in parts:
            found = difference(old, new, tolerance)
            if found and (path, found.reason) != _COUNT_OF_STEPS:
                return replace(found, path=path + found.path)
        return None
    if kinds == ("number", "number") and before == after and isinstance(before, float) == isinstance(after, float):
        return None
    old_numbers, new_numbers = numbers_of(before), numbers_of(after)
    if old_numbers and new_numbers:
        return _numbers(old_numbers, new_numbers, tolerance)
    if kinds[0] != kinds[1]:
        return Mismatch("types differ", *kinds)
    if kinds[0] == "string" and shown.as_numbers(before) == shown.as_numbers(after):
        return Mismatch(shown.BECAME_TENSOR, before[:200], after[:200]) if shown.became_tensor(before, after) else None
    return None if before == after else Mismatch("values differ", repr(before)[:200], repr(after)[:200])


def gradient_difference(before: Any, after: Any, tolerance: Tolerance) -> Mismatch | None:
    """No gradient counts as a gradient of zeros: where that matters, the parameters show it."""
    if (before is None) == (after is None):
        return difference(before, after, tolerance)
    given = numbers_of(before or after)
    if given is None:
        return None
    zeros = replace(given, data=np.zeros_like(given.data))
    if before is None:
        found = _largest_error(zeros, given, tolerance)
        return found and replace(found, reason="only after has one", before="none")
    found = _largest_error(given, zeros, tolerance)
    return found and replace(found, reason="only before has one", after="none")
