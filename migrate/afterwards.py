"""A project as a run is going to leave it, and last additions to that run's results."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping

from torch_migrate.pipeline import Locator
from torch_migrate.results import FileResult
from torch_migrate.sources import files
from torch_migrate.sources.document import Document
from torch_migrate.sources.files import SourceFile
from torch_migrate.sources.project import Project
from torch_migrate.transforms import marks
from torch_migrate.transforms.model import Finding


class Afterwards:
    """`results` are those of the project's targets, by path. They are changed in place. It needs a deep stack.

    Findings are placed as `place_in_output` says: see `migrate_file`.
    """

    def __init__(self, before: Project, results: Mapping[str, FileResult], place_in_output: bool) -> None:
        self.before = before
        self.results = results
        self.project = dataclasses.replace(before, sources=dict(before.sources))
        self._place_in_output = place_in_output
        for path, result in results.items():
            if result.after is not None:
                self.project.sources[path] = self._source(path, result.after)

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
        self.project.sources[path] = self._source(path, result.after)
        findings = [marks.finding(comment, reason) for comment, reason in reasons.items()]
        findings += (located.finding for located in result.findings)
        result.findings = list(map(Locator(source.repair().text, self._shown(path)).locate, findings))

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


def _repaired(source: SourceFile) -> Document:
    """A notebook knows which of its cells are Python only once it has been parsed."""
    if files.is_notebook(source.path):
        source.repair()
    return source.document()
