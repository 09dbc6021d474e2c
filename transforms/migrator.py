"""The way in to the transforms: a project's sources in, each file's migration out."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from torch_migrate.transforms import exports
from torch_migrate.transforms.apply.names import names_used
from torch_migrate.transforms.attribution import credit_run, keep_unaided_edits
from torch_migrate.transforms.domain.describe import describe
from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.interpret.lone import LoneAnalysis, stands_alone
from torch_migrate.transforms.interpret.solver import Analysis, Watch
from torch_migrate.transforms.model import EXHAUSTION, Era, Key, Options, Outcome, Pin, Source, SourceError
from torch_migrate.transforms.observed import Observations
from torch_migrate.transforms.plan import Plan
from torch_migrate.transforms.project.focus import Focus, focus_on
from torch_migrate.transforms.project.modules import Module, Project
from torch_migrate.transforms.rules import all_rules
from torch_migrate.transforms.watched import sightings_in


@contextmanager
def faults_as_source_errors() -> Iterator[None]:
    """So that whatever goes wrong with one file is that file's error, and the others go on."""
    try:
        yield
    except (SourceError, *EXHAUSTION):
        raise
    except RecursionError as error:
        raise SourceError("it is nested too deeply to migrate") from error
    except Exception as error:
        raise SourceError(f"internal error ({type(error).__name__}: {error})") from error


