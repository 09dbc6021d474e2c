"""Fourier transforms of real tensors whose last dimension held the two parts of a complex number."""

from __future__ import annotations

import types
from typing import Any

import torch

from torch_migrate.legacy.later.table import Call, changed, operations, removed, setting

_fft: Any = torch.fft


def _options(signal_ndim: int, normalized: bool) -> dict[str, Any]:
    return {"dim": tuple(range(-signal_ndim, 0)), "norm": "ortho" if normalized else "backward"}


def _complex(pairs: torch.Tensor) -> torch.Tensor:
    return torch.complex(pairs[..., 0], pairs[..., 1])


def _pairs(numbers: torch.Tensor) -> torch.Tensor:
    return torch.stack([numbers.real, numbers.imag], -1)


@removed("torch.Tensor.fft", before=(1, 8))
def fft(input: torch.Tensor, signal_ndim: int, normalized: bool = False) -> torch.Tensor:
    return _pairs(_fft.fftn(_complex(input), **_options(signal_ndim, normalized)))


@setting(before=(1, 8))
def fft_was_a_function() -> None:
    """Today's module of that name can be called too."""
    _fft.__class__ = type("module", (types.ModuleType,), {"__call__": staticmethod(fft)})


@removed(*operations("ifft"), before=(1, 8))
def ifft(input: torch.Tensor, signal_ndim: int, normalized: bool = False) -> torch.Tensor:
    return _pairs(_fft.ifftn(_complex(input), **_options(signal_ndim, normalized)))


@removed(*operations("rfft"), before=(1, 8))
def rfft(input: torch.Tensor, signal_ndim: int, normalized: bool = False, onesided: bool = True) -> torch.Tensor:
    transform = _fft.rfftn if onesided else _fft.fftn
    return _pairs(transform(input, **_options(signal_ndim, normalized)))


@removed(*operations("irfft"), before=(1, 8))
def irfft(
    input: torch.Tensor, signal_ndim: int, normalized: bool = False, onesided: bool = True, signal_sizes: Any = ()
) -> Any:
    """Only one side was read, even of both. Without sizes, a one-sided signal was taken to be of odd length."""
    sizes = list(signal_sizes or input.shape[-signal_ndim - 1 : -1])
    if onesided and not signal_sizes:
        sizes[-1] = 2 * sizes[-1] - 1
    return _fft.irfftn(_complex(input), s=sizes, **_options(signal_ndim, normalized))


@changed(*operations("stft"))
def stft_gave_pairs(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    if input.is_complex() or len(args) > 8 or named.get("return_complex") is not None:
        return today(input, *args, **named)
    return _pairs(today(input, *args, **{**named, "return_complex": True}))


@changed(*operations("istft"))
def istft_took_pairs(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Any:
    return today(input if input.is_complex() else _complex(input), *args, **named)
