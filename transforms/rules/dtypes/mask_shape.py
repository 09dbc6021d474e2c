"""A mask only had to have as many elements as the tensor that it indexed; now their shapes must agree.

A mask of shape `(n, 1)` on a vector raises. It is given the tensor's shape, as is one of a matrix on a column of as
many elements. A column that masked whole rows is expanded.
"""

import ast

from torch_migrate.transforms.domain.values import Value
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
    errors=(
        r"too many indices for tensor of dimension 1",
        r"The shape of the mask \[.*\] at index \d+ does not match the shape of the indexed tensor",
    ),
    releases=LEGACY_ONLY,
)

MESSAGE = "this mask has another shape than the tensor, which now raises"


@rule.on(ast.Subscript)
def reshape(node: ast.Subscript, facts: Facts) -> Report | None:
    mask, tensor = facts[node.slice], facts[node.value]
    if not tensors.can_mask(mask) or not tensor.is_tensor:
        return None
    method = _repair(mask, tensor)
    if method is None or syntax.method_name(node.slice) in ("reshape_as", "view_as", "expand_as"):
        return None
    if not syntax.is_repeatable(node.value):
        return manual(node, MESSAGE, "give the mask the tensor's shape")
    doubt = None if mask.is_proved and tensor.is_proved else "as far as their origins are known, the shapes differ"
    return fix(node, MESSAGE, doubt, append(node.slice, f".{method}($1)", node.value))


def _repair(mask: Value, tensor: Value) -> str | None:
    """The method that makes the mask fit. Each does nothing to a mask that has the tensor's shape."""
    if not mask.shape or not tensor.shape:
        return None
    if len(mask.shape) > len(tensor.shape):
        return "reshape_as"
    differs = any(None not in pair and pair[0] != pair[1] for pair in zip(mask.shape, tensor.shape, strict=False))
    if len(mask.shape) < len(tensor.shape):
        return "reshape_as" if differs else None
    if mask.shape[-1] == 1 and tensor.shape[-1] not in (None, 1):
        return "expand_as"
    return "reshape_as" if differs or (tensor.shape[-1] == 1 and mask.shape[-1] != 1) else None
