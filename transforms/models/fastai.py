"""fastai 0.7, for code whose copy of it is not in the tree. One that is in the tree is analysed like any other code."""

from __future__ import annotations

import re

from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import INFERRED, PROVED, Sort, Value, Volatility, When, deeply
from torch_migrate.transforms.models.blocks import block_from
from torch_migrate.transforms.models.library import Library
from torch_migrate.transforms.models.protocol import Context

# What any `from fastai.x import *` provides.
_COMMON_NAMES = {
    "np": "numpy",
    "pd": "pandas",
    **{name: name for name in ("collections", "math", "os", "scipy", "sklearn", "time")},
}
# What it provides if that module is built on torch.
_ALL_NAMES = {
    **_COMMON_NAMES,
    "torch": "torch",
    "torchvision": "torchvision",
    "nn": "torch.nn",
    "F": "torch.nn.functional",
    "optim": "torch.optim",
    "Variable": "torch.autograd.Variable",
    "FloatTensor": "torch.FloatTensor",
    "LongTensor": "torch.LongTensor",
    "TensorDataset": "torch.utils.data.TensorDataset",
    "kaiming_normal": "torch.nn.init.kaiming_normal",
    "kaiming_uniform": "torch.nn.init.kaiming_uniform",
    "partial": "functools.partial",
    "tqdm": "tqdm.tqdm",
    **{name: f"fastai.core.{name}" for name in ("V", "V_", "VV", "VV_", "T", "to_np", "to_gpu")},
}
# The exceptions are the modules that do not import torch, and then those of later releases.
_BUILT_ON_TORCH = re.compile(r"fastai\.(?!imports$|structured$|io$|vision|tabular|basics|collab|data\b)\w+$")
# The names that an edit may use without importing them, and the packages that count as imported.
_RELIED_ON = ("torch", "nn", "F", "np")
_PACKAGES = ("pandas", "sklearn", "matplotlib")
# Its conversions give LongTensors and FloatTensors, whatever the width of the data.
_CONVERTED_DTYPES: dict[str | None, str] = {"double": "float", "int": "long", "short": "long"}


def star_imports_package(star: str, package: str) -> bool:
    """`from star import *` is one of fastai's, and is sure to have imported this package."""
    return star.startswith("fastai.") and package in _PACKAGES


def sure_names(star: str) -> dict[str, str]:
    """The names that `from star import *` is sure to bind, if it is one of fastai's, and what each refers to."""
    return {name: dotted for name in _RELIED_ON if (dotted := _from_star(star, name))}


def _from_star(package: str, name: str) -> str | None:
    if not package.startswith("fastai."):
        return None
    provided = _ALL_NAMES if _BUILT_ON_TORCH.match(package) else _COMMON_NAMES
    return provided.get(name)


def _canonical(dotted: str) -> str:
    """Its modules star-import one another, so `fastai.learner.nn` is `torch.nn`."""
    match dotted.split("."):
        case [_, _, name]:
            return _ALL_NAMES.get(name, dotted)
    return dotted


def _to_gpu(context: Context, call: Call) -> Value:
    return call.value(0)._replace(device=None)  # It moves the value only where there is a GPU.


def _to_np(context: Context, call: Call) -> Value:
    return deeply(call.value(0), lambda x: Value(Sort.ARRAY, evidence=x.evidence, shape=x.shape, dtype=x.dtype))


def _to_tensors(context: Context, name: str, call: Call) -> Value:
    """`T` makes a plain tensor, `V` a Variable and `VV` a volatile one. Any other function is taken for `V`."""
    is_variable = name != "T"
    history = call.flag(1, "requires_grad", False) if is_variable else False
    volatile = None
    if call.node and (name.startswith("VV") or call.flag(2, "volatile", False)):
        volatile = Volatility(When.ALWAYS, (call.node,))

    def convert(data: Value) -> Value:
        block = block_from(context, data)
        return Value(
            Sort.TENSOR,
            evidence=INFERRED if data.is_unknown else PROVED,
            shape=block.shape or None,  # 0.3 could not make a tensor of no dimensions.
            dtype=_CONVERTED_DTYPES.get(block.dtype, block.dtype),
            variable=is_variable,
            history=history,
            volatile=volatile,
        )

    if name in ("T", "V_", "VV_"):  # These make one tensor of a list. The others convert each of its items.
        return convert(call.value(0))
    return deeply(call.value(0), convert)


LIBRARY = Library(
    packages=("fastai",),
    canonical=_canonical,
    from_star=_from_star,
    functions={"fastai.core.to_gpu": _to_gpu, "fastai.core.to_np": _to_np},
    families={r"fastai\.core\.(.+)": _to_tensors},
)
