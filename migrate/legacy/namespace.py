"""The `torch` package that the user's code imports: 0.3.1's names, and none that came later.

The real package stays as it is in sys.modules, for libraries and for the model itself.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
from typing import Any

import torch

from torch_migrate.legacy import (
    autograd,
    data,
    distributions,
    gaps,
    gradcheck,
    lbfgs,
    optim,
    printing,
    schedulers,
    serialization,
)
from torch_migrate.legacy.dispatch import FUNCTIONS
from torch_migrate.legacy.errors import unmodelled
from torch_migrate.legacy.nn import functional, init, module, plain_layers, recurrent, utils, weighted_layers
from torch_migrate.legacy.ops import creation
from torch_migrate.legacy.packages import Unmodelled, add, add_module
from torch_migrate.legacy.values import KINDS, Parameter, Raw, Tensor, Variable, tensor

_LAYER_FILES = """activation batchnorm container conv distance dropout instancenorm linear loss module normalization
padding pixelshuffle pooling rnn sparse upsampling"""
_SAME = "manual_seed initial_seed get_num_threads set_num_threads Size Generator default_generator is_storage"
_SAME_ON_GPU = "current_device device_count get_device_name get_device_capability current_stream Stream Event stream"
_STORAGES = " ".join(kind + "Storage" for kind in ("", *KINDS))
_ONLY_ON_GPU = "set_device manual_seed manual_seed_all seed seed_all initial_seed synchronize empty_cache init"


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


def build() -> None:
    """Add every module to `packages`, each after its parent."""
    _add_top_level()
    _add_cuda()
    _add_autograd()
    _add_nn()
    _add_optim()
    _add_utils()
    gaps.add_stand_ins()


def _add_top_level() -> None:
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
    late = {"Tensor": creation.default_type, **_types(False), **_from_today(torch, f"{_SAME} {_STORAGES}")}
    add("", FUNCTIONS | storage | rng | top, late)
    add("version", {"__version__": "0.3.1", "cuda": torch.version.cuda})
    add("tensor", {"_TensorBase": Tensor})
    add("functional", {name: FUNCTIONS[name] for name in "split chunk stack unbind btriunpack matmul".split()})
    restoring = _named(serialization.default_restore_location, torch.serialization.SourceChangeWarning)
    add("serialization", storage | restoring | {"DEFAULT_PROTOCOL": 2})
    add("random", rng, _from_today(torch, "manual_seed initial_seed"))
    add("sparse", {}, _types(False, sparse=True))
    add("distributions", distributions.NAMES)
    add("_six", {"string_classes": (str, bytes), "int_classes": int, "imap": map, "PY2": False, "PY3": True})
    add("backends", {})
    for shared in ("backends.cudnn", "multiprocessing", "multiprocessing.pool", "multiprocessing.queue"):
        add_module(shared, importlib.import_module(f"torch.{shared}"))
    # It came later, but stands in for distutils' versions in old code that has had only its Python repaired.
    add_module("torch_version", torch.torch_version)


def _add_cuda() -> None:
    cuda = {name: _if_gpu(name) for name in _ONLY_ON_GPU.split()}
    cuda.update(device=_on_device, device_of=lambda obj: _on_device(obj.get_device() if obj.is_cuda else -1))
    absent = f"{_STORAGES} cudart get_rng_state get_rng_state_all set_rng_state set_rng_state_all".split()
    cuda.update({name: unmodelled(f"torch.cuda.{name}") for name in absent})
    add("cuda", cuda, _types(True) | _from_today(torch.cuda, "is_available " + _SAME_ON_GPU))
    add("cuda.sparse", {}, _types(True, sparse=True))


def _add_autograd() -> None:
    functions = _named(autograd.Function, autograd.InplaceFunction, autograd.once_differentiable)
    add("autograd", _named(Variable, autograd.Function, autograd.backward, autograd.grad, gradcheck.gradcheck))
    add("autograd.variable", _named(Variable))
    add("autograd.function", functions)
    add("autograd.gradcheck", _named(gradcheck.zero_gradients, gradcheck.gradcheck, gradcheck.gradgradcheck))


def _add_nn() -> None:
    layers = plain_layers.LAYERS | weighted_layers.LAYERS | recurrent.LAYERS
    layers |= _named(module.Module, module.Container, module.Sequential, module.ModuleList, module.ParameterList)
    layers |= {name: Unmodelled(f"torch.nn.{name}") for name in ("FractionalMaxPool2d", "CrossMapLRN2d")}
    parallel = _named(module.DataParallel, module.data_parallel)
    public = {name: layer for name, layer in layers.items() if not name.startswith("_")}
    add("nn", public | _named(Parameter, module.DataParallel))
    add("nn.parameter", _named(Parameter))
    add("nn.functional", functional.NAMES)
    add("nn.init", init.NAMES)
    add("nn.modules", public)
    private = _named(module._addindent, plain_layers._assert_no_grad)
    for file in _LAYER_FILES.split():
        add(f"nn.modules.{file}", layers | private | _named(Parameter, recurrent.PackedSequence))
    tuples = {name: _tuple_maker(n) for n, name in enumerate(("_single", "_pair", "_triple", "_quadruple"), 1)}
    add("nn.modules.utils", tuples | {"_ntuple": _tuple_maker})
    add("nn.parallel", parallel)
    add("nn.parallel.data_parallel", parallel)
    helpers = _named(utils.clip_grad_norm, utils.weight_norm, utils.remove_weight_norm)
    helpers |= _named(utils.parameters_to_vector, utils.vector_to_parameters)
    add("nn.utils", helpers)
    for file in ("clip_grad", "weight_norm", "convert_parameters"):
        add(f"nn.utils.{file}", helpers | _named(utils.WeightNorm))
    add("nn.utils.rnn", _named(recurrent.PackedSequence, recurrent.pack_padded_sequence, recurrent.pad_packed_sequence))


def _add_optim() -> None:
    optimizers = optim.NAMES | _named(lbfgs.LBFGS)
    add("optim", optimizers)
    for name, cls in optimizers.items():
        file = "sparse_adam" if name == "SparseAdam" else name.lower()
        add(f"optim.{file}", {name: cls, "Optimizer": optim.Optimizer, "required": optim.required})
    add("optim.lr_scheduler", schedulers.NAMES | {"Optimizer": optim.Optimizer})


def _add_utils() -> None:
    datasets = _named(data.Dataset, data.TensorDataset, data.ConcatDataset)
    samplers = _named(data.Sampler, data.BatchSampler, *data.Sampler.__subclasses__())
    loading = _named(data.DataLoader, data.DataLoaderIter, data.default_collate, data.pin_memory_batch)
    add("utils", {})
    add("utils.data", datasets | _named(data.DataLoader))
    add("utils.data.dataset", datasets | _named(data.Subset, data.random_split))
    add("utils.data.sampler", samplers)
    add("utils.data.dataloader", loading | samplers)
    add_module("utils.hooks", torch.utils.hooks)
