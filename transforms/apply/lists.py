"""Edits to comma-separated lists, made with libcst so that commas, line breaks and comments stay in order.

libcst takes 0.3 s to import, so this module is imported only when there is such an edit to make.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

import libcst as cst

Item = TypeVar("Item", cst.Arg, cst.ImportAlias)
_EMPTY = cst.Module(body=[])
_TIGHT = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))


def _rearranged(old: Sequence[Item], new: list[Item]) -> list[Item]:
    """Give the last of the new items the ending of the old list, and the others a comma."""
    if not new or not old:
        return new
    separators = [item.comma for item in old[:-1]]
    one_per_line = separators and all(
        isinstance(c, cst.Comma) and isinstance(c.whitespace_after, cst.ParenthesizedWhitespace) for c in separators
    )
    between: cst.Comma | cst.MaybeSentinel = cst.MaybeSentinel.DEFAULT
    if (
        one_per_line
        and isinstance(last := separators[-1], cst.Comma)
        and isinstance(last.whitespace_after, cst.ParenthesizedWhitespace)
    ):
        line = last.whitespace_after.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[])
        between = last.with_changes(whitespace_after=line)
    ending = {"comma": old[-1].comma}
    blank: dict[str, object] = {}
    if isinstance(old[-1], cst.Arg):
        ending["whitespace_after_arg"] = old[-1].whitespace_after_arg  # type: ignore[assignment]
        blank["whitespace_after_arg"] = cst.SimpleWhitespace("")
    for at, item in enumerate(new[:-1]):
        if not any(item.comma is c for c in separators):
            new[at] = item.with_changes(comma=between, **blank)
    new[-1] = new[-1].with_changes(**ending)
    return new


def edit_arguments(call: str, drop: Collection[int], names: Mapping[int, str], add: Sequence[tuple[str, str]]) -> str:
    """`call` is source with a name for each argument; `add` has keywords (or '') and such names."""
    tree = cst.ensure_type(cst.parse_expression(call), cst.Call)
    kept = []
    for at, arg in enumerate(tree.args):
        if at in names:
            arg = arg.with_changes(keyword=cst.Name(names[at]), equal=arg.equal if arg.keyword else _TIGHT)
        if at not in drop:
            kept.append(arg)
    for keyword, value in add:
        if keyword:
            place = next((at for at, arg in enumerate(kept) if arg.star == "**"), len(kept))
            kept.insert(place, cst.Arg(cst.Name(value), cst.Name(keyword), _TIGHT))
        else:
            place = next((at for at, arg in enumerate(kept) if arg.keyword or arg.star == "**"), len(kept))
            kept.insert(place, cst.Arg(cst.Name(value)))
    space = tree.whitespace_before_args if kept else cst.SimpleWhitespace("")
    return _EMPTY.code_for_node(tree.with_changes(args=_rearranged(tree.args, kept), whitespace_before_args=space))


def edit_import(statement: str, replace: Mapping[int, str | None], add: Sequence[str]) -> str:
    """Drop (None) or replace names of an import statement, and add others. Names are like `a` or `a as b`."""
    line = cst.ensure_type(cst.parse_statement(statement), cst.SimpleStatementLine)
    tree = line.body[0]
    assert isinstance(tree, cst.Import | cst.ImportFrom) and not isinstance(tree.names, cst.ImportStar)

    def alias(text: str) -> cst.ImportAlias:
        return cst.ensure_type(
            cst.ensure_type(cst.parse_statement(f"import {text}"), cst.SimpleStatementLine).body[0], cst.Import
        ).names[0]

    kept = []
    for at, name in enumerate(tree.names):
        if at not in replace:
            kept.append(name)
        elif text := replace[at]:
            kept.append(alias(text).with_changes(comma=name.comma))
    return _EMPTY.code_for_node(tree.with_changes(names=_rearranged(tree.names, kept + list(map(alias, add)))))
