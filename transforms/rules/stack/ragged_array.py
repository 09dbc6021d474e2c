"""NumPy made an array of objects out of rows of different lengths; since 1.24 it raises.

Two habits depended on that: turning tokenised documents into one array or one file, and shuffling batches of which the
last is short. Both get a small helper that is right whether or not the rows turn out to be ragged, with the same random
draws. Rows count as documents if each is built from one item of a loop, or if the code measures them or walks through
them one by one. Elsewhere, pass `dtype=object` yourself.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.rules.stack import _rows, _saved_arrays
from torch_migrate.transforms.ruleset.edits import Helper, Replace
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, safe

rule = Rule(
    "ragged-array",
    __doc__,
    example=Example(
        "ids = np.array([[stoi[w] for w in doc] for doc in docs])",
        "ids = _array_of_rows([[stoi[w] for w in doc] for doc in docs])",
        setup="import numpy as np",
    ),
    errors=(r"The requested array has an inhomogeneous shape",),
    releases=Releases(before=(2, 0)),
)

MESSAGE = "rows of different lengths no longer make an array of objects"
ARRAY_OF_ROWS = Helper(
    "_array_of_rows",
    '''
def $name(rows):
    """An array of objects if the rows differ in length, and otherwise an ordinary one."""
    try:
        return ${numpy.array}(rows)
    except ValueError:
        return ${numpy.array}(rows, dtype=object)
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
    if len(node.args) != 1 or node.keywords or not _may_be_a_list(node.args[0], facts):
        return None
    if not _rows.may_be_ragged(node.args[0], facts):
        return None
    return safe(node, MESSAGE, Replace(node.func, "$0", ARRAY_OF_ROWS))


@rule.on_call("numpy.save", "numpy.savez", "numpy.savez_compressed")
def saved_documents(node: ast.Call, facts: Facts) -> Iterator[Report]:
    for rows in _saved_arrays.contents(node):
        if _may_be_a_list(rows, facts) and _saved_arrays.may_be_ragged(rows, node, facts, facts):
            yield safe(rows, MESSAGE, Replace(rows, "$1($0)", rows, ARRAY_OF_ROWS))


def _may_be_a_list(rows: ast.expr, facts: Facts) -> bool:
    return (facts[rows].is_sequence or facts[rows].is_unknown) and not _rows.is_array(rows, facts)


@rule.on_call("numpy.random.permutation")
def batches(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) != 1 or facts.callee(facts.parents[node]) not in ("numpy.concatenate", "numpy.hstack"):
        return None
    if facts[node.args[0]].sort is Sort.ARRAY:
        return None
    return safe(node, MESSAGE, Replace(node.func, "$0", PERMUTED))
