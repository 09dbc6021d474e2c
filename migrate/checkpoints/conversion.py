"""Converts one file."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from torch_migrate.checkpoints import inventory, placing, upgrading, weights
from torch_migrate.checkpoints.files import Checkpoint
from torch_migrate.checkpoints.inventory import Inventory
from torch_migrate.checkpoints.log import Log
from torch_migrate.checkpoints.nodes import Unreadable

if TYPE_CHECKING:
    from torch_migrate.checkpoints.archives import Progress


@dataclass
class Plan:
    """A checkpoint that has been read and upgraded, and not yet written."""

    checkpoint: Checkpoint
    output: Path | None
    log: Log
    devices: set[str]  # Those that it was saved on.
    needs: Inventory  # Of the new file.
    status: os.stat_result  # Of the old one, when it was read.

    @property
    def is_safetensors(self) -> bool:
        return self.output is not None and self.output.suffix == ".safetensors"


def plan(
    checkpoint: Checkpoint, status: os.stat_result, output: Path | None, *, only_weights: bool, is_copied: bool
) -> Plan:
    before = inventory.take(checkpoint.root)
    is_safetensors = output is not None and output.suffix == ".safetensors"
    log = upgrading.upgrade(checkpoint, is_copied=is_copied)
    if only_weights or is_safetensors:
        log = _keep_weights(checkpoint, log, before, is_flat=is_safetensors)
    if checkpoint.has_more and log.changes and output is None:
        raise Unreadable("more follows the checkpoint in this file, which would be lost: pass --output")
    if checkpoint.has_more and (log.changes or is_copied):
        log.leave("more follows the checkpoint in the old file, and was not converted")
    return Plan(checkpoint, output, log, before.devices, inventory.take(checkpoint.root), status)


def _keep_weights(checkpoint: Checkpoint, upgrades: Log, before: Inventory, *, is_flat: bool) -> Log:
    """What was said of the rest no longer holds."""
    log = Log(None)
    checkpoint.root = weights.extract(checkpoint.root, log, is_flat=is_flat)
    if not log.changes:
        return upgrades
    if calls := inventory.take(checkpoint.root).unknown_calls:
        raise Unreadable(f"its weights are made by calling {', '.join(sorted(calls))}")
    if before.unknown_calls:
        log.note(f"loading the original may call {', '.join(sorted(before.unknown_calls))}; the weights call nothing")
    return log


def carry_out(planned: Plan, progress: Progress) -> Path | None:
    """Writes the new file, reads it back, and puts it in place. Gives the original's new name, if it has one."""
    source = planned.checkpoint.path
    if planned.output is not None:
        planned.output.parent.mkdir(parents=True, exist_ok=True)
    with placing.staged(planned.output or source) as partial:
        written = _write(planned, partial, progress)
        placing.check_unchanged(source, planned.status)
        placing.check_unchanged(partial, written)
        if planned.output is not None:
            placing.create(planned.output, partial, like=source)
            return None
        if planned.status.st_nlink > 1 and not os.path.lexists(placing.backup_name(source)):
            planned.log.note("its other hard links still hold the old file")
        return placing.replace(source, partial)


def _write(planned: Plan, partial: Path, progress: Progress) -> os.stat_result:
    from torch_migrate.checkpoints import archives, checking

    if planned.is_safetensors:
        from torch_migrate.checkpoints import safetensor_files

        safetensor_files.check_weights(planned.checkpoint, planned.log)
        safetensor_files.write(planned.checkpoint, partial, progress)
        return placing.flush(partial)
    with open(partial, "wb") as file:
        digest = archives.write(planned.checkpoint, file, progress)
    written = placing.flush(partial)
    planned.checkpoint.root = None  # Its NumPy arrays must not be in memory twice.
    planned.log.forget_graph()
    try:
        checking.load(archives.check(partial, digest, progress), planned.log)
    except Unreadable as error:
        raise Unreadable(f"not converted, since the new file did not read back: {error}") from error
    return written
