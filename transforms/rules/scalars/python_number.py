"""Indexing, iterating or reducing a plain tensor gave Python numbers; now it gives 0-d tensors.

Those are wrong as dictionary keys and set members, in `round`, JSON and printing, in swaps (they are views), and in
running totals. `.item()` or `.tolist()` is added, except where a 0-d tensor does just as well, as in `x / x.sum()`
or `if x.max() > 1`. Where the rank is unknown or differs between calls, or the value may be no tensor at all, a small
function decides at run time.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.values import (
    ELEMENT,
    MAYBE_PLAIN,
    POSSIBLE,
    Sort,
)
from torch_migrate.transforms.facts import Facts, elements, flow, iteration, numbers, syntax, tensors, uses
from torch_migrate.transforms.facts.elements import Meaning
from torch_migrate.transforms.facts.numbers import Was
from torch_migrate.transforms.facts.uses import Use
from torch_migrate.transforms.rules.scalars import _items
from torch_migrate.transforms.rules.scalars._unboxing import (
    IF_ONE_ELEMENT,
    MESSAGE,
    RANK_CLAIM,
    UNBOX,
    unboxed,
)
from torch_migrate.transforms.ruleset.edits import Edit, Replace, append
from torch_migrate.transforms.ruleset.rule import (
    LEGACY_ONLY,
    Example,
    Releases,
    Report,
    Rule,
    assumed,
    fix,
    manual,
    safe,
    unless_proved,
)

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
    releases=LEGACY_ONLY,
)


@rule.on(ast.Call, ast.Subscript, ast.BinOp)
def add_item(node: ast.expr, facts: Facts) -> Report | None:
    was = numbers.was(node, facts)
    if was is None or flow.is_given_to_helper(node, UNBOX.name, facts):
        return None
    if _gets_item_as_first_element(node, facts):
        return None
    if was is Was.UNKNOWN:
        return _count_beside_number(node, facts)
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


def _gets_item_as_first_element(node: ast.expr, facts: Facts) -> bool:
    """The rule `data-index` makes a number of this `x[0]`."""
    reading = elements.first(node, facts) if isinstance(node, ast.Subscript) else None
    return reading is not None and reading.meaning is Meaning.SCALAR_NUMBER and facts.options.enables("data-index")


def _count_beside_number(node: ast.expr, facts: Facts) -> Report | None:
    """The `mask.sum()` of `hits.sum().item() / mask.sum()`, which would make the quotient a tensor again."""
    operation = facts.parents[node]
    if not isinstance(operation, ast.BinOp) or not numbers.counts_a_mask(node, facts):
        return None
    other = operation.right if node is operation.left else operation.left
    report = None if numbers.was(other, facts) is Was.UNKNOWN else add_item(other, facts)
    if report is None or not report.edits:
        return None
    return assumed(node, MESSAGE, "it counts a comparison, and meets another such number", append(node, ".item()"))


def _was_number(node: ast.expr, asked: set[Use], facts: Facts) -> Report | None:
    doubt = unless_proved(facts[node], RANK_CLAIM)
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
        return unboxed(node)
    return append(node, ".item()")


def _was_number_if_scalar(node: ast.expr, asked: set[Use], facts: Facts) -> Report | None:
    if not isinstance(node, ast.Subscript):
        return assumed(node, MESSAGE, "it may be one of the project's plain tensors", append(node, ".item()"))
    is_seen_as_number = any(value.sort is Sort.BOXED for value in facts.variants(node))
    if is_seen_as_number or Use.SHOWN in asked or numbers.is_likely_number(node, facts):
        return fix(node, IF_ONE_ELEMENT, _doubt(node.value, facts), unboxed(node))
    return None


def _doubt(source: ast.expr, facts: Facts) -> str | None:
    return None if facts[source].is_tensor else "it may be one of the project's plain tensors"


def _was_either(node: ast.expr, asked: set[Use], facts: Facts) -> Report | None:
    """A Variable must keep its gradient, unless it is only printed."""
    if asked == {Use.SHOWN}:
        return assumed(node, IF_ONE_ELEMENT, Use.SHOWN.value, unboxed(node))
    if numbers.is_seen_as_either(node, facts):
        message = "this was a Python number when given a plain tensor, and a Variable when given a Variable"
        return manual(node, message, "add `.item()` in the callers that pass plain tensors")
    return None


@rule.on(ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.BinOp)
def at_use(node: ast.expr, facts: Facts) -> Report | None:
    """The net under the others, for an item of unknown rank that was passed on as it was."""
    if not facts[node].tags & (ELEMENT | MAYBE_PLAIN) or not numbers.arrives_as_tensor(node, facts):
        return None
    if _gets_item_as_first_element(node, facts):
        return None
    use = uses.direct_use(node, facts)
    if use is None or flow.is_given_to_helper(node, UNBOX.name, facts) or facts.function_name(node) == UNBOX.name:
        return None
    return assumed(node, IF_ONE_ELEMENT, use.value, unboxed(node))


@rule.on(*iteration.NODES)
@rule.on_call(*iteration.FUNCTIONS)
@rule.on_method(*iteration.METHODS)
def add_tolist(node: ast.AST, facts: Facts) -> Iterator[Report]:
    return _items.iterated(node, facts)


@rule.on(ast.Tuple, ast.List)
def unpacked(node: ast.Tuple | ast.List, facts: Facts) -> Iterator[Report]:
    return _items.unpacked(node, facts)


@rule.on_call("random.shuffle", "numpy.random.shuffle")
def shuffled(node: ast.Call, facts: Facts) -> Report | None:
    if not node.args:
        return None
    value = facts[node.args[0]]
    if not value.is_tensor or value.rank != 1 or value.variable is not False:
        return None
    message = "shuffling swaps elements, which are views now, so some would be lost and others doubled"
    return manual(node, message, "shuffle `x.numpy()`, which shares its memory, or index with `torch.randperm`")


@rule.only_for(Releases(before=(1, 5)))
@rule.on_call("torch.nn.utils.clip_grad_norm_")
def norm_of_gradients(node: ast.Call, facts: Facts) -> Report | None:
    if facts[node].sort is Sort.BOXED or flow.as_statement(node, facts) or flow.next_method(node, facts) == "item":
        return None
    if len(flow.aliases(node, facts)) == 1 and flow.bound_to(node, facts):
        return None  # Nothing reads it.
    return safe(node, MESSAGE, append(node, ".item()"))
