"""torch.nn.functional, less the losses, with the old signatures and defaults."""

from __future__ import annotations

import functools
import operator
from typing import Any

import torch
import torch.nn.functional as F

from torch_migrate.legacy.dispatch import Call, Inputs, require
from torch_migrate.legacy.errors import refuse
from torch_migrate.legacy.values import Raw, Tensor, Value, Variable

NAMES: dict[str, Call] = {}


def export(function: Call) -> Call:
    NAMES[function.__name__] = function
    return function


def on_variables(function: Call, name: str = "", *, required: int = 1) -> Call:
    """Export a function of today's tensors. Its first `required` arguments had to be Variables."""

    @functools.wraps(function)
    def old(*args: Any, **named: Any) -> Any:
        for position, arg in enumerate(args[:required]):
            if isinstance(arg, Tensor):
                raise TypeError(f"{old.__name__}(): argument {position + 1} must be Variable, not {type(arg).old_name}")
        inputs = Inputs(variables=True)
        raws, named = inputs.unwrap(args), inputs.unwrap(named)
        result = inputs.run(function, *raws, **named)
        same = args and isinstance(args[0], Variable) and result is raws[0]
        return args[0] if same else inputs.wrap(result)

    old.__name__ = old.__qualname__ = name or function.__name__
    old.__module__ = __name__
    globals().setdefault(old.__name__, old)  # Modules keep these as attributes, and are pickled.
    return export(old)


def _unchanged(name: str, required: int = 1) -> None:
    on_variables(lambda *args, **named: getattr(F, name)(*args, **named), name, required=required)


_UNCHANGED = """hardtanh relu6 elu selu leaky_relu rrelu glu logsigmoid hardshrink softshrink softplus max_unpool1d
max_unpool2d max_unpool3d adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool1d
adaptive_max_pool2d adaptive_max_pool3d max_pool1d max_pool2d max_pool3d pixel_shuffle threshold"""
for _name in _UNCHANGED.split():
    _unchanged(_name)
for _name in ("linear", "bilinear", "prelu"):
    _unchanged(_name, required=2)


def _convolution(name: str, rank: int) -> None:
    def convolve(input: Raw, *args: Any, **named: Any) -> Any:
        if input.dim() != rank + 2:
            raise ValueError(f"Expected {rank + 2}D tensor as input, got {input.dim()}D tensor instead.")
        return getattr(F, name)(input, *args, **named)

    on_variables(convolve, name, required=2)


def _average_pool(rank: int) -> None:
    def pool(
        input: Raw,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = rank == 1,  # Against the documentation of the time; recorded for 2-d.
    ) -> Any:
        native = getattr(F, f"avg_pool{rank}d")
        return native(input, kernel_size, stride or kernel_size, padding, bool(ceil_mode), bool(count_include_pad))

    on_variables(pool, f"avg_pool{rank}d")


def _softmax(name: str) -> None:
    def normalise(input: Raw, dim: int | None = None, _stacklevel: int = 3) -> Any:
        if dim is None:
            dim = 0 if input.dim() in (1, 3) else 1
        return getattr(F, name)(input, dim)

    on_variables(normalise, name)


def _dropout(name: str, whole_channels: bool) -> None:
    def drop(input: Any, p: float = 0.5, training: bool = False, inplace: bool = False) -> Any:
        if not 0 <= p <= 1:
            raise ValueError(f"dropout probability has to be between 0 and 1, but got {p}")
        input = input if isinstance(input, Variable) else Variable(input)
        if not training or p == 0:
            return input if inplace else input.clone()
        shape = (*input.size()[:2], *[1] * (input.dim() - 2)) if whole_channels else input.size()
        noise = input.data.new(*shape)
        if p < 1:
            noise.bernoulli_(1 - p).div_(1 - p)
        return input.mul_(Variable(noise)) if inplace else input * Variable(noise)

    drop.__name__ = drop.__qualname__ = name
    globals()[name] = export(drop)


for _rank in (1, 2, 3):
    _convolution(f"conv{_rank}d", _rank)
    _convolution(f"conv_transpose{_rank}d", _rank)
    _average_pool(_rank)
for _name in ("softmax", "softmin", "log_softmax"):
    _softmax(_name)
for _name in ("dropout", "dropout2d", "dropout3d"):
    _dropout(_name, whole_channels=_name != "dropout")


@on_variables
def relu(input: Raw, inplace: bool = False) -> Any:
    """As a threshold it keeps its input for the backward pass, so its output may be changed in place."""
    return F.threshold(input, 0, 0, bool(inplace))


@on_variables
def alpha_dropout(input: Raw, p: float = 0.5, training: bool = False) -> Any:
    return F.alpha_dropout(input, p, training)


@export
def sigmoid(input: Any) -> Any:
    return input.sigmoid()


@export
def tanh(input: Any) -> Any:
    return input.tanh()


@export
def tanhshrink(input: Any) -> Any:
    return input - input.tanh()


