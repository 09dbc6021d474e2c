"""What the verifier asks of the rewriter: a program's era, and its migration in memory."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from torch_migrate import api, config, waiting
from torch_migrate.sources.discovery import find_root
from torch_migrate.sources.files import is_notebook
from torch_migrate.sources.syntax import PYTHON2_RULE
from torch_migrate.transforms import marks
from torch_migrate.transforms.model import Era, Kind, Options, SourceError
from torch_migrate.transforms.rules import all_rules
from torch_migrate.transforms.stored import OUTDATED_RULE
from torch_migrate.verify.model import Settings, VerifyError
from torch_migrate.verify.workspace import Program

ASKED_FOR_ERA = 3
ERRORS_SHOWN = 3


def configured(program: Program, settings: Settings) -> Settings:
    """Add what the project's [tool.torch-migrate] says, since `fix` obeys that too."""
    try:
        options = config.load(find_root(program.folder)).under(_options(settings))
    except config.ConfigError as error:
        raise VerifyError(str(error)) from error
    return replace(settings, release=options.release, exact=options.exact)


def _options(settings: Settings) -> Options:
    return Options(release=settings.release, exact=settings.exact)


def era(program: Program, settings: Settings) -> Era:
    """That of the script. If it is not part of the project, the oldest of the files that use torch most."""
    if settings.release:
        return Era(settings.release, "--from {}.{}".format(*settings.release))
    if program.script in program.code:
        files = [program.script]
    else:
        files = sorted(program.code, key=lambda path: -program.read(path).count(b"torch"))[:ASKED_FOR_ERA]
    eras = []
    for path in files:
        with contextlib.suppress(SourceError):
            eras.append(api.era_of(program.folder / path, _options(settings)))
    if not eras:
        raise VerifyError(f"cannot tell which torch {program.script or program.folder} is for: say so with --from")
    return min(eras, key=lambda found: found.release)


def _report(program: Program, options: Options) -> api.Report:
    named = [program.folder] if program.whole else [program.folder / path for path in program.code]
    runs_a_notebook = any(is_notebook(path.name) for path in program.code)
    options = replace(options, ignore=options.ignore | {waiting.RULE})  # Only a copy is changed.
    return api.migrate_paths(named, options, exclude=[] if runs_a_notebook else ["*.ipynb"])


def contents(program: Program, results: Iterable[api.FileResult]) -> dict[Path, bytes]:
    """The new content of each of the program's files that these results change, and of any that they add to it."""
    files = list(results)
    migrated = {file.path: file.after for file in files}
    created = [file.path for file in files if file.is_new and file.is_code and file.path.is_relative_to(program.folder)]
    paths = [*program.code, *(path.relative_to(program.folder) for path in created)]
    return {path: text for path in paths if (text := migrated.get((program.folder / path).resolve()))}


def migrated(program: Program, results: Collection[api.FileResult]) -> Program:
    """With these results, and with the checkpoints that they say need converting as `convert` would leave them."""
    findings = (located.finding for result in results for located in result.findings)
    converts = any(finding.rule == OUTDATED_RULE and finding.kind is Kind.MANUAL for finding in findings)
    return replace(program.with_contents(contents(program, results)), converts=converts)


def only(rules: Iterable[str], options: Options) -> Options:
    """For the edits of these rules alone. No file can be edited without converting its Python 2."""
    ignore = options.ignore | {marks.RULE, waiting.RULE}
    return replace(options, select=frozenset({*rules, PYTHON2_RULE}), ignore=ignore)


def stack_rules() -> list[str]:
    return [rule.name for rule in all_rules().values() if rule.topic == "stack"]


def stack_repairs(program: Program, settings: Settings, rules: list[str]) -> tuple[dict[Path, bytes], list[str]]:
    """The edits of these rules, and the rules that made any, the busiest first."""
    report = _report(program, only(rules, _options(settings)))
    counts = Counter(located.finding.rule for _, located in report.findings() if located.finding.applied)
    return contents(program, report.files), [rule for rule, _ in counts.most_common()]


def migrate(program: Program, settings: Settings) -> tuple[Program, list[str]]:
    """The program as `fix` would leave it, and what the user should know of that."""
    report = _report(program, _options(settings))
    after = migrated(program, report.files)
    notes = [f"{file.name} was not migrated: {file.error.message}" for file in report.files if file.error]
    if len(notes) > ERRORS_SHOWN + 1:
        notes[ERRORS_SHOWN:] = [f"nor were {len(notes) - ERRORS_SHOWN} more files: see `torch-migrate check`"]
    if left := sum(located.is_left for _, located in report.findings()):
        noun = "finding" if left == 1 else "findings"
        notes.append(f"the migration leaves {left} {noun} for you: see `torch-migrate check`")
    if not after.replaced:
        notes.append("the migration changes nothing")
    return after, notes
