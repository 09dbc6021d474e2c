"""`groupby(key).rolling(...)` and `.expanding()` kept the key among their columns; since pandas 1.3 they do not.

That column held the key's own rolling sum, so most code drops it next, which now raises. The drop is told to let it
pass. Where all the columns are used, there is one fewer, and that is reported.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.rules.stack import _frames
from torch_migrate.transforms.ruleset.edits import Arguments, Edit, Replace
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, manual

rule = Rule(
    "pandas-windows",
    __doc__,
    example=Example(
        'sums = df.groupby("shop").rolling(7).sum().drop("shop", axis=1)',
        'sums = df.groupby("shop").rolling(7).sum().drop("shop", axis=1, errors="ignore")',
        setup="import pandas as pd",
    ),
    errors=(r"KeyError: .*\] not found in axis",),
    releases=Releases(before=(1, 9)),
)

MESSAGE = "a window over groups no longer has the groups' key among its columns"


@rule.on_method("rolling", "expanding")
def check(node: ast.Call, facts: Facts) -> Report | None:
    result = flow.called_method(node, facts)
    key = _key_of_whole_frame(syntax.receiver(node), facts)
    if result is None or key is None or isinstance(syntax.argument(result, 0), ast.Dict):
        return None
    frame = syntax.receiver(node)
    uses = flow.aliases(result, facts)[1:] or [result]
    if drop := _drop_of(key, uses[0], facts):
        if syntax.argument(drop, None, "errors"):
            return None
        return _frames.repair(drop, frame, MESSAGE, facts, *_lenient(drop, facts))
    if column := _deletion_of(key, uses[0], facts):
        edit = Replace(facts.parents[column], '$0 = $0.drop(columns=$1, errors="ignore")', column.value, key)
        return _frames.repair(column, frame, MESSAGE, facts, edit)
    if all(_selects_other_columns(use, key, facts) for use in uses):
        return None
    return manual(result, MESSAGE, "take the key from the index, or check that nothing counts on that column")


def _lenient(drop: ast.Call, facts: Facts) -> list[Edit]:
    """This is the frame's first use, so an assignment does as well as `inplace`, which pandas is retiring."""
    lenient = ['errors="ignore"']
    flag, statement = syntax.argument(drop, None, "inplace"), flow.as_statement(drop, facts)
    frame = syntax.receiver(drop)
    if flag and syntax.is_constant(flag, True) and statement and isinstance(frame, ast.Name):
        return [Replace(statement, f"{frame.id} = $0", drop), Arguments(drop, drop=[flag], add=lenient)]
    return [Arguments(drop, add=lenient)]


def _key_of_whole_frame(groups: ast.expr, facts: Facts) -> ast.expr | None:
    """The `key` of `frame.groupby(key)`, where no column is chosen."""
    match flow.origins(groups, facts):
        case [ast.Call(ast.Attribute(frame, "groupby")) as call] if _frames.may_be(frame, "groupby", facts):
            is_one_column = isinstance(frame, ast.Subscript) and bool(syntax.string(frame.slice))
            return None if is_one_column else syntax.argument(call, 0, "by")
    return None


def _labels(node: ast.expr) -> set[str]:
    """`df.shop` and `df["shop"]` group as `"shop"` does."""
    parts = (part.slice if isinstance(part, ast.Subscript) else part for part in syntax.parts(node))
    return {syntax.string(part) or syntax.last_name(part) for part in parts}


def _drop_of(key: ast.expr, use: ast.AST, facts: Facts) -> ast.Call | None:
    drop = flow.called_method(use, facts)
    if drop is None or syntax.method_name(drop) != "drop":
        return None
    dropped = syntax.argument(drop, 0, "labels", "columns")
    return drop if dropped and _labels(key) <= _labels(dropped) else None


def _deletion_of(key: ast.expr, use: ast.AST, facts: Facts) -> ast.Subscript | None:
    """The column of `del frame[key]`."""
    column = flow.indexing_of(use, facts)
    if column is None or not syntax.same(column.slice, key):
        return None
    statement = facts.parents[column]
    return column if isinstance(statement, ast.Delete) and len(statement.targets) == 1 else None


def _selects_other_columns(use: ast.AST, key: ast.expr, facts: Facts) -> bool:
    selection = flow.indexing_of(use, facts)
    if selection is None or not all(facts[label].text for label in syntax.parts(selection.slice)):
        return False
    return not _labels(key) & _labels(selection.slice)
