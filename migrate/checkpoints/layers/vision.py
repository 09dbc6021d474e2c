"""torchvision's models, whose `forward` now uses modules for what it did with functions, or did not do."""

from __future__ import annotations

from typing import Any

from torch_migrate.checkpoints.layers.layer import Layer
from torch_migrate.checkpoints.nodes import Global, Object, Table

# Their forward passes read nothing new, or only what is added here.
_KNOWN = "alexnet densenet googlenet inception mobilenet resnet shufflenetv2 squeezenet vgg".split()


def upgrade(layer: Layer) -> None:
    if not layer.node.path.startswith("torchvision.") or layer.has("_state_dict_pre_hooks"):
        return
    if layer.name in ("AlexNet", "VGG"):
        _add_children(layer, avgpool=_module(layer, "linear.Identity"))
    elif layer.name == "_DenseLayer":
        _dense_layer(layer)
    elif layer.name == "Inception3":
        _inception(layer)
    elif layer.node.path.split(".")[-2] not in _KNOWN:
        advice = "if one fails, load the output of --state-dict into a new model"
        layer.log.leave(f"torchvision's classes may have changed since: {advice}", layer.node)


def _dense_layer(layer: Layer) -> None:
    layer.add(memory_efficient=False)
    if any("." in str(name) for name in layer.children):
        renamed = {str(name).replace(".", ""): child for name, child in layer.children.items()}
        layer.children.clear()
        layer.children.update(renamed)
        layer.change("loses the dots in its modules' names")


def _inception(layer: Layer) -> None:
    pooling = {"kernel_size": 3, "stride": 2, "padding": 0, "dilation": 1, "return_indices": False, "ceil_mode": False}
    if layer.is_before_1_0:
        options = {"padding": 0, "ceil_mode": False, "count_include_pad": True, "divisor_override": None}
        average = _module(layer, "pooling.AvgPool2d", kernel_size=8, stride=8, **options)
    else:
        average = _module(layer, "pooling.AdaptiveAvgPool2d", output_size=(1, 1))
    layer.add(AuxLogits=None)
    _add_children(
        layer,
        maxpool1=_module(layer, "pooling.MaxPool2d", **pooling),
        maxpool2=_module(layer, "pooling.MaxPool2d", **pooling),
        avgpool=average,
        dropout=_module(layer, "dropout.Dropout", p=0.5, inplace=False),
    )


def _add_children(layer: Layer, **children: Object) -> None:
    for name, child in children.items():
        if not layer.has(name):
            layer.children[name] = child
            layer.change(f"gains the module {name}")


def _module(parent: Layer, path: str, **attributes: Any) -> Object:
    tables = {name: Table() for name in ("_parameters", "_buffers", "_modules", "_backward_hooks", "_forward_hooks")}
    state = {"training": parent.get("training", True), **tables, **attributes}
    return Object(Global.at(f"torch.nn.modules.{path}"), is_call=False, state=state)
