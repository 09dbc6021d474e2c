"""Edits to comma-separated lists that keep their commas, line breaks and comments in order."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

import libcst as cst

from torch_migrate.transforms.apply import precedence

Item = TypeVar("Item", cst.Arg, cst.ImportAlias)
Import = cst.Import | cst.ImportFrom

_NO_SPACE = cst.SimpleWhitespace("")
_TIGHT_EQUALS = cst.AssignEqual(_NO_SPACE, _NO_SPACE)


def argument(value: cst.BaseExpression, keyword: str = "") -> cst.Arg:
    value = precedence.placed(value, precedence.ARGUMENT)
    if not keyword:
        return cst.Arg(value)
    return cst.Arg(value, cst.Name(keyword), _TIGHT_EQUALS)


def with_arguments(call: cst.Call, drop: Collection[int], keywords: Mapping[int, str], add: list[cst.Arg]) -> cst.Call:
    """`drop` and `keywords` go by position."""
    kept: list[cst.Arg] = []
    for position, arg in enumerate(call.args):
        if position in drop:
            continue
        if position in keywords:
            arg = arg.with_changes(
                keyword=cst.Name(keywords[position]), equal=arg.equal if arg.keyword else _TIGHT_EQUALS
            )
        if isinstance(arg.value, cst.GeneratorExp):  # Only while it was alone could it share the call's parentheses.
            arg = arg.with_changes(value=precedence.placed(arg.value, precedence.ARGUMENT))
        kept.append(arg)
    for new in add:
        must_follow = (at for at, arg in enumerate(kept) if arg.star == "**" or (arg.keyword and not new.keyword))
        kept.insert(next(must_follow, len(kept)), new)
    space = call.whitespace_before_args if kept else _NO_SPACE
    return call.with_changes(args=_punctuated(kept, like=call.args), whitespace_before_args=space)


def with_names(statement: Import, changed: Mapping[int, str | None], add: Sequence[str]) -> Import:
    """Drop (None) or replace the names of an import, by position, and add others. A name is like `a` or `a as b`."""
    assert not isinstance(statement.names, cst.ImportStar)
    kept: list[cst.ImportAlias] = []
    for position, alias in enumerate(statement.names):
        if position not in changed:
            kept.append(alias)
        elif name := changed[position]:
            kept.append(_alias(name).with_changes(comma=alias.comma))
    return statement.with_changes(names=_punctuated([*kept, *map(_alias, add)], like=statement.names))


def with_items(sequence: cst.Tuple, source: str) -> cst.Tuple:
    *others, last = sequence.elements
    *added, new_last = cst.ensure_type(cst.parse_expression(f"[{source}]"), cst.List).elements
    last, new_last = last.with_changes(comma=cst.MaybeSentinel.DEFAULT), new_last.with_changes(comma=last.comma)
    return sequence.with_changes(elements=[*others, last, *added, new_last])


def with_parameters(parameters: cst.Parameters, source: str) -> cst.Parameters:
    new = cst.ensure_type(cst.parse_expression(f"lambda {source}: None"), cst.Lambda).params
    *others, last = parameters.params
    ending = {"comma": last.comma, "whitespace_after_param": last.whitespace_after_param}
    kept = [*others, last.with_changes(comma=cst.MaybeSentinel.DEFAULT, whitespace_after_param=_NO_SPACE)]
    if isinstance(new.star_arg, cst.Param):
        return parameters.with_changes(params=[*kept, *new.params], star_arg=new.star_arg.with_changes(**ending))
    *added, new_last = new.params
    return parameters.with_changes(params=[*kept, *added, new_last.with_changes(**ending)])


def _alias(name: str) -> cst.ImportAlias:
    line = cst.ensure_type(cst.parse_statement(f"import {name}"), cst.SimpleStatementLine)
    return cst.ensure_type(line.body[0], cst.Import).names[0]


def _punctuated(items: list[Item], like: Sequence[Item]) -> list[Item]:
    """Give the last of the items the ending of the old list, and a comma to each other one that has none."""
    if not items or not like:
        return items
    separators = [item.comma for item in like[:-1]]
    comma = _new_separator(separators)
    result: list[Item] = []
    for item in items[:-1]:
        has_separator = any(item.comma is separator for separator in separators)
        result.append(item if has_separator else _ending_with(item, comma, _NO_SPACE))
    last = like[-1]
    space = last.whitespace_after_arg if isinstance(last, cst.Arg) else _NO_SPACE
    result.append(_ending_with(items[-1], last.comma, space))
    return result


def _ending_with(item: Item, comma: cst.Comma | cst.MaybeSentinel, space: cst.BaseParenthesizableWhitespace) -> Item:
    if isinstance(item, cst.Arg):
        return item.with_changes(comma=comma, whitespace_after_arg=space)
    return item.with_changes(comma=comma)


def _new_separator(separators: Sequence[cst.Comma | cst.MaybeSentinel]) -> cst.Comma | cst.MaybeSentinel:
    """A comma and a line break if the list has one item to a line, and otherwise a comma and a space."""
    comma: cst.Comma | cst.MaybeSentinel = cst.MaybeSentinel.DEFAULT
    for separator in separators:
        space = separator.whitespace_after if isinstance(separator, cst.Comma) else None
        if not isinstance(separator, cst.Comma) or not isinstance(space, cst.ParenthesizedWhitespace):
            return cst.MaybeSentinel.DEFAULT
        without_comments = space.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[])
        comma = separator.with_changes(whitespace_after=without_comments)
    return comma
