"""Loading data and checkpoints."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import torch
from torch.utils.data import Subset
from torch.utils.data._utils import collate

from torch_migrate.legacy.later import callers
from torch_migrate.legacy.later.table import Call, changed, removed

_DATA = "torch.utils.data"
_LOADER = f"{_DATA}.DataLoader"
_COLLATE = (f"{_DATA}.default_collate", f"{_DATA}.dataloader.default_collate")
_TODAYS_COLLATE: Call = collate.default_collate


@changed("torch.load", "torch.serialization.load", scope=callers.through_torch)
def load_unpickled_everything(today: Call, *args: Any, **named: Any) -> Any:
    return today(*args, **{"weights_only": False, **named})


@removed(f"{_DATA}.dataloader._BaseDataLoaderIter.next", before=(1, 13))
def next_batch(iterator: Any) -> Any:
    return next(iterator)


@changed(f"{_LOADER}.__setattr__", before=(1, 3))
def a_loader_could_be_given_other_data(today: Call, loader: Any, name: str, value: Any) -> None:
    if name in ("dataset", "batch_sampler"):
        vars(loader)[name] = value
    else:
        today(loader, name, value)


@changed(f"{_LOADER}.__init__", since=(1, 7))
def prefetch_factor_needed_no_workers(today: Call, loader: Any, *args: Any, **named: Any) -> None:
    workers = args[5] if len(args) > 5 else named.get("num_workers", 0)
    if not workers and named.get("prefetch_factor") == 2:
        del named["prefetch_factor"]
    today(loader, *args, **named)


def _as_then(batch: Any, sample: Any, bools: torch.dtype) -> Any:
    """A batch that was collated today, given one of its samples."""
    if isinstance(sample, bool):
        return batch.to(bools)
    if isinstance(sample, Mapping):
        return {key: _as_then(batch[key], sample[key], bools) for key in sample}
    if isinstance(sample, list | tuple):
        parts = [_as_then(part, item, bools) for part, item in zip(batch, sample, strict=True)]
        return type(sample)(*parts) if hasattr(sample, "_fields") else parts
    return batch


def _collate(bools: torch.dtype, batch: Any) -> Any:
    return _as_then(_TODAYS_COLLATE(batch), batch[0], bools)


def _add_collation(bools: torch.dtype, **when: Any) -> None:
    @changed(*_COLLATE, **when)
    def collation_gave_plain_types(today: Call, batch: Any) -> Any:
        """Any mapping became a dict, and bools became numbers."""
        return _collate(bools, batch)

    @changed(f"{_LOADER}.__init__", **when)
    def loaders_gave_plain_types(today: Call, loader: Any, *args: Any, **named: Any) -> None:
        """Settled here, since a library such as tqdm may be the one that iterates."""
        today(loader, *args, **named)
        if loader.collate_fn is _TODAYS_COLLATE:
            loader.collate_fn = functools.partial(_collate, bools)


_add_collation(torch.int64, before=(1, 1))
_add_collation(torch.uint8, since=(1, 1), before=(1, 2))
_add_collation(torch.bool, since=(1, 2), before=(1, 11))


@changed(f"{_DATA}.Sampler.__init__")
def samplers_took_their_data(today: Call, sampler: Any, data_source: Any = None) -> None:
    today(sampler)


@changed(f"{_DATA}.Subset.__init__")
def subsets_were_read_item_by_item(today: Call, subset: Any, dataset: Any, indices: Any) -> None:
    """Today a loader asks for a whole batch, which would pass a subclass's own `__getitem__` by."""
    kind = type(subset)
    if kind.__getitem__ is not Subset.__getitem__ and kind.__getitems__ is Subset.__getitems__:
        kind.__getitems__ = lambda self, indices: [self[index] for index in indices]
    today(subset, dataset, indices)


@changed(f"{_DATA}.random_split", f"{_DATA}.dataset.random_split", before=(1, 1))
def a_split_was_indexed_by_tensors(today: Call, *args: Any, **named: Any) -> Any:
    subsets = today(*args, **named)
    for subset in subsets:
        subset.indices = torch.tensor(subset.indices, dtype=torch.long)
    return subsets
