"""`torch.utils.data`: what a data set holds, and the batches that a loader makes of it."""

from __future__ import annotations

from torch_migrate.transforms.domain import shapes
from torch_migrate.transforms.domain.merging import sequence_of_any
from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import (
    INT,
    LOADER,
    MAYBE_TENSOR,
    NO_TENSOR,
    OF_DTYPE,
    TEXT,
    UNKNOWN,
    Sort,
    Value,
    sequence_of,
    thing,
    tuple_of,
)
from torch_migrate.transforms.models.library import ObjectModel
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import operators, tensors

_COLLATED_NUMBERS: dict[str | None, str] = {"long": "long", "float": "double", "bool": "bool"}
# A dict may hold itself, as far as the analysis can tell. Below this depth, a part of a sample is taken for unknown.
_DEEPEST = 3


def _batch(context: Context, loader: Made) -> Value:
    sample = context.item(loader.call.value(0, "dataset"), INT)
    collate = loader.call.get(6, "collate_fn")
    if collate is None:
        return _collated(context, sample)
    batch = context.call(collate, Call.of(sequence_of(sample)))
    return batch._replace(tags=batch.tags | LOADER) if batch.is_unknown else batch


def _loader_method(context: Context, loader: Made, name: str, call: Call) -> Value:
    """A loader stands for its own iterator."""
    if name == "__iter__":
        return thing(loader)
    return _batch(context, loader) if name in ("next", "__next__") else UNKNOWN


def _loader_attribute(context: Context, loader: Made, name: str) -> Value:
    return loader.call.value(0, "dataset") if name == "dataset" else NO_TENSOR


def default_collate(context: Context, call: Call) -> Value:
    return _collated(context, context.element(call.value(0, "batch")))


def _collated(context: Context, sample: Value, depth: int = 0) -> Value:
    """What the default `collate_fn` makes of such samples."""
    if sample.is_number:
        return tensors.new(context, (None,), _COLLATED_NUMBERS.get(sample.dtype))._replace(tags=LOADER)
    if sample.is_tensor or sample.is_array:
        batch = tensors.new(context, shapes.inserted(sample.shape, 0, None), sample.dtype)
        return batch._replace(evidence=sample.evidence, tags=LOADER | sample.tags & OF_DTYPE, gap=sample.gap)
    if sample.sort is Sort.TEXT:
        return sequence_of(TEXT)
    if sample.is_sequence and sample.items:
        return tuple_of(_collated(context, item, depth) for item in sample.items)
    if sample.is_mapping and depth < _DEEPEST:
        batch = context.container(Sort.MAPPING, sample.cells)
        for key, value in context.entries(sample):
            context.store(batch, _collated(context, value, depth + 1), key)
        return batch
    tags = LOADER | MAYBE_TENSOR | context.suspicions([sample]) & OF_DTYPE
    return UNKNOWN._replace(tags=tags, variable=tensors.plain_if_legacy(context), gap=sample.gap)


def concatenated(context: Context, call: Call) -> Value:
    return context.element(call.value(0, "datasets"))


def random_split(context: Context, call: Call) -> Value:
    return sequence_of(call.value(0, "dataset"))


def _rows(context: Context, dataset: Made) -> Value:
    rows = [_row(context, whole) for whole in dataset.call.values()]
    return sequence_of_any(rows) if dataset.call.starred else tuple_of(rows)


def _row(context: Context, whole: Value) -> Value:
    return operators.item(context, whole) if whole.is_tensor else tensors.new(context, None, None)


DATA_LOADER = ObjectModel(attribute=_loader_attribute, method=_loader_method, element=_batch)
TENSOR_DATASET = ObjectModel(element=_rows)
