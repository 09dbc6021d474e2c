"""`torch.sparse.FloatTensor(indices, values, size)` is deprecated.

`torch.sparse_coo_tensor` takes the same arguments, and takes its dtype from the values.
"""

import ast

from torch_migrate.transforms.domain.dtypes import CASTS
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, safe

rule = Rule(
    "sparse-constructor",
    __doc__,
    example=Example(
        "torch.sparse.FloatTensor(indices, values, size)",
        "torch.sparse_coo_tensor(indices, values, size)",
        setup="import torch\nvalues = torch.ones(3)",
    ),
    errors=(r"torch\.sparse\.SparseTensor\(.*\) is deprecated",),
)


@rule.on_call(*(f"torch.{device}sparse.{name.title()}Tensor" for name in CASTS for device in ("", "cuda.")))
def construct(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) not in (2, 3) or not syntax.is_by_position(node):
        return None
    given = [facts[arg] for arg in node.args]
    indices, values, *_ = given
    if not indices.may_be_tensor or not values.may_be_tensor or not any(value.is_tensor for value in given):
        return None  # These may be sizes.
    return safe(node, "this constructor is deprecated", Replace(node.func, "${torch.sparse_coo_tensor}"))
