"""NumPy made an array of objects out of rows of different lengths; since 1.24 it raises.

Two habits depended on that: turning tokenised documents into one array, and shuffling batches of which the last is
short. Both get a small helper that is right whether or not the rows turn out to be ragged, with the same random draws.
Elsewhere, pass `dtype=object` yourself.
"""

import ast

from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Helper, Replace
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Report, Rule, safe

rule = Rule(
    "ragged-array",
    __doc__,
    example=Example(
        "ids = np.array([[stoi[w] for w in doc] for doc in docs])",
        "ids = _array_of_rows([[stoi[w] for w in doc] for doc in docs])",
        setup="import numpy as np",
    ),
    errors=(r"The requested array has an inhomogeneous shape",),
    releases=LEGACY_ONLY,
)

MESSAGE = "rows of different lengths no longer make an array of objects"
ARRAY_OF_ROWS = Helper(
    "_array_of_rows",
    '''
def $name(rows):
    """An array of objects if the rows differ in length, and otherwise an ordinary one."""
    return ${numpy.array}(rows, dtype=object if len(set(map(len, rows))) > 1 else None)
''',
)
PERMUTED = Helper(
    "_permuted",
    '''
def $name(parts):
    """np.random.permutation for parts that may differ in length."""
    return [parts[at] for at in ${numpy.random.permutation}(len(parts))]
''',
)


@rule.on_call("numpy.array", "numpy.asarray")
def documents(node: ast.Call, facts: Facts) -> Report | None:
    """Each row is as long as one item of the outer loop."""
    if len(node.args) != 1 or node.keywords:
        return None
    origins = flow.origins(node.args[0], facts)
    if not origins or not all(map(_follows_its_items, origins)):
        return None
    return safe(node, MESSAGE, Replace(node.func, "$0", ARRAY_OF_ROWS))


def _follows_its_items(rows: ast.expr) -> bool:
    if not (isinstance(rows, ast.ListComp) and isinstance(rows.elt, ast.ListComp)):
        return False
    return bool(syntax.names_in(rows.generators[0].target) & syntax.names_in(rows.elt.generators[0].iter))


@rule.on_call("numpy.random.permutation")
def batches(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) != 1 or facts.callee(facts.parents[node]) not in ("numpy.concatenate", "numpy.hstack"):
        return None
    if facts[node.args[0]].sort is Sort.ARRAY:
        return None
    return safe(node, MESSAGE, Replace(node.func, "$0", PERMUTED))
