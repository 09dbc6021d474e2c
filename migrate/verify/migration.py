"""What the verifier asks of the rewriter: a program's era, and its migration in memory."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from torch_migrate import api, config
from torch_migrate.sources.discovery import find_root
from torch_migrate.transforms.model import Era, Options, SourceError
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


def migrate(program: Program, settings: Settings) -> tuple[Program, list[str]]:
    """The program as `fix` would leave it, and what the user should know of that."""
    named = [program.folder] if program.whole else [program.folder / path for path in program.code]
    report = api.migrate_paths(named, _options(settings), exclude=["*.ipynb"])
    migrated = {file.path: file.after for file in report.changed}
    replaced = {path: text for path in program.code if (text := migrated.get((program.folder / path).resolve()))}
    notes = [f"{file.name} was not migrated: {file.error.message}" for file in report.files if file.error]
    if len(notes) > ERRORS_SHOWN + 1:
        notes[ERRORS_SHOWN:] = [f"nor were {len(notes) - ERRORS_SHOWN} more files: see `torch-migrate check`"]
    if left := sum(located.is_left for _, located in report.findings()):
        noun = "finding" if left == 1 else "findings"
        notes.append(f"the migration leaves {left} {noun} for you: see `torch-migrate check`")
    if not replaced:
        notes.append("the migration changes nothing")
    return replace(program, replaced=replaced), notes
