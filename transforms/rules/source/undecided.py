"""The meaning of this changed if the value is a tensor, and nothing shows whether it is.

The code is left as it is. The notes are grouped by where the value comes from, since one look there settles them all.
"""

import ast

from torch_migrate.transforms.facts import Facts, origins
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, undecided

rule = Rule(
    "undecided",
    __doc__,
    example=Example(
        "rows = positions / 5",
        'rows = torch.div(positions, 5, rounding_mode="trunc")',
        setup='import pickle, torch\npositions = pickle.load(open("positions.pkl", "rb"))',
        by_hand=True,
    ),
)


@rule.on(ast.BinOp)
def division(node: ast.BinOp, facts: Facts) -> Report | None:
    if not facts.era.legacy or not facts.mentions_torch or not isinstance(node.op, ast.Div):
        return None
    if not facts[node.left].is_unknown or not isinstance(node.left, ast.Name) or facts[node.right].dtype != "long":
        return None
    origin = origins.of(node.left, facts)
    return undecided(
        node, "if this is an integer tensor, `/` truncated", 'use `rounding_mode="trunc"` if it is', origin
    )
