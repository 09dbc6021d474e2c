"""What the whole migration would do to a project as it stands. Every fix is tried against this, so it is kept."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress

from torch_migrate.pipeline import migrator_for
from torch_migrate.sources.project import Project
from torch_migrate.transforms.interpret.incremental import Interrupted
from torch_migrate.transforms.migrator import Migrator
from torch_migrate.transforms.model import Finding, Kind, SourceError
from torch_migrate.transforms.project.focus import focus_on
from torch_migrate.transforms.survey import Survey


class Outlook:
    """It holds until a file changes. `migrator` must analyse whole groups."""

    def __init__(self, project: Project, migrator: Migrator, everything: set[str]) -> None:
        self.project = project
        self.exact = Survey(migrator, everything)
        self._expected: dict[str, list[Finding]] = {}
        self._focused: dict[str, Survey | None] = {}

    def expected(self, path: str) -> list[Finding]:
        if path not in self._expected:
            self._expected[path] = findings_by(self.exact, path)
        return self._expected[path]

    def focused(self, path: str, interrupted: Callable[[], bool] = bool) -> Survey | None:
        """Of the code around one file, if that is much less than its group and gives it the same tasks.

        Raises Interrupted.
        """

        def watch(done: int, total: int) -> None:
            if interrupted():
                raise Interrupted

        if path not in self._focused:
            project = self.exact.migrator.project
            survey = None
            if not self.exact.migrator.lone([path]) and focus_on(project.group(path), [project.files[path]]):
                survey = Survey(migrator_for(self.project, [path]), self.exact.everything)
                survey.migrator.analyse(path, watch)
            self._focused[path] = survey if survey and survey.tasks(path) == self.exact.tasks(path) else None
        return self._focused[path]

    def prepare(self, paths: Iterable[str], interrupted: Callable[[], bool]) -> None:
        """Work out what a fix in one of these files will need, for as long as nothing else is wanted."""
        migrator = self.exact.migrator
        with suppress(Interrupted, SourceError):
            for path in paths:
                if interrupted() or not self.exact.tasks(path) or migrator.lone([path]):
                    continue
                self.focused(path, interrupted)
                for module in migrator.project.group(path):
                    if module.path in self.exact.everything and not interrupted() and not migrator.lone([module.path]):
                        self.exact.tasks(module.path)


def findings_by(survey: Survey, path: str) -> list[Finding]:
    """The file's edits and manual findings when the whole project is migrated at once. This renders it."""
    survey.migrator.aim(survey.everything)
    try:
        return [finding for finding in survey.migrator.migrate(path).findings if finding.kind is not Kind.NOTE]
    except SourceError:
        return []  # `fix` would leave it alone too.
