"""The `torch` package that the user's code imports: 0.3.1's names, and none that came later.

The real package stays as it is in sys.modules, for libraries and for the model itself.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import types
from typing import Any

import torch

from torch_migrate.legacy import autograd, optim, printing, schedulers, serialization
from torch_migrate.legacy.dispatch import FUNCTIONS
from torch_migrate.legacy.errors import refuse, unmodelled
from torch_migrate.legacy.nn import functional, init, module, plain_layers, recurrent, utils, weighted_layers
from torch_migrate.legacy.ops import creation
from torch_migrate.legacy.values import KINDS, Parameter, Raw, Tensor, Variable, tensor

# Each of these can be imported; using anything in it raises NotModelled.
UNMODELLED_PACKAGES = """_C _thnn _utils autograd._functions autograd.profiler contrib cuda.comm cuda.nccl cuda.nvtx
cuda.profiler cuda.streams distributed jit legacy nn._functions nn.backends nn.parallel.distributed
nn.parallel.parallel_apply nn.parallel.replicate nn.parallel.scatter_gather onnx utils.backcompat utils.data.distributed
utils.dlpack utils.ffi utils.model_zoo utils.serialization utils.trainer"""
_LAYER_FILES = """activation batchnorm container conv distance dropout instancenorm linear loss module normalization
padding pixelshuffle pooling rnn sparse upsampling"""
_SAME = "manual_seed initial_seed get_num_threads set_num_threads Size Generator default_generator is_storage"
_SAME_ON_GPU = "current_device device_count get_device_name get_device_capability current_stream Stream Event stream"
_ONLY_ON_GPU = "set_device manual_seed manual_seed_all seed seed_all initial_seed synchronize empty_cache init"


class Package(types.ModuleType):
    """A module with names that are looked up at each use."""

    def __getattr__(self, name: str) -> Any:
        late = vars(self).get("_late", {})
        if name in late:
            return late[name]()
        if name == "__all__":
            return [key for key in (*vars(self), *late) if not key.startswith("_")]
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


class Unmodelled(Package):
    """A part of torch 0.3 whose names may be imported but not called or subclassed."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return Unmodelled(f"{self.__name__}.{name}")

    def __call__(self, *_: object, **__: object) -> Any:
        refuse(self.__name__)

    def __mro_entries__(self, bases: object) -> Any:
        refuse(self.__name__)


def _typename(o: Any) -> str:
    if isinstance(o, Tensor):
        return type(o).old_name
    if isinstance(o, Variable):
        return "torch.nn.parameter.Parameter" if isinstance(o, Parameter) else "torch.autograd.variable.Variable"
    return str(torch.typename(o))


def _from_today(owner: Any, names: str) -> dict[str, Any]:
    return {name: functools.partial(getattr, owner, name) for name in names.split()}


def _types(on_gpu: bool, sparse: bool = False) -> dict[str, Any]:
    return {k + "Tensor": functools.partial(creation.type_for, dtype, on_gpu, sparse) for k, dtype in KINDS.items()}


def _if_gpu(name: str) -> Any:
    return lambda *args: getattr(torch.cuda, name)(*args) if torch.cuda.is_available() else None


def _on_device(idx: int) -> Any:
    return torch.cuda.device(idx) if torch.cuda.is_available() else contextlib.nullcontext()


def _named(*things: Any) -> dict[str, Any]:
    return {thing.__name__: thing for thing in things}


def _tuple_maker(count: int) -> Any:
    return functools.partial(weighted_layers.repeated, count=count)


