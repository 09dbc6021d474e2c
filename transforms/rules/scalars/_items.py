"""The part of the rule `python-number` for code that goes through a tensor item by item."""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.values import (
    MAYBE_INTEGER,
    MAYBE_PLAIN,
    MAYBE_VARIABLE,
    MAYBE_VECTOR,
    OF_DTYPE,
    POSSIBLE,
    Value,
)
from torch_migrate.transforms.facts import Facts, flow, iteration, syntax, uses
from torch_migrate.transforms.facts.uses import Use
from torch_migrate.transforms.rules.scalars._unboxing import (
    IF_ONE_ELEMENT,
    ITERATED,
    MESSAGE,
    RANK_CLAIM,
    UNBOX,
    unboxed,
)
from torch_migrate.transforms.ruleset.edits import Replace, append
from torch_migrate.transforms.ruleset.rule import Report, assumed, fix, unless_proved


def iterated(node: ast.AST, facts: Facts) -> Iterator[Report]:
    for source in iteration.sources(node, facts):
        if report := _as_count(source, facts) or _as_list(source, facts) or _as_numbers_where_scalar(source, facts):
            yield report
    for source in iteration.sources_of_rows(node, facts):
        if report := _as_lists(source, facts):
            yield report


def _as_lists(rows: ast.expr, facts: Facts) -> Report | None:
    """A matrix, or a list of vectors, whose rows are taken apart."""
    value = facts[rows]
    if value.is_tensor and value.variable is False and value.rank == 2:
        return fix(rows, ITERATED, unless_proved(value, "it is a plain matrix"), append(rows, _to_list(value)))
    row = facts.element(rows)
    if value.is_sequence and _is_plain_vector(row):
        edit = Replace(rows, f"[row{_to_list(row)} for row in $0]", rows)
        return fix(rows, ITERATED, unless_proved(row, "it holds plain vectors"), edit)
    return None


def _is_plain_vector(value: Value) -> bool:
    return value.is_tensor and value.variable is False and value.rank == 1


def _to_list(tensor: Value) -> str:
    return ".byte().tolist()" if tensor.is_mask else ".tolist()"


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
            yield from _unbox_reads(target, facts[node], facts)


def _unbox_reads(target: ast.Name, whole: Value, facts: Facts) -> Iterator[Report]:
    reads = {read: uses.uses(read, facts) for read in iteration.reads_of(target, facts)}
    if any(Use.TENSOR in asked for asked in reads.values()):
        return
    for read, asked in reads.items():
        if flow.is_given_to_helper(read, UNBOX.name, facts):
            continue
        if _is_plain_vector(whole) and uses.needs_a_number(asked):
            yield fix(read, MESSAGE, unless_proved(facts[target], RANK_CLAIM), append(read, ".item()"))
        elif _matters(asked, is_likely=whole.is_tensor and whole.may_be(MAYBE_INTEGER)):
            yield assumed(read, IF_ONE_ELEMENT, "it may be taken from a plain vector", unboxed(read))


def _as_count(mask: ast.expr, facts: Facts) -> Report | None:
    """Python's `sum` of a mask."""
    total, value = facts.parents[mask], facts[mask]
    if facts.callee(total) != "builtins.sum" or not value.is_mask or value.variable is not False:
        return None
    if any(variant.rank not in (None, 1) for variant in facts.variants(mask)):
        return None
    edit = Replace(total, "$0.sum().item()", mask)
    if value.rank == 1:
        return fix(mask, ITERATED, unless_proved(value, "it is a plain vector"), edit)
    if uses.ends_as_one_number(total, facts):
        return assumed(mask, ITERATED, "the sum is used as one number", edit)
    return None


def _as_list(source: ast.expr, facts: Facts) -> Report | None:
    value = facts[source]
    if not value.is_tensor or value.variable is True or value.evidence is POSSIBLE:
        return None
    user = facts.parents[source]
    edit = Replace(user if facts.callee(user) == "builtins.list" else source, f"$0{_to_list(value)}", source)
    if _is_plain_vector(value):
        return fix(source, ITERATED, unless_proved(value, "it is a plain vector"), edit)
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
        is_listed = facts.callee(facts.parents[source]) in ("builtins.list", "builtins.tuple")
        is_likely = any(map(_is_likely_vector, vectors)) or (is_listed and facts[source].is_tensor)
        matters = _matters(asked, is_likely)
    if not matters:
        return None
    needs_list = facts.callee(facts.parents[source]).startswith(("random.", "builtins.reversed", "tqdm."))
    template = "map(${_unbox}, $0.byte())" if facts[source].is_mask else "map(${_unbox}, $0)"
    if needs_list:
        template = f"list({template})"
    return assumed(source, ITERATED, "it may be a plain vector", Replace(source, template, source, UNBOX))


def _is_likely_vector(value: Value) -> bool:
    """Ids are looped over one by one more often than by rows."""
    return value.may_be(OF_DTYPE) or (value.may_be(MAYBE_VECTOR) and value.evidence is not POSSIBLE)


def _matters(asked: set[Use], is_likely: bool) -> bool:
    """For an item that may as well be a row. `is_likely` says that it is more likely a number."""
    return Use.NUMBER in asked or Use.SHOWN in asked or (is_likely and Use.KEPT in asked)


def _is_unboxed_already(source: ast.expr, facts: Facts) -> bool:
    user = facts.parents[source]
    return isinstance(user, ast.Call) and syntax.variable_name(user.args[0]).startswith(UNBOX.name)
