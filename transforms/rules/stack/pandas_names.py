"""What pandas removed, up to 3.0: `as_matrix`, `.ix`, `iteritems`, `append`, and positional or retired arguments.

`.ix` becomes `.loc` where its keys are labels or masks. With integers it meant labels or positions, depending on the
index, so that is left to you.
"""

import ast

from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.rules.stack import frames
from torch_migrate.transforms.ruleset import renames, signatures
from torch_migrate.transforms.ruleset.edits import Arguments, Rename, Replace
from torch_migrate.transforms.ruleset.renames import gone, modules, moved
from torch_migrate.transforms.ruleset.rule import Report, Rule, manual, safe
from torch_migrate.transforms.ruleset.signatures import ANY, Signature

rule = Rule(
    "pandas-names",
    __doc__,
    example=('x = df.drop("label", 1).as_matrix()', 'x = df.drop("label", axis=1).to_numpy(copy=True)'),
    errors=(
        r"'(DataFrame|Series)' object has no attribute '(as_matrix|ix|iteritems|append|applymap|[gs]et_value)'",
        r"module 'pandas[\w.]*' has no attribute",
        r"DataFrame\.\w+\(\) takes (from )?\d (to \d )?positional arguments?",
        r"unexpected keyword argument '(infer_datetime_format|error_bad_lines|delim_whitespace)'",
    ),
)

_WINDOWS = "rolling_mean rolling_sum rolling_std rolling_max rolling_min rolling_apply expanding_mean ewma"
TABLE = {
    **moved("pandas", "datetime", "datetime"),
    **modules("pandas", np="numpy"),
    **moved("pandas", "pandas.plotting", "scatter_matrix"),
    **modules("pandas.tools", plotting="pandas.plotting"),
    **modules("pandas.util", testing="pandas.testing"),
    **moved("pandas.io.json", "pandas", "json_normalize"),
    **gone("pandas", _WINDOWS, "use `.rolling(...)`, `.expanding()` or `.ewm(...)`"),
    **gone(
        "pandas", "Panel SparseDataFrame SparseSeries TimeGrouper read_msgpack", "see pandas' release notes for 1.0"
    ),
}
renames.register(rule, TABLE)

_READER = Signature(
    "filepath_or_buffer * sep delimiter header names index_col usecols",
    renamed={"error_bad_lines": "on_bad_lines", "delim_whitespace": "sep"},
    dropped={"infer_datetime_format": ANY, "squeeze": False, "warn_bad_lines": True},
    values={"error_bad_lines": {False: '"warn"', True: '"error"'}, "delim_whitespace": {True: r'r"\s+"'}},
)
FUNCTIONS = {
    "pandas.to_datetime": Signature(dropped={"infer_datetime_format": ANY}),
    "pandas.concat": Signature("objs * axis join"),
    "pandas.read_csv": _READER,
    "pandas.read_table": _READER,
}
signatures.register(rule, FUNCTIONS)

METHODS = {
    "drop": Signature("labels * axis"),
    "dropna": Signature("* axis how thresh subset inplace"),
    "sort_values": Signature("by * axis ascending inplace"),
    "sort_index": Signature("* axis level ascending inplace"),
    "drop_duplicates": Signature("subset * keep inplace"),
    "pivot": Signature("* index columns values"),
}
_RENAMED = {"iteritems": "items", "applymap": "map"}


@rule.on_method(*METHODS)
def keyword_only(node: ast.Call, facts: Facts) -> Report | None:
    name, frame = syntax.method_name(node), syntax.receiver(node)
    if not frames.may_be(frame, name, facts):
        return None
    if name in ("drop", "sort_values") and not syntax.is_constant(syntax.argument(node, 1), 0, 1, "columns", "index"):
        return None
    return signatures.repair_method(node, METHODS[name], facts, frames.doubt(frame, facts))


@rule.on_method(*_RENAMED)
def renamed(node: ast.Call, facts: Facts) -> Report | None:
    name, frame = syntax.method_name(node), syntax.receiver(node)
    if not frames.may_be(frame, name, facts):
        return None
    edit = Rename(syntax.method_of(node), _RENAMED[name])
    return frames.repair(node, frame, f"`{name}` is now `{_RENAMED[name]}`", facts, edit)


