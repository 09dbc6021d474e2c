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
    Value,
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
    for source in iteration.sources_of_rows(node, facts):
        if report := _as_lists(source, facts):
            yield report


def _as_lists(rows: ast.expr, facts: Facts) -> Report | None:
    """A matrix, or a list of vectors, whose rows are taken apart."""
    value = facts[rows]
    if value.is_tensor and value.variable is False and value.rank == 2:
        return fix(rows, ITERATED, unless_sure(value, "it is a plain matrix"), append(rows, _to_list(value)))
    row = facts.element(rows)
    if value.is_sequence and _is_plain_vector(row):
        edit = Replace(rows, f"[row{_to_list(row)} for row in $0]", rows)
        return fix(rows, ITERATED, unless_sure(row, "it holds plain vectors"), edit)
    return None


def _is_plain_vector(value: Value) -> bool:
    return value.is_tensor and value.variable is False and value.rank == 1


def _to_list(tensor: Value) -> str:
    return ".byte().tolist()" if tensor.is_mask else ".tolist()"


@rule.on(ast.Tuple, ast.List)
def unpacked(node: ast.Tuple | ast.List, facts: Facts) -> Iterator[Report]:
    """A target that takes a vector apart where no `.tolist()` fits, or takes apart a row of unknown rank."""
    if not isinstance(node.ctx, ast.Store) or not facts[node].may_be(MAYBE_PLAIN):
        return
    if facts[node].rank not in (None, 1):
        return
    if _is_plain_vector(facts[node]) and iteration.is_unpacked_from_source(node, facts):
        return
    for target in node.elts:
        if isinstance(target, ast.Name):
            yield from _unbox_reads(target, _is_plain_vector(facts[node]), facts)


def _unbox_reads(target: ast.Name, was_number: bool, facts: Facts) -> Iterator[Report]:
    reads = {read: uses.uses(read, facts) for read in iteration.reads_of(target, facts)}
    if any(Use.TENSOR in asked for asked in reads.values()):
        return
    for read, asked in reads.items():
        if flow.is_given_to_helper(read, _UNBOX.name, facts):
            continue
        if was_number and uses.needs_a_number(asked):
            yield fix(read, MESSAGE, unless_sure(facts[target], RANK_CLAIM), append(read, ".item()"))
        elif _matters(asked, is_id=facts[target].is_tensor and facts[target].may_be(MAYBE_INTEGER)):
            yield assumed(read, IF_ONE_ELEMENT, "it may be taken from a plain vector", _unboxed(read))


def _as_list(source: ast.expr, facts: Facts) -> Report | None:
    value = facts[source]
    if not value.is_tensor or value.variable is True or value.evidence is POSSIBLE:
        return None
    edit = append(source, _to_list(value))
    if _is_plain_vector(value):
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
        matters = _matters(asked, is_id=any(value.may_be(MAYBE_INTEGER) for value in vectors))
    if not matters:
        return None
    needs_list = facts.callee(facts.parents[source]).startswith(("random.", "builtins.reversed", "tqdm."))
    template = "list(map(${_unbox}, $0))" if needs_list else "map(${_unbox}, $0)"
    return assumed(source, ITERATED, "it may be a plain vector", Replace(source, template, source, _UNBOX))


def _matters(asked: set[Use], is_id: bool) -> bool:
    """For what may as well be a row. An id that is stored or passed on is likely to end as a key."""
    return Use.NUMBER in asked or Use.SHOWN in asked or (is_id and Use.KEPT in asked)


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
