"""The classes of torch that the analysis and the rules both single out."""

from __future__ import annotations

import re
from functools import cache

from torch_migrate.transforms.domain.objects import Instance, Made

VARIABLE = "torch.autograd.Variable"
FUNCTION = "torch.autograd.Function"
PACKED = "torch.nn.utils.rnn.PackedSequence"
ANY_LAYER = "torch.nn.Module"
STATE_DICT = "torch.nn.Module.state_dict"  # Not a class: what this method returns is given its name.

_LOSS = re.compile(r"torch\.nn\.(\w+Loss(2d)?|functional\.(\w+_loss|\w*cross_entropy\w*|kl_div))")


@cache
def is_loss(name: str) -> bool:
    """Whether a dotted name is that of a loss, as a class or as a function."""
    return _LOSS.fullmatch(name) is not None


def is_layer(ref: object) -> bool:
    """Whether an object is an `nn.Module`: one of torch's or torchvision's, or of a class of the project."""
    if isinstance(ref, Made):
        return ref.name.startswith(("torch.nn.", "torchvision.models.")) and ref.name not in (PACKED, STATE_DICT)
    return isinstance(ref, Instance) and ref.cls.inherits("torch.nn.")
