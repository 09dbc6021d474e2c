"""What a rule is, and what its checks report."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from torch_migrate.transforms.domain.values import Value
from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.model import LEGACY_ONLY as LEGACY_ONLY  # Rules take these two from here.
from torch_migrate.transforms.model import Kind, Origin, Release
from torch_migrate.transforms.model import Releases as Releases
from torch_migrate.transforms.ruleset.edits import Edit


@dataclass(frozen=True)
class Report:
    kind: Kind
    node: ast.AST
    message: str
    edits: tuple[Edit, ...] = ()
    help: str = ""
    origin: Origin | None = None
    displaces: bool = False  # The other rules' edits to its node are left out.
    needs_other_files: bool = False  # See `Finding`.


def safe(node: ast.AST, message: str, *edits: Edit) -> Report:
    return Report(Kind.SAFE, node, message, edits)


def assumed(node: ast.AST, message: str, evidence: str, *edits: Edit) -> Report:
    return Report(Kind.ASSUMED, node, f"{message} (assumed: {evidence})", edits)


def fix(node: ast.AST, message: str, doubt: str | None, *edits: Edit) -> Report:
    """Safe, unless there is a doubt: then that is the evidence of an assumed edit."""
    return assumed(node, message, doubt, *edits) if doubt else safe(node, message, *edits)


def unless_proved(value: Value, claim: str) -> str | None:
    """The doubt, for `fix`, of an edit that is right only if this claim about the value holds on every path."""
    return None if value.is_proved else f"as far as its origin is known, {claim}"


def manual(node: ast.AST, message: str, help: str) -> Report:
    return Report(Kind.MANUAL, node, message, help=help)


def note(node: ast.AST, message: str, help: str = "") -> Report:
    return Report(Kind.NOTE, node, message, help=help)


def undecided(node: ast.AST, message: str, help: str, origin: Origin) -> Report:
    """For the rule `undecided` alone."""
    return Report(Kind.NOTE, node, message, help=help, origin=origin)


Reports = Report | Iterable[Report] | None
Check = Callable[[Any, Facts], Reports]
C = TypeVar("C", bound=Check)


COMMAND_LINE = "the command line"  # The `place` of an example that is a command, and not a file's text.


@dataclass(frozen=True)
class Example:
    """What a rule's page shows. The tests migrate it, so the page cannot show what the tool does not do."""

    before: str
    after: str | None = None  # None where the rule only reports, and there is nothing that a person should write.
    # The rest of the file, which the page leaves out. The example stands in the place of a line `...`, or at the end.
    setup: str = ""
    release: Release = (0, 3)  # What it was written for.
    exact: bool = False  # The edit is made only with `--exact`.
    needs_run: bool = False  # It is made only with `--run`.
    by_hand: bool = False  # The rule only reports, and `after` is what a person might write.
    place: str = "main.py"  # The name of its file.
    other_files: Mapping[str, str] = field(default_factory=dict)  # The rest of the project, by name.
    loads: str = ""  # The folder of `fixtures/checkpoints/programs` that has the checkpoint which it loads.

    @property
    def shown(self) -> tuple[str, str]:
        """Before and after, for a reader. They are the same if nothing changes."""
        if self.after is None:
            return self.before, self.before
        if self.by_hand and self.place != COMMAND_LINE:
            return self.before, f"{self.after}  # by hand"
        if self.exact:
            return self.before, f"{self.after}  # with --exact"
        if self.needs_run:
            return self.before, f"{self.after}  # with --run"
        return self.before, self.after


@dataclass
class Rule:
    name: str
    doc: str | None  # A summary line, then the explanation.
    example: Example
    errors: tuple[str, ...] = ()  # Patterns of the error messages that it cures.
    errors_by_hand: tuple[str, ...] = ()  # And of those that it can only report.
    command: str = ""  # What cures its `errors`, given a path, if that is not `fix`.
    # A rule that pins an old behaviour would damage other code. These are the releases that behaved so.
    releases: Releases = field(default_factory=Releases)
    unless: Callable[[Facts], bool] | None = None  # Where this holds, none of its findings does.
    topic: str = ""
    checks: list[tuple[object, Check]] = field(default_factory=list)
    _releases_by_check: dict[Check, Releases] = field(default_factory=dict)

    @property
    def applies_to(self) -> list[Releases]:
        """Those of its checks, the longest-lived first."""
        found = {self.releases_of(check) for _, check in self.checks} or {self.releases}
        return sorted(found, key=lambda releases: (releases.before, releases.since), reverse=True)

    @property
    def scope(self) -> str:
        """A sentence on the code that it applies to."""
        widest, *narrower = self.applies_to
        parts = f" Parts of it are only for: {'; '.join(map(str, narrower))}." if narrower else ""
        return f"It applies to code written for: {widest}.{parts}"

    def releases_of(self, check: Check) -> Releases:
        return self._releases_by_check.get(inspect.unwrap(check), self.releases)

    def only_for(self, releases: Releases) -> Callable[[C], C]:
        """For one check that pins an old behaviour, in a rule whose other checks do not, or pin another."""

        def decorate(check: C) -> C:
            self._releases_by_check[inspect.unwrap(check)] = releases
            return check

        return decorate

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

    def on_heir(self, *dotted: str) -> Callable[[C], C]:
        """For each call of a class of the project that has the `__init__` of one of these."""
        return self._register(("heir", name) for name in dotted)

    def on_name(self, *dotted: str) -> Callable[[C], C]:
        """For each name, attribute or import alias that refers to one of these."""
        return self._register(("name", name) for name in dotted)
