"""pandas' dates are no longer always nanoseconds, and have no `.dt.week`.

pandas 3 parses dates to microseconds, so `dates.astype(np.int64) // 10**9` silently stops being seconds. The unit is
written out. `np.issubdtype(column.dtype, np.datetime64)` raises on today's text columns, and gets pandas' own test.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.rules.stack import frames
from torch_migrate.transforms.ruleset.edits import Helper, Replace, append
from torch_migrate.transforms.ruleset.rule import Report, Rule, assumed, safe

rule = Rule(
    "pandas-dates",
    __doc__,
    example=(
        'seconds = pd.to_datetime(df["day"]).astype(np.int64) // 10**9',
        'seconds = pd.to_datetime(df["day"]).dt.as_unit("ns").astype(np.int64) // 10**9',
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


def _is_accessor(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == "dt"


@rule.on_attribute("week", "weekofyear", "weekday_name")
def removed_field(node: ast.Attribute, facts: Facts) -> Report | None:
    if not _is_accessor(node.value) or not frames.may_be(node.value, node.attr, facts):
        return None
    template = "$0.day_name()" if node.attr == "weekday_name" else _WEEK
    return frames.repair(node, node.value, f"`.dt.{node.attr}` is gone", facts, Replace(node, template, node.value))


@rule.on_call("builtins.getattr")
def field_by_name(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) != 2 or not _is_accessor(node.args[0]) or not frames.may_be(node.args[0], "week", facts):
        return None
    texts = (inner.value for inner in ast.walk(facts.scope(node)) if isinstance(inner, ast.Constant))
    if not any(isinstance(text, str) and text.lower() in ("week", "weekofyear") for text in texts):
        return None
    return safe(node, "`.dt.week` is gone", Replace(node.func, "$0", DATE_PART))


@rule.on_call("numpy.issubdtype")
def date_test(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) != 2 or facts.name(node.args[1]) != "numpy.datetime64":
        return None
    dtype = node.args[0]
    if not (isinstance(dtype, ast.Attribute) and dtype.attr == "dtype" and frames.may_be(dtype.value, "dtype", facts)):
        return None
    edit = Replace(node, "${pandas}.api.types.is_datetime64_dtype($0)", dtype)
    return safe(node, "NumPy cannot interpret the dtype of a text column", edit)


@rule.on_method("astype")
def nanoseconds(node: ast.Call, facts: Facts) -> Report | None:
    dtype, dates = syntax.argument(node, 0, "dtype"), syntax.receiver(node)
    if dtype is None or ast.unparse(dtype).strip("'").rpartition(".")[2] not in ("int", "int64"):
        return None
    if not isinstance(getattr(facts.parents[node], "op", None), ast.Div | ast.FloorDiv):
        return None
    divisor = getattr(facts.parents[node], "right", None)
    if divisor is None or ast.unparse(divisor) not in ("10 ** 9", "1000000000", "1000000000.0"):
        return None
    evidence = next(_signs_of_dates(dates, facts), None)
    message = "dates may now count microseconds and not nanoseconds"
    return assumed(node, message, evidence, append(dates, '.dt.as_unit("ns")')) if evidence else None


def _signs_of_dates(column: ast.expr, facts: Facts) -> Iterator[str]:
    scope = facts.scope(column)
    if any(_is_accessor(node) and syntax.same(node.value, column) for node in _attributes(scope)):
        yield "its `.dt` is used nearby"
    origins = flow.definitions(column, facts) if isinstance(column, ast.Name) else [column]
    origins += [
        node.value
        for node in ast.walk(scope)
        if isinstance(node, ast.Assign) and any(syntax.same(target, column) for target in node.targets)
    ]
    for origin in origins:
        parsed = (
            origin.args[:1] if isinstance(origin, ast.Call) and facts.callee(origin) == "pandas.to_datetime" else []
        )
        if parsed and isinstance(parsed[0], ast.Subscript | ast.Attribute):
            yield "it is a column that `to_datetime` parsed"


def _attributes(scope: ast.AST) -> Iterator[ast.Attribute]:
    return (node for node in ast.walk(scope) if isinstance(node, ast.Attribute))
