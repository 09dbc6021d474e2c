"""Dotted names of things outside the project, and what star imports from outside it bring in."""

from __future__ import annotations

import builtins
import re
from functools import cache

BUILTINS = frozenset(dir(builtins))

_INNER_MODULES = re.compile(
    r"^(torch\.nn)\.(?:modules(?:\.[a-z_]+)?|parameter|parallel(?:\.data_parallel)?)(?=\.[A-Z])"
    r"|^(torch\.autograd)\.(?:variable|function)(?=\.(?:Variable|Function)$)"
    r"|^(torch\.utils\.data)\.(?:dataloader|dataset|sampler)(?=\.(?!DataLoaderIter)[A-Z])"
    r"|^(torch\.optim)\.(?!lr_scheduler)[a-z]+(?=\.[A-Z])"
    r"|^(torch\.nn\.utils)\.clip_grad(?=\.)"
    r"|^(torch)\.(?:functional|tensor(?=\.Tensor))(?=\.)"
    r"|^(torchvision\.transforms)\.transforms(?=\.)"
)

# What any `from fastai.x import *` of release 0.7 provides, for code whose fastai is not in the tree.
FASTAI = {
    "torch": "torch",
    "nn": "torch.nn",
    "F": "torch.nn.functional",
    "optim": "torch.optim",
    "np": "numpy",
    "pd": "pandas",
    "Variable": "torch.autograd.Variable",
    "FloatTensor": "torch.FloatTensor",
    "LongTensor": "torch.LongTensor",
    "TensorDataset": "torch.utils.data.TensorDataset",
    "kaiming_normal": "torch.nn.init.kaiming_normal",
    "kaiming_uniform": "torch.nn.init.kaiming_uniform",
    "partial": "functools.partial",
    "tqdm": "tqdm.tqdm",
    **{name: name for name in ("collections", "math", "os", "scipy", "sklearn", "time", "torchvision")},
    **{name: f"fastai.core.{name}" for name in ("V", "V_", "VV", "VV_", "T", "to_np", "to_gpu")},
}
_FASTAI_MODULES = re.compile(r"fastai\.(?!imports$|structured$|io$|vision|tabular|basics|collab|data\b)\w+$")
_PLAIN_FASTAI = {name: FASTAI[name] for name in ("np", "pd", "collections", "math", "os", "scipy", "sklearn", "time")}
_STARS = {
    "torch.autograd": re.compile("Variable|Function|backward|grad"),
    "torch.nn": re.compile(r"[A-Z]\w*|init|functional|utils"),
    "torch.optim": re.compile(r"SGD|A\w+|RMSprop|LBFGS|lr_scheduler"),
    "torch.optim.lr_scheduler": re.compile(r"\w+LR|ReduceLROnPlateau"),
    "torch.utils.data": re.compile(r"\w*Dataset|DataLoader"),
    "torch.nn.init": re.compile(r"(?:xavier_|kaiming_)?(?:uniform|normal)_?|(?:constant|orthogonal|dirac|eye)_?"),
    "torch.nn.functional": re.compile(r"[a-z]\w*"),
    "torch": re.compile(r"[a-z]\w*|\w*Tensor"),
    "numpy": re.compile(r"[a-z]\w*|Inf|NaN"),
}


@cache
def canonical(name: str) -> str:
    """One spelling for each thing: `torch.nn.modules.linear.Linear` is `torch.nn.Linear`."""
    if name.startswith("fastai.") and name.count(".") == 2:
        return FASTAI.get(name.rpartition(".")[2], name)
    return _INNER_MODULES.sub(lambda match: match[match.lastindex or 0], name)


def from_star(package: str, name: str) -> str | None:
    """What `name` is after `from package import *`, where nothing in the project defines it."""
    if package.startswith("fastai."):
        return (FASTAI if _FASTAI_MODULES.match(package) else _PLAIN_FASTAI).get(name)
    pattern = _STARS.get(package)
    return f"{package}.{name}" if pattern and pattern.fullmatch(name) and name not in BUILTINS else None
