"""`torch.nn.functional`, and the outputs that layers have in common with it."""

from __future__ import annotations

import re

from torch_migrate.transforms.domain import shapes, volatility
from torch_migrate.transforms.domain.classes import is_loss
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import MAYBE_PLAIN, OF_KIND, POSSIBLE, PROVED, RECTIFIED, Shape, Sort, Value
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import tensors

# These match a function's name and its layer's alike: `leaky_relu` and `LeakyReLU`.
_KEEPS_SHAPE = re.compile(
    r"(leaky_?|p|r)?relu6?_?|[sc]?elu|sigmoid|log_?sigmoid|(hard)?tanh|soft(plus|sign|min|max(2d)?)|log_?softmax"
    r"|(alpha_?)?dropout(\dd)?|(batch|instance|layer)_?norm(\dd)?|normalize|threshold|identity",
    re.IGNORECASE,
)
_KEEPS_RANK = re.compile(r"upsampl|interpolate|pad|grid_sample|pixel_?shuffle|glu", re.IGNORECASE)
_ARITHMETIC = ("normalize", "sigmoid", "softsign", "tanh")
_SPATIAL = re.compile(r"(?P<dims>\d)d$")


def input_of(call: Call) -> Value:
    return call.value(0, "input")


def output(call: Call, shape: Shape | None, *, has_weights: bool = False, tags: int = 0) -> Value:
    """What a layer or one of these functions gives. In 0.3 that was always a Variable."""
    x, arguments = input_of(call), call.values()
    history = True if has_weights or any(argument.history for argument in arguments) else x.history
    return Value(
        Sort.TENSOR,
        evidence=max(x.evidence, POSSIBLE) if shape else PROVED,  # Only its sizes can rest on a guess about the input.
        shape=shape,
        dtype="float",
        device=x.device,
        variable=True,
        history=history,
        tags=tags,
        volatile=volatility.of(arguments),
    )


def of_the_same_kind(x: Value, result: Value) -> Value:
    """For the few functions that 0.3 had as plain arithmetic, so that a plain tensor gave a plain tensor."""
    if not x.may_be(MAYBE_PLAIN):
        return result
    if x.variable is False:
        return result._replace(variable=False, history=False, evidence=min(result.evidence, max(x.evidence, POSSIBLE)))
    return result._replace(variable=None, tags=result.tags | x.suspicions & OF_KIND)


def loss(call: Call, settings: dict[str, Value]) -> Value:
    """`settings` are the keywords of the function's call, or those that the loss's module was made with."""
    may_have_history = input_of(call).history is not False
    return output(call, () if _reduces(settings) else None, has_weights=may_have_history)


def _reduces(settings: dict[str, Value]) -> bool:
    """It is sure to give one number."""
    if "reduction" in settings:
        return settings["reduction"].const not in (None, "none")
    return "reduce" not in settings or settings["reduce"].truth is True


def by_family(name: str, call: Call, *, has_weights: bool = False, channels: int | None = None) -> Value:
    """The output of a function or layer that has no model of its own, judged by its name."""
    x = input_of(call)
    if _KEEPS_SHAPE.fullmatch(name):
        tags = tensors.carried(x) | (RECTIFIED if name.lower() in ("relu", "relu_") else 0)
        result = output(call, x.shape, has_weights=has_weights, tags=tags)
        return of_the_same_kind(x, result) if name.lower() in _ARITHMETIC else result
    if spatial := _SPATIAL.search(name):
        batch = x.shape[0] if x.shape else None
        sizes = (None,) * int(spatial["dims"])
        result = output(call, (batch, channels, *sizes), has_weights=has_weights, tags=tensors.carried(x))
        return result._replace(evidence=PROVED)
    rank = x.rank if _KEEPS_RANK.match(name) else None
    return output(call, shapes.of_rank(rank), has_weights=has_weights)


def embedding(context: Context, call: Call) -> Value:
    return output(call, shapes.inserted(input_of(call).shape, -1, None), has_weights=True)


def linear(context: Context, call: Call) -> Value:
    x = input_of(call)
    return of_the_same_kind(x, output(call, shapes.with_size(x.shape, -1, None), has_weights=True))


def cosine_similarity(context: Context, call: Call) -> Value:
    x = call.value(0, "x1")
    return of_the_same_kind(x, output(call, shapes.without(x.shape, call.integer(2, "dim", default=1))))


def pairwise_distance(context: Context, call: Call) -> Value:
    keeps_dim = call.flag(4, "keepdim", default=context.legacy)
    x, shape = call.value(0, "x1"), None
    if keeps_dim is not None:
        shape = (None, 1) if keeps_dim else shapes.without(x.shape, 1)
    return of_the_same_kind(x, output(call, shape))


def other(context: Context, name: str, call: Call) -> Value:
    if is_loss(f"torch.nn.functional.{name}"):
        return loss(call, call.keywords)
    return by_family(name, call)
