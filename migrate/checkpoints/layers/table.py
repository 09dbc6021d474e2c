"""What each kind of layer has gained since 0.1."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from torch_migrate.checkpoints.layers import losses, norms, others, recurrent
from torch_migrate.checkpoints.layers.layer import Layer


@dataclass
class Kind:
    classes: str  # A pattern for their names.
    signs: str | None  # The attributes that every instance has had. None if they are too few to tell it by.
    upgrade: Callable[[Layer], None] | None = None
    gained: dict[str, Any] = field(default_factory=dict)  # With the values that do what was done without them.
    later_signs: str = ""  # Attributes that every instance has had since 1.0.


_NORM = "num_features eps momentum affine running_mean running_var"
_POOL = "kernel_size stride padding ceil_mode count_include_pad"
_PLAIN_LOSSES = """L1|MSE|BCE|NLL|SoftMargin|MultiLabelMargin|HingeEmbedding|CosineEmbedding|MarginRanking|MultiMargin|\
TripletMargin|_|_Weighted"""

# A subclass that was saved before 1.6 with one of these has it of its own.
GAINED_SINCE_1_6 = ("beta", "label_smoothing", "log_target", "approximate", "batch_first")

# Where attributes must tell, the first row whose signs a module has is taken.
KINDS = [
    Kind(
        r"Conv(Transpose)?\dd|_ConvNd",
        "in_channels out_channels kernel_size stride padding transposed output_padding groups",
        others.convolution,
    ),
    Kind(
        r"RNN|LSTM|GRU|RNNBase", "mode input_size hidden_size num_layers batch_first bidirectional", recurrent.upgrade
    ),
    Kind(r"InstanceNorm\dd|_InstanceNorm", f"{_NORM} use_running_stats", norms.instance_norm),
    Kind(r"BatchNorm\dd|_BatchNorm|SyncBatchNorm", _NORM, norms.batch_norm, later_signs="track_running_stats"),
    Kind(
        r"AvgPool[23]d",
        _POOL,
        gained={"padding": 0, "ceil_mode": False, "count_include_pad": True, "divisor_override": None},
    ),
    Kind(r"AdaptiveMaxPool\dd", None, gained={"return_indices": False}),
    Kind(r"FractionalMaxPool2d", "kh kw outh outw rh rw", others.fractional_pooling),
    Kind(
        r"Upsample|Upsampling(Nearest|Bilinear)2d",
        "size scale_factor mode",
        others.upsampling,
        later_signs="align_corners",
    ),
    Kind(
        r"Embedding",
        "num_embeddings embedding_dim padding_idx max_norm norm_type scale_grad_by_freq",
        others.embedding,
        {"sparse": False},
    ),
    Kind(
        r"EmbeddingBag",
        "num_embeddings embedding_dim max_norm norm_type scale_grad_by_freq mode",
        gained={"sparse": False, "include_last_offset": False, "padding_idx": None},
    ),
    Kind(r"PReLU", "num_parameters weight", gained={"init": 0.25}),
    Kind(r"GELU", None, gained={"approximate": "none"}),
    Kind(r"SELU|AlphaDropout|Hardsigmoid|Hardswish", None, gained={"inplace": False}),
    Kind(r"Softmax|LogSoftmax|Softmin", None, others.softmax),
    Kind(r"PairwiseDistance", "norm eps", others.pairwise_distance, later_signs="keepdim"),
    Kind(r"ParameterList", None, others.parameter_list),
    Kind(r"ParameterDict", None, others.parameter_dict),
    Kind(r"DataParallel", "module device_ids output_device dim", others.data_parallel),
    Kind(r"DistributedDataParallel(CPU)?", None, others.distributed),
    Kind(r"MultiheadAttention", "embed_dim num_heads head_dim bias_k bias_v add_zero_attn out_proj", others.attention),
    Kind(r"Transformer", "encoder decoder d_model nhead", gained={"batch_first": False}),
    Kind(
        r"TransformerEncoder",
        None,
        gained={"enable_nested_tensor": False, "use_nested_tensor": False, "mask_check": True},
    ),
    Kind(
        r"TransformerDecoderLayer", "self_attn multihead_attn linear1 linear2 norm3 dropout3", others.transformer_layer
    ),
    Kind(r"TransformerEncoderLayer", "self_attn linear1 linear2 norm1 norm2 dropout1 dropout2", others.encoder_layer),
    Kind(
        r"CrossEntropyLoss",
        "weight ignore_index",
        losses.reduction,
        {"ignore_index": -100, "label_smoothing": 0.0},
        later_signs="reduction",
    ),
    Kind(r"NLLLoss(2d)?", None, losses.reduction, {"ignore_index": -100}),
    Kind(r"PoissonNLLLoss", None, losses.reduction, {"eps": 1e-8}),
    Kind(r"KLDivLoss", None, losses.reduction, {"log_target": False}),
    Kind(r"SmoothL1Loss", None, losses.reduction, {"beta": 1.0}),
    Kind(r"BCEWithLogitsLoss", None, losses.reduction, {"pos_weight": None}),
    Kind(r"CTCLoss", "blank reduction", losses.reduction, {"zero_infinity": False}),
    Kind(r"MultiLabelSoftMarginLoss", None, losses.multi_label),
    Kind(rf"({_PLAIN_LOSSES})Loss", "size_average", losses.reduction, later_signs="reduction"),
]
