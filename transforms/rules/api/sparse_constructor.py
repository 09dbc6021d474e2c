"""`torch.sparse.FloatTensor(indices, values, size)` is deprecated.

`torch.sparse_coo_tensor` takes the same arguments, and takes its dtype from the values.
"""

import ast

from torch_migrate.transforms.domain.dtypes import CASTS
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, safe

rule = Rule(
    "sparse-constructor",
    __doc__,
    example=("torch.sparse.FloatTensor(indices, values, size)", "torch.sparse_coo_tensor(indices, values, size)"),
    errors=(r"torch\.sparse\.SparseTensor\(.*\) is deprecated",),
)


@rule.on_call(*(f"torch.{device}sparse.{name.title()}Tensor" for name in CASTS for device in ("", "cuda.")))
def construct(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) not in (2, 3) or node.keywords or syntax.has_stars(node):
        return None
    if not all(facts[arg].may_be_tensor for arg in node.args[:2]) or not any(facts[arg].is_tensor for arg in node.args):
        return None  # These may be sizes.
    return safe(node, "this constructor is deprecated", Replace(node.func, "${torch.sparse_coo_tensor}"))
