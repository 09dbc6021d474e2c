"""What these releases had and the model lacks. It can be imported and passed around, and refuses when it is used."""

from __future__ import annotations

import importlib.machinery
import types
from typing import Any

from torch_migrate.legacy.later.names import add_module
from torch_migrate.legacy.later.table import Release, operations, refuse, removed_value, setting, within

_LOADER = "torch.utils.data.dataloader"
_NAMES: dict[Release, list[str]] = {
    (1, 1): [
        *within(_LOADER, "_worker_loop _pin_memory_loop ManagerWatchdog _set_SIGCHLD_handler _update_worker_pids"),
        *within(_LOADER, "_remove_worker_pids _error_if_any_worker_fails _set_worker_signal_handlers"),
        *within("torch.nn.functional", "_gumbel_softmax_sample _sample_gumbel"),
        *within("torch.distributions.utils", "_finfo batch_tril"),
    ],
    (1, 2): [*operations("pstrf btrifact_with_info"), f"{_LOADER}._DataLoaderIter"],
    (1, 4): within("torch.nn.RNNBase", "forward_impl forward_packed forward_tensor _get_flat_weights"),
    (1, 6): ["torch.onnx.set_training"],
    (1, 7): within("torch.nn.functional", "_pointwise_loss _smooth_l1_loss"),
    (1, 9): [
        *within("torch.nn.RNNCellBase", "check_forward_input check_forward_hidden"),
        *within("torch.autograd.gradcheck", "iter_tensors make_jacobian"),
    ],
    (2, 0): [
        "torch.nn.functional._scaled_dot_product_attention",
        *within("torch.testing", "get_all_dtypes get_all_device_types make_non_contiguous"),
    ],
}
_PACKAGES: dict[Release, list[str]] = {
    (1, 0): ["torch.legacy", "torch.legacy.nn", "torch.legacy.optim", "torch.utils.serialization", "torch.utils.ffi"],
    (1, 3): ["torch._thnn", "torch.nn._functions", "torch.nn._functions.thnn"],
}


def _stand_in(name: str) -> type:
    """A class, so that it can be a base too. Bound as a method it is still called, and so refuses."""

    def __new__(*_: Any, **__: Any) -> None:
        refuse(name)

    return type(name.rpartition(".")[2], (), {"__new__": __new__})


class _Namespace(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _stand_in(f"{self.__name__}.{name}")


class _Backend:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        refuse(f"_backend.{name}")


def _add_packages(names: list[str], before: Release) -> None:
    @setting(before=before)
    def unmodelled_packages() -> None:
        for name in names:
            package = _Namespace(name)
            package.__path__, package.__spec__ = [], importlib.machinery.ModuleSpec(name, None)
            add_module(package)


for _before, _targets in _NAMES.items():
    for _target in _targets:
        removed_value(_target, _stand_in(_target), before=_before)
for _before, _packages in _PACKAGES.items():
    _add_packages(_packages, _before)
removed_value("torch.nn.Module._backend", _Backend(), before=(1, 3))
