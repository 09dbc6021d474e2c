"""An imitated GPU, for machines that have none.

All arithmetic stays on the CPU. Only placement is imitated: a storage is marked as being on the GPU, and an operation
that mixes devices raises. This is not CUDA, and says nothing about its kernels. It needs torch 2.
"""

import contextlib
import types
from typing import Any, Callable, Dict, List, Optional

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

GPU = torch.device("cuda", 0)
KINDS = ("Float", "Double", "Half", "Long", "Int", "Short", "Char", "Byte", "Bool")
# These take tensors from anywhere, and their result is where their first argument is.
FOLLOW_FIRST = {"copy_", "view_as", "expand_as", "reshape_as", "resize_as_", "new_tensor", "_pack_padded_sequence"}
FOLLOW_FIRST |= {"_pad_packed_sequence", "tensor_split"}
UNCHECKED = {"__set__", "_has_compatible_shallow_copy_type", "backward", "device", "_parse_to", "is_same_size"}
# Their lengths stay on the CPU.
WITH_LENGTHS = {"lstm", "gru", "rnn_tanh", "rnn_relu", "ctc_loss"}
_Tensor: Any = torch.Tensor
_device: Any = torch.device


class PlacementError(RuntimeError):
    pass


def _tensors(tree: Any) -> List[Any]:
    return [x for x in tree_leaves(tree) if issubclass(type(x), _Tensor)]


def _storage(x: Any) -> Any:
    with torch._C.DisableTorchFunction():
        return (torch._C.TensorBase._values(x) if x.is_sparse else x).untyped_storage()


def on_gpu(x: Any) -> bool:
    return hasattr(_storage(x), "on_imitated_gpu")


def _has_dimensions(x: Any) -> bool:
    with torch._C.DisableTorchFunction():
        return bool(torch._C.TensorBase.dim(x))


def mark(tree: Any) -> Any:
    for x in _tensors(tree):
        _storage(x).on_imitated_gpu = True
    return tree


def _names_gpu(x: Any) -> bool:
    return type(x) in (str, _device) and str(x).split(":")[0] == "cuda"


def _names_device(x: Any) -> bool:
    return type(x) is _device or _names_gpu(x) or (type(x) is str and x == "cpu")


def _place(out: Any, wanted: bool, given: List[Any]) -> Any:
    if not issubclass(type(out), _Tensor):
        return out
    if on_gpu(out) != wanted and any(_storage(out) is _storage(x) for x in given):
        out = torch._C.TensorBase.clone(out)
    return mark(out) if wanted else out


class ImitatedGpu(TorchFunctionMode):
    def __init__(self, on_first_use: Optional[Callable[[], None]] = None, strict: bool = True) -> None:
        super().__init__()
        self._on_first_use, self._strict = on_first_use, strict

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Optional[Dict[str, Any]] = None) -> Any:
        kwargs, name = dict(kwargs or {}), getattr(func, "__name__", "")
        if name in UNCHECKED:
            return func(*args, **kwargs)
        given = _tensors([args, kwargs])
        if name in ("pin_memory", "record_stream"):
            return args[0]
        if kwargs.get("pin_memory"):
            kwargs["pin_memory"] = False
        if name == "type":
            return self._type(func, args, kwargs)
        if type(kwargs.get("device")) is int:
            kwargs["device"] = GPU
        if name == "to" and len(args) > 1 and type(args[1]) is int:
            args = (args[0], GPU, *args[2:])
        devices = [x for x in [*args, *kwargs.values()] if _names_device(x)]
        if devices or name in ("cuda", "cpu", "to", "type_as"):
            wanted = name == "cuda" or (_names_gpu(devices[0]) if devices else name != "cpu" and on_gpu(given[-1]))
            args, kwargs = tree_map(lambda x: "cpu" if _names_gpu(x) else x, (args, kwargs))
            return _place(args[0] if name == "cuda" else func(*args, **kwargs), wanted, given)
        if not any(map(on_gpu, given)):
            return func(*args, **kwargs)
        return self._compute(func, name, args, kwargs, given)

    def _type(self, func: Any, args: Any, kwargs: Dict[str, Any]) -> Any:
        target = args[1] if len(args) > 1 else kwargs.get("dtype")
        if target is None:
            return func(args[0]).replace("torch.", "torch.cuda.") if on_gpu(args[0]) else func(args[0])
        if isinstance(target, torch.dtype):
            return _place(func(args[0], target), on_gpu(args[0]), [args[0]])
        if isinstance(target, str):
            return _place(func(args[0], target.replace(".cuda.", ".")), ".cuda." in target, [args[0]])
        if getattr(target, "is_cuda", False) is True:
            return _place(func(args[0], target.dtype), True, [args[0]])
        return _place(func(*args, **kwargs), False, [args[0]])

    def _compute(self, func: Any, name: str, args: Any, kwargs: Dict[str, Any], given: List[Any]) -> Any:
        attribute = func.__self__.__name__ if name == "__get__" else name
        answers = {"device": GPU, "is_cuda": True, "is_cpu": False, "get_device": 0}
        if attribute in answers:
            return answers[attribute]
        if name in ("numpy", "__array__") and not kwargs.get("force"):
            raise PlacementError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")
        if name in FOLLOW_FIRST:
            out = func(*args, **kwargs)
            mark(_tensors(out)[:1] if on_gpu(given[0]) else [])
            return out
        checked = [x for x in given if _has_dimensions(x)]  # A 0-d tensor may come from the CPU.
        if name in WITH_LENGTHS:
            checked = [x for x in checked if x.is_floating_point()]
        elif name in ("__getitem__", "__setitem__", "index_put_", "index_put"):
            if on_gpu(args[0]):
                checked = []  # So may an index.
            elif name == "__setitem__" and not any(map(on_gpu, _tensors(args[1]))):
                return func(*args, **kwargs)  # It is a copy.
            elif not any(map(on_gpu, checked)):
                return func(*args, **kwargs)
        if self._strict and not all(map(on_gpu, checked)):
            raise PlacementError(f"Expected all tensors to be on the same device, but {name} got both cuda:0 and cpu")
        if self._on_first_use and name != "__get__":
            first_use, self._on_first_use = self._on_first_use, None
            first_use()
        out = func(*args, **kwargs)
        mark([x for x in _tensors(out) if not any(x is scalar for scalar in given)])
        return out


