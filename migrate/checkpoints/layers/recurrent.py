"""RNN, LSTM and GRU."""

from __future__ import annotations

from torch_migrate.checkpoints.layers.layer import Layer
from torch_migrate.checkpoints.nodes import Global

_CUDNN_LEFTOVERS = ("dropout_state", "_data_ptrs", "_param_buf_size")
_NONLINEARITIES = {"RNN_TANH": "tanh", "RNN_RELU": "relu"}
_MAX_LAYERS = 10_000  # More is a lie, for which names would be made up without end.


def upgrade(layer: Layer) -> None:
    for name in _CUDNN_LEFTOVERS:
        layer.attributes.pop(name, None)
    for flag in ("bias", "batch_first", "bidirectional"):
        value = layer.attributes.get(flag, False)
        if value is None or type(value) is int:
            layer.attributes[flag] = bool(value)
            layer.change(f"takes only a bool for `{flag}`")
    if not layer.has("_flat_weights"):
        layer.check_own("proj_size", 0)
    layer.add(proj_size=0)
    mode = layer.get("mode")
    if isinstance(mode, str) and mode in _NONLINEARITIES and not layer.has("nonlinearity"):
        layer.attributes["nonlinearity"] = _NONLINEARITIES[mode]
    if layer.is_torchs and layer.name == "RNNBase" and mode in ("LSTM", "GRU", *_NONLINEARITIES):
        layer.change("has no forward pass now, and becomes the class of its mode")
        layer.node.maker = Global("torch.nn.modules.rnn", mode.partition("_")[0])
    if not layer.has("_flat_weights_names"):
        _name_weights(layer)
    _list_weights(layer)


def _name_weights(layer: Layer) -> None:
    depth = layer.get("num_layers")
    if not isinstance(depth, int) or not 0 < depth <= _MAX_LAYERS:
        layer.leave("has no usable `num_layers`")
        return
    kinds = ["weight_ih", "weight_hh", "bias_ih", "bias_hh"] if layer.get("bias") else ["weight_ih", "weight_hh"]
    suffixes = ["", "_reverse"] if layer.get("bidirectional") else [""]
    groups = [[f"{kind}_l{index}{suffix}" for kind in kinds] for index in range(depth) for suffix in suffixes]
    layer.attributes.pop("all_weights", None)  # Its name at first. It is a property now.
    layer.attributes["_all_weights"] = groups
    layer.attributes["_flat_weights_names"] = [name for group in groups for name in group]


def _list_weights(layer: Layer) -> None:
    """A weight that a wrapper took away, as weight drop does, is None until the wrapper sets it."""
    names = layer.get("_flat_weights_names")
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        return
    listed = layer.get("_flat_weights")
    if isinstance(listed, list) and len(listed) == len(names):
        return
    layer.attributes["_flat_weights"] = [layer.get(name) for name in names]
    layer.change("gains _flat_weights")
