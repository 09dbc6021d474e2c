"""Layers with parameters, and their old starting values."""

from __future__ import annotations

import math
from typing import Any

from torch_migrate.legacy import settings
from torch_migrate.legacy.nn import functional
from torch_migrate.legacy.nn.module import Module
from torch_migrate.legacy.ops.creation import default_type
from torch_migrate.legacy.values import Parameter

F = functional.NAMES


def parameter(*shape: int) -> Parameter:
    return Parameter(default_type()(*shape))


def repeated(value: Any, count: int) -> Any:
    return value if hasattr(value, "__iter__") else (value,) * count


class _Affine(Module):
    def _create(self, shape: tuple[int, ...], outputs: int, bias: bool) -> None:
        self.weight = parameter(*shape)
        self.register_parameter("bias", parameter(outputs) if bias else None)
        self.reset_parameters()

    def _fan_in(self) -> int:
        return int(self.weight.size(1))

    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(self._fan_in())
        for values in (self.weight, self.bias):
            if values is not None:
                values.data.uniform_(-bound, bound)

    def extra_repr(self) -> str:
        options = (f"{name}={value}" for name, value in vars(self).items() if name[0] != "_" and name != "training")
        return ", ".join([*options, f"bias={self.bias is not None}"])


class Linear(_Affine):
    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self._create((out_features, in_features), out_features, bias)

    def forward(self, input: Any) -> Any:
        return F["linear"](input, self.weight, self.bias)


