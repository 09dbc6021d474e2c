"""A Migrator that stays alive while its files are edited."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from torch_migrate.transforms.interpret.incremental import LiveAnalysis, forget_cached
from torch_migrate.transforms.interpret.solver import Analysis, Watch
from torch_migrate.transforms.migrator import Migrator, faults_as_source_errors
from torch_migrate.transforms.model import Options, Pin, Source
from torch_migrate.transforms.project.focus import Focus
from torch_migrate.transforms.project.modules import Module


class LiveMigrator(Migrator):
    """Every file is in its scope, so its targets can change without a new analysis."""

    def __init__(self, sources: Iterable[Source], pins: Sequence[Pin], options: Options) -> None:
        super().__init__(sources, pins, options)
        self.interrupted: Callable[[], bool] = bool  # While this is true, a new analysis raises Interrupted.
        self.is_draft = False

    def update(self, source: Source) -> None:
        """Replace one of the files, and revise the facts as a draft: see `incremental`. Raises SourceError.

        The syntax tree of the source that it replaces is changed, so that source must not be used again.
        """
        module = self.project.files[source.path]
        with faults_as_source_errors():
            source.parse()
            analysis = self._analysis(module)
            self.is_draft = True
            self._plans.clear()
            if isinstance(analysis, LiveAnalysis):
                analysis.revise(module, source)
            else:  # It is analysed by itself, which is quickly done again.
                del self._analyses[module]
                forget_cached(module)
                module.source = source

    def _solved(self, group: list[Module], focus: Focus | None, watch: Watch | None) -> Analysis:
        return LiveAnalysis(group, focus, self.interrupted)
