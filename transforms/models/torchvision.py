"""torchvision's models, and its data sets of labelled images."""

from __future__ import annotations

from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import INT, NO_TENSOR, Value, tuple_of
from torch_migrate.transforms.models.library import Library, ObjectModel, makes_object
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import layers, tensors


def _canonical(dotted: str) -> str:
    match dotted.split("."):
        case [package, "transforms", "transforms", first, *rest]:
            return ".".join([package, "transforms", first, *rest])
    return dotted


def _classify(context: Context, model: Made, call: Call) -> Value:
    """Every model is taken for a classifier, which gives a row of scores for each image."""
    model.called = True
    context.uses_parameters(call)
    return layers.output_of_rank(2, call)


def _labelled_image(context: Context, dataset: Made) -> Value:
    """Without a transform, the image is PIL's."""
    call = dataset.call
    if call.get(1 if dataset.name.endswith("ImageFolder") else 2, "transform") is None and not call.starred:
        return tuple_of([NO_TENSOR, INT])
    return tuple_of([tensors.new(context, (None, None, None), "float"), INT])


LIBRARY = Library(
    packages=("torchvision",),
    canonical=_canonical,
    families={r"(torchvision\.(?:models|datasets)\.[\w.]+)": makes_object},
    objects={
        r"torchvision\.models\..+": layers.layer_model(_classify),
        r"torchvision\.datasets\.(\w*MNIST|CIFAR\d+|SVHN|STL10|ImageFolder|LSUN|FakeData)": ObjectModel(
            element=_labelled_image
        ),
    },
)
