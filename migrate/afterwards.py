"""A project as a run is going to leave it, and last additions to that run's results."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from torch_migrate.pipeline import Locator, migrate_file, migrator_for
from torch_migrate.results import FileResult, Located, Place
from torch_migrate.sources import files
from torch_migrate.sources.align import Positions
from torch_migrate.sources.document import Document
from torch_migrate.sources.files import SourceFile
from torch_migrate.sources.project import Project
from torch_migrate.transforms import marks
from torch_migrate.transforms.model import Finding, Key, SourceError

if TYPE_CHECKING:
    from torch_migrate.transforms.migrator import Migrator


class Afterwards:
    """`results` are those of the project's targets, by path. They are changed in place. It needs a deep stack.

    Findings are placed as `place_in_output` says: see `migrate_file`. `migrator` is the run's own, if that is at hand.
    """

    def __init__(
        self,
        before: Project,
        results: Mapping[str, FileResult],
        place_in_output: bool,
        migrator: Migrator | None = None,
    ) -> None:
        self.before = before
        self.results = results
        self.project = dataclasses.replace(before, sources=dict(before.sources), observed={})
        self._place_in_output = place_in_output
        self._migrator = migrator
        self._latest: tuple[list[object], Migrator] | None = None
        for path, result in results.items():
            if result.after is not None:
                self.project.sources[path] = self._source(path, result.after)

    def migrator_before(self) -> Migrator:
        """For the project before the run. It is kept, since dating the files is most of the work for a single one."""
        if self._migrator is None:
            self._migrator = migrator_for(self.before, self.before.targets)
        return self._migrator

    def migrator_after(self, project: Project | None = None) -> Migrator:
        """For the project after the run, or for a result of `with_comments`.

        The last one is kept, since the witnesses, the rehearsal and the trial mostly ask about the same texts.
        """
        project = project or self.project
        contents: list[object] = [project.sources[path].content for path in self.results]
        if self._latest is None or self._latest[0] != contents:
            self._latest = contents, migrator_for(project, project.targets)
            if self._migrator:
                scope = self._migrator.scope
                self._latest[1].scope = None if scope is None else {*scope, *project.targets}
        return self._latest[1]

    def with_comments(self, comments: Mapping[str, Iterable[str]]) -> Project:
        """The project as it would be with these comments at the top of some of its files."""
        headed = {path: self._source(path, self._headed(path, lines)) for path, lines in comments.items()}
        return dataclasses.replace(self.project, sources=self.project.sources | headed)

    def add_comments(self, path: str, reasons: Mapping[str, str]) -> None:
        """Put each of these comments at the top of a file, with a finding that gives its reason."""
        result, source = self.results[path], self.before.sources[path]
        if result.before is None:
            result.before = source.document().data
        result.after = self._headed(path, reasons)
        old, self.project.sources[path] = self.project.sources[path], self._source(path, result.after)
        if self._place_in_output:
            result.findings = _moved(result.findings, _repaired(old), self._shown(path))
        self.add_findings(path, [marks.finding(comment, reason) for comment, reason in reasons.items()])

    def add_findings(self, path: str, findings: Iterable[Finding]) -> None:
        """These are placed in the migrated text."""
        locator = Locator(self.project.sources[path].repair().text, self._shown(path))
        found = self.results[path].findings
        found += map(locator.locate, findings)
        found.sort(key=lambda located: (located.place.file_line, located.place.line, located.place.column))

    def _shown(self, path: str) -> Document:
        """The version in which findings are placed."""
        source = (self.project if self._place_in_output else self.before).sources[path]
        return _repaired(source)

    def _headed(self, path: str, comments: Iterable[str]) -> bytes:
        return _repaired(self.project.sources[path]).headed(comments)

    def _source(self, path: str, data: bytes) -> SourceFile:
        """What came as a string goes back as one, whatever its coding line says."""
        is_decoded = isinstance(self.before.sources[path].content, str)
        content = data.decode("utf-8", "surrogatepass") if is_decoded else data
        return dataclasses.replace(self.before, sources={}).add(path, content)


def migrate_again(migrator: Migrator, project: Project, path: str, only: Collection[Key] | None = None) -> FileResult:
    """After a trial, which shares the file's source, and may have read that as another Python."""
    from torch_migrate.transforms.project import dialects

    source = project.sources[path]
    with suppress(SourceError):
        source.parse(dialects.why_python2(migrator.project.files[path]))
    return migrate_file(migrator, source, project.options, only=only)


def _moved(findings: list[Located], old: Document, new: Document) -> list[Located]:
    """Comments at the top move every finding below them down by whole lines."""
    rows, old_rows = new.rows(), old.rows()
    lines = Positions([row.code for row in old_rows], [row.code for row in rows])
    now = {(row.cell, row.line): rows[lines.line(index)] for index, row in reversed(list(enumerate(old_rows)))}

    def moved(place: Place) -> Place:
        row = now.get((place.cell, place.line))
        if row is None:
            return place
        end_line = place.end_line + row.line - place.line
        return dataclasses.replace(place, line=row.line, end_line=end_line, file_line=row.file_line)

    return [dataclasses.replace(located, place=moved(located.place)) for located in findings]


def _repaired(source: SourceFile) -> Document:
    """A notebook knows which of its cells are Python only once it has been parsed."""
    if files.is_notebook(source.path):
        source.repair()
    return source.document()
