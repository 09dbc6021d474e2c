"""The layers that need more than a constant, and are too few of a kind for a file of their own."""

from __future__ import annotations

from torch_migrate.checkpoints.layers.layer import Layer
from torch_migrate.checkpoints.modules import HOOK_TABLES
from torch_migrate.checkpoints.nodes import Global, Tensor

_LINEAR_MODES = ("linear", "bilinear", "trilinear")


def convolution(layer: Layer) -> None:
    if layer.has("_reversed_padding_repeated_twice"):
        return
    padding = layer.get("padding")
    if layer.is_before_1_3 and layer.get("padding_mode") != "circular":
        layer.check_own("padding_mode", "zeros")
    layer.add(padding_mode="zeros")
    if not isinstance(padding, tuple | list) or not all(isinstance(amount, int) for amount in padding):
        return
    sides = _circular_sides if layer.get("padding_mode") == "circular" else _equal_sides
    amounts = tuple(side for amount in reversed(padding) for side in sides(amount))
    layer.add(_reversed_padding_repeated_twice=layer.get("_padding_repeated_twice", amounts))  # Its name in 1.5.


def _equal_sides(amount: int) -> tuple[int, int]:
    return amount, amount


def _circular_sides(amount: int) -> tuple[int, int]:
    """Until 1.5 the amount was the sum of both sides, and 1 added nothing."""
    return (0, 0) if amount == 1 else ((amount + 1) // 2, amount // 2)


def upsampling(layer: Layer) -> None:
    if not layer.has("mode"):  # Before 0.2, the class said it.
        layer.add(mode="bilinear" if layer.base == "UpsamplingBilinear2d" else "nearest")
    layer.add(align_corners=True if layer.get("mode") in _LINEAR_MODES else None)
    # Until 1.5 the scale was worked out again from the size of the output. Only a fraction can tell.
    factor = layer.get("scale_factor")
    factors = factor if isinstance(factor, tuple | list) else [factor]
    has_fraction = any(isinstance(one, float) and not one.is_integer() for one in factors)
    is_before_1_6 = not layer.has("_non_persistent_buffers_set")
    layer.add(recompute_scale_factor=True if has_fraction and is_before_1_6 else None)


def embedding(layer: Layer) -> None:
    index = layer.attributes.get("padding_idx")
    if layer.is_before_1_0 and isinstance(index, int) and index < 0:  # Since 0.4 the constructor makes it positive.
        layer.attributes["padding_idx"] = None
        layer.change(f"has padding_idx=None for {index}, which meant none")


def pairwise_distance(layer: Layer) -> None:
    layer.add(keepdim=True)


def fractional_pooling(layer: Layer) -> None:
    if not layer.has("kh", "kw"):
        return
    size, ratio = (layer.get("outh"), layer.get("outw")), (layer.get("rh"), layer.get("rw"))
    layer.add(
        kernel_size=(layer.get("kh"), layer.get("kw")),
        output_size=None if size[0] is None else size,
        output_ratio=None if ratio[0] is None else ratio,
    )


def softmax(layer: Layer) -> None:
    """`ranks` has set the `dim` of those whose input is known."""
    layer.add(dim=None)
    if layer.get("dim") is None:
        layer.note("has no `dim`, so torch picks the one that it always did, and warns: set it to stop that")


def parameter_list(layer: Layer) -> None:
    layer.add(_size=len(layer.parameters))


def parameter_dict(layer: Layer) -> None:
    layer.add(_keys=dict.fromkeys(layer.parameters))


def data_parallel(layer: Layer) -> None:
    """Without devices it calls its module, wherever that is."""
    if not layer.get("device_ids") or layer.has("_state_dict_pre_hooks"):
        return
    layer.attributes["device_ids"] = []
    layer.attributes.pop("src_device_obj", None)
    layer.change("loses its device_ids")
    layer.note("now calls its module directly: to use several GPUs, wrap its `module` again")


def distributed(layer: Layer) -> None:
    """It cannot even be loaded outside a process group. A DataParallel has the same `module`, and the same keys."""
    if layer.has("_state_dict_pre_hooks") or not layer.is_torchs:
        return
    layer.change("becomes a DataParallel without devices")
    layer.note("now calls its module directly: to train on several processes, wrap its `module` again")
    layer.node.maker = Global("torch.nn.parallel.data_parallel", "DataParallel")
    for name in set(layer.attributes) - {"training", "_parameters", "_buffers", "_modules", *HOOK_TABLES}:
        del layer.attributes[name]
    layer.attributes["device_ids"] = []


def attention(layer: Layer) -> None:
    layer.add(batch_first=False, _qkv_same_embed_dim=True)
    layer.add(kdim=layer.get("embed_dim"), vdim=layer.get("embed_dim"))
    if isinstance(layer.get("in_proj_weight"), Tensor):
        absent = ["q_proj_weight", "k_proj_weight", "v_proj_weight"]
    else:
        absent = ["in_proj_weight"]
    layer.parameters.update({name: None for name in absent if not layer.has(name)})


def transformer_layer(layer: Layer) -> None:
    layer.add(norm_first=False, activation=Global("torch.nn.functional", "relu"))


def encoder_layer(layer: Layer) -> None:
    transformer_layer(layer)
    layer.add(activation_relu_or_gelu=0)  # It keeps the layer off a fused path that it never took.
