"""`x.data[0]` was the number in a loss, the first element of a vector, or the first row of a matrix.

It becomes `x.item()`, `x[0].item()` or `x.detach()[0]`, by the rank of `x`. Where the rank is unknown, how the result
is used decides: a loss gets `.item()`, which raises if the guess is wrong, and any other number gets
`.flatten()[0].item()`, which suits a scalar and a vector alike. The same goes for `[0]` on a loss that has been through
`.numpy()` or `.tolist()`, or added to a running total.
"""

import ast

from torch_migrate.transforms.domain.values import SQUEEZED, Sort, Value
from torch_migrate.transforms.facts import Facts, flow, guards, syntax, uses
from torch_migrate.transforms.facts.uses import Use
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, assumed, fix, manual

rule = Rule(
    "data-index",
    __doc__,
    example=("total += loss.data[0]", "total += loss.item()"),
    errors=(
        r"invalid index of a 0-dim tensor",
        r"too many indices for (array: array is 0-dimensional|tensor of dimension 0)",
    ),
)

MESSAGE = "a scalar has no dimension to index now"
RANK_DOUBT = "as far as its origin is known, it has this rank"


def _core(node: ast.expr, facts: Facts) -> ast.expr:
    """`loss`, of `loss.cpu().data.numpy()`."""
    while True:
        if isinstance(node, ast.Attribute) and node.attr == "data" and facts[node.value].may_be_tensor:
            node = node.value
        elif (
            isinstance(node, ast.Call)
            and syntax.method_name(node) in ("cpu", "numpy", "tolist", "detach")
            and not node.args
        ):
            node = syntax.receiver(node)
        else:
            return node


@rule.on(ast.Subscript)
def first_element(node: ast.Subscript, facts: Facts) -> Report | None:
    if not isinstance(node.ctx, ast.Load) or not syntax.is_constant(node.slice, 0, -1):
        return None
    if guards.version_guard(node, ".item", facts):
        return None
    core = _core(node.value, facts)
    value, indexed = facts[core], facts[node.value]
    if indexed.sort is Sort.ARRAY and indexed.shape == () and isinstance(facts.parents[node], ast.Attribute):
        if flow.next_method(node, facts) == "item":
            return fix(node, MESSAGE, None if indexed.sure else RANK_DOUBT, Replace(node, "$0", core))
        return fix(node, MESSAGE, None if indexed.sure else RANK_DOUBT, Replace(node, "$0[()]", node.value))
    if value.shape == () and value.sort in (Sort.TENSOR, Sort.ARRAY):
        stays_tensor = (
            core is node.value and value.is_tensor and (value.variable or Use.TENSOR in uses.uses(node, facts))
        )
        return fix(
            node,
            MESSAGE,
            None if value.sure else RANK_DOUBT,
            Replace(node, "$0" if stays_tensor else "$0.item()", core),
        )
    through_data = any(getattr(inner, "attr", "") == "data" for inner in _chain(node.value, core))
    if not facts.era.legacy or not through_data or not syntax.is_constant(node.slice, 0):
        return (
            _maybe_scalar(node, core, facts)
            if value.tags & SQUEEZED or (through_data and not facts.era.release >= (1, 0))
            else None
        )
    if value.is_tensor and value.rank is not None:
        return _by_rank(node, core, value)
    return _by_use(node, core, facts) if value.may_be_tensor and _may_be_torchs(core, facts) else None


def _chain(node: ast.expr, core: ast.expr) -> list[ast.AST]:
    inside = set(ast.walk(core))
    return [inner for inner in ast.walk(node) if inner not in inside]


def _may_be_torchs(core: ast.expr, facts: Facts) -> bool:
    value = facts[core]
    return value.is_tensor or value.variable is not None or facts.mentions_torch or facts.has_legacy_idiom


def _by_rank(node: ast.Subscript, core: ast.expr, value: Value) -> Report | None:
    if value.rank != 1 or getattr(node.value, "attr", "") != "data":
        return None
    template = (
        "$0.item()"
        if value.shape == (1,) and not value.tags & SQUEEZED
        else "$0.view(-1)[0].item()"
        if value.tags & SQUEEZED
        else "$0[0].item()"
    )
    return fix(
        node,
        "this was a Python number, and is now a 0-d tensor",
        None if value.sure else RANK_DOUBT,
        Replace(node, template, core),
    )


def _maybe_scalar(node: ast.Subscript, core: ast.expr, facts: Facts) -> Report | None:
    if _backward_is_called(core, facts):
        return assumed(node, MESSAGE, "`backward()` is called on it", Replace(node, "$0.item()", core))
    return None


def _backward_is_called(core: ast.expr, facts: Facts) -> bool:
    mentions = facts.mentions[core.id] if isinstance(core, ast.Name) else []
    calls = (flow.called_method(mention, facts) for mention in mentions if facts.scope(mention) is facts.scope(core))
    return any(call and syntax.method_name(call) == "backward" and not call.args for call in calls)


def _by_use(node: ast.Subscript, core: ast.expr, facts: Facts) -> Report | None:
    asked, direct = uses.uses(node, facts), getattr(node.value, "attr", "") == "data"
    item = Replace(node, "$0.item()", core)
    if report := _maybe_scalar(node, core, facts):
        return report
    if Use.TENSOR in asked:
        if not direct or facts[core].is_tensor or not (facts[node.value].is_tensor or facts[node].is_tensor):
            return None
        detach = Replace(node.value, "$0.detach()", core)
        return assumed(node, "`.data` is a view without history", f"it is a row: {Use.TENSOR.value}", detach)
    if uses.is_named_like_a_loss(core):
        return assumed(node, MESSAGE, "it is named like a loss, and no tensor's method is called on the result", item)
    if evidence := uses.sign_of_a_number(node, facts):
        return assumed(node, MESSAGE, evidence, Replace(node, "$0.flatten()[0].item()", core))
    if not direct or (
        facts[core].is_unknown and facts[core].variable is None and not isinstance(core, ast.Call | ast.Name)
    ):
        return None
    return manual(
        node,
        "this was a number if the tensor has one dimension, and a row if it has more",
        "write `.item()` for a loss, `[0].item()` for a vector or `.detach()[0]` for a matrix",
    )