class Bilinear(_Affine):
    def __init__(self, in1_features: int, in2_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__()
        self.in1_features, self.in2_features, self.out_features = in1_features, in2_features, out_features
        self._create((out_features, in1_features, in2_features), out_features, bias)

    def forward(self, input1: Any, input2: Any) -> Any:
        return F["bilinear"](input1, input2, self.weight, self.bias)


class _ConvNd(_Affine):
    _rank = 0

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any,
        padding: Any,
        dilation: Any,
        transposed: bool,
        output_padding: Any,
        groups: int,
        bias: bool,
    ) -> None:
        super().__init__()
        if in_channels % groups or out_channels % groups:
            raise ValueError("in_channels and out_channels must be divisible by groups")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.kernel_size, self.stride, self.padding, self.dilation, self.output_padding = (
            repeated(value, self._rank) for value in (kernel_size, stride, padding, dilation, output_padding)
        )
        self.transposed, self.groups = transposed, groups
        outer, inner = (in_channels, out_channels) if transposed else (out_channels, in_channels)
        self._create((outer, inner // groups, *self.kernel_size), out_channels, bias)

    def _fan_in(self) -> int:
        """Unlike today's, it ignores groups and transposition."""
        return int(self.in_channels * math.prod(self.kernel_size))


class _Conv(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride, padding, dilation, False, 0, groups, bias)

    def forward(self, input: Any) -> Any:
        options = (self.stride, self.padding, self.dilation, self.groups)
        return F[f"conv{self._rank}d"](input, self.weight, self.bias, *options)


class _ConvTranspose(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Any = 1,
    ) -> None:
        options = (stride, padding, dilation, True, output_padding, groups, bias)
        super().__init__(in_channels, out_channels, kernel_size, *options)

    def forward(self, input: Any, output_size: Any = None) -> Any:
        extra = self.output_padding
        if output_size is not None:
            wanted = list(output_size)[-self._rank :]
            axes = zip(wanted, input.size()[2:], self.stride, self.padding, self.kernel_size, strict=True)
            extra = [size - ((given - 1) * stride - 2 * pad + kernel) for size, given, stride, pad, kernel in axes]
        options = (self.stride, self.padding, extra, self.groups, self.dilation)
        return F[f"conv_transpose{self._rank}d"](input, self.weight, self.bias, *options)


class _BatchNorm(Module):
    def __init__(self, num_features: int, eps: float = 1e-5, momentum: float = 0.1, affine: bool = True) -> None:
        super().__init__()
        self.num_features, self.eps, self.momentum, self.affine = num_features, eps, momentum, affine
        for name in ("weight", "bias"):
            self.register_parameter(name, parameter(num_features) if affine else None)
        for name in ("running_mean", "running_var"):
            self.register_buffer(name, default_type()(num_features))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        self.running_mean.zero_()
        self.running_var.fill_(1)
        if self.affine:
            self.bias.data.zero_()
            if settings.exact:
                self.weight.data.uniform_()
            else:
                self.weight.data.fill_(1)

    def forward(self, input: Any) -> Any:
        """No class checked the rank of its input."""
        state = (self.running_mean, self.running_var, self.weight, self.bias)
        return F["batch_norm"](input, *state, self.training, self.momentum, self.eps)

    def extra_repr(self) -> str:
        return f"{self.num_features}, eps={self.eps}, momentum={self.momentum}, affine={self.affine}"


class _InstanceNorm(_BatchNorm):
    """It kept running statistics, and by default never used them."""

    def __init__(self, num_features: int, eps: float = 1e-5, momentum: float = 0.1, affine: bool = False) -> None:
        super().__init__(num_features, eps, momentum, affine)
        self.use_running_stats = False

    def forward(self, input: Any) -> Any:
        samples = input.size(0)
        state = (self.running_mean, self.running_var, self.weight, self.bias)
        tiled = [None if values is None else values.repeat(samples) for values in state]
        channels = input.contiguous().view(1, -1, *input.size()[2:])
        result = F["batch_norm"](channels, *tiled, not self.use_running_stats, self.momentum, self.eps)
        for kept, updated in zip(state[:2], tiled, strict=False):
            kept.copy_(updated.view(samples, -1).mean(0))  # type: ignore[union-attr]
        return result.view_as(input)


class _Table(Module):
    def _create(self, **options: Any) -> None:
        for name, value in options.items():
            setattr(self, name, value)
        self.weight = parameter(self.num_embeddings, self.embedding_dim)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        self.weight.data.normal_(0, 1)
        if getattr(self, "padding_idx", None) is not None:
            self.weight.data[self.padding_idx].zero_()

    def extra_repr(self) -> str:
        return f"{self.num_embeddings}, {self.embedding_dim}"


class Embedding(_Table):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> None:
        super().__init__()
        self.padding_idx, self.max_norm, self.norm_type = padding_idx, max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        self._create(num_embeddings=num_embeddings, embedding_dim=embedding_dim)

    def forward(self, input: Any) -> Any:
        options = (self.padding_idx, self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse)
        return functional.lookup(input, self.weight, *options)


class EmbeddingBag(_Table):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
    ) -> None:
        super().__init__()
        self.max_norm, self.norm_type, self.scale_grad_by_freq, self.mode = (
            max_norm,
            norm_type,
            scale_grad_by_freq,
            mode,
        )
        self._create(num_embeddings=num_embeddings, embedding_dim=embedding_dim)

    def forward(self, input: Any, offsets: Any = None) -> Any:
        options = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.mode)
        return F["embedding_bag"](self.weight, input, offsets, *options)


class PReLU(Module):
    def __init__(self, num_parameters: int = 1, init: float = 0.25) -> None:
        super().__init__()
        self.num_parameters = num_parameters
        self.weight = Parameter(default_type()(num_parameters).fill_(init))

    def forward(self, input: Any) -> Any:
        return F["prelu"](input, self.weight)


LAYERS: dict[str, Any] = {
    cls.__name__: cls for cls in (Linear, Bilinear, Embedding, EmbeddingBag, PReLU, _ConvNd, _BatchNorm, _InstanceNorm)
}
for _base in (_Conv, _ConvTranspose, _BatchNorm, _InstanceNorm):
    for _rank in (1, 2, 3):
        _name = f"{_base.__name__[1:]}{_rank}d"
        LAYERS[_name] = globals()[_name] = type(_name, (_base,), {"__module__": __name__, "_rank": _rank})
