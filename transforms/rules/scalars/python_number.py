"""Indexing, iterating or reducing a plain tensor gave Python numbers; now it gives 0-d tensors.

Those are wrong as dictionary keys and set members, in `round`, JSON and printing, in swaps (they are views), and in
running totals. `.item()` or `.tolist()` is added, except where a 0-d tensor does just as well, as in `x / x.sum()`
or `if x.max() > 1`. Where the rank is unknown or differs between calls, or the value may be no tensor at all, a small
function decides at run time.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.values import (
    MAYBE_INTEGER,
    MAYBE_PLAIN,
    MAYBE_VARIABLE,
    POSSIBLE,
    Sort,
)
from torch_migrate.transforms.facts import Facts, flow, iteration, numbers, syntax, tensors, uses
from torch_migrate.transforms.facts.numbers import Was
from torch_migrate.transforms.facts.uses import Use
from torch_migrate.transforms.ruleset.edits import Edit, Helper, Replace, append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, fix, manual, unless_sure

rule = Rule(
    "python-number",
    __doc__,
    example=Example(
        "correct += pred.eq(target).sum()",
        "correct += pred.eq(target).sum().item()",
        setup="import torch\npred, target = torch.LongTensor([1, 2]), torch.LongTensor([1, 3])\ncorrect = 0",
    ),
    errors=(
        r"KeyError: tensor\(",
        r"Object of type '?Tensor'? is not JSON serializable",
        r"type Tensor doesn't define __round__",
    ),
    legacy_only=True,
)

MESSAGE = "this was a Python number, and is now a 0-d tensor"
ITERATED = "iterating over this gave Python numbers, and now gives 0-d tensors"
IF_ONE_ELEMENT = "this was a Python number if it is one element, and is now a 0-d tensor"
RANK_CLAIM = "it is a plain tensor of this rank"
_UNBOX = Helper(
    "_unbox",
    '''
def $name(x):
    """One element as a Python number; anything else as it is."""
    return x.item() if ${torch.is_tensor}(x) and x.dim() == 0 else x
''',
)


@rule.on(ast.Call, ast.Subscript, ast.BinOp)
def add_item(node: ast.expr, facts: Facts) -> Report | None:
    was = numbers.was(node, facts)
    if was is None or was is Was.UNKNOWN or flow.is_given_to_helper(node, _UNBOX.name, facts):
        return None
    asked = uses.uses(node, facts)
    if was is Was.NUMBER:
        return _was_number(node, asked, facts)
    if not uses.needs_a_number(asked) or facts[node].only_wrapped:
        return None
    if Use.NUMBER in asked:
        return assumed(node, MESSAGE, Use.NUMBER.value, _as_number(node, facts))
    if Use.OPERAND in asked:
        return None
    if was is Was.NUMBER_IF_SCALAR:
        return _was_number_if_scalar(node, asked, facts)
    if numbers.has_no_gradient(node, facts):
        evidence = "it is one value with no gradient, and no tensor's method is called on it"
        return assumed(node, MESSAGE, evidence, append(node, ".item()"))
    if was is Was.NUMBER_OR_VARIABLE:
        return _was_either(node, asked, facts)
    return None


def _was_number(node: ast.expr, asked: set[Use], facts: Facts) -> Report | None:
    doubt = unless_sure(facts[node], RANK_CLAIM)
    if Use.TENSOR not in asked and _is_flag(node, facts):
        message = "this was the number 0 or 1; as a 0-d mask it prints, adds and indexes differently"
        return fix(node, message, doubt, Replace(node, "int($0)", node))
    if uses.needs_a_number(asked):
        return fix(node, MESSAGE, doubt, append(node, ".item()"))
    return None


def _is_flag(node: ast.expr, facts: Facts) -> bool:
    """One element of a mask or of bytes, used as more than a truth value."""
    if isinstance(node, ast.Subscript):
        source = node.value
    elif isinstance(node, ast.Call) and syntax.method_name(node) in ("max", "min") and not facts.callee(node):
        source = syntax.receiver(node)
    else:
        return False
    parent = facts.parents[node]
    is_test = syntax.is_test_of(node, parent) or isinstance(parent, ast.Compare | ast.BoolOp | ast.UnaryOp)
    is_converted = facts.callee(parent) in ("builtins.int", "builtins.bool", "builtins.float")
    return tensors.can_mask(facts[source]) and not is_test and not is_converted


def _as_number(node: ast.expr, facts: Facts) -> Edit:
    """Whatever is reduced has `.item()`, even an array. An item of what may be a list does not."""
    if isinstance(node, ast.Subscript) and facts[node.value].evidence <= POSSIBLE:
        return _unboxed(node)
    return append(node, ".item()")


def _unboxed(node: ast.expr) -> Edit:
    return Replace(node, "${_unbox}($0)", node, _UNBOX)


def _was_number_if_scalar(node: ast.expr, asked: set[Use], facts: Facts) -> Report | None:
    if not isinstance(node, ast.Subscript):
        return assumed(node, MESSAGE, "it may be one of the project's plain tensors", append(node, ".item()"))
    is_seen_as_number = any(value.sort is Sort.BOXED for value in facts.variants(node))
    if is_seen_as_number or Use.SHOWN in asked or numbers.is_likely_number(node, facts):
        return fix(node, IF_ONE_ELEMENT, _doubt(node.value, facts), _unboxed(node))
    return None


def _doubt(source: ast.expr, facts: Facts) -> str | None:
    return None if facts[source].is_tensor else "it may be one of the project's plain tensors"


def _was_either(node: ast.expr, asked: set[Use], facts: Facts) -> Report | None:
    """A Variable must keep its gradient, unless it is only printed."""
    if asked == {Use.SHOWN}:
        return assumed(node, IF_ONE_ELEMENT, Use.SHOWN.value, _unboxed(node))
    if numbers.is_seen_as_either(node, facts):
        message = "this was a Python number when given a plain tensor, and a Variable when given a Variable"
        return manual(node, message, "add `.item()` in the callers that pass plain tensors")
    return None


@rule.on(*iteration.NODES)
@rule.on_call(*iteration.FUNCTIONS)
@rule.on_method(*iteration.METHODS)
def add_tolist(node: ast.AST, facts: Facts) -> Iterator[Report]:
    for source in iteration.sources(node, facts):
        if report := _as_list(source, facts) or _as_numbers_where_scalar(source, facts):
            yield report


def _as_list(source: ast.expr, facts: Facts) -> Report | None:
    value = facts[source]
    if not value.is_tensor or value.variable is True or value.evidence is POSSIBLE:
        return None
    edit = append(source, ".byte().tolist()" if value.is_mask else ".tolist()")
    if value.rank == 1 and value.variable is False:
        return fix(source, ITERATED, unless_sure(value, "it is a plain vector"), edit)
    if any(variant.rank not in (None, 1) for variant in facts.variants(source)):
        return None
    if iteration.items_are_numbers(source, facts):
        return assumed(source, ITERATED, "its items are used as keys or as Python numbers", edit)
    return None


def _as_numbers_where_scalar(source: ast.expr, facts: Facts) -> Report | None:
    """It is a plain vector in some calls, or may be one."""
    vectors = [value for value in facts.variants(source) if value.may_be(MAYBE_PLAIN) and value.rank in (None, 1)]
    if not vectors or _is_unboxed_already(source, facts):
        return None
    asked = iteration.asked_of_items(source, facts)
    if Use.NUMBER not in asked and facts[source].may_be(MAYBE_VARIABLE):
        return None
    if Use.TENSOR in asked:  # Only code that tells numbers from rows can want both.
        matters = Use.NUMBER in asked and any(value.rank == 1 for value in vectors)
    else:
        keeps_ids = Use.KEPT in asked and any(value.may_be(MAYBE_INTEGER) for value in vectors)
        matters = keeps_ids or Use.NUMBER in asked or Use.SHOWN in asked
    if not matters:
        return None
    needs_list = facts.callee(facts.parents[source]).startswith(("random.", "builtins.reversed", "tqdm."))
    template = "list(map(${_unbox}, $0))" if needs_list else "map(${_unbox}, $0)"
    return assumed(source, ITERATED, "it may be a plain vector", Replace(source, template, source, _UNBOX))


def _is_unboxed_already(source: ast.expr, facts: Facts) -> bool:
    user = facts.parents[source]
    return isinstance(user, ast.Call) and syntax.variable_name(user.args[0]).startswith(_UNBOX.name)


@rule.on_call("random.shuffle", "numpy.random.shuffle")
def shuffled(node: ast.Call, facts: Facts) -> Report | None:
    if not node.args:
        return None
    value = facts[node.args[0]]
    if not value.is_tensor or value.rank != 1 or value.variable is not False:
        return None
    message = "shuffling swaps elements, which are views now, so some would be lost and others doubled"
    return manual(node, message, "shuffle `x.numpy()`, which shares its memory, or index with `torch.randperm`")
