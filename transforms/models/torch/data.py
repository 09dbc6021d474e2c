"""`torch.utils.data`: what a data set holds, and the batches that a loader makes of it."""

from __future__ import annotations

from torch_migrate.transforms.domain import shapes
from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import INT, LOADER, UNKNOWN, Value, sequence_of, tuple_of
from torch_migrate.transforms.models.library import ObjectModel
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import operators, tensors

_COLLATED_NUMBERS: dict[str | None, str] = {"long": "long", "float": "double"}


def _batch(context: Context, loader: Made) -> Value:
    sample = context.item(loader.call.value(0, "dataset"), INT)
    collate = loader.call.keywords.get("collate_fn")
    if collate is None:
        return _collated(context, sample)
    batch = context.call(collate, Call.of(sequence_of(sample)))
    return UNKNOWN._replace(tags=LOADER) if batch.is_unknown else batch


def _collated(context: Context, sample: Value) -> Value:
    """What the default `collate_fn` makes of such samples."""
    if sample.is_sequence and sample.items:
        return tuple_of(_collated(context, item) for item in sample.items)
    if sample.is_number:
        batch = tensors.new(context, (None,), _COLLATED_NUMBERS.get(sample.dtype))
        return batch._replace(tags=LOADER)
    if sample.is_tensor or sample.is_array:
        batch = tensors.new(context, shapes.inserted(sample.shape, 0, None), sample.dtype)
        return batch._replace(evidence=sample.evidence, tags=LOADER)
    if sample.is_unknown or sample.is_sequence or sample.is_mapping:
        return UNKNOWN._replace(tags=LOADER, variable=tensors.plain_if_legacy(context))
    return UNKNOWN


def _rows(context: Context, dataset: Made) -> Value:
    return tuple_of(_row(context, whole) for whole in dataset.call.values())


def _row(context: Context, whole: Value) -> Value:
    return operators.item(context, whole) if whole.is_tensor else tensors.new(context, None, None)


DATA_LOADER = ObjectModel(element=_batch, item=_batch)
TENSOR_DATASET = ObjectModel(element=_rows, item=_rows)
