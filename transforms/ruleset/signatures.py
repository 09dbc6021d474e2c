"""The engine for signatures: turns a table of changed parameters into a rule's checks."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field

from torch_migrate.transforms.facts import Facts, guards, syntax
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import Given
from torch_migrate.transforms.ruleset.edits import Arguments, Edit, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, fix, manual

ANY = ...  # For a parameter that can be dropped whatever it was given.


@dataclass(frozen=True)
class Signature:
    """How a function's parameters have changed. They go by their old names."""

    order: str = ""  # The old parameters. Those after a `*` have lost their positions, and are passed by keyword.
    until: tuple[int, int] | None = None  # Code for this release of torch or a later one means the new positions.
    renamed: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, Mapping[object, str]] = field(default_factory=dict)  # Old literals, and their templates.
    dropped: Mapping[str, object] = field(default_factory=dict)  # With the literal that makes it needless, or ANY.
    advice: str = "remove it, and do what it did yourself"  # For a dropped parameter that is given anything else.
    only_printed: str = ""  # A parameter that is gone, and did nothing but turn messages on.

    @property
    def steady(self) -> list[str]:
        return self.order.partition("*")[0].split()

    @property
    def displaced(self) -> list[str]:
        return self.order.partition("*")[2].split()


def register(rule: Rule, table: Mapping[str, Signature]) -> None:
    """For functions and classes, by their dotted names."""

    @calls.on_arguments(rule, *table)
    def check(given: Given, facts: Facts) -> Report | None:
        if guards.has_fallback(given.node, given.name, facts):
            return None
        return repair(given, table[given.name], facts)


def repair_method(call: ast.Call, signature: Signature, facts: Facts, doubt: str | None = None) -> Report | None:
    """`doubt` is the evidence that the method is the library's, unless that is known."""
    return repair(Given(syntax.method_name(call), call, call.args), signature, facts, doubt)


def repair(given: Given, signature: Signature, facts: Facts, doubt: str | None = None) -> Report | None:
    late = _in_old_positions(given, signature, facts)
    has_starred = any(isinstance(arg, ast.Starred) for arg in given.args)
    if late and has_starred:
        if signature.until is None or not facts.era.legacy:
            late = []
        else:
            return manual(
                given.node, f"the arguments of `{given.short}` have another order now", "pass them by keyword"
            )
    if len(late) > len(signature.displaced):
        return manual(given.node, f"`{given.short}` takes fewer arguments by position now", "pass them by keyword")

    by_position = dict(zip(signature.displaced, late, strict=False))
    by_keyword = {keyword.arg: keyword.value for keyword in given.node.keywords if keyword.arg}
    taken = {*by_position, *by_keyword}
    if not has_starred:
        taken.update(signature.renamed.get(name, name) for name in signature.steady[: len(given.args)])
    changes = _Changes(given, signature, facts, doubt)
    for name, value in (by_position | by_keyword).items():
        if obstacle := _obstacle(name, value, signature, taken):
            return manual(value, f"`{given.short}` no longer takes `{name}`", obstacle)
        changes.add(name, value, is_positional=name not in by_keyword)
    return changes.report()


def _in_old_positions(given: Given, signature: Signature, facts: Facts) -> list[ast.expr]:
    """The positional arguments that were meant for parameters that have lost their positions."""
    late, displaced = list(given.args[len(signature.steady) :]), signature.displaced
    if not late or not displaced:
        return []
    if signature.until is None:
        return late
    if len(late) > len(displaced):  # With more arguments than the old signature took, it is the new one.
        return []
    shows_old_order = displaced[0] == signature.only_printed and facts[late[0]].dtype == "bool"
    return late if shows_old_order or facts.era.release < signature.until else []


def _obstacle(name: str, value: ast.expr, signature: Signature, taken: set[str]) -> str | None:
    """What a person must do, if no edit can pass this argument on."""
    if name in signature.dropped:
        needless = signature.dropped[name]
        can_go = syntax.is_repeatable(value) if needless is ANY else syntax.is_constant(value, needless)
        return None if can_go else signature.advice
    if name not in signature.renamed:
        return None
    new = signature.renamed[name]
    if name in signature.values and not syntax.is_constant(value, *signature.values[name]):
        return f"say it with `{new}`"
    return f"pass only `{new}`" if new in taken else None


class _Changes:
    """The edits to one call, and the reason for each."""

    def __init__(self, given: Given, signature: Signature, facts: Facts, doubt: str | None) -> None:
        self._given = given
        self._signature = signature
        self._facts = facts
        self._doubt = doubt
        self._drop: list[ast.AST] = []
        self._keywords: dict[ast.AST, str] = {}
        self._literals: list[Edit] = []
        self._reasons: list[str] = []

    def add(self, name: str, value: ast.expr, is_positional: bool) -> None:
        signature = self._signature
        if name in signature.dropped or name == signature.only_printed:
            self._drop.append(value)
            self._reasons.append(f"no longer takes `{name}`")
            if name == signature.only_printed and self._facts[value].truth is not False:
                self._doubt = f"`{name}` only printed messages, which will no longer appear"
            return
        if name in signature.renamed:
            self._keywords[value] = signature.renamed[name]
            self._reasons.append(f"has renamed `{name}` to `{signature.renamed[name]}`")
        elif is_positional:
            self._keywords[value] = name
            if signature.until is None:
                self._reasons.append(f"takes `{name}` only as a keyword")
            else:
                self._reasons.append(f"has `{name}` in another position")
        for old, template in signature.values.get(name, {}).items():
            if syntax.is_constant(value, old):
                self._literals.append(Replace(value, template))
                self._reasons.append(f"no longer takes `{name}={old!r}`")

    def report(self) -> Report | None:
        if not self._reasons:
            return None
        call, edits = self._given.node, self._literals
        if self._drop or self._keywords:
            edits = [Arguments(call, drop=self._drop, name=self._keywords), *edits]
        return fix(call, f"`{self._given.short}` " + " and ".join(self._reasons), self._doubt, *edits)
