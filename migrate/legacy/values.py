"""The old Tensor and Variable: two unrelated types, each holding one of today's tensors in `_raw`.

They wrap rather than subclass, so that torch itself, and whatever watches it, only ever sees ordinary tensors.
`_raw` is never 0-d and never bool, and an empty one has shape (0,). The operations are attached by `ops`.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from torch_migrate.legacy import old_numpy, printing
from torch_migrate.legacy.packages import old_torch

Raw = torch.Tensor

KINDS = {
    "Float": torch.float32,
    "Double": torch.float64,
    "Half": torch.float16,
    "Long": torch.int64,
    "Int": torch.int32,
    "Short": torch.int16,
    "Char": torch.int8,
    "Byte": torch.uint8,
}


def normalised(raw: Raw) -> Raw:
    """The nearest thing to `raw` that 0.3 could hold."""
    if raw.dtype == torch.bool:
        raw = raw.to(torch.uint8)
    if raw.is_sparse:
        return raw
    if raw.dim() == 0:
        return raw.unsqueeze(0)
    return raw.reshape(0) if raw.dim() > 1 and raw.numel() == 0 else raw


class Value:
    """What Tensor and Variable have in common."""

    _raw: Raw

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def size(self, dim: int | None = None) -> Any:
        shape = self._raw.shape if self._raw.numel() else torch.Size()
        if dim is None:
            return shape
        if not -len(shape) <= dim < len(shape):
            raise RuntimeError(f"dimension {dim} out of range of {len(shape)}D tensor")
        return shape[dim]

    def dim(self) -> int:
        return len(self.size())

    def numel(self) -> int:
        return self._raw.numel()

    ndimension, nelement = dim, numel

    @property
    def shape(self) -> Any:
        return self.size()

    @property
    def is_cuda(self) -> bool:
        return self._raw.is_cuda

    @property
    def is_sparse(self) -> bool:
        return self._raw.is_sparse

    def __len__(self) -> int:
        return self._raw.shape[0]

    def __iter__(self) -> Iterator[Any]:
        me: Any = self
        return (me[i] for i in range(len(self)))

    def __hash__(self) -> int:
        return id(self)

    def __bool__(self) -> bool:
        if self.numel():
            raise RuntimeError(f"bool value of non-empty {class_of(self._raw).old_name} objects is ambiguous")
        return False

    def __float__(self) -> float:
        return float(self._only())

    def __int__(self) -> int:
        return int(self._only())

    def _only(self) -> float:
        if self.numel() != 1:
            raise TypeError("only 1-element tensors can be converted to Python scalars")
        return self._raw.detach().item()


class TensorType(type):
    """The type of torch.FloatTensor and its siblings."""

    old_name = "torch._TensorBase"
    element: torch.dtype
    on_gpu = False
    sparse = False

    def __repr__(cls) -> str:
        return f"<class '{cls.old_name}'>"

    @property
    def is_cuda(cls) -> bool:
        return cls.on_gpu


class Tensor(Value, metaclass=TensorType):
    __array_priority__ = 1000  # A NumPy scalar on the left must not widen the type, as NumPy 2 would.
    _owners: weakref.WeakValueDictionary[int, Variable] | None = None

    def _rebind(self, raw: Raw) -> Tensor:
        """Change size or storage in place. A Variable holds this very object, so it changes too."""
        self._raw = normalised(raw)
        for owner in list((self._owners or {}).values()):
            if owner._data is self:
                owner._raw.data = self._raw
        return self

    @property
    def data(self) -> Any:
        raise RuntimeError("cannot call .data on a torch.Tensor: did you intend to use autograd.Variable?")

    @property
    def _cdata(self) -> int:
        """The address of the C tensor, which no other live Tensor had."""
        return id(self)

    def tolist(self) -> list[Any]:
        return self._raw.tolist()

    def numpy(self) -> Any:
        if not self.numel():
            return np.empty(0, self._raw.cpu().numpy().dtype)
        return old_numpy.as_old(self._raw.numpy())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self._raw.cpu().numpy(), dtype=dtype, copy=copy or None)

    def __array_wrap__(self, array: Any, context: object = None, return_scalar: bool = False) -> Any:
        return array.item() if array.ndim == 0 else tensor(torch.from_numpy(array))

    def __reduce__(self) -> tuple[Any, ...]:
        return tensor, (self._raw,)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.set_(*state)

    def __repr__(self) -> str:
        return printing.describe(self._raw, type(self).old_name)


def _make_class(kind: str, on_gpu: bool, sparse: bool) -> TensorType:
    folders = []
    if on_gpu:
        folders.append("cuda")
    if sparse:
        folders.append("sparse")
    name = ".".join(["torch", *folders, kind + "Tensor"])
    key = "".join(folder.capitalize() for folder in folders) + kind + "Tensor"
    fields = {"old_name": name, "element": KINDS[kind], "on_gpu": on_gpu, "sparse": sparse}
    made = TensorType(kind + "Tensor", (Tensor,), {"__module__": __name__, "__qualname__": key, **fields})
    globals()[key] = made  # Programs pickle these classes, in saved options.
    return made


CLASSES = {
    (dtype, on_gpu, sparse): _make_class(kind, on_gpu, sparse)
    for kind, dtype in KINDS.items()
    for on_gpu in (False, True)
    for sparse in (False, True)
}


def class_of(raw: Raw) -> TensorType:
    found = CLASSES.get((raw.dtype, raw.is_cuda, raw.is_sparse))
    if found is None:
        raise TypeError(f"torch 0.3 had no tensors of {raw.dtype}")
    return found


def tensor(raw: Raw) -> Any:
    raw = normalised(raw.detach() if raw.requires_grad else raw)
    cls: Any = class_of(raw)
    made = object.__new__(cls)
    made._raw = raw
    return made


class Variable(Value):
    __array_ufunc__ = None
    _data: Tensor | None = None
    _gradient: Variable | None = None
    _volatile = False
    _integer_requires_grad = False  # 0.3 let an integer Variable carry the flag.

    def __new__(cls, *_: Any, **__: Any) -> Variable:
        return object.__new__(cls)

    def __init__(self, data: Any = None, requires_grad: bool = False, volatile: bool = False) -> None:
        data = tensor(torch.empty(0)) if data is None else _require_tensor(data)
        if volatile and requires_grad:
            raise ValueError("Variable can't be volatile and require_grad at the same time!")
        self._raw = data._raw.data  # `.data` has a version counter of its own: writes to the Tensor go unseen.
        self._hold(data)
        self._volatile = bool(volatile)
        self.requires_grad = bool(requires_grad)

    def _hold(self, data: Tensor) -> Tensor:
        if data._owners is None:
            data._owners = weakref.WeakValueDictionary()
        data._owners[id(self)] = self
        self._data = data
        return data

    def _rebind(self, raw: Raw) -> Variable:
        self._raw, self._data = normalised(raw), None
        return self

    @property
    def data(self) -> Any:
        if self._data is not None:
            return self._data
        return self._hold(tensor(self._raw if self.is_sparse else self._raw.data))  # A sparse alias would miss writes.

    @data.setter
    def data(self, value: Any) -> None:
        self._raw.data = self._hold(_require_tensor(value))._raw

    @property
    def requires_grad(self) -> bool:
        return self._raw.requires_grad or self._integer_requires_grad

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        if self._raw.is_floating_point():
            self._raw.requires_grad = bool(value)
        else:
            self._integer_requires_grad = bool(value)

    @property
    def volatile(self) -> bool:
        return self._volatile

    @volatile.setter
    def volatile(self, value: bool) -> None:
        if not self.is_leaf:
            raise RuntimeError("volatile can only be set on leaf variables")
        self._volatile = bool(value)

    @property
    def is_leaf(self) -> bool:
        return self._raw.is_leaf

    @property
    def grad_fn(self) -> Any:
        return self._raw.grad_fn

    @property
    def grad(self) -> Any:
        raw = self._raw.grad if self._raw.is_leaf or self._raw.retains_grad else None
        if raw is None:
            return None
        if self._gradient is None or self._gradient._raw is not raw:
            self._gradient = variable(raw, volatile=not raw.requires_grad)
        return self._gradient

    @grad.setter
    def grad(self, value: Any) -> None:
        if value is not None and not isinstance(value, Variable):
            raise RuntimeError(f"expected Variable or None (got {type(value).__name__})")
        self._raw.grad = None if value is None else value._raw
        self._gradient = value

    _grad = grad

    def backward(
        self,
        gradient: Any = None,
        retain_graph: bool | None = None,
        create_graph: bool | None = None,
        retain_variables: bool | None = None,
    ) -> None:
        # Through the old package, where the program may have replaced it.
        old_torch().autograd.backward(self, gradient, retain_graph, create_graph, retain_variables)

    def detach(self) -> Any:
        return variable(self._raw.detach(), self._volatile)

    def detach_(self) -> None:
        self._raw = self._raw.detach()

    def retain_grad(self) -> None:
        if not self.is_leaf:
            self._raw.retain_grad()

    def register_hook(self, hook: Callable[[Any], Any]) -> Any:
        if self._volatile:
            raise RuntimeError("cannot register a hook on a volatile variable")

        def on_gradient(raw: Raw) -> Any:
            result = hook(gradient(raw))
            return result._raw if isinstance(result, Value) else result

        register: Any = self._raw.register_hook
        return register(on_gradient)

    def reinforce(self, reward: object) -> None:
        raise RuntimeError("reinforce() was removed.\nUse torch.distributions instead.")

    def __deepcopy__(self, memo: dict[int, object]) -> Variable:
        if not self.is_leaf:
            raise RuntimeError("Only Variables created explicitly by the user support the deepcopy protocol")
        return _restore(type(self), self.data.clone(), self.requires_grad, self._volatile)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self.data, self.requires_grad, self._volatile)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        """From a real release's pickle. The earliest ones also kept the data and the gradient in the state."""
        if len(state) == 5:
            self.data, state = state[0], state[3:]
        self.requires_grad, self._volatile = state[:2]

    def __repr__(self) -> str:
        return f"{'Parameter' if isinstance(self, Parameter) else 'Variable'} containing:{self.data!r}"


class Parameter(Variable):
    def __init__(self, data: Any = None, requires_grad: bool = True) -> None:
        super().__init__(data, requires_grad)


def variable(raw: Raw, volatile: bool = False) -> Any:
    """Wrap `raw` with its history."""
    made = object.__new__(Variable)
    made._raw, made._volatile = normalised(raw), volatile
    return made


def gradient(raw: Raw | None) -> Any:
    """A gradient during the backward pass: volatile, unless a graph is being made of that pass."""
    return None if raw is None else variable(raw, volatile=not torch.is_grad_enabled())


def _restore(cls: type[Variable], data: Tensor, requires_grad: bool, volatile: bool) -> Variable:
    made = object.__new__(cls)
    Variable.__init__(made, data, requires_grad)
    made._volatile = volatile
    return made


def _require_tensor(data: Any) -> Tensor:
    if isinstance(data, Raw):  # From a library that runs on today's torch.
        data = tensor(data)
    if not isinstance(data, Tensor):
        raise RuntimeError(f"Variable data has to be a tensor, but got {type(data).__name__}")
    return data
