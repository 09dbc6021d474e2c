"""`x.data` was the tensor's own data, so a change of its size or storage reached `x`."""

from __future__ import annotations

import sys
import weakref
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from torch_migrate.legacy.later import callers
from torch_migrate.legacy.later.table import Call, changed, setting, within

_RESHAPES = "resize_ resize_as_ set_ t_ transpose_ squeeze_ unsqueeze_ as_strided_"
_owners = WeakIdKeyDictionary()


class _Data:
    """The attribute, which remembers whose data old code has taken."""

    __name__ = "data"

    def __init__(self, today: Any) -> None:
        self._today = today

    def __get__(self, tensor: Any, owner: Any = None) -> Any:
        if tensor is None:
            return self
        data = self._today.__get__(tensor)
        if callers.directly(sys._getframe(1)):
            _owners[data] = weakref.ref(tensor)
        return data

    def __set__(self, tensor: Any, value: Any) -> None:
        self._today.__set__(tensor, value)


@setting(before=(1, 1))
def data_knows_its_owner() -> None:
    tensors: Any = torch.Tensor
    tensors.data = _Data(tensors.data)


@changed(*within("torch.Tensor", _RESHAPES), before=(1, 1))
def reshaping_data_reached_its_owner(today: Call, data: torch.Tensor, *args: Any, **named: Any) -> Any:
    result = today(data, *args, **named)
    owner = _owners[data]() if data in _owners else None
    if owner is not None:
        owner.data = data
    return result
