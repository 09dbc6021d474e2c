"""A Migrator that stays alive while its files are edited."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence

from torch_migrate.transforms.interpret.incremental import LiveAnalysis
from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.migrator import Migrator, faults_as_source_errors
from torch_migrate.transforms.model import Options, Pin, Source
from torch_migrate.transforms.project.modules import Module


class LiveMigrator(Migrator):
    """It always analyses whole groups, so its targets can change without a new analysis."""

    def __init__(self, sources: Iterable[Source], pins: Sequence[Pin], options: Options) -> None:
        super().__init__(sources, pins, options)
        self.interrupted: Callable[[], bool] = bool  # While this is true, a new analysis raises Interrupted.
        self.is_draft = False

    def aim(self, targets: Collection[str], *, replan: bool = True) -> None:
        """Say which files are being rewritten. Without `replan` that only decides which imports others still need."""
        self.project.targets = targets
        if replan:
            self._plans.clear()

    def update(self, source: Source) -> None:
        """Replace one of the files, and revise the facts as a draft: see `incremental`. Raises SourceError.

        The syntax tree of the source that it replaces is changed, so that source must not be used again.
        """
        module = self.project.files[source.path]
        with faults_as_source_errors():
            source.parse()
            analysis = self._analysis(module)
            assert isinstance(analysis, LiveAnalysis)
            self.is_draft = True
            self._plans.clear()
            analysis.revise(module, source)

    def _analysis(self, module: Module) -> Analysis:
        if module not in self._analyses:
            group = sorted(self.project.group(module.path), key=lambda member: member.path)
            self._analyses.update(dict.fromkeys(group, LiveAnalysis(group, self.interrupted)))
        return self._analyses[module]