@export
def softsign(input: Any) -> Any:
    return input / (1 + input.abs())


def _lp_pool(rank: int) -> None:
    def pool(input: Raw, norm_type: float, kernel_size: Any, stride: Any = None, ceil_mode: bool = False) -> Any:
        return getattr(F, f"lp_pool{rank}d")(input, norm_type, kernel_size, stride, ceil_mode)

    on_variables(pool, f"lp_pool{rank}d")


_lp_pool(1)
_lp_pool(2)


def _lookup(
    indices: Raw,
    weight: Raw,
    padding_idx: int | None,
    max_norm: float | None,
    norm_type: float,
    scale_grad_by_freq: bool,
    sparse: bool = False,
) -> Raw:
    """`_backend.Embedding.apply`. A negative `padding_idx` matched no row."""
    if require(indices, torch.int64).dim() > 2:
        raise AssertionError("Embedding takes indices of one or two dimensions")
    if max_norm is not None:
        torch.embedding_renorm_(weight.data, indices.contiguous(), max_norm, norm_type)
    padding = None if padding_idx is None or padding_idx < 0 else padding_idx
    return F.embedding(indices, weight, padding, None, 2.0, bool(scale_grad_by_freq), bool(sparse))


lookup = on_variables(_lookup, required=0)
del NAMES["_lookup"]


@export
def embedding(
    input: Any,
    embedding_matrix: Any,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Any:
    return lookup(input, embedding_matrix, -1, max_norm, norm_type, scale_grad_by_freq, sparse)


@on_variables
def embedding_bag(
    embedding_matrix: Raw,
    indices: Raw,
    offsets: Raw | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
) -> Raw:
    return F.embedding_bag(indices, embedding_matrix, offsets, max_norm, norm_type, scale_grad_by_freq, mode)


@on_variables
def batch_norm(
    input: Raw,
    running_mean: Raw,
    running_var: Raw,
    weight: Raw | None = None,
    bias: Raw | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Raw:
    # Through aliases, so that changing the statistics later does not upset the backward pass.
    return F.batch_norm(input, running_mean.data, running_var.data, weight, bias, bool(training), momentum, eps)


def _upsample(input: Raw, size: Any = None, scale_factor: Any = None, mode: str = "nearest") -> Any:
    given = input.shape[2:]
    if scale_factor is not None and (size is None or mode == "nearest"):
        factors = scale_factor if isinstance(scale_factor, tuple) else (scale_factor,) * len(given)
        if not all(isinstance(factor, int) for factor in factors):
            raise ValueError("scale_factor must be of integer type or a tuple of integer types")
        size = [length * factor for length, factor in zip(given, factors, strict=True)]
    if size is None:
        raise ValueError("either size or scale_factor should be defined")
    size = [size] * len(given) if isinstance(size, int) else list(map(operator.index, size))
    if mode == "nearest" and any(new % old for new, old in zip(size, given, strict=True)):
        raise RuntimeError("output size specified in UpsamplingNearest has to be divisible by the input size")
    return F.interpolate(input, size, mode=mode, align_corners=None if mode == "nearest" else True)


upsample = on_variables(_upsample, "upsample")


@export
def upsample_nearest(input: Any, size: Any = None, scale_factor: Any = None) -> Any:
    return upsample(input, size, scale_factor, "nearest")


@export
def upsample_bilinear(input: Any, size: Any = None, scale_factor: Any = None) -> Any:
    return upsample(input, size, scale_factor, "bilinear")


@on_variables
def grid_sample(input: Raw, grid: Raw, mode: str = "bilinear", padding_mode: str = "zeros") -> Raw:
    """`mode` was accepted and ignored."""
    return F.grid_sample(input, grid, "bilinear", padding_mode, align_corners=True)


@on_variables
def affine_grid(theta: Raw, size: Any) -> Raw:
    return F.affine_grid(theta, list(size), align_corners=True)


@on_variables
def pad(input: Raw, pad: Any, mode: str = "constant", value: float = 0) -> Raw:
    if mode not in ("constant", "reflect", "replicate"):
        refuse(f"F.pad(mode={mode!r})")
    return F.pad(input, list(pad), mode, value if mode == "constant" else None)


@export
def pairwise_distance(x1: Value, x2: Value, p: float = 2, eps: float = 1e-6) -> Any:
    if x1.size() != x2.size() or x1.dim() != 2:
        raise AssertionError("Inputs must be matrices of equal size.")
    return x1.sub(x2).abs().add(eps).pow(p).sum(1, keepdim=True).pow(1 / p)


@export
def cosine_similarity(x1: Any, x2: Any, dim: int = 1, eps: float = 1e-8) -> Any:
    return (x1 * x2).sum(dim) / (x1.norm(2, dim) * x2.norm(2, dim)).clamp(min=eps)


@export
def normalize(input: Any, p: float = 2, dim: int = 1, eps: float = 1e-12) -> Any:
    return input / input.norm(p, dim, True).clamp(min=eps)
