"""BatchNorm and InstanceNorm, and the hooks of weight norm and spectral norm."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch_migrate.checkpoints.layers.layer import Layer
from torch_migrate.checkpoints.nodes import Object, Storage, Tensor

_STATISTICS = ("running_mean", "running_var", "num_batches_tracked")


def batch_norm(layer: Layer) -> None:
    layer.add(track_running_stats=True)
    if layer.has("num_batches_tracked"):
        return
    # A class that only looks like a BatchNorm must not gain a key in its state dict, and torch's own takes None.
    is_counted = layer.base is not None and layer.get("track_running_stats")
    zero = Tensor(Storage("Long", 1, data=bytes(8)), 0, (), ())
    layer.buffers["num_batches_tracked"] = zero if is_counted else None
    layer.change("gains num_batches_tracked")


def instance_norm(layer: Layer) -> None:
    """Before 0.4 it kept running statistics, and used them only if `use_running_stats` said so."""
    if not layer.has("track_running_stats"):
        is_used = bool(layer.get("use_running_stats") or layer.get("_use_running_stats"))
        layer.add(track_running_stats=is_used)
        if is_used:
            layer.leave("used its running statistics in training too; now it does so only after eval()")
        else:
            layer.buffers.update(dict.fromkeys(_STATISTICS))
            layer.change("loses the running statistics that it never used")
    batch_norm(layer)


def hooks(layer: Layer) -> None:
    registered = layer.get("_forward_pre_hooks")
    for hook in registered.values() if isinstance(registered, dict) else ():
        name = hook.attributes.get("name") if isinstance(hook, Object) else None
        if not isinstance(name, str):
            continue
        if hook.path == "torch.nn.utils.weight_norm.WeightNorm":
            _weight_norm(layer, hook, name)
        elif hook.path == "torch.nn.utils.spectral_norm.SpectralNorm" and not layer.has(f"{name}_v"):
            _spectral_norm(layer, hook, name)


def _weight_norm(layer: Layer, hook: Object, name: str) -> None:
    """A norm over the whole tensor was `dim=None`. Now it is `dim=-1`, which was the last dimension."""
    dim, gain = hook.attributes.get("dim"), layer.get(f"{name}_g")
    if dim is None:
        hook.attributes["dim"] = -1
    elif dim == -1 and isinstance(gain, Tensor) and gain.count > 1:
        hook.attributes["dim"] = len(gain.shape) - 1
    else:
        return
    layer.change(f"has a weight norm whose dim={dim} is now written {hook.attributes['dim']}")


def _spectral_norm(layer: Layer, hook: Object, name: str) -> None:
    """0.4.1 kept the normalised weight for eval(). Now that is worked out from `u` and a vector `v`.

    Training starts from `u` alone, so any `v` serves that gives the same weight.
    """
    weight, original, left = (layer.get(name + suffix) for suffix in ("", "_orig", "_u"))
    dim = hook.attributes.setdefault("dim", 0)
    if not all(isinstance(one, Tensor) and one.count for one in (weight, original, left)):
        layer.leave(f"has a spectral norm without `{name}_v`, which cannot be worked out")
        return

    def right(values: Callable[[Tensor], Any]) -> Any:
        whole, normalised = values(original), values(weight)
        norm = (whole * normalised).sum() / (normalised * normalised).sum()
        direction = values(left) @ whole.swapaxes(0, dim).reshape(left.count, -1)
        return direction * norm / (direction @ direction)

    count = original.count // left.count
    layer.buffers[f"{name}_v"] = Tensor(Storage(original.storage.kind, count, formula=right), 0, (count,), (1,))
    layer.attributes[name] = weight
    layer.buffers.pop(name, None)
    layer.change(f"gains {name}_v for its spectral norm")
