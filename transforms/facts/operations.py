"""The methods and attributes of a tensor, and the calls of them."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.models.torch.operations import FUNCTIONS, HAVING


def having(trait: Trait) -> frozenset[str]:
    """The names of those of which this is true."""
    return HAVING[trait]


def is_modelled(name: str) -> bool:
    """Whether the analysis knows what a tensor's method of this name gives. Casts and in-place ones do not count."""
    return name in FUNCTIONS


def operands(call: ast.Call, facts: Facts) -> list[ast.expr]:
    """The positional arguments of `torch.f(x, ...)` or of `x.f(...)`, x included."""
    if facts.callee(call):
        return list(call.args)
    return [syntax.receiver(call), *call.args]


def is_tensor_method(call: ast.Call, facts: Facts, distinctive: bool = False) -> bool:
    """`distinctive` says that no other library has a method of this name, so an unknown receiver will do."""
    name = syntax.method_name(call)
    if not name or facts.callee(call):
        return False
    owner = facts[syntax.receiver(call)]
    if owner.is_tensor or (owner.is_unknown and owner.variable is not None):
        return True
    return distinctive and owner.is_unknown and not facts.project.defines_method(name)


def is_shared_method_of_tensor(call: ast.Call, facts: Facts) -> bool:
    """For a method that other libraries have too: its receiver is seen to be a tensor, and nothing else."""
    if not is_tensor_method(call, facts):
        return False
    owner = syntax.receiver(call)
    return facts[owner].is_tensor or syntax.attribute_name(owner) == "data"
