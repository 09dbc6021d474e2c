"""Layers that only pass their options to a function: activations, pooling, padding, dropout and the criteria."""

from __future__ import annotations

import inspect
from typing import Any

from torch_migrate.legacy.nn import functional, losses
from torch_migrate.legacy.nn.module import Module
from torch_migrate.legacy.values import Variable

__all__ = ["LAYERS", "Layer", "losses"]

REQUIRED: Any = inspect.Parameter.empty
LAYERS: dict[str, Any] = {}


class Layer(Module):
    """Keeps its constructor's arguments as attributes, and reads them again at each call."""

    _signature = inspect.Signature()
    _function = ""
    _fixed: dict[str, Any] = {}

    def __init__(self, *args: Any, **named: Any) -> None:
        super().__init__()
        bound = self._signature.bind(*args, **named)
        bound.apply_defaults()
        for name, value in (self._fixed | bound.arguments).items():
            if name == "weight":
                self.register_buffer(name, value)
            else:
                setattr(self, name, self._option(name, value, bound.arguments))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A real release's pickle lacks the fixed options, and an early one's lacks some that had a default."""
        options = self._signature.parameters.values()
        defaults = {option.name: option.default for option in options if option.default is not REQUIRED}
        defaults.pop("weight", None)
        super().__setstate__(defaults | self._fixed | state)

    def _option(self, name: str, value: Any, given: dict[str, Any]) -> Any:
        return given["kernel_size"] if name == "stride" and not value else value

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*self._signature.parameters, *self._fixed)}

    def forward(self, *inputs: Any, **named: Any) -> Any:
        return functional.NAMES[self._function](*inputs, **self._options(), **named)

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={getattr(self, name)}" for name in self._signature.parameters if name != "weight")


class _Random(Layer):
    def _options(self) -> dict[str, Any]:
        return {**super()._options(), "training": self.training}


class _Unpool(Layer):
    def forward(self, input: Any, indices: Any, output_size: Any = None) -> Any:
        return super().forward(input, indices, output_size=output_size)


class _Pad(Layer):
    _sides = 0

    def _option(self, name: str, value: Any, given: dict[str, Any]) -> Any:
        return (value,) * self._sides if name == "padding" and not hasattr(value, "__len__") else value

    def _options(self) -> dict[str, Any]:
        options = super()._options()
        return {"pad": options.pop("padding"), **options}


class _Bounded(Layer):
    """The bounds had two names each."""

    def __init__(self, *args: Any, min_value: Any = None, max_value: Any = None, **named: Any) -> None:
        super().__init__(*args, **named)
        for name, value in (("min_val", min_value), ("max_val", max_value)):
            if value is not None:
                setattr(self, name, value)


def _assert_no_grad(variable: Variable) -> None:
    if variable.requires_grad:
        raise AssertionError("nn criterions don't compute the gradient w.r.t. targets")


class _Loss(Layer):
    """Most criteria refused a target that requires a gradient."""

    _signature = inspect.signature(lambda size_average=True: None)
    _checks_target = True

    def forward(self, *inputs: Any, **named: Any) -> Any:
        target = named.get("target", inputs[-1] if inputs else None)
        if self._checks_target and isinstance(target, Variable):
            _assert_no_grad(target)
        return super().forward(*inputs, **named)


class _WeightedLoss(_Loss):
    _signature = inspect.signature(lambda weight=None, size_average=True: None)


def layer(name: str, function: str, base: Any = Layer, fixed: dict[str, Any] | None = None, /, **options: Any) -> Any:
    """Define a class whose constructor takes `options`, in that order and with those defaults."""
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(key, kind, default=value) for key, value in options.items()])
    fields = {"__module__": __name__, "_signature": signature, "_function": function, "_fixed": fixed or {}}
    made = LAYERS[name] = globals()[name] = type(name, (base,), fields)
    return made


layer("Threshold", "threshold", threshold=REQUIRED, value=REQUIRED, inplace=False)
layer("ReLU", "threshold", LAYERS["Threshold"], {"threshold": 0, "value": 0}, inplace=False)
layer("Hardtanh", "hardtanh", _Bounded, min_val=-1, max_val=1, inplace=False)
layer("ReLU6", "hardtanh", LAYERS["Hardtanh"], {"min_val": 0, "max_val": 6}, inplace=False)
layer("RReLU", "rrelu", _Random, lower=1 / 8, upper=1 / 3, inplace=False)
layer("ELU", "elu", alpha=1.0, inplace=False)
layer("SELU", "selu", inplace=False)
layer("GLU", "glu", dim=-1)
layer("LeakyReLU", "leaky_relu", negative_slope=0.01, inplace=False)
layer("Softplus", "softplus", beta=1, threshold=20)
layer("Softmax2d", "softmax", Layer, {"dim": 1})
for _name in ("Sigmoid", "Tanh", "LogSigmoid", "Softsign", "Tanhshrink"):
    layer(_name, _name.lower())
for _name in ("Hardshrink", "Softshrink"):
    layer(_name, _name.lower(), lambd=0.5)
for _name, _function in (("Softmax", "softmax"), ("Softmin", "softmin"), ("LogSoftmax", "log_softmax")):
    layer(_name, _function, dim=None)
for _name in ("Dropout", "Dropout2d", "Dropout3d"):
    layer(_name, _name.lower(), _Random, p=0.5, inplace=False)
layer("AlphaDropout", "alpha_dropout", _Random, p=0.5)

_WINDOW = {"kernel_size": REQUIRED, "stride": None, "padding": 0}
for _n in (1, 2, 3):
    layer(f"MaxPool{_n}d", f"max_pool{_n}d", **_WINDOW, dilation=1, return_indices=False, ceil_mode=False)
    layer(f"MaxUnpool{_n}d", f"max_unpool{_n}d", _Unpool, **_WINDOW)
    layer(f"AvgPool{_n}d", f"avg_pool{_n}d", **_WINDOW, ceil_mode=False, count_include_pad=True)
    layer(f"AdaptiveMaxPool{_n}d", f"adaptive_max_pool{_n}d", output_size=REQUIRED, return_indices=False)
    layer(f"AdaptiveAvgPool{_n}d", f"adaptive_avg_pool{_n}d", output_size=REQUIRED)
    layer(f"ConstantPad{_n}d", "pad", _Pad, padding=REQUIRED, value=REQUIRED)._sides = 2 * _n
    layer(f"ReplicationPad{_n}d", "pad", _Pad, {"mode": "replicate"}, padding=REQUIRED)._sides = 2 * _n
for _n in (1, 2):
    layer(f"LPPool{_n}d", f"lp_pool{_n}d", norm_type=REQUIRED, kernel_size=REQUIRED, stride=None, ceil_mode=False)
    layer(f"ReflectionPad{_n}d", "pad", _Pad, {"mode": "reflect"}, padding=REQUIRED)._sides = 2 * _n
layer("ZeroPad2d", "pad", LAYERS["ConstantPad2d"], {"value": 0}, padding=REQUIRED)

layer("Upsample", "upsample", size=None, scale_factor=None, mode="nearest")
layer("UpsamplingNearest2d", "upsample", LAYERS["Upsample"], {"mode": "nearest"}, size=None, scale_factor=None)
layer("UpsamplingBilinear2d", "upsample", LAYERS["Upsample"], {"mode": "bilinear"}, size=None, scale_factor=None)
layer("PixelShuffle", "pixel_shuffle", upscale_factor=REQUIRED)
layer("PairwiseDistance", "pairwise_distance", p=2, eps=1e-6)
layer("CosineSimilarity", "cosine_similarity", dim=1, eps=1e-8)

for _name, _function in (
    ("L1Loss", "l1_loss"),
    ("MSELoss", "mse_loss"),
    ("SmoothL1Loss", "smooth_l1_loss"),
    ("KLDivLoss", "kl_div"),
):
    layer(_name, _function, _Loss, size_average=True, reduce=True)
_CLASSES = {"weight": None, "size_average": True, "ignore_index": -100, "reduce": True}
layer("NLLLoss", "nll_loss", _WeightedLoss, **_CLASSES)
layer("NLLLoss2d", "nll_loss", LAYERS["NLLLoss"], **_CLASSES)
layer("CrossEntropyLoss", "cross_entropy", _WeightedLoss, **_CLASSES)
layer("BCELoss", "binary_cross_entropy", _WeightedLoss, weight=None, size_average=True)
layer("SoftMarginLoss", "soft_margin_loss", _Loss, size_average=True)
layer("MultiLabelMarginLoss", "multilabel_margin_loss", _Loss, size_average=True)
layer("PoissonNLLLoss", "poisson_nll_loss", _Loss, log_input=True, full=False, size_average=True, eps=1e-8, reduce=True)
layer("BCEWithLogitsLoss", "binary_cross_entropy_with_logits", weight=None, size_average=True)
layer("MultiLabelSoftMarginLoss", "multilabel_soft_margin_loss", _WeightedLoss, weight=None, size_average=True)
layer("HingeEmbeddingLoss", "hinge_embedding_loss", _Loss, margin=1.0, size_average=True)
for _name in ("MultiLabelSoftMarginLoss", "HingeEmbeddingLoss"):
    LAYERS[_name]._checks_target = False
layer("CosineEmbeddingLoss", "cosine_embedding_loss", margin=0, size_average=True)
layer("MarginRankingLoss", "margin_ranking_loss", margin=0, size_average=True)
layer("MultiMarginLoss", "multi_margin_loss", p=1, margin=1, weight=None, size_average=True)
layer("TripletMarginLoss", "triplet_margin_loss", margin=1.0, p=2, eps=1e-6, swap=False)
LAYERS.update(_Loss=_Loss, _WeightedLoss=_WeightedLoss)
