"""`inplace=True` on a column no longer changes the frame that the column came from.

Since pandas 3, `df[name].fillna(0, inplace=True)` changes a temporary copy, and the categorical methods have no
`inplace` at all. The result is assigned instead.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.rules.stack import _frames
from torch_migrate.transforms.ruleset.edits import Arguments, Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, manual

rule = Rule(
    "pandas-in-place",
    __doc__,
    example=Example(
        'df["age"].fillna(0, inplace=True)', 'df["age"] = df["age"].fillna(0)', setup="import pandas as pd"
    ),
    errors=(r"ChainedAssignmentError", r"_categories\(\) got an unexpected keyword argument 'inplace'"),
)

_CATEGORICAL = [f"{verb}_categories" for verb in ("set", "add", "remove", "rename", "reorder", "remove_unused")]
MESSAGE = "`inplace=True` no longer changes the frame"


@rule.on_method("fillna", "replace", "clip", "interpolate", "ffill", "bfill", "as_ordered", *_CATEGORICAL)
def check(node: ast.Call, facts: Facts) -> Report | None:
    flag, column = syntax.argument(node, None, "inplace"), syntax.receiver(node)
    statement = flow.as_statement(node, facts)
    if statement is None or flag is None or not syntax.is_constant(flag, True):
        return None
    if isinstance(column, ast.Attribute) and column.attr == "cat":
        column = column.value
    elif not _is_column(column, facts):
        return None
    if not _frames.may_be(column, syntax.method_name(node), facts):
        return None
    if not syntax.is_repeatable(column) or isinstance(column, ast.Name):
        return manual(node, MESSAGE, "drop `inplace`, and assign the result to the frame's column")
    edits = Replace(statement, "$0 = $1", column, node), Arguments(node, drop=[flag])
    return _frames.repair(node, column, MESSAGE, facts, *edits)


def _is_column(node: ast.expr, facts: Facts) -> bool:
    """`self.df` and an item of a dict are whole frames, for which it still works."""
    if isinstance(node, ast.Subscript):
        return _frames.may_be(node.value, "", facts)
    return isinstance(node, ast.Attribute) and facts.is_a(node.value, "pandas.")
