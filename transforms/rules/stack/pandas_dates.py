"""pandas' dates are no longer always nanoseconds, and have no `.dt.week`.

pandas 3 parses dates to microseconds, so `dates.astype(np.int64) // 10**9` silently stops being seconds. The unit is
written out. `np.issubdtype(column.dtype, np.datetime64)` raises on today's text columns, and gets pandas' own test.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.rules.stack import _frames
from torch_migrate.transforms.ruleset.edits import Helper, Replace, append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, safe

rule = Rule(
    "pandas-dates",
    __doc__,
    example=Example(
        'seconds = pd.to_datetime(df["day"]).astype(np.int64) // 10**9',
        'seconds = pd.to_datetime(df["day"]).dt.as_unit("ns").astype(np.int64) // 10**9',
        setup="import numpy as np\nimport pandas as pd",
    ),
    errors=(
        r"'DatetimeProperties' object has no attribute '(week|weekofyear|weekday_name)'",
        r"Cannot interpret '(<?StringDtype|CategoricalDtype).*' as a data type",
    ),
)

# Unlike `isocalendar().week`, this has the old dtypes: int64, or float64 where a date is missing.
_WEEK = '${pandas.to_numeric}($0.strftime("%V"))'
DATE_PART = Helper(
    "_date_part",
    f'''
def $name(dt, name):
    """getattr on a Series' `.dt`, which no longer has the week."""
    return {_WEEK.replace("$0", "dt")} if name in ("week", "weekofyear") else getattr(dt, name)
''',
)
_BILLION = ("10 ** 9", "1000000000", "1000000000.0")  # As `ast.unparse` writes it.


def _is_accessor(node: ast.AST) -> bool:
    return syntax.attribute_name(node) == "dt"


def _knows_successor(node: ast.AST, successor: str, facts: Facts) -> bool:
    """Its function asks for `.dt.isocalendar` or the like too, and so chooses by the release of pandas."""
    attributes = syntax.find(ast.Attribute, facts.scope(node))
    return any(other.attr == successor and _is_accessor(other.value) for other in attributes)


@rule.on_attribute("week", "weekofyear", "weekday_name")
def removed_field(node: ast.Attribute, facts: Facts) -> Report | None:
    if not _is_accessor(node.value) or not _frames.may_be(node.value, node.attr, facts):
        return None
    if _knows_successor(node, "day_name" if node.attr == "weekday_name" else "isocalendar", facts):
        return None
    template = "$0.day_name()" if node.attr == "weekday_name" else _WEEK
    return _frames.repair(node, node.value, f"`.dt.{node.attr}` is gone", facts, Replace(node, template, node.value))


@rule.on_call("builtins.getattr")
def field_by_name(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) != 2 or not _is_accessor(node.args[0]) or not _frames.may_be(node.args[0], "week", facts):
        return None
    if _knows_successor(node, "isocalendar", facts):
        return None
    strings = map(syntax.string, ast.walk(facts.scope(node)))
    if not any(string.lower() in ("week", "weekofyear") for string in strings):
        return None
    return safe(node, "`.dt.week` is gone", Replace(node.func, "$0", DATE_PART))


@rule.on_call("numpy.issubdtype")
def date_test(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) != 2 or facts.name(node.args[1]) != "numpy.datetime64":
        return None
    dtype = node.args[0]
    if not isinstance(dtype, ast.Attribute) or dtype.attr != "dtype":
        return None
    if not _frames.may_be(dtype.value, "dtype", facts):
        return None
    edit = Replace(node, "${pandas}.api.types.is_datetime64_dtype($0)", dtype)
    return safe(node, "NumPy cannot interpret the dtype of a text column", edit)


@rule.on_method("astype")
def nanoseconds(node: ast.Call, facts: Facts) -> Report | None:
    dtype, dates = syntax.argument(node, 0, "dtype"), syntax.receiver(node)
    if dtype is None or not _is_int64(dtype) or not _divides_by_billion(facts.parents[node]):
        return None
    evidence = _sign_of_dates(dates, facts)
    if evidence is None:
        return None
    message = "dates may now count microseconds and not nanoseconds"
    return assumed(node, message, evidence, append(dates, '.dt.as_unit("ns")'))


def _is_int64(dtype: ast.expr) -> bool:
    """`int`, `np.int64` or `"int64"`"""
    written = syntax.string(dtype) or ast.unparse(dtype)
    return written.rpartition(".")[2] in ("int", "int64")


def _divides_by_billion(node: ast.AST) -> bool:
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Div | ast.FloorDiv):
        return False
    return ast.unparse(node.right) in _BILLION


def _sign_of_dates(column: ast.expr, facts: Facts) -> str | None:
    scope = facts.scope(column)
    if any(_is_accessor(node) and syntax.same(node.value, column) for node in syntax.find(ast.Attribute, scope)):
        return "its `.dt` is used nearby"
    origins = flow.origins(column, facts)
    for assignment in syntax.find(ast.Assign, scope):
        if any(syntax.same(target, column) for target in assignment.targets):
            origins.append(assignment.value)
    for origin in origins:
        match origin:
            case ast.Call(args=[ast.Subscript() | ast.Attribute(), *_]) if facts.callee(origin) == "pandas.to_datetime":
                return "it is a column that `to_datetime` parsed"
    return None
