"""Brings a checkpoint's graph up to date, in place."""

from __future__ import annotations

from typing import Any

from torch_migrate.checkpoints import inventory, optimizers, references, schedulers, values
from torch_migrate.checkpoints.files import Checkpoint
from torch_migrate.checkpoints.layers import ranks, recognition
from torch_migrate.checkpoints.log import Log
from torch_migrate.checkpoints.modules import Ancestry, Module
from torch_migrate.checkpoints.nodes import Global, Object, Storage, Tensor, children, is_defaultdict, walk

_ANY_RELEASE = (999, 0)


def upgrade(checkpoint: Checkpoint, *, is_copied: bool = False) -> Log:
    """`is_copied` says that it will be written even if it is current."""
    log = Log(checkpoint.root)
    nodes = list(walk(checkpoint.root))
    modules = [module for module in map(Module.of, nodes) if module is not None]
    saved_before = _saved_before(checkpoint, nodes, modules)
    _upgrade_format(checkpoint, nodes, log)
    ranks.name_softmax_dims(modules, log)
    ancestry = Ancestry(checkpoint.sources)
    for module in modules:
        recognition.upgrade(module, ancestry, log)
    for node in nodes:
        _upgrade_node(node, saved_before, log)

    nodes = list(walk(checkpoint.root))  # Without what the upgrades dropped.
    for node in nodes:
        if isinstance(node, Global):
            references.upgrade(node, saved_before, log)
    if checkpoint.is_python2:
        values.check_python2_strings(nodes, log)
    if is_copied or log.changes or not checkpoint.is_from_torch_2:
        _give_defaultdicts_their_items(nodes, log)
        _move_to_cpu(nodes, modules, log)
    _report_calls(checkpoint.root, log)
    return log


def _saved_before(checkpoint: Checkpoint, nodes: list[Any], modules: list[Module]) -> tuple[int, int]:
    """A release that came after the one that saved it. No file says which that was."""
    if any(isinstance(node, Tensor) and node.is_before_0_4 for node in nodes):
        return (0, 4)
    if checkpoint.is_from_torch_2:
        return _ANY_RELEASE
    if any(not module.has("_state_dict_hooks") for module in modules):
        return (1, 0)
    if any(module.has("_backend") for module in modules):
        return (1, 3)
    if any(not module.has("_non_persistent_buffers_set") for module in modules):
        return (1, 6)
    return (2, 1)


def _upgrade_format(checkpoint: Checkpoint, nodes: list[Any], log: Log) -> None:
    if checkpoint.format == "tar":
        log.change("the tar format of the first releases becomes a zip")
    if checkpoint.sources:
        log.change("the source of its classes is dropped")
    if checkpoint.has_storage_views:
        log.change("a view of a storage becomes an offset into it")
    for view in (node for node in nodes if isinstance(node, Storage) and node.base is not None):
        log.note("a view of a storage that is no tensor's becomes a copy, since torch has no such views now", view)
    kept = {node.path for node in nodes if isinstance(node, Global)} | {"torch.autograd.variable.Variable"}
    has_other_names = not all(map(inventory.is_trusted, checkpoint.names - kept))
    if checkpoint.protocol != 2:
        log.change(f"pickle protocol {max(checkpoint.protocol, 1)} becomes 2, the one that torch.load takes")
    elif checkpoint.has_other_instructions or has_other_names:
        log.change("its pickle is rewritten in the terms that torch.load takes")


def _upgrade_node(node: Any, saved_before: tuple[int, int], log: Log) -> None:
    if isinstance(node, Tensor):
        values.upgrade_tensor(node, log)
    elif isinstance(node, Object):
        values.upgrade_object(node, log)
        optimizers.upgrade_object(node, saved_before, log)
        schedulers.upgrade_object(node, log)
    elif isinstance(node, dict):
        optimizers.upgrade_state(node, saved_before, log)
        schedulers.upgrade_state(node, log)


def _give_defaultdicts_their_items(nodes: list[Any], log: Log) -> None:
    for table in filter(is_defaultdict, nodes):
        holds_itself = any(child is table for node in walk(table) for _, child in children(node))
        can_be_whole = bool(table) and len(table.args) == 1 and not holds_itself
        if can_be_whole and not table.is_made_whole:
            log.change("a defaultdict is rewritten in the terms that torch.load takes")
        table.is_made_whole = can_be_whole


def _move_to_cpu(nodes: list[Any], modules: list[Module], log: Log) -> None:
    storages = [node for node in nodes if isinstance(node, Storage) and node.device not in ("cpu", "meta")]
    if not storages:
        return
    log.change(f"its tensors move from {', '.join(sorted({storage.device for storage in storages}))} to the CPU")
    for storage in storages:
        storage.device = "cpu"
    for module in modules:
        for name, value in module.attributes.items():
            if _names_a_gpu(value):
                log.leave(
                    f"{module.name} still names a GPU in `{name}`: without one, set that after loading", module.node
                )


def _names_a_gpu(value: Any) -> bool:
    match value:
        case Object(maker=Global(module="torch", name="device"), args=(str(device), *_)):
            return device.startswith("cuda")
        case Global():
            return value.module == "torch.cuda"
    return isinstance(value, str) and value.partition(":")[0] == "cuda"


def _report_calls(root: Any, log: Log) -> None:
    for call in sorted(inventory.take(root).unknown_calls):
        if call.startswith(("dill.", "cloudpickle.")):
            log.leave("it holds code that dill or cloudpickle saved, which only the same Python can load")
        else:
            log.leave(f"loading it may call {call}, which was not run and is still there: load it only if you trust it")
