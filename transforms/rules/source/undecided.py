"""The meaning of this changed if the value is a tensor, and nothing shows whether it is.

The places are a division of what may hold integers; an element or a reduction that is printed or used as a Python
number, and a loop whose items are; `[0]` on what may be a loss; `round`; and `~` on what may hold bytes. So is every
edit that would be made if the file were older than can be shown. The code is left as it is. The notes are grouped by
where the value comes from, since one look there settles them all.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.evidence import Cause
from torch_migrate.transforms.domain.values import (
    FLOATS,
    FOREIGN,
    MAYBE_INTEGER,
    MAYBE_TENSOR,
    OF_KIND,
    SQUEEZED,
    Value,
)
from torch_migrate.transforms.facts import (
    Facts,
    elements,
    flow,
    iteration,
    lookups,
    numbers,
    operations,
    origins,
    syntax,
    uses,
)
from torch_migrate.transforms.facts.numbers import Was
from torch_migrate.transforms.facts.uses import Use
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, undecided

rule = Rule(
    "undecided",
    __doc__,
    example=Example(
        "rows = positions / 5",
        'rows = torch.div(positions, 5, rounding_mode="trunc")',
        setup='import pickle, torch\npositions = pickle.load(open("positions.pkl", "rb"))',
        by_hand=True,
    ),
)

TRUNCATED_UNTIL = (1, 6)
BYTE_MASKS_UNTIL = (1, 2)


def _is_unknown(value: Value, facts: Facts) -> bool:
    """It may be a tensor. Where a file has nothing to do with torch, that takes some sign."""
    if not value.may_be_tensor or value.tags & FOREIGN:
        return False
    return facts.mentions_torch or value.is_tensor or bool(value.tags & MAYBE_TENSOR)


def _may_hold_integers(value: Value, facts: Facts) -> bool:
    """The rule `integer-division` takes those that are seen to on some path."""
    if not _is_unknown(value, facts) or value.dtype is not None or value.history or value.may_be(MAYBE_INTEGER):
        return False
    is_output_of_layer = value.is_unknown and value.variable and value.gap and value.gap.cause is Cause.CALL
    return not value.is_scalar and not is_output_of_layer


def _could_divide_integers(divisor: Value) -> bool:
    return (divisor.may_be_tensor or divisor.is_number) and divisor.dtype not in FLOATS and not divisor.history


def _is_one_number(quotient: ast.AST, facts: Facts) -> bool:
    """It is converted, tested or used as a size, which a tensor with dimensions could not be."""
    return Use.CONVERTED in uses.uses(quotient, facts) and not lookups.is_used_as_index(quotient, facts)


@rule.on(ast.BinOp, ast.AugAssign)
def division(node: ast.BinOp | ast.AugAssign, facts: Facts) -> Report | None:
    if not isinstance(node.op, ast.Div) or facts.era.release >= TRUNCATED_UNTIL:
        return None
    dividend, divisor = (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)
    if not _may_hold_integers(facts[dividend], facts) or not _could_divide_integers(facts[divisor]):
        return None
    if facts[dividend].is_unknown and _is_one_number(node, facts):
        return None
    if facts[dividend].is_tensor and lookups.is_used_as_index(node, facts):
        return None  # That shows it, and `integer-division` rewrites it.
    help = 'if it is, use `torch.div(..., rounding_mode="trunc")`'
    return undecided(node, "`/` truncated if this is an integer tensor", help, origins.of(dividend, facts))


@rule.on(ast.UnaryOp)
def inversion(node: ast.UnaryOp, facts: Facts) -> Report | None:
    value = facts[node.operand]
    if not isinstance(node.op, ast.Invert) or facts.era.release >= BYTE_MASKS_UNTIL:
        return None
    if not _is_unknown(value, facts) or value.dtype is not None:
        return None
    message = "`~` was a logical not if this is a ByteTensor, and now gives 254 and 255"
    return undecided(node, message, "if it is, compare it with 0", origins.of(node.operand, facts))


@rule.on(ast.Call, ast.Subscript)
def element(node: ast.expr, facts: Facts) -> Report | None:
    was = numbers.was(node, facts) if facts.era.legacy else None
    if was in (None, Was.NUMBER):
        return None
    source = numbers.source_of(node, facts)
    if source is None or not _is_unknown(facts[source], facts):
        return None
    asked = uses.uses(node, facts)
    if not uses.needs_a_number(asked) or not _is_left_open(node, was, asked, facts):
        return None
    message = "this was a Python number if it comes from a plain tensor, and is now a 0-d tensor"
    return undecided(node, message, "if it does, add `.item()`", origins.of(source, facts))


def _is_left_open(node: ast.expr, was: Was | None, asked: set[Use], facts: Facts) -> bool:
    """It could matter, and the rule `python-number` has too little to go on."""
    if Use.NUMBER in asked:
        return was is Was.UNKNOWN
    if Use.OPERAND in asked or numbers.has_no_gradient(node, facts):
        return False
    if was is Was.NUMBER_IF_SCALAR:
        return Use.SHOWN not in asked and _is_id_passed_on(node, facts)
    if was is Was.NUMBER_OR_VARIABLE and (asked == {Use.SHOWN} or numbers.is_seen_as_either(node, facts)):
        return False
    return Use.SHOWN in asked or isinstance(node, ast.Call)


def _is_id_passed_on(node: ast.expr, facts: Facts) -> bool:
    """It is an item of an unknown that may hold integer tensors, and may as well be a whole one of those."""
    if not isinstance(node, ast.Subscript) or not facts[node].is_unknown or not facts[node].may_be(MAYBE_INTEGER):
        return False
    return not numbers.is_likely_number(node, facts)


@rule.on(*iteration.NODES)
@rule.on_call(*iteration.FUNCTIONS)
def loop(node: ast.AST, facts: Facts) -> Iterator[Report]:
    if not facts.era.legacy:
        return
    for source in iteration.sources(node, facts):
        value = facts[source]
        if not value.is_unknown or value.variable or value.may_be(OF_KIND) or not _is_unknown(value, facts):
            continue
        if iteration.items_are_numbers(source, facts):
            message = "the items were Python numbers if this is a plain vector, and are now 0-d tensors"
            yield undecided(source, message, "if it is, add `.tolist()`", origins.of(source, facts))


@rule.on(ast.Subscript)
def first_of_scalar(node: ast.Subscript, facts: Facts) -> Report | None:
    if not facts.era.legacy or not syntax.is_constant(node.slice, 0) or not facts[node.value].is_unknown:
        return None
    if flow.next_method(node, facts) == "item":
        return None
    if not facts[node.value].may_be(SQUEEZED) or elements.first(node, facts) or element(node, facts):
        return None
    message = "if this is a loss or another scalar, it has no dimension to index now"
    return undecided(node, message, "if it is, use `.item()`", origins.of(node.value, facts))


@rule.on_method("round")
def rounding(node: ast.Call, facts: Facts) -> Report | None:
    if not facts.era.legacy or syntax.argument_count(node) or facts.callee(node):
        return None
    rounded = syntax.receiver(node)
    if not _is_unknown(facts[rounded], facts) or operations.is_tensor_method(node, facts):
        return None
    message = "if this is a tensor, `round` took halves away from zero, and now takes them to the even neighbour"
    return undecided(node, message, "if it is, write `torch.round(x)` and run again", origins.of(rounded, facts))
