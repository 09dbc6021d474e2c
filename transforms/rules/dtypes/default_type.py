"""`torch.set_default_tensor_type` is deprecated.

For a CPU type it becomes `torch.set_default_dtype`. A CUDA type is left: `set_default_device` does not reach
`torch.Tensor(...)`, which old code relies on.
"""

import ast

from torch_migrate.transforms.domain.dtypes import type_named
from torch_migrate.transforms.domain.values import FLOATS
from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, safe

rule = Rule(
    "default-type",
    __doc__,
    example=Example(
        'torch.set_default_tensor_type("torch.DoubleTensor")',
        "torch.set_default_dtype(torch.double)",
        setup="import torch",
    ),
    errors=(r"set_default_tensor_type\(\) is deprecated",),
)


@rule.on_call("torch.set_default_tensor_type")
def set_dtype(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) != 1:
        return None
    named = type_named(facts[node.args[0]])
    if named is None:
        return None
    dtype, device = named
    if dtype not in FLOATS or device != "cpu":
        return None
    if len(facts.words.calls_in_file("set_default_tensor_type")) > 1:
        return None  # It may be there to undo a CUDA default, which a dtype would not.
    return safe(node, "this is deprecated", Replace(node, f"${{torch.set_default_dtype}}(${{torch.{dtype}}})"))
