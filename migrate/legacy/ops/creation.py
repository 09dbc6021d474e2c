"""Constructors, random draws, and conversion between types and devices.

Draws go through today's functions by name at each call, with positional arguments, so pinned draws stay pinned.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from torch_migrate.legacy.dispatch import (
    FUNCTIONS,
    Call,
    Inputs,
    add_method,
    floating,
    lift,
    lift_in_place,
    method,
    operation,
    same_type,
    store,
)
from torch_migrate.legacy.errors import unmodelled
from torch_migrate.legacy.ops.shapes import sizes
from torch_migrate.legacy.values import (
    CLASSES,
    KINDS,
    Raw,
    Tensor,
    TensorType,
    Value,
    Variable,
    class_of,
    tensor,
)

_default = [CLASSES[torch.float32, False, False]]


def default_type() -> Any:
    return _default[0]


def set_default_type(wanted: Any) -> None:
    _default[0] = named_type(wanted)


def type_for(dtype: torch.dtype, on_gpu: bool, sparse: bool = False) -> TensorType:
    """Without a GPU, the CUDA types are the CPU types."""
    return CLASSES[dtype, on_gpu and torch.cuda.is_available(), sparse]


def named_type(wanted: Any) -> TensorType:
    for cls in CLASSES.values():
        if wanted is cls or (isinstance(wanted, str) and wanted == cls.old_name):
            return type_for(cls.element, cls.on_gpu, cls.sparse)
    raise TypeError(f"{wanted!r} is not a tensor type")


def _placed(raw: Raw, on_gpu: bool) -> Raw:
    if raw.is_cuda == on_gpu:
        return raw
    return raw.cuda() if on_gpu else raw.cpu()


def _numbers(data: Any, integers: bool) -> Any:
    if isinstance(data, Variable | str):
        raise RuntimeError(f"tried to construct a tensor from a sequence, but found an item of type {type(data)}")
    if isinstance(data, np.ndarray | np.generic | Tensor | Raw):
        data = data.tolist()
    if hasattr(data, "__len__"):
        return [_numbers(item, integers) for item in data]
    if not isinstance(data, int if integers else int | float):
        raise RuntimeError(f"tried to construct a tensor from a sequence, but found an item of type {type(data)}")
    return data


def _dense(cls: TensorType, args: tuple[Any, ...]) -> Raw:
    dtype, first = cls.element, args[0] if args else torch.Size()
    if isinstance(first, torch.Size | int | np.integer):  # Zeros stand in for uninitialised memory.
        return torch.zeros([max(size, 0) for size in sizes(args)] or [0], dtype=dtype)
    if len(args) == 1 and isinstance(first, Tensor | Raw):
        source = Inputs().unwrap(first)
        same_type(torch.empty(0, dtype=dtype), source)
        return source.data  # type: ignore[no-any-return]
    if isinstance(first, torch.TypedStorage):
        return torch.empty(0, dtype=dtype, device=first.device).set_(*args)
    if len(args) > 1 or not hasattr(first, "__len__"):
        raise TypeError(f"{cls.old_name} constructor received an invalid combination of arguments")
    if isinstance(first, np.ndarray) and first.dtype.kind in ("fiu" if dtype.is_floating_point else "iu"):
        return torch.from_numpy(first.astype(torch.empty(0, dtype=dtype).numpy().dtype, copy=False))
    return torch.tensor(
        _numbers(first, not dtype.is_floating_point), dtype=torch.float64 if dtype.is_floating_point else torch.int64
    ).to(dtype)


def _construct(cls: TensorType, *args: Any, device: int | None = None) -> Any:
    if cls.sparse and args and isinstance(args[0], Tensor):
        raw = torch.sparse_coo_tensor(*Inputs().unwrap(args), dtype=cls.element, check_invariants=True)
    else:
        raw = _dense(cls, args).to_sparse() if cls.sparse else _dense(cls, args)
    return tensor(raw.cuda(device) if cls.on_gpu and device is not None else _placed(raw, cls.on_gpu))


add_method("__new__", staticmethod(_construct), (Tensor,))
add_method("new", lambda self, *args, **named: type(self)(*args, **named), (Tensor,))
add_method("storage", lambda self: self._raw._typed_storage(), (Tensor,))
add_method("pin_memory", lambda self: self.clone(), (Tensor,))


def _factory(name: str, make: Call) -> None:
    """`make(dtype, ...)` gives the values; they take the default type, or that of `out`."""

    def create(*args: Any, out: Any = None, **named: Any) -> Any:
        cls = default_type() if out is None else type(out)
        args, named = Inputs().unwrap(args), Inputs().unwrap(named)
        result = tensor(_placed(make(cls.element, *args, **named), cls.on_gpu))
        return result if out is None else store(out, result)

    create.__name__ = name
    FUNCTIONS[name] = create


def _filled(name: str) -> Call:
    return lambda dtype, *shape: getattr(torch, name)(sizes(shape) or [0], dtype=dtype)


def _range(dtype: torch.dtype, start: float, end: float, step: float = 1) -> Raw:
    """It included its end, and could not be empty."""
    if step == 0:
        raise RuntimeError("invalid argument 3: step must be a non-null number")
    if (end - start) * step < 0:
        raise RuntimeError("invalid argument 2: upper bound and larger bound incoherent with step sign")
    count = int((end - start) / step + 1)
    return (start + step * torch.arange(count, dtype=torch.float64)).to(dtype)


def _arange(dtype: torch.dtype, start: float = 0, end: float | None = None, step: float = 1) -> Raw:
    start, end = (0, start) if end is None else (start, end)
    on_a_step = step != 0 and math.fmod(end - start, step) == 0  # Rounding could hide this, and so bring the end in.
    return _range(dtype, start, end - step if on_a_step else end, step)


def _linspace(dtype: torch.dtype, start: float, end: float, steps: int = 100) -> Raw:
    """Counted up from the start in the element type, so the last value could miss the end."""
    if steps < 1 or (steps == 1 and start != end):
        raise RuntimeError("invalid argument 3: invalid number of points")
    first, last = torch.tensor([start, end], dtype=dtype)
    gap: Raw = (last - first) / max(steps - 1, 1)
    return torch.arange(steps, dtype=dtype).mul_(gap).add_(first)


for _name in ("zeros", "ones", "rand", "randn"):
    _factory(_name, _filled(_name))
_factory("arange", _arange)
_factory("range", _range)
_factory("linspace", _linspace)
_factory("logspace", lambda dtype, start, end, steps=100: 10 ** _linspace(dtype, start, end, steps))
_factory("eye", lambda dtype, n, m=None: torch.eye(n, m or n, dtype=dtype))
_factory("randperm", lambda dtype, n: torch.randperm(n))


def from_numpy(ndarray: Any) -> Any:
    if not isinstance(ndarray, np.ndarray):
        raise RuntimeError(f"from_numpy expects an np.ndarray but got {type(ndarray).__name__}")
    if ndarray.dtype.name not in ("float64", "float32", "float16", "int64", "int32", "int16", "uint8"):
        raise RuntimeError(f"can't convert a given np.ndarray to a tensor - it has an invalid type: {ndarray.dtype}")
    return tensor(torch.from_numpy(ndarray))


def _normal(on_variables: bool, means: Any = 0.0, std: Any = 1.0, *, mean: Any = None) -> Any:
    centre, spread = (x.detach() if isinstance(x, Raw) else x for x in (means if mean is None else mean, std))
    if isinstance(centre, Raw) and isinstance(spread, Raw):
        spread = spread.reshape(centre.shape)
    return torch.normal(centre, spread)


FUNCTIONS.update(
    from_numpy=from_numpy,
    normal=lift("normal", _normal),
    zeros_like=lift("zeros_like", lambda on_variables, input: torch.zeros_like(input)),
    ones_like=lift("ones_like", lambda on_variables, input: torch.ones_like(input)),
)


@operation("bernoulli")
def _bernoulli(on_variables: bool, input: Raw) -> Raw:
    return input.detach().bernoulli()


@operation("multinomial")
def _multinomial(on_variables: bool, input: Raw, num_samples: int | None = None, replacement: bool = False) -> Raw:
    if num_samples is None and not on_variables:
        raise TypeError("multinomial received an invalid combination of arguments: num_samples is missing")
    return input.detach().multinomial(1 if num_samples is None else num_samples, bool(replacement))


def _draw(name: str, **defaults: Any) -> None:
    def draw(on_variables: bool, input: Raw, *args: Any, **named: Any) -> None:
        rest = [named.pop(key, default) for key, default in list(defaults.items())[len(args) :]]
        if name in ("uniform_", "normal_"):
            floating(name, input)
        getattr(input, name)(*args, *(value for value in rest if value is not None), **named)

    add_method(name, lift_in_place(name, draw))


_draw("uniform_", **{"from": 0, "to": 1})
_draw("normal_", mean=0, std=1)
_draw("bernoulli_", p=0.5)
_draw("random_", **{"from": None, "to": None})
_draw("log_normal_", mean=1, std=2)
_draw("cauchy_", median=0, sigma=1)
_draw("exponential_", lambd=1)
_draw("geometric_", p=None)


def _converted(self: Value, dtype: torch.dtype, on_gpu: bool) -> Any:
    if self._raw.dtype == dtype and self.is_cuda == on_gpu:
        return self
    inputs = Inputs()
    raw = inputs.unwrap(self)
    if raw.is_floating_point() and dtype == torch.uint8:
        raw = raw.long()  # Negative values wrapped around.
    return inputs.wrap(inputs.run(lambda: _placed(raw.to(dtype), on_gpu)))


@method("type")
def _type(self: Value, new_type: Any = None, non_blocking: bool = False) -> Any:
    if new_type is None:
        if isinstance(self, Variable):
            raise TypeError("type() missing 1 required positional argument: 't'")
        return class_of(self._raw).old_name
    cls = named_type(new_type)
    return _converted(self, cls.element, cls.on_gpu)


@method("type_as")
def _type_as(self: Value, tensor: Any) -> Any:
    other = Inputs().unwrap(tensor)
    return _converted(self, other.dtype, other.is_cuda)


@method("cuda")
def _cuda(self: Value, device: int | None = None, non_blocking: bool = False, **named: Any) -> Any:
    if set(named) - {"async"}:
        raise TypeError(f"cuda() got an unexpected keyword argument {sorted(named)[0]!r}")
    if device is None or device < 0 or not torch.cuda.is_available():
        return _converted(self, self._raw.dtype, torch.cuda.is_available())
    inputs = Inputs()
    return inputs.wrap(inputs.run(inputs.unwrap(self).cuda, device))


@method("share_memory_", on=(Tensor,))
def _share_memory(self: Any) -> Any:
    self._raw.share_memory_()
    return self


@method("apply_", on=(Tensor,))
def _apply(self: Any, callable: Call) -> Any:
    self._raw.apply_(callable)
    return self


@method("map_", on=(Tensor,))
def _map(self: Any, tensor: Any, callable: Call) -> Any:
    self._raw.map_(tensor._raw, callable)
    return self


def _cast(dtype: torch.dtype) -> Call:
    return lambda self: _converted(self, dtype, self.is_cuda)


for _kind, _dtype in KINDS.items():
    add_method(_kind.lower(), _cast(_dtype))
add_method("cpu", lambda self: _converted(self, self._raw.dtype, False))
for _name in ("map2_", "storage_type", "_sparse_mask"):
    add_method(_name, unmodelled(f"Tensor.{_name}"), (Tensor,))
