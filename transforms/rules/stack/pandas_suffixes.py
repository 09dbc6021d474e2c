"""A merge whose suffix gives a column a name that another has made two columns of that name; now it raises.

That happens when one suffix is used twice on a frame, as by a function that joins table after table. Such a merge goes
through a small helper, which gives the old columns whether or not their names repeat. With the default suffixes it
takes three merges and is rare, so those get a note.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import Value
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.rules.stack import _frames
from torch_migrate.transforms.ruleset import templates
from torch_migrate.transforms.ruleset.edits import Helper, Replace
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, manual, note, safe

rule = Rule(
    "pandas-suffixes",
    __doc__,
    example=Example(
        'sales = sales.merge(weather, on="day", suffixes=("", "_y"))',
        'sales = _merge(sales, weather, on="day", suffixes=("", "_y"))',
        setup='import pandas as pd\nsales = pd.read_csv("sales.csv").merge(shops, on="shop", suffixes=("", "_y"))',
    ),
    errors=(r"Passing 'suffixes' which cause duplicate columns",),
    releases=Releases(before=(2, 0)),
)

MESSAGE = "a suffix may no longer give a column the name of another"
_UNMARKED = 'merged.rename(columns=lambda name: name.removesuffix("<new>") if isinstance(name, str) else name)'
MERGE = Helper(
    "_merge",
    f'''
def $name(left, right, *args, suffixes, **kwargs):
    """A merge in which a suffix may give a column the name of another."""
    merged = left.merge(right, *args, suffixes=[suffix and suffix + "<new>" for suffix in suffixes], **kwargs)
    return {_UNMARKED}
''',
)
JOIN = Helper(
    "_join",
    f'''
def $name(left, other, on=None, how="left", lsuffix="", rsuffix="", sort=False):
    """A join in which a suffix may give a column the name of another."""
    suffixes = [suffix and suffix + "<new>" for suffix in (lsuffix, rsuffix)]
    merged = left.merge(other, how, left_on=on, left_index=on is None, right_index=True, sort=sort, suffixes=suffixes)
    return {_UNMARKED}
''',
)
_MERGES = ("pandas.merge", "pandas.join")
_SUFFIX_KEYWORDS = ("suffixes", "lsuffix", "rsuffix")


@rule.on_method("merge", "join")
def check(node: ast.Call, facts: Facts) -> Report | None:
    left = _left_frame(node, facts)
    if left is None:
        return None
    earlier = [*_seen_before(facts[left]), *_written_before(left, facts, {node})]
    if not any(keyword.arg in _SUFFIX_KEYWORDS for keyword in node.keywords):
        return _with_default_suffixes(node, earlier)
    own = _own_suffixes(node, facts)
    if not any(own & _suffixes(merge.keywords) for merge in earlier):
        return None
    if facts.callee(node) == "pandas.merge":
        return safe(node, MESSAGE, Replace(node.func, "$0", MERGE))
    if syntax.has_stars(node):
        return manual(node, MESSAGE, "use another suffix, or drop the columns that the earlier merge renamed")
    helper = MERGE if syntax.method_name(node) == "merge" else JOIN
    call = templates.call(helper, left, *node.args, **templates.keywords_of(node))
    return safe(node, MESSAGE, templates.replace(node, call))


def _with_default_suffixes(node: ast.Call, earlier: list[Call]) -> Report | None:
    """The first merge makes `v_x` and `v_y`, the second brings a plain `v` back, and only the third repeats them."""
    alike = {
        merge.node for merge in earlier if syntax.method_name(merge.node) == "merge" and not _suffixes(merge.keywords)
    }
    if syntax.method_name(node) != "merge" or (len(alike) < 2 and node not in alike):
        return None
    return note(node, MESSAGE, "if a column's name comes in four of the merged tables, pass other `suffixes` here")


def _left_frame(node: ast.Call, facts: Facts) -> ast.expr | None:
    """None if this is not pandas' `merge` or `join`."""
    if facts.callee(node) == "pandas.merge":
        return syntax.argument(node, 0, "left")
    name = syntax.method_name(node)
    if name in ("merge", "join") and _frames.may_be(syntax.receiver(node), name, facts):
        return syntax.receiver(node)
    return None


def _own_suffixes(node: ast.Call, facts: Facts) -> set[str]:
    """In any call of the enclosing function."""
    given = (keyword.value for keyword in node.keywords if keyword.arg in _SUFFIX_KEYWORDS)
    return {text for suffixes in given for value in facts.variants(suffixes) for text in _texts(value)}


def _suffixes(keywords: dict[str, Value]) -> set[str]:
    return {text for name in _SUFFIX_KEYWORDS if name in keywords for text in _texts(keywords[name])}


def _texts(value: Value) -> list[str]:
    return [item.text for item in value.items or [value] if item.text]


def _seen_before(frame: Value) -> Iterator[Call]:
    """The merges that the analysis saw this frame come through."""
    waiting, seen = list(frame.refs), set()
    while waiting:
        made = waiting.pop()
        if isinstance(made, Made) and made.name in _MERGES and made not in seen:
            seen.add(made)
            yield made.call
            waiting += made.call.value(0, "left").refs


def _written_before(frame: ast.expr, facts: Facts, seen: set[ast.expr]) -> Iterator[Call]:
    """The same for a frame of unknown origin, as far as its own function shows."""
    for origin in flow.origins(frame, facts):
        if origin in seen or not isinstance(origin, ast.Call) or not syntax.method_name(origin):
            continue
        seen.add(origin)
        left = _left_frame(origin, facts)
        if left:
            yield Call([], {name: facts[value] for name, value in templates.keywords_of(origin).items()}, origin)
        yield from _written_before(left or syntax.receiver(origin), facts, seen)