def _tensor_type(kind: str) -> type:
    on_cpu = getattr(torch, kind + "Tensor")

    class Type(type):
        def __call__(cls, *args: Any, **named: Any) -> Any:
            named.pop("device", None)
            return _place(on_cpu(*args, **named), True, _tensors(args))

        def __instancecheck__(cls, value: Any) -> bool:
            return issubclass(type(value), _Tensor) and value.dtype == on_cpu.dtype and on_gpu(value)

    return Type(kind + "Tensor", (), {"is_cuda": True, "dtype": on_cpu.dtype, "__module__": "torch.cuda"})


def _keep_placement_in_checkpoints() -> None:
    def tag(storage: Any) -> Optional[str]:
        return "cuda:0" if hasattr(getattr(storage, "_untyped_storage", storage), "on_imitated_gpu") else None

    def restore(storage: Any, location: str) -> Any:
        if not _names_gpu(location):
            return None
        getattr(storage, "_untyped_storage", storage).on_imitated_gpu = True
        return storage

    torch.serialization.register_package(1, tag, restore)


def _use_one_device_in_data_parallel() -> None:
    def __init__(self: Any, module: Any, device_ids: Any = None, output_device: Any = None, dim: int = 0) -> None:
        torch.nn.Module.__init__(self)
        self.module, self.device_ids, self.output_device, self.dim = module.cuda(), [0], 0, dim

    def forward(self: Any, *args: Any, **named: Any) -> Any:
        args, named = tree_map(lambda x: x.cuda() if issubclass(type(x), _Tensor) else x, (args, named))
        return self.module(*args, **named)

    parallel: Any = torch.nn.DataParallel
    parallel.__init__, parallel.forward = __init__, forward


def _stay_on_during_backward() -> None:
    """Hooks and custom Functions may ask for the GPU too. autograd's own tensors are unmarked, so nothing raises."""
    autograd: Any = torch.autograd
    original = autograd._engine_run_backward

    def run_backward(*args: Any, **named: Any) -> Any:
        with ImitatedGpu(strict=False):
            return original(*args, **named)

    autograd._engine_run_backward = run_backward


def install(on_first_use: Callable[[], None]) -> None:
    """For the rest of the process, this thread sees one GPU."""
    answers: Dict[str, Any] = dict.fromkeys(
        ("_lazy_init", "init", "set_device", "manual_seed", "manual_seed_all", "synchronize", "empty_cache")
    )
    answers.update(is_available=True, device_count=1, current_device=0, is_current_stream_capturing=False)
    answers.update(get_device_name="imitated GPU", memory_allocated=0, max_memory_allocated=0)
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *_, _answer=answer, **__: _answer)
    cuda: Any = torch.cuda
    cuda.device = cuda.device_of = lambda *_: contextlib.ExitStack()
    cuda.get_device_properties = lambda *_: types.SimpleNamespace(name="imitated GPU", total_memory=1 << 34)
    # A build for CUDA takes `is_available` at its word, and an optimizer then asks the driver about its stream.
    accelerator: Any = torch.accelerator
    accelerator.current_stream = lambda *_, **__: types.SimpleNamespace(is_capturing=lambda: False)
    torch.backends.cudnn.is_acceptable = lambda tensor: False
    for kind in KINDS:
        setattr(torch.cuda, kind + "Tensor", _tensor_type(kind))
    _keep_placement_in_checkpoints()
    _use_one_device_in_data_parallel()
    _stay_on_during_backward()
    mode: Any = ImitatedGpu(on_first_use)
    mode.__enter__()
