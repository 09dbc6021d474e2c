"""Results used to be contiguous; now they keep the strides of a transposed input, and `view` raises.

`reshape` gives the same values. It may copy, so where the view is written through, the tensor is made contiguous
at the place where it is computed.
"""

import ast

from torch_migrate.transforms.domain.values import CARRIED
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Rename, append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, manual, safe

rule = Rule(
    "view-strides",
    __doc__,
    example=Example(
        "correct[:k].view(-1)",
        "correct[:k].reshape(-1)",
        setup="import torch\ncorrect = torch.rand(8, 5).t().eq(target)",
    ),
    errors=(r"view size is not compatible with input tensor's size and stride",),
)

STRIDES_CARRY_SINCE = (1, 7)
MESSAGE = "this is computed from a transposed tensor, so it is no longer contiguous"


@rule.on_method("view", "view_as")
def reshape(node: ast.Call, facts: Facts) -> Report | None:
    tensor = syntax.receiver(node)
    if not facts[tensor].is_tensor or not facts[tensor].tags & CARRIED or facts.era.release >= STRIDES_CARRY_SINCE:
        return None
    if not flow.is_written(node, facts) or not syntax.is_repeatable(tensor):
        new_name = syntax.method_name(node).replace("view", "reshape")
        return safe(node, MESSAGE, Rename(syntax.method_of(node), new_name))
    if isinstance(tensor, ast.Name) and (sources := flow.definitions(tensor, facts)):
        return safe(node, MESSAGE, *(append(source, ".contiguous()") for source in sources))
    help = "call `.contiguous()` where the tensor is computed"
    return manual(node, f"{MESSAGE}, and the view is written through", help)
