"""What NumPy 1.14 accepted and today's refuses: ragged lists, and an array of one element where a number is wanted.

Old losses had shape (1,), so code of the time depends on both. Only calls that would raise today are changed,
and the way that scalars print.
"""

from __future__ import annotations

import functools
import types
from typing import Any

import numpy as np

_TAKE_RAGGED_LISTS = "array asarray asanyarray around round mean average sum std max min argmax argmin save shape take"


class array(np.ndarray[Any, Any]):  # The class's name shows when it is printed.
    """An array of one element, from `Tensor.numpy()`."""

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = result.view(np.ndarray)
        return plain[()] if plain.ndim == 0 else as_old(plain)

    def __reduce__(self) -> Any:
        return self.view(np.ndarray).__reduce__()


def as_old(values: Any) -> Any:
    return values.view(array) if values.size == 1 else values


def _from_ragged(items: Any) -> Any:
    """Numbers mixed with arrays of one element gave numbers; anything else uneven gave an array of objects."""
    if not isinstance(items, list | tuple):
        return items
    try:
        return np.array(items)
    except ValueError:
        if all(np.isscalar(item) or (isinstance(item, np.ndarray) and item.size == 1) for item in items):
            return np.array([np.asarray(item).item() for item in items])
    try:
        return np.array(items, dtype=object)
    except ValueError:
        return np.fromiter(items, dtype=object, count=len(items))


def _holds_old_array(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(item, array) for item in items)


class _Lenient:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *args: Any, **named: Any) -> Any:
        result = self._compute(*args, **named)
        if type(result) is np.ndarray and result.shape == (1,) and args and _holds_old_array(args[0]):
            return as_old(result)  # The mean of a list of losses, for one.
        return result

    def _compute(self, *args: Any, **named: Any) -> Any:
        function = getattr(np, self.__name__)
        try:
            return function(*args, **named)
        except ValueError as error:
            if "inhomogeneous" not in str(error):
                raise
        return function(*map(_from_ragged, args), **named)


def install() -> None:
    np.set_printoptions(legacy="1.21")  # A scalar in a list printed as `0.5`, and not as `np.float64(0.5)`.


class _Package(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self).pop(name, None)
        setattr(np, name, value)


PACKAGE = _Package("numpy")
vars(PACKAGE).update({name: _Lenient(name) for name in _TAKE_RAGGED_LISTS.split()})
vars(PACKAGE)["load"] = functools.partial(np.load, allow_pickle=True)
