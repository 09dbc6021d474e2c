"""Rewrites that give a value the form which it had in the old code."""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.dtypes import CASTS
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.facts.run import Fault, Form, Operand, Seen
from torch_migrate.transforms.ruleset.edits import Edit, Replace

Rewrite = tuple[str, Edit]  # With its reason.

_CAST_TO = {dtype: method for method, dtype in CASTS.items()}


def restorations(node: ast.expr | ast.stmt, fault: Fault, facts: Facts) -> Iterator[Rewrite]:
    if isinstance(node, ast.Subscript) and (scalar := _indexed_scalar(node, fault, facts)):
        was_number = all(form.kind is Seen.NUMBER for form in facts.run.forms(node))
        template = "$0.item()" if was_number or scalar.kind is Seen.ARRAY else "$0"
        yield "the scalar stands for its one element", Replace(node, template, node.value)
    for operand in filter(None, (*fault.operands, fault.result)):
        part = facts.run.node_of(operand)
        old, new = _old_form(part, operand, facts), operand.new
        if isinstance(part, ast.expr) and old and new and (restoring := _restoring(old, new)):
            reason = f"`{ast.unparse(part)}` is made {old} again"
            yield reason, Replace(part, restoring, part)


def _old_form(part: ast.AST, operand: Operand, facts: Facts) -> Form | None:
    """None if it was of other kinds at other times, which a fixed conversion would damage."""
    forms = [*filter(None, [operand.old]), *facts.run.forms(part)]
    if len({(form.kind, len(form.shape or ())) for form in forms}) != 1:
        return None
    return forms[0]


def _restoring(old: Form, new: Form) -> str | None:
    if old.kind is Seen.SEQUENCE and len(old.items) == len(new.items) == 1:
        template = _restoring(old.items[0], new.items[0])
        return template and f"[{template.replace('$0', 'item')} for item in $0]"
    if old.kind is Seen.NUMBER and new.kind is Seen.TENSOR:
        return "int($0)" if new.dtype == "bool" else "$0.item()"
    if old.kind is not new.kind or old.kind not in (Seen.TENSOR, Seen.ARRAY):
        return None
    if old.shape == (1,) and new.shape == ():
        return "$0.reshape(-1)"
    if old.kind is Seen.TENSOR and old.dtype != new.dtype and old.dtype in _CAST_TO:
        return f"$0.{_CAST_TO[old.dtype]}()"
    return None


def _indexed_scalar(node: ast.Subscript, fault: Fault, facts: Facts) -> Form | None:
    """What has no dimensions now, if this took its only element."""
    was_row = any(form.shape not in (None, (1,)) for form in facts.run.forms(node))
    if was_row or not syntax.is_constant(node.slice, 0, -1):
        return None
    indexed = (operand.new for operand in fault.operands if facts.run.node_of(operand) is node.value)
    return next((form for form in indexed if form and form.shape == ()), None)
