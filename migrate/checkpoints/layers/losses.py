"""Losses, whose `size_average` and `reduce` became `reduction`."""

from __future__ import annotations

from torch_migrate.checkpoints.layers.layer import Layer


def reduction(layer: Layer) -> None:
    """The old attributes stay, since a subclass may read them."""
    if layer.attributes.get("reduction") == "elementwise_mean":
        layer.attributes["reduction"] = "mean"
        layer.change("has reduction='mean' for 'elementwise_mean'")
    if not layer.get("reduce", True):
        layer.add(reduction="none")
    elif layer.get("size_average", True):
        layer.add(reduction="mean")
    else:
        layer.add(reduction="sum")


def multi_label(layer: Layer) -> None:
    reduction(layer)
    if layer.is_before_1_0 and layer.get("reduction") != "mean":
        layer.leave("now averages over the classes, which it did not: multiply a summed loss by their number")
