"""Results that were contiguous, and now keep the strides of their input, so that `view` refuses them."""

from __future__ import annotations

from typing import Any

import torch

from torch_migrate.legacy.later.table import Call, changed, functional, operations, within

_CASTS = "clone to type type_as float double half long int short char byte"
_LIKE = "zeros_like ones_like empty_like full_like rand_like randn_like"
_POINTWISE = """abs acos asin atan atan2 ceil cos cosh erf exp expm1 floor frac log log10 log1p log2 neg reciprocal
round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc fmod clamp clamp_min clamp_max addcmul addcdiv max min"""
_COMPARISONS = "eq ne lt le gt ge __eq__ __ne__ __lt__ __le__ __gt__ __ge__ __and__ __or__ __xor__ __invert__"


@changed(*operations("pow __pow__ index_fill"), *functional("dropout"), before=(1, 4))
@changed(*operations(f"{_CASTS} remainder __mod__"), *within("torch", _LIKE), before=(1, 5))
@changed(*functional("elu leaky_relu softplus"), before=(1, 5))
@changed("torch.cat", *functional("interpolate"), before=(1, 6))
@changed(*operations(f"{_POINTWISE} {_COMPARISONS}"), *functional("hardtanh"), before=(1, 7))
@changed(*functional("pad adaptive_avg_pool2d"), before=(1, 8))
@changed(*functional("max_pool2d"), before=(1, 9))
@changed(*operations("flip"), *functional("gelu batch_norm group_norm avg_pool2d adaptive_max_pool2d"), before=(1, 10))
@changed(*operations("where"), *functional("conv2d"), before=(1, 12))
@changed(*functional("conv_transpose2d"))
def contiguous_result(today: Call, *args: Any, **named: Any) -> Any:
    result = today(*args, **named)
    if not isinstance(result, torch.Tensor) or result.layout is not torch.strided or result.is_contiguous():
        return result
    is_an_argument = any(result is given for given in (*args, *named.values()))
    return result if is_an_argument or "memory_format" in named else result.contiguous()
