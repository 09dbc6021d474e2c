"""A series no longer takes `[:, None]`, and `.loc[:, column] = ...` no longer replaces the column.

The first gave an array, so the series is made one. The second now writes into the column that is there, which keeps its
dtype: `astype` is silently undone, and lists for a text column or fractions for an integer one raise. Where the column
is known to be there already, it is assigned by name, which still replaces it.
"""

import ast

from torch_migrate.transforms.domain.objects import Made
from torch_migrate.transforms.domain.values import POSSIBLE, Sort, Value
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.rules.stack import _frames
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, assumed, manual, safe

rule = Rule(
    "pandas-indexing",
    __doc__,
    example=Example(
        'df.loc[:, "tags"] = df["tags"].str.split()',
        'df["tags"] = df["tags"].str.split()',
        setup="import pandas as pd",
    ),
    errors=(r"Multi-dimensional indexing \(e\.g\. `obj\[:, None\]`\)", r"Invalid value '(.|\n)*' for dtype"),
)

NO_NEW_AXIS = "a series no longer takes a new axis"
KEEPS_DTYPE = "this replaced the column, and now writes into it with its old dtype"


@rule.on(ast.Subscript)
def new_axis(node: ast.Subscript, facts: Facts) -> Report | None:
    if not isinstance(node.slice, ast.Tuple) or not syntax.is_read(node):
        return None
    if not any(syntax.is_constant(index, None) or facts.name(index) == "numpy.newaxis" for index in node.slice.elts):
        return None
    series = node.value
    if isinstance(series, ast.IfExp) and facts.callee(series.test) == "builtins.isinstance":
        return None  # The code has told a series from the rest.
    if facts.is_a(series, "pandas.") or _is_index(series, facts):
        # A copy, because what pandas gives without one can no longer be written to.
        return safe(node, NO_NEW_AXIS, Replace(series, "${numpy.array}($0)", series))
    variants = facts.variants(series)
    may_be_tensor = any(value.suspicions for value in variants)
    edit = Replace(series, "${numpy.asanyarray}($0)", series)
    if any(map(_may_be_series, variants)):
        return _series_or_tensor(node) if may_be_tensor else safe(node, NO_NEW_AXIS, edit)
    if not may_be_tensor and _may_be_given_a_column(node, facts):
        return assumed(node, NO_NEW_AXIS, "it is an array on some paths, and the file works with frames", edit)
    return None


def _series_or_tensor(node: ast.Subscript) -> Report:
    if not syntax.is_repeatable(node.value):
        return manual(node, NO_NEW_AXIS, "convert the series to an array, but not the tensor that other callers give")
    either = "($0.to_numpy() if ${builtins.isinstance}($0, ${pandas.Series}) else $0)"
    return safe(node, NO_NEW_AXIS, Replace(node.value, either, node.value))


def _may_be_given_a_column(node: ast.Subscript, facts: Facts) -> bool:
    """`labels[:, None]`, where callers that are not seen may pass a series for an array."""
    value = facts[node.value]
    if not value.is_array or value.evidence is not POSSIBLE or len(syntax.indices(node)) != 2:
        return False
    if not syntax.is_repeatable(node.value) or isinstance(node.value, ast.Subscript):
        return False
    return any(facts.callee(call).startswith("pandas.") for call in facts.nodes)


def _is_index(node: ast.expr, facts: Facts) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == "index" and facts.is_a(node.value, "pandas.")


def _may_be_series(value: Value) -> bool:
    return any(isinstance(ref, Made) and ref.name.startswith("pandas.") for ref in value.refs)


@rule.on_attribute("loc", "iloc")
@rule.only_for(Releases(before=(2, 0)))
def whole_columns(node: ast.Attribute, facts: Facts) -> Report | None:
    target = flow.indexing_of(node, facts)
    if target is None or not isinstance(target.ctx, ast.Store) or not _frames.may_be(node.value, node.attr, facts):
        return None
    match target.slice, facts.parents[target]:
        case ast.Tuple([ast.Slice(None, None, None), columns]), ast.Assign() | ast.AugAssign() as assignment:
            if node.attr == "loc":
                return _by_label(target, node.value, columns, assignment, facts)
            return _by_position(target, node.value, columns, assignment, facts)
    return None


def _by_label(
    target: ast.Subscript, frame: ast.expr, columns: ast.expr, assignment: ast.Assign | ast.AugAssign, facts: Facts
) -> Report | None:
    if isinstance(assignment, ast.Assign) and not _reads_columns(assignment.value, frame, columns):
        return None  # It may well be a new column, for which nothing changed.
    if facts[columns].sort is Sort.TEXT or facts.element(columns).sort is Sort.TEXT or _is_a_key(columns, assignment):
        return _frames.repair(target, frame, KEEPS_DTYPE, facts, Replace(target, "$0[$1]", frame, columns))
    return manual(target, KEEPS_DTYPE, "assign to `frame[labels]`")


def _reads_columns(value: ast.expr, frame: ast.expr, columns: ast.expr) -> bool:
    written, label = ast.unparse(frame), ast.unparse(columns)
    spellings = (f"{written}[{label}]", f"{written}.loc[:, {label}]", f"{written}.{syntax.string(columns)}")
    return any(ast.unparse(part) in spellings for part in ast.walk(value) if syntax.is_read(part))


def _is_a_key(columns: ast.expr, assignment: ast.stmt) -> bool:
    """The statement has `frame[columns]` too, so it is no slice or mask of columns."""
    return any(syntax.same(part.slice, columns) for part in syntax.find(ast.Subscript, assignment))


def _by_position(
    target: ast.Subscript, frame: ast.expr, columns: ast.expr, assignment: ast.Assign | ast.AugAssign, facts: Facts
) -> Report | None:
    if isinstance(assignment, ast.Assign) and isinstance(assignment.value, ast.Constant):
        return None
    if not syntax.is_repeatable(frame):
        return manual(target, KEEPS_DTYPE, "assign to `frame[labels]`")
    edit = Replace(target, "$0[$1.columns[$2]]", frame, frame, columns)
    if isinstance(columns, ast.Slice):
        edit = Replace(target, f"$0[$0.columns[{ast.unparse(columns)}]]", frame)
    return _frames.repair(target, frame, KEEPS_DTYPE, facts, edit)
