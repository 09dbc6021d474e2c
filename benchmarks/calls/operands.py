"""Tensors, written out as old code would write them."""

import math
from typing import NamedTuple

# Floats have no ties and lie on no kink, since those differences are known. Chances lie in (0, 1).
_VALUES = {
    "float": ("FloatTensor", lambda n: round(3 * math.sin(1.7 * n + 0.4), 2)),
    "chance": ("FloatTensor", lambda n: round(0.5 + 0.45 * math.sin(1.3 * n + 2), 2)),
    "sign": ("FloatTensor", lambda n: 1 if n % 3 else -1),
    "double": ("DoubleTensor", lambda n: round(3 * math.sin(1.7 * n + 0.4), 2)),
    "long": ("LongTensor", lambda n: (7 * n + 2) % 23 - 11 or 12),
    "index": ("LongTensor", lambda n: (n + 1) % 2),
    "byte": ("ByteTensor", lambda n: int(n % 3 != 1)),
}


class Case(NamedTuple):
    kind: str  # Differences are counted by kind, and the manual lists those that remain by kind.
    code: str  # It sets `result`.


def tensor(dtype: str, shape: tuple[int, ...], start: int = 0) -> str:
    if dtype == "mask":
        return f"({tensor('float', shape, start)} > 0)"
    name, value = _VALUES[dtype]
    text = f"torch.{name}({[value(start + n) for n in range(math.prod(shape))]})"
    return text if len(shape) == 1 else f"{text}.view({', '.join(map(str, shape))})"


def variable(dtype: str, shape: tuple[int, ...], start: int = 0) -> str:
    return f"Variable({tensor(dtype, shape, start)})"


def leaf(dtype: str, shape: tuple[int, ...], start: int = 0) -> str:
    return f"Variable({tensor(dtype, shape, start)}, requires_grad=True)"
