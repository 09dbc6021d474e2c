"""Adam's `betas` must both be floats now.

`betas=(0, 0.9)`, which is common in GANs, raises. The whole number is written as a float.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import Given
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, safe

rule = Rule(
    "adam-betas",
    __doc__,
    example=Example(
        "optim.Adam(weights, betas=(0, 0.9))", "optim.Adam(weights, betas=(0.0, 0.9))", setup="from torch import optim"
    ),
    errors=(r"betas must be either both floats or both Tensors",),
)

MESSAGE = "`betas` must be floats now"


@calls.on_arguments(rule, "torch.optim.Adam", "torch.optim.AdamW")
def to_floats(given: Given, facts: Facts) -> Iterator[Report]:
    betas = given.get(2, "betas")
    if isinstance(betas, ast.Tuple | ast.List):
        for beta in betas.elts:
            if any(value.is_number and value.dtype == "long" for value in facts.variants(beta)):
                yield safe(beta, MESSAGE, _as_float(beta))
    elif betas and any(item.dtype == "long" for item in facts[betas].items or ()):
        yield safe(betas, MESSAGE, Replace(betas, "tuple(map(float, $0))", betas))


def _as_float(beta: ast.expr) -> Replace:
    if isinstance(beta, ast.Constant):
        return Replace(beta, f"{beta.value!r}.0")
    return Replace(beta, "float($0)", beta)
