"""Resizing by a fractional factor sampled by the ratio of the two sizes; now it samples by the factor itself.

The two differ whenever the new size is rounded, as for half of an odd size. `recompute_scale_factor=True` keeps the old
values. Where the factor is not known to be a float, there is a note.
"""

from torch_migrate.transforms.domain.values import (
    Value,
    leaves,
)
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import F, Given
from torch_migrate.transforms.ruleset.edits import Arguments
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, note, safe

rule = Rule(
    "fractional-scale",
    __doc__,
    example=Example(
        "F.interpolate(x, scale_factor=0.5)",
        "F.interpolate(x, scale_factor=0.5, recompute_scale_factor=True)",
        setup="import torch.nn.functional as F",
        release=(1, 4),
    ),
    releases=Releases(since=(0, 4), before=(1, 6)),
)

FACTOR_AT = {F + "interpolate": 2, F + "upsample": 2, "torch.nn.Upsample": 1}
MESSAGE = "a fractional factor sampled by the ratio of the sizes, and now samples by the factor"
RECOMPUTE = "recompute_scale_factor"


@calls.on_arguments(rule, *FACTOR_AT)
def recompute(given: Given, facts: Facts) -> Report | None:
    factor = given.get(FACTOR_AT[given.name], "scale_factor")
    if factor is None or given.get(None, RECOMPUTE) or syntax.is_constant(given.get(None, "mode"), "area"):
        return None
    values = [leaf for variant in facts.variants(factor) for leaf in leaves(variant) if not _is_whole(leaf)]
    if not values:
        return None
    can_take_it = given.name != F + "upsample" or facts.options.enables("torch-renamed")
    if any(value.dtype == "float" for value in values) and can_take_it and not given.has_stars:
        return safe(given.node, MESSAGE, Arguments(given.node, add=[f"{RECOMPUTE}=True"]))
    return note(given.node, MESSAGE, f"if it may be a fraction, pass `{RECOMPUTE}=True`")


def _is_whole(factor: Value) -> bool:
    return factor.is_none or factor.dtype == "long" or (isinstance(factor.const, float) and factor.const.is_integer())
