"""What torch 0.3.1 had and the model lacks.

Each can be imported, and raises NotModelled when it is used. An ImportError or an AttributeError would say, falsely,
that the program crashed on 0.3.1.
"""

from __future__ import annotations

from torch_migrate.legacy.errors import unmodelled
from torch_migrate.legacy.packages import Unmodelled, add_module, find

PACKAGES = """_C _tensor_str _thnn _utils autograd._functions autograd.profiler autograd.stochastic_function contrib
cuda.comm cuda.error cuda.nccl cuda.nvtx cuda.profiler cuda.random cuda.streams distributed for_onnx jit legacy
nn._functions nn.backends nn.parallel._functions nn.parallel.distributed nn.parallel.parallel_apply
nn.parallel.replicate nn.parallel.scatter_gather onnx storage utils.backcompat utils.data.distributed utils.dlpack
utils.ffi utils.model_zoo utils.serialization utils.trainer"""

NAMES = {
    "torch": "_StorageBase zero",
    "torch._six": "exec_ raise_from with_metaclass",
    "torch.autograd": "NestedIOFunction StochasticFunction",
    "torch.autograd.function": "BackwardCFunction FunctionMeta NestedIOFunction _iter_filter _nested_map traceable",
    "torch.autograd.gradcheck": """contiguous get_analytical_jacobian get_numerical_jacobian iter_tensors iter_variables
        make_jacobian""",
    "torch.cuda": "CudaError _lazy_init _sleep check_error current_blas_handle",
    "torch.nn.modules.conv": "_ConvTransposeMixin",
    "torch.nn.parallel": "DistributedDataParallel gather scatter",
    "torch.random": "fork_rng",
    "torch.serialization": "location_tag normalize_storage_type register_package storage_to_tensor_type",
    "torch.utils.data.dataloader": "ExceptionWrapper _worker_loop _worker_manager_loop",
}

METHODS = {
    ("torch", "_TensorBase"): "_advanced_index_add _advanced_index_select _dimI _dimV _set_index record_stream spadd",
    ("torch.autograd", "Variable"): "_advanced_index_add _get_type",
    ("torch.nn", "DataParallel"): "gather parallel_apply replicate scatter",
    ("torch.nn", "RNNBase"): "check_forward_args",
    ("torch.optim", "LBFGS"): "_add_grad _gather_flat_grad _numel",
}


def add_stand_ins() -> None:
    for path in PACKAGES.split():
        add_module(path, Unmodelled(f"torch.{path}"))
    for module, names in NAMES.items():
        for name in names.split():
            setattr(find(module), name, Unmodelled(f"{module}.{name}"))
    for (module, owner), names in METHODS.items():
        for name in names.split():
            setattr(getattr(find(module), owner), name, unmodelled(f"{owner}.{name}"))
