"""Put back the names of Python 3.6 and NumPy 1.14 that code of the time needs in order to run at all."""

from __future__ import annotations

import collections
import collections.abc
import fractions
import inspect
import math
import time
from typing import Any

import numpy as np

_ArgSpec = collections.namedtuple("_ArgSpec", "args varargs keywords defaults")
_NUMPY_RENAMES = """Inf:inf Infinity:inf infty:inf PINF:inf NaN:nan NAN:nan float_:float64 complex_:complex128
string_:bytes_ unicode_:str_ bool8:bool_ product:prod cumproduct:cumprod alltrue:all sometrue:any round_:round
row_stack:vstack trapz:trapezoid mat:asmatrix rank:ndim"""


def _restore(owner: Any, names: dict[str, Any]) -> None:
    for name, value in names.items():
        vars(owner).setdefault(name, value)


def install() -> None:
    _restore(
        collections, {name: getattr(collections.abc, name) for name in collections.abc.__all__ if name != "ByteString"}
    )
    _restore(time, {"clock": time.process_time})
    _restore(fractions, {"gcd": math.gcd})
    _restore(inspect, {"getargspec": lambda func: _ArgSpec(*inspect.getfullargspec(func)[:4])})
    _restore(np, {cls.__name__: cls for cls in (int, float, bool, complex, object, str)})
    _restore(np, {"long": int, "unicode": str, "NINF": -math.inf, "math": math})
    _restore(np, {"asscalar": lambda a: a.item(), "asfarray": lambda a, dtype=float: np.asarray(a, dtype)})
    _restore(np, {"in1d": lambda a, *args, **named: np.isin(a, *args, **named).ravel()})
    renames = (pair.split(":") for pair in _NUMPY_RENAMES.split())
    _restore(np, {old: vars(np)[new] for old, new in renames if new in vars(np)})
