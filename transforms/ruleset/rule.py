"""What a rule is, and what its checks report."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.model import Kind
from torch_migrate.transforms.ruleset.edits import Edit


@dataclass(frozen=True)
class Report:
    kind: Kind
    node: ast.AST
    message: str
    edits: tuple[Edit, ...] = ()
    help: str = ""


def safe(node: ast.AST, message: str, *edits: Edit) -> Report:
    return Report(Kind.SAFE, node, message, edits)


def assumed(node: ast.AST, message: str, evidence: str, *edits: Edit) -> Report:
    return Report(Kind.ASSUMED, node, f"{message} (assumed: {evidence})", edits)


def fix(node: ast.AST, message: str, doubt: str | None, *edits: Edit) -> Report:
    """Safe, unless there is a doubt: then that is the evidence of an assumed edit."""
    return assumed(node, message, doubt, *edits) if doubt else safe(node, message, *edits)


def manual(node: ast.AST, message: str, help: str) -> Report:
    return Report(Kind.MANUAL, node, message, help=help)


def note(node: ast.AST, message: str, help: str = "") -> Report:
    return Report(Kind.NOTE, node, message, help=help)


# A rule gives this where it would misread the migrated code as 0.3 code. See `idioms.MARK`.
AMBIGUOUS_AFTERWARDS = Report(Kind.NOTE, ast.Pass(), "")

Reports = Report | Iterable[Report] | None
Check = Callable[[Any, Facts], Reports]
C = TypeVar("C", bound=Check)


@dataclass
class Rule:
    name: str
    doc: str | None  # A summary line, then the explanation.
    example: tuple[str, str]
    errors: tuple[str, ...] = ()  # Patterns of the error messages that it cures.
    legacy_only: bool = False  # It pins a 0.3 behaviour, which would damage later code.
    topic: str = ""
    checks: list[tuple[object, Check]] = field(default_factory=list)

    @property
    def summary(self) -> str:
        return inspect.cleandoc(self.doc or "").partition("\n")[0]

    @property
    def explanation(self) -> str:
        return inspect.cleandoc(self.doc or "").partition("\n")[2].strip()

    def _register(self, keys: Iterable[object]) -> Callable[[C], C]:
        def decorate(check: C) -> C:
            self.checks += [(key, check) for key in keys]
            return check

        return decorate

    def on(self, *types: type[ast.AST]) -> Callable[[C], C]:
        """For every node of these types."""
        return self._register(types)

    def on_attribute(self, *names: str) -> Callable[[C], C]:
        """For each `x.name`."""
        return self._register(("attribute", name) for name in names)

    def on_method(self, *names: str) -> Callable[[C], C]:
        """For each call `x.name(...)`, whatever x is."""
        return self._register(("method", name) for name in names)

    def on_call(self, *dotted: str) -> Callable[[C], C]:
        """For each call of one of these, however it was imported or aliased."""
        return self._register(("call", name) for name in dotted)

    def on_name(self, *dotted: str) -> Callable[[C], C]:
        """For each name, attribute or import alias that refers to one of these."""
        return self._register(("name", name) for name in dotted)
