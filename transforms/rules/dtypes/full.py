"""`torch.full` gave floats whatever it was filled with; now a whole number gives integers.

The labels of many GANs are made so, and their loss refuses them. The old dtype is written out.
"""

import ast

from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import FLOATS
from torch_migrate.transforms.facts import Facts, flow, operations, syntax
from torch_migrate.transforms.rules.dtypes._floats import float_dtype
from torch_migrate.transforms.ruleset.edits import Arguments
from torch_migrate.transforms.ruleset.rule import (
    Example,
    Releases,
    Report,
    Rule,
    safe,
)

rule = Rule(
    "full",
    __doc__,
    example=Example(
        "torch.full((batch,), 1)", "torch.full((batch,), 1, dtype=torch.float)", setup="import torch", release=(1, 4)
    ),
    errors=(
        r"mean\(\): could not infer output dtype",
        r"Found dtype Long but expected Float",
        r"Providing a bool or integral fill value without setting",
    ),
    releases=Releases(since=(0, 4), before=(1, 6)),
)


@rule.on_call("torch.full")
def keep_floats(node: ast.Call, facts: Facts) -> Report | None:
    value = syntax.argument(node, 1, "fill_value")
    if value is None or syntax.has_stars(node) or syntax.argument(node, None, "dtype", "out"):
        return None
    is_float = facts[value].dtype in FLOATS and facts[value].is_proved
    if is_float or flow.next_method(node, facts) in operations.having(Trait.CASTS):
        return None
    message = "`full` gave floats, and now takes the type of its value"
    return safe(node, message, Arguments(node, add=[float_dtype(facts)]))
