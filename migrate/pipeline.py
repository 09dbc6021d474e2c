"""Migrate one file: transform it, check the result, and put it back into the file's own form. Nothing is written."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from torch_migrate import cell_modules
from torch_migrate.results import FileResult, Located, Place
from torch_migrate.sources import files, limits, syntax
from torch_migrate.sources.align import Positions, carry_span
from torch_migrate.sources.document import Document, Remark, Row, quotable
from torch_migrate.sources.files import SourceFile
from torch_migrate.sources.project import Project
from torch_migrate.sources.text import unshield
from torch_migrate.transforms.model import EXHAUSTION, Finding, Key, Kind, Options, Outcome, SharedHelper, SourceError

if TYPE_CHECKING:
    from torch_migrate.transforms.migrator import Migrator

# Sees a file's outcome while its group's analysis is alive, perhaps in a worker process. It returns the outcome to use,
# say that of `migrator.migrate(source.path, withhold=...)`, and something picklable for `FileResult.review`.
Reviewer = Callable[["Migrator", SourceFile, Outcome], tuple[Outcome, object]]


@dataclasses.dataclass(kw_only=True)
class SharingResult(FileResult):
    """The result of a file that defines helpers which its package could keep in one module."""

    home: str  # The path of that module.
    helpers: frozenset[SharedHelper]
    importing: FileResult  # The result if it imports them from there.


def migrator_for(project: Project, targets: Collection[str]) -> Migrator:
    from torch_migrate.transforms.migrator import Migrator

    return Migrator(project.sources.values(), project.pins, project.options, frozenset(targets), project.observed)


def migrate_file(
    migrator: Migrator,
    source: SourceFile,
    options: Options,
    *,
    only: Collection[Key] | None = None,
    reviewer: Reviewer | None = None,
    place_in_output: bool = False,
) -> FileResult:
    """Never raises for a fault of the file or of a rule: that is the result's `error`.

    Findings are placed in the file as it is, or with `place_in_output` as it will be once it is written.
    """

    def migrate_written(module: SourceFile) -> FileResult:
        chosen = None if only is None else ()  # The keys are those of the notebook's own findings.
        return migrate_file(migrator, module, options, only=chosen, reviewer=reviewer, place_in_output=place_in_output)

    def work() -> FileResult:
        source.repair()
        outcome, review = migrator.migrate(source.path, only=only), None
        if reviewer:
            outcome, review = reviewer(migrator, source, outcome)
        result = _result(source, outcome, review, options, place_in_output)
        if source.written:
            cell_modules.add_to(result, source, migrate_written, place_in_output)
        sharing = outcome.sharing
        if sharing is None or not result.changed:
            return result
        importing = _result(source, dataclasses.replace(outcome, text=sharing.text), review, options, place_in_output)
        return SharingResult(**vars(result), home=sharing.home, helpers=sharing.helpers, importing=importing)

    try:
        return limits.with_deep_stack(work)
    except EXHAUSTION:
        raise
    except Exception as error:
        return FileResult(source.location, source.root, error=_remark(error, source))


def _result(
    source: SourceFile, outcome: Outcome, review: object, options: Options, place_in_output: bool
) -> FileResult:
    result = FileResult(source.location, source.root, review=review)
    document, repair = source.document(), source.repair()
    if outcome.text != document.text:
        document.check(repair.text, outcome.text)
    text, findings = _honour_selection(document.text, repair, outcome, options)
    result.era, result.warnings = outcome.era, list(document.warnings)
    if text != document.text and (data := document.render(text)) != document.data:
        result.before, result.after = document.data, data
        if place_in_output:
            document = files.load(source.path, data)
    findings.sort(key=lambda finding: (finding.line, finding.column))
    result.findings = list(map(Locator(repair.text, document).locate, findings)) if findings else []
    return result


def _honour_selection(
    original: str, repair: syntax.Repair, outcome: Outcome, options: Options
) -> tuple[str, list[Finding]]:
    """The transforms always work on repaired text. Take back a repair that was not selected."""
    findings = [finding for finding in repair.findings if options.enables(finding.rule)] + outcome.findings
    unwanted = {finding.rule: finding for finding in repair.findings if finding.applied and finding not in findings}
    if not unwanted:
        return outcome.text, findings
    if unwanted.keys() == {syntax.ASYNC_RULE} and (text := syntax.restore_async(original, outcome.text)) is not None:
        return text, findings
    if any(finding.applied for finding in findings):
        findings = [dataclasses.replace(finding, applied=False) for finding in findings]
        for rule, finding in unwanted.items():
            help = f"no edit can be made to this file without the rule `{rule}`: select it too"
            findings.append(dataclasses.replace(finding, kind=Kind.MANUAL, help=help, fixable=False, applied=False))
    return original, findings


class Locator:
    """Carries positions in the text that the transforms saw to a document, which may be another version of it."""

    def __init__(self, parsed: str, document: Document) -> None:
        self._lines = parsed.split("\n")
        self._document = document
        self._rows = document.rows()
        self._positions = None if parsed == document.text else Positions(self._lines, document.text.split("\n"))

    def locate(self, finding: Finding) -> Located:
        if self._document.has_stray_bytes:
            message, help = quotable(self._document, finding.message), quotable(self._document, finding.help)
            finding = dataclasses.replace(finding, message=message, help=help)
        return Located(finding, self.place(finding.line, finding.column, finding.end_line, finding.end_column))

    def place(self, line: int, column: int, end_line: int, end_column: int) -> Place:
        first, last = self._index(line), self._index(end_line)
        row, end_row = self._row(first), self._row(last)
        start, end = carry_span(self._lines[first], row.code, column, end_column if first == last else column)
        if first != last:
            end = carry_span(self._lines[last], end_row.code, 0, end_column)[1]
        if end_row.cell != row.cell or (end_row.line, end) < (row.line, start):
            end_row, end = row, len(row.code)
        return Place(
            line=row.line,
            column=start,
            end_line=end_row.line,
            end_column=end,
            code=quotable(self._document, unshield(row.code)),
            end_code=quotable(self._document, unshield(end_row.code)),
            file_line=row.file_line,
            cell=row.cell,
        )

    def _index(self, line: int) -> int:
        """Of that line in the parsed text, or of the nearest that there is."""
        return max(0, min(line, len(self._lines)) - 1)

    def _row(self, index: int) -> Row:
        if self._positions:
            index = self._positions.line(index)
        return self._rows[min(index, len(self._rows) - 1)]


def _remark(error: Exception, source: SourceFile) -> Remark:
    if isinstance(error, RecursionError):
        error = limits.too_deep()
    if not isinstance(error, SourceError):
        if os.environ.get("TORCH_MIGRATE_DEBUG"):
            raise error
        return Remark(f"internal error, which is a bug in torch-migrate: {type(error).__name__}: {error}")
    if error.line is None:
        return Remark(error.message)
    try:
        place = Locator(source.repair().text, source.document()).place(error.line, 0, error.line, 0)
    except SourceError:
        return Remark(error.message, error.line)
    return Remark(error.message, place.line, place.cell)
