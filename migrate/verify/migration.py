"""What the verifier asks of the rewriter: a program's era, and its migration in memory."""

from __future__ import annotations

from torch_migrate.transforms.model import Era
from torch_migrate.verify.model import Settings
from torch_migrate.verify.workspace import Program


def era(program: Program, settings: Settings) -> Era:
    if settings.release:
        return Era(settings.release, "--from {}.{}".format(*settings.release))
    raise NotImplementedError


def migrate(program: Program, settings: Settings) -> tuple[Program, list[str]]:
    raise NotImplementedError
