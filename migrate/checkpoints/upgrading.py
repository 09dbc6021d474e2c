"""Brings a checkpoint's graph up to date, in place."""

from __future__ import annotations

from torch_migrate.checkpoints import inventory, values
from torch_migrate.checkpoints.files import Checkpoint
from torch_migrate.checkpoints.layers import recognition
from torch_migrate.checkpoints.log import Log
from torch_migrate.checkpoints.modules import Ancestry, Module
from torch_migrate.checkpoints.nodes import Global, Object, Storage, Tensor, walk


def upgrade(checkpoint: Checkpoint) -> Log:
    log = Log(checkpoint.root)
    _upgrade_format(checkpoint, log)
    ancestry = Ancestry(checkpoint.sources)
    nodes = list(walk(checkpoint.root))
    for node in nodes:
        if isinstance(node, Tensor):
            values.upgrade_tensor(node, log)
        elif module := Module.of(node):
            recognition.upgrade(module, ancestry, log)
        elif isinstance(node, Object):
            values.upgrade_object(node, log)
        elif isinstance(node, Global) and node.module.startswith("numpy.core."):
            node.module = node.module.replace(".core.", "._core.")
            log.change("numpy.core becomes numpy._core")
    if checkpoint.is_python2:
        values.check_python2_strings(nodes, log)
    _move_to_cpu(checkpoint, log)
    for call in sorted(inventory.take(checkpoint.root).unknown_calls):
        log.leave(f"loading it would call {call}, which was not run and is still there: load it only if you trust it")
    return log


def _upgrade_format(checkpoint: Checkpoint, log: Log) -> None:
    if checkpoint.format == "tar":
        log.change("the tar format of the first releases becomes a zip")
    if checkpoint.sources:
        log.change("the source of its classes is dropped")
    if checkpoint.protocol != 2:
        log.change(f"pickle protocol {max(checkpoint.protocol, 1)} becomes 2, the one that torch.load takes")
    elif checkpoint.has_other_instructions:
        log.change("its pickle is rewritten with the instructions that torch.load takes")
    if checkpoint.has_storage_views:
        log.change("a view of a storage becomes an offset into it")


def _move_to_cpu(checkpoint: Checkpoint, log: Log) -> None:
    storages = [node for node in walk(checkpoint.root) if isinstance(node, Storage)]
    devices = ", ".join(sorted({storage.device for storage in storages} - {"cpu"}))
    if not devices:
        return
    if checkpoint.is_from_torch_2 and not log.changes:
        log.note(f"its tensors are on {devices}; --output writes a copy for the CPU")
    else:
        log.change(f"its tensors move from {devices} to the CPU")
    for storage in storages:
        storage.device = "cpu"
