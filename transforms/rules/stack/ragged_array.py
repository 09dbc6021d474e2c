"""NumPy made an array of objects out of rows of different lengths; since 1.24 it raises.

Two habits depended on that: turning tokenised documents into one array, and shuffling batches of which the last is
short. Both get a small helper that is right whether or not the rows turn out to be ragged, with the same random draws.
Elsewhere, pass `dtype=object` yourself.
"""

import ast

from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import Facts, flow, syntax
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
    return safe(node, MESSAGE, Replace(node.func, "$0", ARRAY_OF_ROWS)) if _are_documents(node.args[0], facts) else None


@rule.on_call("numpy.save")
def saved_documents(node: ast.Call, facts: Facts) -> Report | None:
    rows = syntax.argument(node, 1, "arr")
    if rows is None or not _are_documents(rows, facts):
        return None
    return safe(node, MESSAGE, Replace(rows, "$1($0)", rows, ARRAY_OF_ROWS))


def _are_documents(rows: ast.expr, facts: Facts) -> bool:
    origins = flow.origins(rows, facts)
    return bool(origins) and all(
        isinstance(origin, ast.ListComp) and _follows(origin.elt, origin.generators[0], facts) for origin in origins
    )


def _follows(row: ast.expr, loop: ast.comprehension, facts: Facts) -> bool:
    """Its length depends on the loop's item."""
    items = syntax.names_in(loop.target)
    match row:
        case ast.ListComp(generators=[inner, *_]):
            return bool(items & syntax.names_in(inner.iter))
        case ast.BinOp(left, ast.Add(), right):
            return _follows(left, loop, facts) or _follows(right, loop, facts)
        case ast.Call(ast.Attribute(text, "split")):
            return bool(items & syntax.names_in(text))
        case ast.Subscript(ast.Name(name), ast.Slice()) if name in items:
            arrays = (
                source for source in flow.origins(loop.iter, facts) if isinstance(source, ast.Call) and source.args
            )
            return _are_documents(loop.iter, facts) or any(
                facts.callee(array) == "numpy.array" and _are_documents(array.args[0], facts) for array in arrays
            )
    return False


@rule.on_call("numpy.random.permutation")
def batches(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) != 1 or facts.callee(facts.parents[node]) not in ("numpy.concatenate", "numpy.hstack"):
        return None
    if facts[node.args[0]].sort is Sort.ARRAY:
        return None
    return safe(node, MESSAGE, Replace(node.func, "$0", PERMUTED))
