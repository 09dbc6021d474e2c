"""Read tensors alike on torch 0.3, on later releases, and under the built-in 0.3 semantics."""

import contextlib
from typing import Any, Callable, Iterator, Tuple

import numpy as np
import torch
from torch.autograd import Variable

REAL_03 = torch.__version__.startswith("0.3")
_Tensor: Any = torch.Tensor
_Variable: Any = Variable
_is_tensor: Any = torch.is_tensor
_base: Any = getattr(torch._C, "TensorBase", None) or getattr(torch._C, "_TensorBase", None)


def _as_it_is(value: Any) -> Any:
    return value


unwrap: Callable[[Any], Any] = _as_it_is
_classes: Tuple[Any, ...] = (_Tensor,)
_modules: Tuple[Any, ...] = (torch.nn.Module,)


def admit(wrappers: Tuple[Any, ...], opener: Callable[[Any], Any], module: Any) -> None:
    """Also read these wrappers, each of which holds a tensor that `opener` takes out, and their kind of module."""
    global unwrap, _classes, _modules
    unwrap, _classes, _modules = opener, _classes + wrappers, _modules + (module,)


def is_module(value: Any) -> bool:
    return issubclass(type(value), _modules)


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """Step outside the imitated GPU and any tensor subclass."""
    with getattr(torch._C, "DisableTorchFunction", contextlib.ExitStack)():
        yield


def is_tensor(value: Any) -> bool:
    if REAL_03:
        return issubclass(type(value), _Variable) or bool(_is_tensor(value))
    return issubclass(type(value), _classes)  # isinstance would believe a mock, and run a proxy's code.


def dtype_of(tensor: Any, array: Any) -> str:
    if REAL_03:
        return str(array.dtype)
    with unobserved():
        return str(unwrap(tensor).dtype).replace("torch.", "")


def to_array(tensor: Any) -> Any:
    """A copy, since a tensor that has shared its memory with NumPy can never be resized again."""
    if REAL_03:
        tensor = tensor.data if isinstance(tensor, _Variable) else tensor
        tensor = tensor.to_dense() if tensor.is_sparse else tensor
        if not tensor.numel():
            return np.zeros(0, "float32")
        return (tensor.float() if "Half" in tensor.type() else tensor).cpu().clone().numpy()
    with unobserved():
        tensor = _base.detach(unwrap(tensor))
        tensor = (tensor.to_dense() if tensor.is_sparse else tensor).cpu()
        if "bfloat" in str(tensor.dtype):
            tensor = tensor.float()
        return tensor.clone().numpy()


def gradient_of(tensor: Any) -> Any:
    """None unless it is a leaf that has one."""
    if REAL_03:
        return tensor.grad if isinstance(tensor, _Variable) else None
    with unobserved():
        tensor = unwrap(tensor)
        return _base.grad.__get__(tensor) if _base.is_leaf.__get__(tensor) else None


def requires_grad(tensor: Any) -> bool:
    with unobserved():
        return bool(getattr(unwrap(tensor), "requires_grad", False))
