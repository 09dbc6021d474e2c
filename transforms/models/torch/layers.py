"""The layers and losses of `torch.nn`. A layer's kind is the last part of its class's name."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from torch_migrate.transforms.domain import shapes
from torch_migrate.transforms.domain.classes import is_loss
from torch_migrate.transforms.domain.merging import join_all
from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import (
    OF_DTYPE,
    PROVED,
    UNKNOWN,
    Shape,
    Sort,
    Value,
    inferred,
    possibly,
    thing,
    tuple_of,
)
from torch_migrate.transforms.models.library import ObjectModel
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import functional, modules, tensors
from torch_migrate.transforms.models.torch.functional import input_of, output

Forward = Callable[[Context, Made, Call], Value]

_WRAPPERS = frozenset({"DataParallel", "DistributedDataParallel", "weight_norm"})
_WITH_WEIGHTS = re.compile(r"Linear|Bilinear|Conv|Embedding|RNN|LSTM|GRU|BatchNorm|PReLU|Module$")
_DEPENDS_ON_INPUT = re.compile("Softm|BatchNorm|Dropout")  # Their rules ask what they are applied to.
_CONVOLUTION = re.compile(r"Conv\w*(?P<dims>\d)d")


def _kind(layer: Made) -> str:
    return layer.name.rpartition(".")[2]


# Calling a layer.


def apply(context: Context, layer: Made, call: Call) -> Value:
    layer.called = True
    kind, built = _kind(layer), layer.call
    if _DEPENDS_ON_INPUT.search(kind):
        context.record_input(layer, input_of(call))
    if is_loss(layer.name):
        return functional.loss(call, built.keywords)
    if kind in _WRAPPERS:
        return context.call(built.value(0, "module"), call)
    if kind == "Sequential":
        return _sequence(context, layer, call)
    has_weights = _WITH_WEIGHTS.match(kind) is not None
    if has_weights:
        context.uses_parameters(call)
    if kind in _OUTPUTS:
        return _OUTPUTS[kind](context, built, call)
    if kind.endswith("Cell"):
        return output_of_rank(2, call)
    channels = built.integer(1) if kind.startswith("Conv") else None
    return functional.by_family(kind, call, has_weights=has_weights, channels=channels)


def _sequence(context: Context, layer: Made, call: Call) -> Value:
    if _has_known_parts(layer.call):
        x = input_of(call)
        for part in layer.call.args:
            x = context.call(part, Call.of(x))
        return x
    # The order of the parts is not known, so each may get the input, or the output of any other.
    context.uses_parameters(call)
    between = _unknown_layer(context, layer.call, call)
    holders = [context.namespace(thing(layer)), *(arg for arg in layer.call.args if arg.is_mapping)]
    named = [part for holder in holders for _, part in context.entries(holder)]
    parts = join_all(part for part in (*layer.call.values(), *named) if part.refs)
    if parts.refs:
        context.call(parts, Call.of(between))
        if input_of(call).may_be(OF_DTYPE):
            context.call(parts, Call.of(possibly(input_of(call))))
    return between


def _has_known_parts(built: Call) -> bool:
    return bool(built.args) and not built.starred and all(part.is_object for part in built.args)


def output_of_rank(rank: int, call: Call) -> Value:
    """The output of a layer with weights whose rank does not depend on its input."""
    return output(call, shapes.of_rank(rank), has_weights=True)._replace(evidence=PROVED)


def _unknown_layer(context: Context, built: Call, call: Call) -> Value:
    return inferred(output(call, None, has_weights=True))


def _linear(context: Context, built: Call, call: Call) -> Value:
    shape, size = input_of(call).shape, built.integer(1, "out_features")
    if shape:
        return output(call, shapes.with_size(shape, -1, size), has_weights=True)
    return inferred(output(call, (None, size), has_weights=True))  # It is nearly always given a batch of vectors.


def _embedding(context: Context, built: Call, call: Call) -> Value:
    shape = shapes.scalar_had_one_dimension(input_of(call).shape, context.legacy)
    return output(call, shapes.inserted(shape, -1, built.integer(1, "embedding_dim")), has_weights=True)


def _recurrent_outputs(call: Call) -> Value:
    """A packed sequence gives a packed sequence."""
    x = input_of(call)
    return x if x.is_object else output_of_rank(3, call)


def _rnn(context: Context, built: Call, call: Call) -> Value:
    return tuple_of([_recurrent_outputs(call), output_of_rank(3, call)])


def _lstm(context: Context, built: Call, call: Call) -> Value:
    state = output_of_rank(3, call)
    return tuple_of([_recurrent_outputs(call), tuple_of([state, state])])


def _lstm_cell(context: Context, built: Call, call: Call) -> Value:
    state = output_of_rank(2, call)
    return tuple_of([state, state])


def _rnn_cell(context: Context, built: Call, call: Call) -> Value:
    """In 0.3 it broadcast, so a state with a dimension too many kept it."""
    state = call.value(1, "hx")
    return (
        output(call, state.shape, has_weights=True) if context.legacy and state.rank == 3 else output_of_rank(2, call)
    )


def _bilinear(context: Context, built: Call, call: Call) -> Value:
    return output_of_rank(2, call)


# By kind. Each gets the call that made the layer, and then the call of the layer.
_OUTPUTS: dict[str, Callable[[Context, Call, Call], Value]] = {
    "Bilinear": _bilinear,
    "Embedding": _embedding,
    "GRU": _rnn,
    "LSTM": _lstm,
    "LSTMCell": _lstm_cell,
    "Linear": _linear,
    "Module": _unknown_layer,
    "RNN": _rnn,
    "RNNCell": _rnn_cell,
}


# Its attributes and methods.


def _attribute(context: Context, layer: Made, name: str) -> Value:
    if name == "module":
        return layer.call.value(0, "module")
    device = "gpu" if layer.moved else None
    if name == "weight":
        return tensors.parameter(_weight_shape(_kind(layer)), device)
    if name.startswith("weight_"):  # A recurrent layer's.
        return tensors.parameter((None, None), device)
    if name.startswith("bias"):
        return tensors.parameter((None,), device)
    if name.startswith("running_"):
        return Value(Sort.TENSOR, shape=(None,), dtype="float", variable=False)
    return UNKNOWN


def _weight_shape(kind: str) -> Shape | None:
    if kind in ("Linear", "Embedding"):
        return (None, None)
    if convolution := _CONVOLUTION.fullmatch(kind):
        return shapes.of_rank(2 + int(convolution["dims"]))  # The channels out and in come first.
    return (None,) if "Norm" in kind else None


def _set_attribute(context: Context, layer: Made, name: str, value: Value) -> None:
    if name in ("reduce", "reduction") and is_loss(layer.name):
        layer.call = layer.call._replace(keywords={**layer.call.keywords, name: value})


def _method(forward: Forward, context: Context, layer: Made, name: str, call: Call) -> Value:
    if name == "forward":
        return forward(context, layer, call)
    if name == "append" and layer.call.args:
        context.store(layer.call.args[0], call.value(0))
    if name == "extend" and layer.call.args:
        context.store(layer.call.args[0], context.element(call.value(0)))
    return modules.method(context, thing(layer), name, call) or UNKNOWN


def _some_part(context: Context, layer: Made) -> Value:
    if _kind(layer) == "Sequential" and _has_known_parts(layer.call):
        return join_all(layer.call.args)
    return modules.any_layer(context)


def _part_at(context: Context, layer: Made, index: Value) -> Value:
    if _kind(layer) == "Sequential" and _has_known_parts(layer.call) and index.is_number:
        return context.item(tuple_of(layer.call.args), index)
    return modules.any_layer(context)


def layer_model(forward: Forward) -> ObjectModel:
    """The model of an `nn.Module` that gives this when it is called."""
    return ObjectModel(
        call=forward,
        attribute=_attribute,
        set_attribute=_set_attribute,
        method=partial(_method, forward),
        element=_some_part,
        item=_part_at,
    )


LAYER = layer_model(apply)


# `ModuleList` and `ParameterList`, whose contents are those of the list that they are made with.


def make_list(context: Context, class_name: str, call: Call) -> Value:
    if not call.args:  # It needs a list to append to.
        empty = context.container(Sort.SEQUENCE, call.node.func if call.node else None)
        call = call._replace(args=[empty])
    return context.make(class_name, call)


def _listed(context: Context, listing: Made) -> Value:
    return context.element(listing.call.value(0))


def _listed_module(context: Context, listing: Made) -> Value:
    found = _listed(context, listing)
    return modules.any_layer(context) if found.is_unknown else found


def _named_module(context: Context, holder: Made, key: Value) -> Value:
    found = context.item(holder.call.value(0), key)
    return modules.any_layer(context) if found.is_unknown else found


MODULE_DICT = LAYER._replace(item=_named_module)
PARAMETER_LIST = LAYER._replace(element=_listed, item=None)
MODULE_LIST = LAYER._replace(element=_listed_module, item=None)