class Migrator:
    """`sources` are all the project's files; `targets` are the paths being rewritten in this run (None: all).

    `observed` is what a run showed, by path. It recurses through calls and nested code, so the caller must give it a
    deep stack.
    """

    def __init__(
        self,
        sources: Iterable[Source],
        pins: Sequence[Pin],
        options: Options,
        targets: Collection[str] | None = None,
        observed: Mapping[str, Observations] | None = None,
    ) -> None:
        self.project = Project(sources, pins, options, targets)
        # The files whose code is all run. Of the others, a large group runs only what can reach these.
        self.scope = targets
        self._analyses: dict[Module, Analysis] = {}
        self._plans: dict[Module, Plan] = {}
        self._observed = observed or {}
        self._unaided: dict[Analysis, Analysis] = {}  # For one that a run aided, the same without that.

    def groups(self, paths: Iterable[str]) -> list[list[str]]:
        """The paths, in sets that are analysed together, largest first. Nothing is parsed."""
        found: dict[int, list[str]] = {}
        for path in paths:
            found.setdefault(id(self.project.group(path)), []).append(path)
        return sorted(found.values(), key=lambda group: -self._size_of_group(group[0]))

    def lone(self, paths: Iterable[str]) -> list[str]:
        """Those that are analysed each by itself, though they are joined to others: see `interpret.lone`."""
        return [path for path in paths if self._stands_alone(self.project.files[path])]

    def analyse(self, path: str, watch: Watch) -> None:
        """Make now the analysis that the file needs. Raises SourceError."""
        with faults_as_source_errors():
            self._analysis(self.project.files[path], watch)

    def aim(self, targets: Collection[str]) -> None:
        """Say anew which files are being rewritten. The analyses stay, so `scope` must hold these."""
        self.project.targets = targets
        self._plans.clear()

    @contextmanager
    def aimed(self, targets: Collection[str]) -> Iterator[None]:
        """The same for a while, and without any effect on the plans that are made already."""
        usual, self.project.targets = self.project.targets, targets
        try:
            yield
        finally:
            self.project.targets = usual

    def load_rules(self) -> None:
        """Before a fork, so that not every process has to."""
        all_rules()

    def era(self, path: str) -> Era:
        return self.project.files[path].era

    def migrate(self, path: str, only: Collection[Key] | None = None, withhold: Collection[Key] = ()) -> Outcome:
        """Raises SourceError. `only` and `withhold` choose among the findings, by their keys."""
        module = self.project.files[path]
        with faults_as_source_errors():
            return self.plan(path).outcome(partial(self._is_needed_elsewhere, module), only, withhold)

    def plan(self, path: str) -> Plan:
        """Raises SourceError."""
        module = self.project.files[path]
        if module not in self._plans:
            with faults_as_source_errors():
                module.parsed  # noqa: B018  Fail before the rest of its group is read.
                analysis = self._analysis(module)
                if module in analysis.failures:
                    raise analysis.failures[module]
                plan = Plan(module, Facts(analysis, module, self._observed.get(path)))
                if analysis in self._unaided:
                    unaided = Plan(module, Facts(self._unaided[analysis], module))
                    keep_unaided_edits(plan, unaided)
                    credit_run(plan, unaided)
                self._plans[module] = plan
        return self._plans[module]

    def analysis(self, path: str) -> Analysis:
        """The one from which the file's plan is made."""
        return self._analysis(self.project.files[path])

    def facts(self, path: str) -> list[tuple[int, int, str, str]]:
        """Line, column, code and belief, for each variable, attribute, call and index of which something is known."""
        plan = self.plan(path)
        rows = []
        for node in plan.facts.nodes:
            if not isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript | ast.BinOp):
                continue
            value = plan.facts[node]
            only_names_something = value.sort is Sort.OBJECT and not isinstance(node, ast.Call)
            if (not value.is_unknown or value.suspicions) and not only_names_something:
                code = " ".join(plan.text.of(node).split())
                rows.append((node.lineno, plan.text.column(node.lineno, node.col_offset), code, describe(value)))
        return sorted(rows, key=lambda row: row[:2])

    def forget(self, path: str) -> None:
        """Free what is held for this file's group. Its plans and facts must not be used again."""
        group = self.project.group(path)
        plans = [self._plans.pop(module) for module in group if module in self._plans]
        analyses = {self._analyses.pop(module) for module in group if module in self._analyses}
        analyses |= {self._unaided.pop(analysis) for analysis in analyses if analysis in self._unaided}
        _dismantle([*plans, *(plan.facts for plan in plans)])
        for analysis in analyses:
            _dismantle([*analysis.every_frame(), *analysis.classes.values(), *analysis.functions.values(), analysis])
        for module in group:
            module.release()

    def _size_of_group(self, path: str) -> int:
        return sum(len(module.raw) for module in self.project.group(path))

    def _analysis(self, module: Module, watch: Watch | None = None) -> Analysis:
        if module not in self._analyses and self._stands_alone(module):
            self._analyses[module] = LoneAnalysis(module)
        if module not in self._analyses:
            group = sorted(self.project.group(module.path), key=lambda member: member.path)
            together = [member for member in group if not self._stands_alone(member)]
            targets = [member for member in together if member is module or self._is_in_scope(member)]
            focus = focus_on(group, targets)
            self._analyses.update(dict.fromkeys(targets if focus else together, self._solved(group, focus, watch)))
        return self._analyses[module]

    def _solved(self, group: list[Module], focus: Focus | None, watch: Watch | None) -> Analysis:
        unaided = Analysis(group, focus, watch=watch)
        if not any(member.path in self._observed for member in group):
            return unaided
        aided = Analysis(group, focus, sightings_in(self._observed, unaided))
        self._unaided[aided] = unaided
        return aided

    def _stands_alone(self, module: Module) -> bool:
        """What a run showed of a file is worth following through the others."""
        return module.path not in self._observed and stands_alone(module)

    def _is_in_scope(self, module: Module) -> bool:
        return self.scope is None or module.file_path in self.scope

    def _is_needed_elsewhere(self, module: Module, name: str) -> bool:
        """Another file gets this name from `module`, and will still use it after this run."""
        return exports.is_needed_elsewhere(module, self._analysis(module), self._names_afterwards, name)

    def _names_afterwards(self, module: Module) -> set[str]:
        if self.project.is_target(module.path):
            with suppress(SourceError):  # It is reported when its own turn comes, and stays as it is.
                return self.plan(module.path).names_afterwards()
        return names_used(module.raw)


def _dismantle(parts: Iterable[object]) -> None:
    """These refer to one another. Emptied, they go at once, at a fraction of what the cycle collector would take."""
    for part in parts:
        vars(part).clear()
