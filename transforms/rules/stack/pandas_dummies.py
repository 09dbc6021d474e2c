"""`pd.get_dummies` gave uint8 columns; since pandas 2 it gives bool.

A frame that mixes them with numbers then turns into an array of objects, which torch refuses, and sums of two columns
stop at 1. The old default is written out.
"""

import ast

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.edits import Arguments
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Report, Rule, safe

rule = Rule(
    "pandas-dummies",
    __doc__,
    example=Example("pd.get_dummies(df)", 'pd.get_dummies(df, dtype="uint8")', setup="import pandas as pd"),
    errors=(r"can't convert np\.ndarray of type numpy\.object_",),
    releases=LEGACY_ONLY,
)

DTYPE_AT = 7


@rule.on_call("pandas.get_dummies")
def check(node: ast.Call, facts: Facts) -> Report | None:
    if syntax.argument(node, DTYPE_AT, "dtype") or syntax.has_stars(node):
        return None
    return safe(node, "the columns were uint8 and are now bool", Arguments(node, add=['dtype="uint8"']))
