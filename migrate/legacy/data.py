"""torch.utils.data. Batches are always made in this process, whatever `num_workers` says."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from torch_migrate.legacy.dispatch import Call
from torch_migrate.legacy.ops.creation import from_numpy
from torch_migrate.legacy.ops.shapes import stack
from torch_migrate.legacy.packages import old_torch
from torch_migrate.legacy.values import Raw, Tensor, tensor


class Dataset:
    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def __add__(self, other: Dataset) -> Dataset:
        return ConcatDataset([self, other])


class TensorDataset(Dataset):
    def __init__(self, data_tensor: Any, target_tensor: Any) -> None:
        if data_tensor.size(0) != target_tensor.size(0):
            raise AssertionError("data_tensor and target_tensor differ in length")
        self.data_tensor, self.target_tensor = data_tensor, target_tensor

    def __getitem__(self, index: int) -> Any:
        return self.data_tensor[index], self.target_tensor[index]

    def __len__(self) -> int:
        return len(self.data_tensor)


class ConcatDataset(Dataset):
    def __init__(self, datasets: Sequence[Any]) -> None:
        self.datasets = list(datasets)
        self.cumulative_sizes = self.cummulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, index: int) -> Any:
        which = bisect.bisect_right(self.cumulative_sizes, index)
        return self.datasets[which][index - [0, *self.cumulative_sizes][which]]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class Subset(Dataset):
    def __init__(self, dataset: Any, indices: Any) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: int) -> Any:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(dataset: Any, lengths: Sequence[int]) -> list[Subset]:
    if sum(lengths) != len(dataset):
        raise ValueError("Sum of input lengths does not equal the length of the input dataset!")
    order, ends = old_torch().randperm(len(dataset)), [0, *itertools.accumulate(lengths)]
    return [Subset(dataset, order[start:end]) for start, end in itertools.pairwise(ends)]


class Sampler:
    def __init__(self, data_source: Any) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self.data_source)


class SequentialSampler(Sampler):
    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))


class RandomSampler(Sampler):
    def __iter__(self) -> Any:
        return iter(old_torch().randperm(len(self)).tolist())


class SubsetRandomSampler(Sampler):
    def __init__(self, indices: Sequence[int]) -> None:
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        return (self.indices[i] for i in old_torch().randperm(len(self)).tolist())

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler):
    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        self.weights = old_torch().DoubleTensor(weights)
        self.num_samples, self.replacement = num_samples, replacement

    def __iter__(self) -> Any:
        return iter(self.weights.multinomial(self.num_samples, self.replacement).tolist())

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler:
    def __init__(self, sampler: Any, batch_size: int, drop_last: bool) -> None:
        self.sampler, self.batch_size, self.drop_last = sampler, batch_size, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        indices = iter(self.sampler)
        while batch := list(itertools.islice(indices, self.batch_size)):
            if len(batch) == self.batch_size or not self.drop_last:
                yield batch

    def __len__(self) -> int:
        whole, rest = divmod(len(self.sampler), self.batch_size)
        if rest > 0 and not self.drop_last:
            return int(whole) + 1
        return int(whole)


def default_collate(batch: Sequence[Any]) -> Any:
    """Python floats become doubles, and so did the elements of a one-dimensional FloatTensor."""
    first = batch[0]
    if isinstance(first, Raw):  # From a library that runs on today's torch.
        return tensor(torch.stack(list(batch)))
    if isinstance(first, Tensor):
        return stack(batch)
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, np.ndarray):
        return stack([from_numpy(item) for item in batch])
    if isinstance(first, np.number):
        return tensor(torch.from_numpy(np.array(batch, first.dtype)))
    if isinstance(first, int):
        return old_torch().LongTensor(batch)
    if isinstance(first, float):
        return old_torch().DoubleTensor(batch)
    if isinstance(first, Mapping):
        return {key: default_collate([item[key] for item in batch]) for key in first}
    if isinstance(first, Sequence):
        return [default_collate(field) for field in zip(*batch, strict=False)]
    raise TypeError(f"batch must contain tensors, numbers, dicts or lists; found {type(first)}")


def pin_memory_batch(batch: Any) -> Any:
    """Pinning changed only the speed of a copy."""
    return batch


class DataLoaderIter:
    def __init__(self, loader: DataLoader) -> None:
        self.dataset, self.collate_fn, self.batch_sampler = loader.dataset, loader.collate_fn, loader.batch_sampler
        self.sample_iter = iter(self.batch_sampler)
        # Today's loader draws a seed here. Doing the same keeps later draws that cannot be pinned in step with it.
        torch.empty((), dtype=torch.int64).random_()

    def __next__(self) -> Any:
        return self.collate_fn([self.dataset[index] for index in next(self.sample_iter)])

    next = __next__

    def __iter__(self) -> DataLoaderIter:
        return self

    def __len__(self) -> int:
        return len(self.batch_sampler)


class DataLoader:
    def __init__(
        self,
        dataset: Any,
        batch_size: int = 1,
        shuffle: bool = False,
        sampler: Any = None,
        batch_sampler: Any = None,
        num_workers: int = 0,
        collate_fn: Call = default_collate,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Call | None = None,
    ) -> None:
        if batch_sampler is not None and (batch_size > 1 or shuffle or sampler is not None or drop_last):
            raise ValueError("batch_sampler is mutually exclusive with batch_size, shuffle, sampler, and drop_last")
        if sampler is not None and shuffle:
            raise ValueError("sampler is mutually exclusive with shuffle")
        if batch_sampler is None:
            if sampler is None:
                sampler = RandomSampler(dataset) if shuffle else SequentialSampler(dataset)
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        self.dataset, self.batch_size, self.sampler, self.batch_sampler = dataset, batch_size, sampler, batch_sampler
        self.num_workers, self.collate_fn, self.pin_memory = num_workers, collate_fn, pin_memory
        self.drop_last, self.timeout, self.worker_init_fn = drop_last, timeout, worker_init_fn

    def __iter__(self) -> DataLoaderIter:
        return DataLoaderIter(self)

    def __len__(self) -> int:
        return len(self.batch_sampler)
