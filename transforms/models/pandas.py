"""pandas: enough to tell a frame or a series from a tensor. The two are not told apart."""

from __future__ import annotations

from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import NO_TENSOR, Value, inferred, thing
from torch_migrate.transforms.models import foreign
from torch_migrate.transforms.models.library import Library, makes_object
from torch_migrate.transforms.models.protocol import Context

_LEAVE_PANDAS = frozenset({"as_matrix", "tolist", "to_numpy", "iterrows", "items"})


def _another_frame(context: Context, frame: Made) -> Value:
    return inferred(thing(frame))


def _method(context: Context, frame: Made, name: str, call: Call) -> Value:
    return NO_TENSOR if name in _LEAVE_PANDAS else _another_frame(context, frame)


LIBRARY = Library(
    packages=("pandas",),
    families={r"(pandas\.(?:read_\w+|DataFrame|Series|concat|merge))": makes_object},
    objects={
        r"pandas\..+": foreign.OBJECT._replace(
            method=_method, item=lambda context, frame, key: _another_frame(context, frame)
        )
    },
)
