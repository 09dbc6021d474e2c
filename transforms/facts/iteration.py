"""The places that go through a value item by item, and what they ask of the items."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.values import MAYBE_PLAIN, Sort
from torch_migrate.transforms.facts import Facts, flow, syntax, uses
from torch_migrate.transforms.facts.uses import Use

NODES = (ast.For, ast.comprehension, ast.Assign, ast.Starred, ast.YieldFrom)
FUNCTIONS = frozenset(
    f"{package}.{name}"
    for package, names in {
        "builtins": "list tuple set frozenset sorted enumerate zip sum max min iter reversed map filter dict",
        "builtins.dict": "fromkeys",
        "collections": "Counter deque",
        "heapq": "nlargest nsmallest",
        "itertools": "chain chain.from_iterable combinations cycle groupby islice permutations product zip_longest",
        "random": "choice sample",
        "tqdm": "tqdm",
    }.items()
    for name in names.split()
)
_OF_SETS = "update subtract union intersection difference symmetric_difference issubset issuperset isdisjoint"
_ASKED_BY_METHOD = {"extend": Use.KEPT, "writerow": Use.SHOWN} | dict.fromkeys(_OF_SETS.split(), Use.NUMBER)
METHODS = tuple(_ASKED_BY_METHOD)


def sources(node: ast.AST, facts: Facts) -> list[ast.expr]:
    """The expressions that this node goes through item by item."""
    match node:
        case ast.Assign([ast.Tuple() | ast.List(), *_]) | ast.Starred(ctx=ast.Load()) | ast.YieldFrom():
            return [node.value]
        case ast.For() | ast.comprehension():
            return [node.iter]
        case ast.Call() if _iterates_over_arguments(node, facts):
            return node.args[:1] if facts.callee(node) == "builtins.dict.fromkeys" else node.args
    return []


def _iterates_over_arguments(call: ast.Call, facts: Facts) -> bool:
    name = facts.callee(call)
    if name in ("builtins.max", "builtins.min", "builtins.sum"):
        return len(call.args) == 1
    if name in FUNCTIONS:
        return True
    owner = facts[syntax.receiver(call)]
    if owner.sort in (Sort.SEQUENCE, Sort.MAPPING):
        return True
    # The other names are not distinctive: a meter's `update` takes its argument whole.
    return syntax.method_name(call) in ("extend", "writerow") and not owner.refs


def sources_of_rows(node: ast.AST, facts: Facts) -> list[ast.expr]:
    """The expressions whose items this node goes through or unpacks in their turn."""
    found = []
    for source in sources(node, facts):
        if isinstance(source, ast.Starred):  # `zip(*rows)`
            found.append(source.value)
        elif _items_are_iterated(source, facts):
            found.append(source)
    return found


def _items_are_iterated(source: ast.expr, facts: Facts) -> bool:
    user = facts.parents[source]
    if facts.callee(user) in ("itertools.chain.from_iterable", "builtins.dict"):
        return True
    if isinstance(user, ast.Call) and facts.callee(user) == "builtins.map":
        return source is not user.args[0] and facts.name(user.args[0]) in FUNCTIONS
    return isinstance(_loop_target(source, facts), ast.Tuple | ast.List)


def is_unpacked_from_source(target: ast.Tuple | ast.List, facts: Facts) -> bool:
    """It takes the items of one of the `sources`, or of `sources_of_rows`, and does not stand deeper."""
    outer = next(node for node in facts.ancestors(target) if not isinstance(node, ast.Tuple | ast.List))
    if isinstance(outer, ast.For | ast.comprehension):
        written = (part for part in ast.walk(outer.iter) if isinstance(part, ast.expr) and part in facts.parents)
        return any(_loop_target(part, facts) is target for part in written)
    return facts.parents[target] is outer


def is_item_of_tensor(target: ast.Name, facts: Facts) -> bool:
    """A loop or an unpacking takes it from what may be a tensor."""
    parent = facts.parents[target]
    if isinstance(parent, ast.Tuple | ast.List) and facts[parent].may_be(MAYBE_PLAIN):
        return True
    loop = next(node for node in facts.ancestors(target) if not isinstance(node, ast.Tuple | ast.List))
    if not isinstance(loop, ast.For | ast.comprehension):
        return False
    written = (part for part in ast.walk(loop.iter) if isinstance(part, ast.expr))
    return any(_loop_target(part, facts) is target and facts[part].may_be(MAYBE_PLAIN) for part in written)


def asked_of_items(source: ast.expr, facts: Facts) -> set[Use]:
    """All that is asked of each item. Items that are hashed or sorted are used as numbers."""
    user = facts.parents[source]
    if facts.callee(user) in ("builtins.set", "builtins.frozenset", "builtins.sorted", "collections.Counter"):
        return {Use.NUMBER}
    if facts.callee(user) in ("builtins.list", "builtins.tuple"):
        return {Use.KEPT} | uses.uses(user, facts) & {Use.SHOWN, Use.NUMBER}
    if facts.callee(user) in ("builtins.max", "builtins.min", "builtins.sum"):
        return uses.uses(user, facts)
    if not facts.callee(user) and (method := syntax.method_name(user)):
        return {_ASKED_BY_METHOD[method]}
    target = _loop_target(source, facts)
    if target is None and facts.callee(user):  # They go into another iterator or container.
        return {Use.KEPT}
    if not isinstance(target, ast.Name):
        return set()
    return {use for read in reads_of(target, facts) for use in uses.uses(read, facts)}


def reads_of(target: ast.Name, facts: Facts) -> list[ast.Name]:
    """Those of a variable that a loop or an assignment binds."""
    binder = next(outer for outer in facts.ancestors(target) if isinstance(outer, ast.stmt | ast.comprehension))
    if isinstance(binder, ast.For | ast.comprehension):
        body = binder if isinstance(binder, ast.For) else facts.parents[binder]
        found = [mention for mention in facts.mentions[target.id] if body in facts.ancestors(mention)]
    else:
        found = flow.reads(target, facts)
    return [mention for mention in found if isinstance(mention.ctx, ast.Load)]


def items_are_numbers(source: ast.expr, facts: Facts) -> bool:
    """They are used as only numbers can be."""
    asked = asked_of_items(source, facts)
    return Use.NUMBER in asked and Use.TENSOR not in asked


def _loop_target(source: ast.expr, facts: Facts) -> ast.expr | None:
    """What gets each of its items, directly or through `zip` and `enumerate`."""
    user = facts.parents[source]
    if isinstance(user, ast.For | ast.comprehension):
        return user.target
    if not isinstance(user, ast.Call) or facts.callee(user) not in ("builtins.zip", "builtins.enumerate"):
        return None
    if source not in user.args:
        return None
    position = 1 if facts.callee(user) == "builtins.enumerate" else user.args.index(source)
    targets = _loop_target(user, facts)
    if isinstance(targets, ast.Tuple) and position < len(targets.elts):
        return targets.elts[position]
    return None
