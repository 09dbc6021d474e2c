"""What pandas removed, up to 3.0: `as_matrix`, `.ix`, `iteritems`, `append`, and positional or retired arguments.

`.ix` becomes `.loc` where its keys are labels or masks. With integers it meant labels or positions, depending on the
index, so that is left to you.
"""

import ast

from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.rules.stack import _frames
from torch_migrate.transforms.ruleset import renames, signatures, templates
from torch_migrate.transforms.ruleset.edits import Arguments, Code, Rename, Replace
from torch_migrate.transforms.ruleset.renames import gone, modules, moved
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, manual, safe
from torch_migrate.transforms.ruleset.signatures import ANY, Signature

rule = Rule(
    "pandas-names",
    __doc__,
    example=Example(
        'x = df.drop("label", 1).as_matrix()',
        'x = df.drop("label", axis=1).to_numpy(copy=True)',
        setup="import pandas as pd",
    ),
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
_FILL_METHODS = {"ffill": "ffill", "pad": "ffill", "bfill": "bfill", "backfill": "bfill"}


@rule.on_method(*METHODS)
def keyword_only(node: ast.Call, facts: Facts) -> Report | None:
    name, frame = syntax.method_name(node), syntax.receiver(node)
    if not _frames.may_be(frame, name, facts):
        return None
    if name in ("drop", "sort_values") and not syntax.is_constant(syntax.argument(node, 1), 0, 1, "columns", "index"):
        return None
    return signatures.repair_method(node, METHODS[name], facts, _frames.doubt(frame, facts))


@rule.on_method(*_RENAMED)
def renamed(node: ast.Call, facts: Facts) -> Report | None:
    name, frame = syntax.method_name(node), syntax.receiver(node)
    if not _frames.may_be(frame, name, facts):
        return None
    edit = Rename(syntax.method_of(node), _RENAMED[name])
    return _frames.repair(node, frame, f"`{name}` is now `{_RENAMED[name]}`", facts, edit)


@rule.on_method("as_matrix")
def as_matrix(node: ast.Call, facts: Facts) -> Report | None:
    """A copy, because what pandas gives without one can no longer be written to."""
    frame, columns = syntax.receiver(node), syntax.argument(node, 0, "columns")
    is_rotation = facts.imports.sees("scipy.spatial") and not facts.is_a(frame, "pandas.")
    if is_rotation or not _frames.may_be(frame, "as_matrix", facts):
        return None
    if columns:
        edit = Replace(node, "$0[${builtins.list}($1)].to_numpy(copy=True)", frame, columns)
        return _frames.repair(node, frame, "`as_matrix` is gone", facts, edit)
    edits = Rename(syntax.method_of(node), "to_numpy"), Arguments(node, add=["copy=True"])
    return _frames.repair(node, frame, "`as_matrix` is gone", facts, *edits)


@rule.on_attribute("ix")
def mixed_indexer(node: ast.Attribute, facts: Facts) -> Report | None:
    indexing = flow.indexing_of(node, facts)
    if indexing is None or not _frames.may_be(node.value, "ix", facts):
        return None
    if all(_is_label(key, facts) for key in syntax.indices(indexing)):
        return _frames.repair(node, node.value, "`.ix` is gone", facts, Rename(node, "loc"))
    return manual(node, "`.ix` is gone", "use `.loc` for labels, as integers are on an integer index, or else `.iloc`")


def _is_label(key: ast.expr, facts: Facts) -> bool:
    if isinstance(key, ast.Slice):
        return all(end is None or _is_label(end, facts) for end in (key.lower, key.upper))
    if isinstance(key, ast.List):
        return all(_is_label(item, facts) for item in key.elts)
    return isinstance(key, ast.Compare) or facts[key].sort is Sort.TEXT


@rule.on_method("fillna")
def fill_method(node: ast.Call, facts: Facts) -> Report | None:
    method = syntax.argument(node, None, "method")
    name = _FILL_METHODS.get(syntax.string(method))
    if method is None or name is None or node.args:
        return None
    return safe(node, "`fillna` has no `method`", Rename(syntax.method_of(node), name), Arguments(node, drop=[method]))


@rule.on_method("append")
def append_rows(node: ast.Call, facts: Facts) -> Report | None:
    if not node.args or flow.as_statement(node, facts):
        return None  # A frame's `append` gave a new frame, which had to be used.
    frame, rows = syntax.receiver(node), node.args[0]
    ignore_index = syntax.argument(node, 1, "ignore_index")
    has_pandas_keyword = ignore_index is not None and len(node.args) == 1
    if not has_pandas_keyword and not facts.is_a(frame, "pandas."):
        return None
    message = "`DataFrame.append` is gone"
    joined = _list_of_frames(frame, rows, facts)
    understood = 2 if ignore_index else 1
    if joined is None or syntax.argument_count(node) > understood:
        return manual(node, message, "use `pd.concat`, with a row wrapped in a DataFrame")
    concat = templates.call("pandas.concat", joined, ignore_index=ignore_index)
    return safe(node, message, templates.replace(node, concat))


def _list_of_frames(frame: ast.expr, rows: ast.expr, facts: Facts) -> Code | None:
    """None unless `rows` is known to be a frame or a dict."""
    if facts.made(rows) and facts[rows].is_proved and facts.is_a(rows, "pandas.DataFrame", "pandas.read_"):
        return Code("[$0, $1]", frame, rows)
    if facts[rows].sort is Sort.MAPPING:
        return Code("[$0, ${pandas.DataFrame}([$1])]", frame, rows)
    return None


@rule.on_method("get_value", "set_value", "convert_objects", "reindex_axis", "sortlevel")
def removed_method(node: ast.Call, facts: Facts) -> Report | None:
    if not facts.is_a(syntax.receiver(node), "pandas."):
        return None
    advice = "use `.at`, `infer_objects`, `reindex` or `sort_index`"
    return manual(node, f"`{syntax.method_name(node)}` is gone", advice)


@rule.on_method("astype")
def python_dates(node: ast.Call, facts: Facts) -> Report | None:
    dtype = syntax.argument(node, 0, "dtype")
    if dtype is None or facts.name(dtype) != "pandas.datetime" or syntax.argument_count(node) > 1:
        return None
    return safe(node, "as a dtype, `pd.datetime` meant `object`", Replace(node, "$0(${builtins.object})", node.func))
