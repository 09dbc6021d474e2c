"""A mask only had to have as many elements as the tensor that it indexed; now their shapes must agree.

A mask of shape `(n, 1)` on a vector raises. It is given the tensor's shape.
"""

import ast

from torch_migrate.transforms.facts import Facts, syntax, tensors
from torch_migrate.transforms.ruleset.edits import append
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Report, Rule, fix, manual

rule = Rule(
    "mask-shape",
    __doc__,
    example=Example(
        "losses[column > 0]",
        "losses[(column > 0).reshape_as(losses)]",
        setup="import torch\nlosses, column = torch.rand(4), torch.randn(4, 1)",
    ),
    errors=(r"The shape of the mask \[.*\] at index \d+ does not match the shape of the indexed tensor",),
    releases=LEGACY_ONLY,
)

MESSAGE = "this mask has more dimensions than the tensor, which now raises"


@rule.on(ast.Subscript)
def reshape(node: ast.Subscript, facts: Facts) -> Report | None:
    mask, tensor = facts[node.slice], facts[node.value]
    if not tensors.can_mask(mask) or not tensor.is_tensor:
        return None
    if not mask.rank or not tensor.rank or mask.rank <= tensor.rank:
        return None
    if not syntax.is_repeatable(node.value):
        return manual(node, MESSAGE, "give the mask the tensor's shape")
    doubt = None if mask.is_proved and tensor.is_proved else "as far as their origins are known, the ranks differ"
    return fix(node, MESSAGE, doubt, append(node.slice, ".reshape_as($1)", node.value))