@functools.cache
def packages() -> dict[str, Any]:
    """Every module by its dotted name."""
    from torch_migrate.legacy import data, distributions  # They call back into the old `torch`.

    found: dict[str, Any] = {}

    def add(path: str, names: dict[str, Any], late: dict[str, Any] | None = None, made: Any = None) -> None:
        name = f"torch.{path}".rstrip(".")
        if made is None:
            made = Package(name)
            vars(made).update(names, _late=late or {})
        found[name] = made
        parent, _, last = name.rpartition(".")
        if parent and last not in vars(found[parent]):  # As then, a function may hide the module of its name.
            setattr(found[parent], last, made)

    storage = {"save": serialization.save, "load": serialization.load}
    rng = {
        "get_rng_state": lambda: tensor(torch.get_rng_state()),
        "set_rng_state": lambda new_state: torch.set_rng_state(new_state._raw),
    }
    top = {
        "__version__": "0.3.1",
        "is_tensor": lambda obj: isinstance(obj, Tensor | Raw),
        "typename": _typename,
        "set_default_tensor_type": creation.set_default_type,
        "set_printoptions": printing.set_printoptions,
        "_TensorBase": Tensor,
    }
    storages = " ".join(kind + "Storage" for kind in ("", *KINDS))
    late = {"Tensor": creation.default_type, **_types(False), **_from_today(torch, f"{_SAME} {storages}")}
    add("", FUNCTIONS | storage | rng | top, late)
    add("version", {"__version__": "0.3.1", "cuda": torch.version.cuda})
    add("tensor", {"_TensorBase": Tensor})
    delattr(found["torch"], "tensor")  # Code that probes for today's torch.tensor must not find a module.
    add("serialization", storage)
    add("random", rng, _from_today(torch, "manual_seed initial_seed"))
    add("sparse", {}, _types(False, sparse=True))
    add("distributions", distributions.NAMES)
    add("_six", {"string_classes": (str, bytes), "int_classes": int})
    add("backends", {})
    for shared in ("backends.cudnn", "multiprocessing"):
        add(shared, {}, made=importlib.import_module(f"torch.{shared}"))

    cuda = {name: _if_gpu(name) for name in _ONLY_ON_GPU.split()}
    cuda.update(device=_on_device, device_of=lambda obj: _on_device(obj.get_device() if obj.is_cuda else -1))
    absent = [
        *storages.split(),
        "cudart",
        *(f"{verb}_rng_state{end}" for verb in ("get", "set") for end in ("", "_all")),
    ]
    cuda.update({name: unmodelled(f"torch.cuda.{name}") for name in absent})
    add("cuda", cuda, _types(True) | _from_today(torch.cuda, "is_available " + _SAME_ON_GPU))
    add("cuda.sparse", {}, _types(True, sparse=True))

    functions = _named(autograd.Function, autograd.InplaceFunction, autograd.once_differentiable)
    missing = {n: Unmodelled(f"torch.autograd.{n}") for n in ("gradcheck", "StochasticFunction", "NestedIOFunction")}
    add("autograd", _named(Variable, autograd.Function, autograd.backward, autograd.grad) | missing)
    add("autograd.variable", _named(Variable))
    add("autograd.function", functions)
    zero_gradients = lambda x: module.clear_gradients([x] if isinstance(x, Variable) else x)  # noqa: E731
    add("autograd.gradcheck", {"zero_gradients": zero_gradients, "gradcheck": missing["gradcheck"]})

    layers = plain_layers.LAYERS | weighted_layers.LAYERS | recurrent.LAYERS
    layers |= _named(module.Module, module.Container, module.Sequential, module.ModuleList, module.ParameterList)
    layers |= {name: Unmodelled(f"torch.nn.{name}") for name in ("FractionalMaxPool2d", "CrossMapLRN2d")}
    parallel = _named(module.DataParallel, module.data_parallel)
    public = {name: layer for name, layer in layers.items() if name[0] != "_"}
    add("nn", public | _named(Parameter, module.DataParallel))
    add("nn.parameter", _named(Parameter))
    add("nn.functional", functional.NAMES)
    add("nn.init", init.NAMES)
    add("nn.modules", public)
    for file in _LAYER_FILES.split():
        add(f"nn.modules.{file}", layers | _named(Parameter, recurrent.PackedSequence))
    tuples = {name: _tuple_maker(n) for n, name in enumerate(("_single", "_pair", "_triple", "_quadruple"), 1)}
    add("nn.modules.utils", tuples | {"_ntuple": _tuple_maker})
    add("nn.parallel", parallel | {"DistributedDataParallel": Unmodelled("torch.nn.parallel.DistributedDataParallel")})
    add("nn.parallel.data_parallel", parallel)
    helpers = _named(utils.clip_grad_norm, utils.weight_norm, utils.remove_weight_norm)
    helpers |= _named(utils.parameters_to_vector, utils.vector_to_parameters)
    add("nn.utils", helpers)
    for file in ("clip_grad", "weight_norm", "convert_parameters"):
        add(f"nn.utils.{file}", helpers | _named(utils.WeightNorm))
    add("nn.utils.rnn", _named(recurrent.PackedSequence, recurrent.pack_padded_sequence, recurrent.pad_packed_sequence))

    add("optim", optim.NAMES)
    for name, cls in optim.NAMES.items():
        file = "sparse_adam" if name == "SparseAdam" else name.lower()
        add(f"optim.{file}", {name: cls, "Optimizer": optim.Optimizer, "required": optim.required})
    add("optim.lr_scheduler", schedulers.NAMES | {"Optimizer": optim.Optimizer})

    datasets = _named(data.Dataset, data.TensorDataset, data.ConcatDataset)
    samplers = _named(data.Sampler, data.BatchSampler, *data.Sampler.__subclasses__())
    loading = _named(data.DataLoader, data.DataLoaderIter, data.default_collate, data.pin_memory_batch)
    add("utils", {})
    add("utils.data", datasets | _named(data.DataLoader))
    add("utils.data.dataset", datasets)
    add("utils.data.sampler", samplers)
    add("utils.data.dataloader", loading | samplers)
    add("utils.hooks", {}, made=torch.utils.hooks)
    for path in UNMODELLED_PACKAGES.split():
        add(path, {}, made=Unmodelled(f"torch.{path}"))
    return found


def old_torch() -> Any:
    return packages()["torch"]


def find(name: str) -> Any:
    """The module that `import name` gave."""
    known = packages()
    if name in known:
        return known[name]
    parent, _, last = name.rpartition(".")
    if isinstance(find(parent), Unmodelled):
        return getattr(find(parent), last)
    raise ModuleNotFoundError(f"No module named {name!r} in torch 0.3.1", name=name)
