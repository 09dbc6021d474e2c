"""pandas: enough to tell a frame or a series from a tensor, and the merges that it came through.

Frames and series are not told apart.
"""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import NO_TENSOR, Value, inferred, thing
from torch_migrate.transforms.models import foreign
from torch_migrate.transforms.models.library import Library, makes_object
from torch_migrate.transforms.models.protocol import Context

_LEAVE_PANDAS = frozenset({"as_matrix", "tolist", "to_numpy", "iterrows", "items"})
# Any other attribute is a column, or leads to one as `loc` and `str` do.
_DESCRIPTIONS = frozenset("values array index columns axes shape size ndim dtype dtypes name empty attrs plot".split())


def is_frame(value: Value) -> bool:
    return value.is_object and any(isinstance(ref, Made) and ref.name.startswith("pandas.") for ref in value.refs)


def _another_frame(context: Context, frame: Made) -> Value:
    return inferred(thing(frame))


def _attribute(context: Context, frame: Made, name: str) -> Value:
    return NO_TENSOR if name in _DESCRIPTIONS else _another_frame(context, frame)


def _method(context: Context, frame: Made, name: str, call: Call) -> Value:
    if name in _LEAVE_PANDAS:
        return NO_TENSOR
    if name in ("merge", "join") and call.node:
        return inferred(context.make(f"pandas.{name}", call._replace(args=[thing(frame), *call.args])))
    return _another_frame(context, frame)


def _arithmetic(context: Context, operator: ast.operator, left: Value, right: Value) -> Value | None:
    for frame, other in ((left, right), (right, left)):
        if is_frame(frame) and (is_frame(other) or other.is_number):
            return inferred(frame)
    return None


LIBRARY = Library(
    packages=("pandas",),
    families={r"(pandas\.(?:read_\w+|DataFrame|Series|concat|merge))": makes_object},
    objects={
        r"pandas\..+": foreign.OBJECT._replace(
            attribute=_attribute,
            method=_method,
            item=lambda context, frame, key: _another_frame(context, frame),
            methods_come_first=True,
        )
    },
    arithmetic=_arithmetic,
)
