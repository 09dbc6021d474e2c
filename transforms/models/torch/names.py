"""The several spellings of torch's names, and what its star imports bring in."""

from __future__ import annotations

import re

# Each alternative matches a package, in a group, and then an inner module whose names the package passes on.
_INNER_MODULE = re.compile(
    r"""
      (torch\.nn) \. (?:modules(?:\.[a-z_]+)?|parameter|parallel(?:\.data_parallel)?) (?=\.[A-Z])
    | (torch\.autograd) \. (?:variable|function) (?=\.(?:Variable|Function)$)
    | (torch\.utils\.data) \. (?:dataloader|dataset|sampler) (?=\.(?!DataLoaderIter)[A-Z])
    | (torch\.optim) \. (?!lr_scheduler)[a-z]+ (?=\.[A-Z])
    | (torch\.nn\.utils) \. clip_grad (?=\.)
    | (torch) \. (?:functional|tensor(?=\.Tensor)) (?=\.)
    """,
    re.VERBOSE,
)
# A pattern for the names that a star import of each package is taken to bring in.
_STARS = {
    "torch": r"[a-z]\w*|\w*Tensor",
    "torch.autograd": r"Variable|Function|backward|grad",
    "torch.nn": r"[A-Z]\w*|init|functional|utils",
    "torch.nn.functional": r"[a-z]\w*",
    "torch.nn.init": r"(?:xavier_|kaiming_)?(?:uniform|normal)_?|(?:constant|orthogonal|dirac|eye)_?",
    "torch.optim": r"SGD|A\w+|RMSprop|LBFGS|lr_scheduler",
    "torch.optim.lr_scheduler": r"\w+LR|ReduceLROnPlateau",
    "torch.utils.data": r"\w*Dataset|DataLoader",
}


def canonical(dotted: str) -> str:
    inner = _INNER_MODULE.match(dotted)
    if inner is None:
        return dotted
    package = next(filter(None, inner.groups()))
    return package + dotted[inner.end() :]


def from_star(package: str, name: str) -> str | None:
    if package in _STARS and re.fullmatch(_STARS[package], name):
        return f"{package}.{name}"
    return None
