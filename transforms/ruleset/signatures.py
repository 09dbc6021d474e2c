"""Turns a table of changed signatures into a rule's checks."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field

from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.facts.facts import Facts
from torch_migrate.transforms.rules.stack import context
from torch_migrate.transforms.ruleset.edits import Arguments, Edit, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, fix, manual

ANY = ...


@dataclass(frozen=True)
class Signature:
    order: str = ""  # The old parameters. Those after a `*` can no longer be passed by position.
    renamed: Mapping[str, str] = field(default_factory=dict)
    dropped: Mapping[str, object] = field(default_factory=dict)  # With the literal that makes it needless, or ANY.
    values: Mapping[str, Mapping[object, str]] = field(default_factory=dict)  # Old literals, and their templates.
    advice: str = "remove it, and do what it did yourself"

    def repair(self, call: ast.Call, label: str, doubt: str | None = None) -> Report | None:
        free, _, rest = (part.split() for part in self.order.partition("*"))
        positional = dict(zip(free + rest, call.args, strict=False))
        if any(isinstance(arg, ast.Starred) for arg in call.args):
            positional = {}
        given = positional | {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
        drop, reasons = [], []
        names: dict[ast.AST, str] = {}
        edits: list[Edit] = []
        for name, value in given.items():
            if name in self.dropped:
                if not self._is_needless(name, value):
                    return manual(value, f"`{label}` no longer takes `{name}`", self.advice)
                drop.append(value)
                reasons.append(f"no longer takes `{name}`")
                continue
            if name in self.renamed and name in self.values and not syntax.is_constant(value, *self.values[name]):
                return manual(value, f"`{label}` no longer takes `{name}`", f"say it with `{self.renamed[name]}`")
            if name in self.renamed and (name not in positional or name in rest):
                if self.renamed[name] in given:
                    return manual(value, f"`{label}` no longer takes `{name}`", f"pass only `{self.renamed[name]}`")
                names[value] = self.renamed[name]
                reasons.append(f"calls `{name}` `{self.renamed[name]}`")
            elif name in positional and name in rest:
                names[value] = name
                reasons.append(f"takes `{name}` only as a keyword")
            for old, template in self.values.get(name, {}).items():
                if syntax.is_constant(value, old):
                    edits.append(Replace(value, template))
                    reasons.append(f"no longer takes `{name}={old!r}`")
        if drop or names:
            edits.insert(0, Arguments(call, drop, names))
        return fix(call, f"`{label}` " + " and ".join(reasons), doubt, *edits) if edits else None

    def _is_needless(self, name: str, value: ast.expr) -> bool:
        if self.dropped[name] is ANY:
            return syntax.is_repeatable(value)
        return syntax.is_constant(value, self.dropped[name])


def register(rule: Rule, table: Mapping[str, Signature]) -> None:
    """For functions and classes, by their dotted names."""

    @rule.on_call(*table)
    def check(node: ast.Call, facts: Facts) -> Report | None:
        name = facts.callee(node)
        return None if context.has_fallback(node, facts) else table[name].repair(node, name.rpartition(".")[2])
