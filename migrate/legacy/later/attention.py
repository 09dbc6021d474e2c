"""Attention's masks, and the stacks of Transformer layers."""

from __future__ import annotations

from typing import Any

import torch

from torch_migrate.legacy.later.masks import as_bools
from torch_migrate.legacy.later.table import Call, changed, functional

_DECODER_MASKS = ("tgt_mask", "memory_mask", "tgt_key_padding_mask", "memory_key_padding_mask")


@changed(*functional("_canonical_mask"))
def attention_took_bytes(today: Call, mask: Any, *args: Any, **named: Any) -> Any:
    return today(as_bools(mask), *args, **named)


@changed(*functional("_canonical_mask"), before=(1, 6))
def any_mask_of_the_scores_was_added(today: Call, mask: Any, mask_name: str, *args: Any, **named: Any) -> Any:
    """So a mask of bools added 1, where it now forbids."""
    if mask is not None and "padding" not in mask_name and not mask.is_floating_point():
        mask = mask.to(named.get("target_type", torch.get_default_dtype()))
    return today(mask, mask_name, *args, **named)


def _normed(stack: Any, output: torch.Tensor) -> Any:
    return output if stack.norm is None else stack.norm(output)


@changed("torch.nn.TransformerEncoder.forward", before=(1, 13))
def encoder_only_ran_its_layers(
    today: Call, stack: Any, src: Any, mask: Any = None, src_key_padding_mask: Any = None, is_causal: Any = None
) -> Any:
    """Today it looks into them, passes them more, and may leave zeros where the input was padded."""
    for layer in stack.layers:
        src = layer(src, src_mask=mask, src_key_padding_mask=src_key_padding_mask)
    return _normed(stack, src)


@changed("torch.nn.TransformerEncoder.forward", since=(1, 13))
def encoder_only_ran_layers_of_other_kinds(today: Call, stack: Any, *args: Any, **named: Any) -> Any:
    if type(stack.layers[0]) is torch.nn.TransformerEncoderLayer:
        return today(stack, *args, **named)
    return encoder_only_ran_its_layers(today, stack, *args, **named)


@changed("torch.nn.TransformerDecoder.forward")
def decoder_only_ran_its_layers(today: Call, stack: Any, tgt: Any, memory: Any, *args: Any, **named: Any) -> Any:
    given = dict(zip(_DECODER_MASKS, args, strict=False)) | named
    for layer in stack.layers:
        tgt = layer(tgt, memory, **{name: given.get(name) for name in _DECODER_MASKS})
    return _normed(stack, tgt)
