"""What torch 0.3 lacked, each with the first release that code which uses it can have run on.

A release here may be too early, which only widens a file's range. It must never be too late.
"""

from __future__ import annotations

from torch_migrate.transforms.model import Release


def _table(by_release: dict[Release, str]) -> dict[str, Release]:
    return {name: release for release, names in by_release.items() for name in names.split()}


# Dotted names. One stands for all that is below it too.
NAMES = _table(
    {
        (0, 4): """
            torch.no_grad torch.enable_grad torch.set_grad_enabled torch.is_grad_enabled torch.autograd.no_grad
            torch.device torch.tensor torch.as_tensor torch.empty torch.full torch.full_like torch.empty_like
            torch.rand_like torch.randn_like torch.randint torch.where torch.einsum torch.reshape torch.flatten
            torch.argmax torch.argmin torch.isnan torch.logsumexp torch.relu torch.softmax torch.allclose
            torch.set_default_dtype torch.long torch.float torch.float16 torch.float32 torch.float64 torch.int32
            torch.int64 torch.uint8 torch.nn.functional.interpolate torch.nn.LayerNorm torch.nn.GroupNorm
            torch.nn.ModuleDict torch.nn.utils.clip_grad_norm_ torch.nn.utils.clip_grad_value_ torch.utils.checkpoint
            torch.nn.init.uniform_ torch.nn.init.normal_ torch.nn.init.constant_ torch.nn.init.orthogonal_
            torch.nn.init.zeros_ torch.nn.init.ones_ torch.nn.init.xavier_uniform_ torch.nn.init.xavier_normal_
            torch.nn.init.kaiming_uniform_ torch.nn.init.kaiming_normal_ torch.jit.script
            __future__.annotations transformers pytorch_lightning einops
            """,
        (1, 0): "torch.hub torch.jit.load torch.jit.save timm",
        (1, 1): """
            torch.bool torch.nn.Identity torch.nn.MultiheadAttention torch.nn.SyncBatchNorm torch.nn.functional.one_hot
            torch.utils.tensorboard torch.repeat_interleave torch.cdist
            """,
        (1, 2): """
            torch.optim.AdamW torch.nn.Flatten torch.nn.Transformer torch.nn.TransformerEncoder torch.nn.functional.gelu
            torch.nn.TransformerEncoderLayer torch.utils.data.IterableDataset torch.jit.is_scripting
            """,
        (1, 3): "torch.bfloat16 torch.optim.lr_scheduler.OneCycleLR torch.quantization",
        (1, 4): "torch.nn.GELU accelerate torchmetrics",
        (1, 5): "torch.true_divide torch.floor_divide torch.cuda.amp torch.square torch.nn.init.trunc_normal_",
        (1, 6): "torch.cuda.amp.autocast torch.optim.swa_utils",
        (1, 7): """
            torch.linalg torch.nn.SiLU torch.nn.functional.silu torch.maximum torch.minimum torch.quantile torch.amax
            torch.atleast_1d torch.atleast_2d torch.vstack torch.hstack torch.outer torch.clip
            torch.fft.rfft torch.fft.irfft torch.fft.fft torch.fft.fftn
            """,
        (1, 8): "torch.fx torch.profiler torch.nan_to_num torch.use_deterministic_algorithms torch.fft.fft2",
        (1, 9): "torch.inference_mode torch.special torch.nn.Mish diffusers lightning.pytorch lightning.fabric",
        (1, 10): "torch.autocast torch.ao torch.concat torch.testing.assert_close",
        (1, 12): "torch.amp torch.backends.mps torch.set_float32_matmul_precision",
        (2, 0): "torch.compile torch.func torch.set_default_device torch.nn.functional.scaled_dot_product_attention",
    }
)

# Methods that only torch's objects have, so that nothing need be known of the receiver.
METHODS = _table(
    {
        (0, 4): "requires_grad_ reshape_as new_zeros new_ones new_full new_tensor new_empty",
        (1, 1): "repeat_interleave",
        (1, 4): "get_last_lr",
    }
)

# Keywords of torch's own functions and of the methods below. Anybody's function may have a parameter of such a name.
KEYWORDS = _table(
    {
        (0, 4): "device dtype requires_grad reduction non_blocking align_corners",
        (1, 1): "enforce_sorted",
        (1, 7): "set_to_none persistent_workers",
        (1, 8): "rounding_mode",
        (1, 10): "label_smoothing",
        (1, 13): "weights_only",
    }
)
KEYWORDS_OF_METHODS = {"set_to_none": ("zero_grad",), "non_blocking": ("cuda", "to"), "rounding_mode": ("div", "div_")}
# In 0.3 other functions had keywords of these names, so they count only in a function that makes a tensor.
FACTORY_KEYWORDS = {"device", "dtype", "requires_grad"}
FACTORIES = {
    f"torch.{name}" for name in "zeros ones rand randn eye arange linspace randperm zeros_like ones_like".split()
}

ASSIGNMENT_EXPRESSIONS = (1, 4)  # The first release for Python 3.8.