@rule.on_method("as_matrix")
def as_matrix(node: ast.Call, facts: Facts) -> Report | None:
    """A copy, because what pandas gives without one can no longer be written to."""
    frame, columns = syntax.receiver(node), syntax.argument(node, 0, "columns")
    is_rotation = facts.imports.sees("scipy.spatial") and not facts.is_a(frame, "pandas.")
    if is_rotation or not frames.may_be(frame, "as_matrix", facts):
        return None
    if columns:
        edit = Replace(node, "$0[${builtins.list}($1)].to_numpy(copy=True)", frame, columns)
        return frames.repair(node, frame, "`as_matrix` is gone", facts, edit)
    edits = Rename(syntax.method_of(node), "to_numpy"), Arguments(node, add=["copy=True"])
    return frames.repair(node, frame, "`as_matrix` is gone", facts, *edits)


@rule.on_attribute("ix")
def mixed_indexer(node: ast.Attribute, facts: Facts) -> Report | None:
    use = facts.parents[node]
    if not (isinstance(use, ast.Subscript) and use.value is node and frames.may_be(node.value, "ix", facts)):
        return None
    keys = use.slice.elts if isinstance(use.slice, ast.Tuple) else [use.slice]
    if all(_is_label(key, facts) for key in keys):
        return frames.repair(node, node.value, "`.ix` is gone", facts, Rename(node, "loc"))
    return manual(node, "`.ix` is gone", "use `.loc` for labels, as integers are on an integer index, or else `.iloc`")


def _is_label(key: ast.expr | None, facts: Facts) -> bool:
    if isinstance(key, ast.Slice):
        return all(end is None or _is_label(end, facts) for end in (key.lower, key.upper))
    if isinstance(key, ast.List):
        return all(_is_label(item, facts) for item in key.elts)
    return isinstance(key, ast.Compare) or (key is not None and facts[key].sort is Sort.TEXT)


@rule.on_method("fillna")
def fill_method(node: ast.Call, facts: Facts) -> Report | None:
    method = syntax.argument(node, None, "method")
    name = {"ffill": "ffill", "pad": "ffill", "bfill": "bfill", "backfill": "bfill"}.get(getattr(method, "value", ""))
    if not (method and name) or node.args:
        return None
    return safe(node, "`fillna` has no `method`", Rename(syntax.method_of(node), name), Arguments(node, drop=[method]))


@rule.on_method("append")
def append_rows(node: ast.Call, facts: Facts) -> Report | None:
    frame, flag = syntax.receiver(node), syntax.argument(node, 1, "ignore_index")
    is_used = not isinstance(facts.parents[node], ast.Expr)
    if not node.args or not is_used or not (facts.is_a(frame, "pandas.") or (flag and not node.args[1:])):
        return None
    rows = node.args[0]
    is_frame = bool(facts.made(rows)) and facts[rows].sure and facts.is_a(rows, "pandas.DataFrame", "pandas.read_")
    if len(node.args) + len(node.keywords) > 1 + bool(flag) or not (is_frame or facts[rows].sort is Sort.MAPPING):
        return manual(node, "`DataFrame.append` is gone", "use `pd.concat`, with a row wrapped in a DataFrame")
    template = "${pandas.concat}([$0, " + ("$1" if is_frame else "${pandas.DataFrame}([$1])")
    template += "], ignore_index=$2)" if flag else "])"
    return safe(node, "`DataFrame.append` is gone", Replace(node, template, frame, rows, *filter(None, [flag])))


@rule.on_method("get_value", "set_value", "convert_objects", "reindex_axis", "sortlevel")
def removed_method(node: ast.Call, facts: Facts) -> Report | None:
    if not facts.is_a(syntax.receiver(node), "pandas."):
        return None
    advice = "use `.at`, `infer_objects`, `reindex` or `sort_index`"
    return manual(node, f"`{syntax.method_name(node)}` is gone", advice)


@rule.on_method("astype")
def python_dates(node: ast.Call, facts: Facts) -> Report | None:
    dtype = syntax.argument(node, 0, "dtype")
    if dtype is None or facts.name(dtype) != "pandas.datetime" or len(node.args) + len(node.keywords) > 1:
        return None
    return safe(node, "as a dtype, `pd.datetime` meant `object`", Replace(node, "$0(${builtins.object})", node.func))
