"""What one run on the whole project would do in each file, in a form that can be compared. Nothing is rendered."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.migrator import Migrator, faults_as_source_errors
from torch_migrate.transforms.model import Key, Kind, Options, SourceError
from torch_migrate.transforms.plan import Plan
from torch_migrate.transforms.ruleset.edits import DropImport
from torch_migrate.transforms.ruleset.rule import Report


class Task(NamedTuple):
    """An edit, or a finding that is left to the user."""

    key: Key
    edits: tuple[object, ...] = ()  # Empty if it is left to the user.
    gist: object = None  # What stays the same when the code around it is edited.
    drops: str = ""  # The name whose import it removes, if that is all that it does.


class Survey:
    """Of one state of a project. `everything` is what a run on all of it would rewrite.

    An undecided place is a task only with `strict`, which is the project's setting unless it is given.
    """

    def __init__(self, migrator: Migrator, everything: Collection[str], *, strict: bool = False) -> None:
        self._options = replace(migrator.project.options, strict=True) if strict else migrator.project.options
        self.migrator = migrator
        self.everything = everything
        self._tasks: dict[tuple[str, Analysis], frozenset[Task]] = {}

    def tasks(self, path: str, analysis: Analysis | None = None) -> frozenset[Task]:
        """By the file's own analysis, unless another is given. A file that cannot be migrated has none."""
        try:
            with faults_as_source_errors():
                analysis = analysis or self.migrator.analysis(path)
                if (path, analysis) not in self._tasks:
                    self._tasks[path, analysis] = self._find(path, analysis)
        except SourceError:
            return frozenset()
        return self._tasks[path, analysis]

    def _find(self, path: str, analysis: Analysis) -> frozenset[Task]:
        module = self.migrator.project.files[path]
        if module in analysis.failures:
            return frozenset()
        facts = Facts(analysis, module)
        facts.project.is_rough = analysis.is_focused
        with self.migrator.aimed(self.everything):
            reports = Plan(module, facts).reports
        return frozenset(filter(None, (_task(key, report, self._options) for key, report in reports.items())))


def _task(key: Key, report: Report, options: Options) -> Task | None:
    if report.kind is Kind.NOTE and not (options.strict and report.origin):
        return None
    if not report.edits or (options.safe_only and report.kind is not Kind.SAFE):
        return Task(key, gist=key[0])
    task = Task(key, tuple(_form(edit, _place) for edit in report.edits), (key[0], _form(report.edits, bool)))
    match report.edits:
        case [DropImport(alias, rebound=False)]:
            return task._replace(drops=alias.asname or alias.name)
    return task


def _place(node: ast.AST) -> object:
    """It stands for the node, since the two states of a project need not share their trees."""
    return type(node), *(getattr(node, position, None) for position in node._attributes)


def _form(part: object, stand_in: Callable[[ast.AST], object]) -> object:
    """An edit, or a part of one, as plain data."""
    if isinstance(part, ast.AST):
        return stand_in(part)
    if isinstance(part, Mapping):
        part = list(part.items())
    if isinstance(part, list | tuple):
        return tuple(_form(each, stand_in) for each in part)
    if hasattr(part, "__dict__"):
        return type(part), _form(vars(part), stand_in)
    return part
