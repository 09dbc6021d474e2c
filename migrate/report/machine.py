"""Reports for programs: JSON, SARIF 2.1.0 and GitHub's workflow commands. Lines and columns count from 1."""

from __future__ import annotations

import json
import os
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from torch_migrate.report.style import where
from torch_migrate.results import FileResult, Located, LocatedOrigin, Place, Report, shown
from torch_migrate.sources.document import Remark
from torch_migrate.transforms.model import Kind

if TYPE_CHECKING:
    from torch_migrate.transforms.ruleset.rule import Rule

_LONGEST_DESCRIPTION = 1024  # Characters. It is GitHub's limit.
_SARIF_LEVELS = {Kind.SAFE: "warning", Kind.ASSUMED: "warning", Kind.MANUAL: "error", Kind.NOTE: "note"}
_GITHUB_LEVELS = _SARIF_LEVELS | {Kind.NOTE: "notice"}


def as_json(report: Report, run: dict[str, Any] | None = None) -> str:
    """`run` is what `--run` adds."""

    def remark(file: FileResult, remark: Remark) -> dict[str, Any]:
        return {"path": file.name, "cell": remark.cell, "line": remark.line, "message": remark.message}

    document = {
        "findings": [
            {
                "path": file.name,
                "cell": located.place.cell,
                "line": located.place.line,
                "column": located.place.column + 1,
                "end_line": located.place.end_line,
                "end_column": located.place.end_column + 1,
                "rule": located.finding.rule,
                "kind": located.finding.kind.value,
                "message": located.finding.message,
                "help": located.finding.help,
                "fixable": located.finding.fixable,
                "code": located.place.code,
                "origin": _origin(located.origin),
            }
            for file, located in report.findings()
        ],
        "files": [
            {"path": file.name, "release": "{}.{}".format(*file.era.release), "evidence": file.era.evidence}
            for file in report.files
            if file.era
        ],
        "errors": [remark(file, file.error) for file in report.files if file.error],
        "warnings": [remark(file, warning) for file in report.files for warning in file.warnings],
    }
    return json.dumps({**document, "run": run} if run else document, indent=2) + "\n"


def _origin(origin: LocatedOrigin | None) -> dict[str, Any] | None:
    if origin is None:
        return None
    path = shown(origin.path) if origin.path else None
    return {"cause": origin.cause, "path": path, "cell": origin.cell, "line": origin.line}


def as_sarif(report: Report) -> str:
    from importlib.metadata import version

    from torch_migrate.transforms.rules import all_rules

    rules = all_rules()
    used = sorted({located.finding.rule for _, located in report.findings()})
    driver = {
        "name": "torch-migrate",
        "version": version("torch-migrate"),
        "rules": [_described(rules[name]) for name in used],
    }
    results = [
        {
            "ruleId": located.finding.rule,
            "ruleIndex": used.index(located.finding.rule),
            "level": _SARIF_LEVELS[_weight(located)],
            "message": {"text": _sentence(located)},
            "locations": [_location(file.path, _region(located.place))],
            **_related(located.origin),
            "properties": {"kind": located.finding.kind.value, "fixable": located.finding.fixable},
        }
        for file, located in report.findings()
    ]
    notifications = [
        {
            "level": level,
            "message": {"text": _in_cell(remark.cell, remark.line) + remark.message},
            "locations": [_location(file.path, _at_line(None if remark.cell else remark.line))],
        }
        for file, level, remark in _remarks(report)
    ]
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": not report.errors, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _described(rule: Rule) -> dict[str, Any]:
    """GitHub's upload requires all three texts."""
    explanation = rule.explanation or rule.summary
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": textwrap.shorten(f"{rule.summary} {rule.explanation}", _LONGEST_DESCRIPTION)},
        "help": {"text": explanation, "markdown": explanation},
    }


def as_github(report: Report) -> str:
    lines = []
    for file, located in report.findings():
        place = located.place
        properties: dict[str, Any] = {"file": file.name, "line": place.file_line if place.cell else place.line}
        if not place.cell:
            properties["endLine"] = place.end_line
        if not place.cell and place.line == place.end_line:  # GitHub refuses columns on a range of lines.
            properties |= {"col": place.column + 1, "endColumn": place.end_column + 1}
        properties["title"] = f"torch-migrate ({located.finding.rule})"
        lines.append(_command(_GITHUB_LEVELS[_weight(located)], properties, _sentence(located)))
    for file, level, remark in _remarks(report):
        properties = {"file": file.name, "line": None if remark.cell else remark.line, "title": "torch-migrate"}
        lines.append(_command(level, properties, _in_cell(remark.cell, remark.line) + remark.message))
    return "".join(lines)


def _weight(located: Located) -> Kind:
    """What fails a strict check must not look like a mere note."""
    return Kind.MANUAL if located.strict else located.finding.kind


def _related(origin: LocatedOrigin | None) -> dict[str, Any]:
    if origin is None or origin.path is None:
        return {}
    location = _location(origin.path, _at_line(origin.file_line))
    return {"relatedLocations": [{**location, "message": {"text": _in_cell(origin.cell, origin.line) + origin.cause}}]}


def _remarks(report: Report) -> list[tuple[FileResult, str, Remark]]:
    errors = [(file, "error", file.error) for file in report.files if file.error]
    return errors + [(file, "warning", warning) for file in report.files for warning in file.warnings]


def _in_cell(cell: int | None, line: int | None) -> str:
    return f"cell {cell}, line {line or 1}: " if cell else ""


def _sentence(located: Located) -> str:
    finding = located.finding
    sentence = _in_cell(located.place.cell, located.place.line) + finding.message
    if origin := located.origin:
        sentence += f"\nnot known: {origin.cause}"
        if origin.path:
            sentence += f", at {where(shown(origin.path), origin.cell, origin.line)}"
    if finding.help:
        sentence += f"\nhelp: {finding.help}"
    return sentence


def _region(place: Place) -> dict[str, int]:
    """SARIF knows only files, so in a notebook it is the start of the line of the JSON."""
    if place.cell:
        return _at_line(place.file_line)
    columns = {"startColumn": place.column + 1, "endColumn": place.end_column + 1}
    return {"startLine": place.line, "endLine": place.end_line, **columns}


def _at_line(line: int | None) -> dict[str, int]:
    """Its first character. GitHub's upload requires both ends of a region."""
    return {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2} if line else {}


def _location(path: Path, region: dict[str, int]) -> dict[str, Any]:
    name = shown(path)
    uri = path.as_uri() if os.path.isabs(name) else quote(os.fsencode(name))
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, **({"region": region} if region else {})}}


def _command(level: str, properties: dict[str, Any], message: str) -> str:
    def escaped(text: str, special: str) -> str:
        return "".join(f"%{ord(character):02X}" if character in special else character for character in text)

    listed = ",".join(key + "=" + escaped(str(value), "%\r\n:,") for key, value in properties.items() if value)
    return f"::{level} {listed}::" + escaped(message, "%\r\n") + "\n"
