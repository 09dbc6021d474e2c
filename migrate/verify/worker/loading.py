"""Hold data loaders equal on every release."""

import types
from typing import Any

import torch.utils.data

from torch_migrate.verify.worker import snapshot, tensors

_data: Any = torch.utils.data


def _start_as_only_worker(loader: Any) -> None:
    """A dataset may depend on its `worker_init_fn`, which may ask `get_worker_info` for the dataset."""
    if getattr(loader, "worker_init_fn", None) is None:
        return
    worker: Any = getattr(getattr(_data, "_utils", None), "worker", types.SimpleNamespace())
    worker._worker_info = types.SimpleNamespace(id=0, num_workers=1, seed=0, dataset=loader.dataset)
    try:
        loader.worker_init_fn(0)
    finally:
        worker._worker_info = None


def load_in_this_process(loader_class: Any) -> None:
    """Each release seeds its workers in its own way. An iterable dataset keeps them, as they decide what it yields."""
    original = loader_class.__iter__

    def __iter__(self: Any) -> Any:
        if not self.num_workers or isinstance(self.dataset, getattr(_data, "IterableDataset", ())):
            return original(self)
        given = {name: vars(self)[name] for name in ("num_workers", "timeout") if name in vars(self)}
        vars(self).update(dict.fromkeys(given, 0))
        try:
            _start_as_only_worker(self)
            return original(self)
        finally:
            vars(self).update(given)

    loader_class.__iter__ = __iter__


def note_collated_flags() -> None:
    """A batch of Python's bools used to be longs. Snapshots say which bool tensors are such batches."""
    collate = getattr(getattr(_data, "_utils", None), "collate", None)
    by_type = getattr(collate, "default_collate_fn_map", {})
    original = by_type.get(int)
    if original is None:
        return

    def collate_integers(*args: Any, **named: Any) -> Any:
        batch = original(*args, **named)
        array = tensors.to_array(batch)
        if array.dtype.kind == "b":
            snapshot.collated_flags.add(array.tobytes())
        return batch

    by_type[int] = collate_integers
