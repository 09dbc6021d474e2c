"""The ways in which a function is given its arguments, so that each rule need handle just one."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from torch_migrate.transforms.domain.objects import Class
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.rule import Reports, Rule

F = "torch.nn.functional."


class Given(NamedTuple):
    """A call of `name`, a `partial` of it, a subclass's call of its `__init__`, or a call of a subclass with none."""

    name: str
    node: ast.Call
    args: Sequence[ast.expr]  # The positional arguments that `name` gets.
    is_partial: bool = False

    def get(self, index: int | None, *keywords: str) -> ast.expr | None:
        """The argument at this position of `name`'s own signature, or under one of these keywords."""
        if index is not None:
            index += len(self.node.args) - len(self.args)
        return syntax.argument(self.node, index, *keywords)

    @property
    def has_stars(self) -> bool:
        return syntax.has_stars(self.node)

    @property
    def short(self) -> str:
        return self.name.rpartition(".")[2]


Check = Callable[[Given, Facts], Reports]


def on_arguments(rule: Rule, *names: str) -> Callable[[Check], Check]:
    """For each place where one of these is given arguments."""

    def register(check: Check) -> Check:
        @rule.on_call(*names, "functools.partial")
        @rule.on_heir(*names)
        @rule.on_method("__init__")
        @functools.wraps(check)
        def found(node: ast.Call, facts: Facts) -> Reports:
            given = _given(node, facts)
            return check(given, facts) if given.name in names else None

        return check

    return register


def _given(node: ast.Call, facts: Facts) -> Given:
    name = facts.callee(node)
    if name == "functools.partial" and node.args:
        return Given(facts.name(node.args[0]), node, node.args[1:], is_partial=True)
    if syntax.method_name(node) != "__init__":
        return Given(name or facts.inherited_constructor(node), node, node.args)
    owner = syntax.receiver(node)
    if facts.callee(owner) == "builtins.super":
        return Given(_inherited_constructor(facts.enclosing_class(node)), node, node.args)
    return Given(facts.name(owner), node, node.args[1:])  # `Base.__init__(self, ...)`


def _inherited_constructor(cls: Class | None) -> str:
    """The outside class that `super().__init__` reaches, or '' if a class of the project comes first."""
    if cls is None or not cls.outside_bases:
        return ""
    if any(isinstance(base, Class) and base.member("__init__") for base in cls.bases):
        return ""
    return cls.outside_bases[0]
