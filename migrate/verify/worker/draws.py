"""Random draws that are the same on every torch release and device.

torch's generators changed after 0.3, so one seed gives different numbers. Here each draw first runs as usual (a bad
call still raises) and is then overwritten from a NumPy stream keyed by the kind of draw, its size and its count.
Dropout between the layers of one nn.LSTM is drawn in C++: it is seeded, but not pinned across releases.
"""

import collections
import numbers
import random
import zlib
from typing import Any, Callable, Dict, List, Tuple

import numpy as np
import torch
import torch.nn.functional as F
from torch.autograd import Variable
from torch.utils.data.sampler import RandomSampler

REAL_03 = torch.__version__.startswith("0.3")
KINDS = ("Float", "Double", "Long", "Int", "Byte")
TENSOR_CLASSES: List[Any] = [getattr(torch, k + "Tensor") for k in KINDS] + [Variable] if REAL_03 else [torch.Tensor]

counts: Dict[Tuple[str, int], int] = collections.defaultdict(int)


def _stream(kind: str, size: int) -> Any:
    counts[kind, size] += 1
    return np.random.RandomState(zlib.crc32(repr((kind, size, counts[kind, size])).encode()))


def _plain(x: Any) -> Any:
    return x.data if isinstance(x, Variable) else x


def _array(x: Any) -> Any:
    return _plain(x).cpu().double().numpy().copy() if callable(getattr(x, "size", None)) else x


def _uniform(out: Any, low: float = 0, to: float = 1, **named: Any) -> Any:
    return _stream("uniform", out.numel()).uniform(named.get("from", low), to, out.numel())


def _normal(out: Any, mean: Any = 0, std: Any = 1, **named: Any) -> Any:
    noise = _stream("normal", out.numel()).randn(*out.size())
    return _array(named.get("means", mean)) + _array(std) * noise


def _bernoulli(out: Any, *odds: Any, **named: Any) -> Any:
    p = odds[-1] if odds else named.get("p", named.get("input", 0.5))
    return _stream("bernoulli", out.numel()).rand(*out.size()) < _array(p)


def _integers(out: Any, *args: Any, **named: Any) -> Any:
    bounds = [b for b in args if isinstance(b, numbers.Integral)]
    bounds += [named[k] for k in ("low", "high", "to") if k in named]
    if not bounds or max(abs(int(b)) for b in bounds) > 2**53:  # The values pass through float64.
        return None
    return _stream("integers", out.numel()).randint(*bounds, size=out.numel())


def _permutation(out: Any, *_: Any, **__: Any) -> Any:
    return _stream("permutation", out.numel()).permutation(out.numel())


def _multinomial(out: Any, input: Any, num_samples: int = 1, replacement: bool = False, **_: Any) -> Any:
    rows = np.atleast_2d(_array(input))
    rng = _stream("multinomial", out.numel())
    return [rng.choice(len(row), num_samples, replacement, row / row.sum()) for row in rows]


def _pin(owner: Any, name: str, draw: Callable[..., Any], in_place: bool = False) -> None:
    original = getattr(owner, name, None)
    if original is None:
        return

    def pinned(*args: Any, **named: Any) -> Any:
        before = dict(counts)
        out = original(*args, **named)
        counts.clear()  # The original may itself call a pinned function.
        counts.update(before)
        named.pop("out", None)
        values = draw(out, *args[in_place:], **named) if out.numel() else None
        if values is not None:
            values = np.asarray(values, dtype="float64").reshape(tuple(out.size()))
            _plain(out).copy_(torch.from_numpy(values))
        return out

    pinned.__name__ = name
    setattr(owner, name, pinned)


def _pin_dropout(name: str, noise_shape: Callable[[Any], Any]) -> None:
    original = getattr(F, name)

    def pinned(input: Any, p: float = 0.5, training: bool = True, inplace: bool = False) -> Any:
        if not training or not 0 < p < 1:
            return original(input, p, training, inplace)
        noise = input.new_empty(noise_shape(input)).bernoulli_(1 - p) / (1 - p)
        return input.mul_(noise) if inplace else input * noise

    pinned.__name__ = name
    setattr(F, name, pinned)


def _pin_shuffling() -> None:
    sampler: Any = RandomSampler
    original = sampler.__iter__

    def shuffled(self: Any) -> Any:
        size = len(self.data_source)
        if getattr(self, "replacement", False) or len(self) != size:
            return original(self)
        return iter(torch.randperm(size).tolist())

    sampler.__iter__ = shuffled


def install() -> None:
    """Pin torch's draws, and seed Python's and NumPy's generators. Call it once in a process."""
    in_place: Dict[str, Callable[..., Any]] = {
        "uniform_": _uniform,
        "normal_": _normal,
        "bernoulli_": _bernoulli,
        "random_": _integers,
    }
    for cls in TENSOR_CLASSES:
        for name, draw in in_place.items():
            _pin(cls, name, draw, in_place=True)
    for owner in TENSOR_CLASSES + [torch]:
        _pin(owner, "bernoulli", _bernoulli)
        _pin(owner, "multinomial", _multinomial)
    for name in ("rand", "rand_like"):
        _pin(torch, name, lambda out, *_, **__: _uniform(out))
    for name in ("randn", "randn_like"):
        _pin(torch, name, lambda out, *_, **__: _normal(out))
    _pin(torch, "normal", lambda out, *args, **named: _normal(out, *args[:2], **named))
    _pin(torch, "randint", _integers)
    _pin(torch, "randperm", _permutation)
    _pin_shuffling()
    if not REAL_03:  # There, dropout draws through bernoulli_.
        _pin_dropout("dropout", lambda x: x.shape)
        _pin_dropout("dropout2d", lambda x: x.shape[:2] + (1,) * (x.dim() - 2))

    torch.set_num_threads(1)
    rewind()


def rewind() -> None:
    """Start every stream of draws anew."""
    counts.clear()
    torch.manual_seed(0)
    random.seed(0)
    np.random.seed(0)
