"""How well a belief is founded, and where knowledge runs out."""

from __future__ import annotations

import ast
import enum
from dataclasses import dataclass, field

from torch_migrate.transforms.project.modules import Module


class Evidence(enum.IntEnum):
    """Two beliefs merge to the lower of their levels."""

    NONE = 0  # Not even its sort is known.
    POSSIBLE = 1  # It is so on some paths. On the others it is not known, or a limit of the analysis was reached.
    INFERRED = 2  # It follows from how the value is used, or is so in nearly all code.
    PROVED = 3  # It is so for every caller, and in every round of every loop.


class Cause(enum.Enum):
    """Why too little is known of a value."""

    CALL = enum.auto()  # It is the result of a call that is not modelled.
    PARAMETER = enum.auto()  # It is a parameter, and no call is seen to pass it.
    UNSET = enum.auto()  # It is a variable, an attribute or an item that nothing is seen to set.
    CONFLICT = enum.auto()  # It is of one sort here, and of another there.
    LIMIT = enum.auto()  # The analysis gave up on it.
    DATA = enum.auto()  # It is a tensor whose kind depends on data that cannot be seen.

    __hash__ = object.__hash__  # An enum's own is written in Python.


@dataclass(frozen=True)
class Gap:
    """The place at which knowledge of a value ran out, and why.

    All gaps are equal, so that one rides along with a value without making it another. Otherwise a function would run
    again for each origin of its arguments. Where two values merge, the first one's gap is kept.
    """

    cause: Cause = field(compare=False)
    module: Module = field(compare=False)
    node: ast.expr | ast.stmt | ast.arg = field(compare=False)

    @property
    def place(self) -> tuple[Cause, ast.AST]:
        """What tells it from other gaps."""
        return self.cause, self.node
