"""What layers, losses, `torch.nn.functional`, datasets and loaders give."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from torch_migrate.transforms.domain import shapes, volatility
from torch_migrate.transforms.domain.classes import PACKED, STATE_DICT, is_layer, is_loss
from torch_migrate.transforms.domain.objects import Call, Instance, Made
from torch_migrate.transforms.domain.values import (
    ARRAY_,
    BOXED_,
    FLOAT,
    INT,
    LOADER,
    MAPPING_,
    NONE,
    NUMBER_,
    OBJECT_,
    SEQUENCE_,
    TENSOR_,
    TEXT,
    UNKNOWN,
    Shape,
    Value,
    join_all,
    sequence_of,
    thing,
    tuple_of,
    unsure,
)
from torch_migrate.transforms.models import tensors

if TYPE_CHECKING:
    from torch_migrate.transforms.interpret.machine import Machine

_RETURN_SELF = frozenset(
    {"cuda", "cpu", "to", "train", "eval", "float", "double", "half", "apply", "type", "share_memory"}
)
_KEEPS_SHAPE = re.compile(
    r"(?i)(leaky_?|p|r)?relu6?_?|[sc]?elu|sigmoid|log_?sigmoid|(hard)?tanh|soft(plus|sign|min|max(2d)?)|log_?softmax"
    r"|(alpha_?)?dropout(\dd)?|(batch|instance|layer)_?norm(\dd)?|normalize|threshold|identity"
)
_WITH_WEIGHTS = re.compile(r"Linear|Bilinear|Conv|Embedding|RNN|LSTM|GRU|BatchNorm|PReLU|Module$|Sequential")
_CLASSIFIED_IMAGES = re.compile(r"torchvision\.datasets\.(\w*MNIST|CIFAR\d+|SVHN|STL10|ImageFolder|LSUN|FakeData)")


def output(x: Value, shape: Shape | None, history: bool | None, call: Call, keeps_strides: bool = False) -> Value:
    tags = tensors.carried(x) if keeps_strides else 0
    history = history or any(arg.history for arg in call.values()) or x.history
    sure = x.sure or shape is None or shape == ()
    return Value(TENSOR_, sure, shape, "float", x.device, True, history, tags, volatility.of(call.values()))


def functional(m: Machine, name: str, call: Call) -> Value:
    """`torch.nn.functional.<name>(...)`."""
    x = call.get(0, "input") or UNKNOWN
    if is_loss(f"torch.nn.functional.{name}"):
        return _loss(x, call, call)
    if name == "embedding":
        return output(x, shapes.inserted(x.shape, -1, None), True, call)
    if name == "linear":
        return output(x, shapes.with_size(x.shape, -1, None), True, call)
    if name in ("cosine_similarity", "pairwise_distance"):
        keeps = name[0] == "p" and call.flag(4, "keepdim", m.legacy)
        return output(x, (None, 1) if keeps else None if keeps is None else shapes.without(x.shape, 1), None, call)
    return _by_family(name, x, None, call)


def _loss(x: Value, settings: Call, call: Call) -> Value:
    reduction = settings.keywords.get("reduction")
    reduces = settings.keywords["reduce"].truth if "reduce" in settings.keywords else True
    if reduction is not None:
        reduces = None if reduction.const is None else reduction.const != "none"
    return output(x, () if reduces else None, x.history is not False, call)._replace(sure=True)


def _by_family(name: str, x: Value, history: bool | None, call: Call, channels: int | None = None) -> Value:
    if _KEEPS_SHAPE.fullmatch(name):
        return output(x, x.shape, history, call, keeps_strides=True)
    if dims := re.search(r"(\d)d$", name):
        shape = (x.shape[0] if x.shape else None, channels, *[None] * int(dims[1]))
        return output(x, shape, history, call, keeps_strides=True)._replace(sure=True)
    same_rank = re.match("(?i)upsampl|interpolate|pad|grid_sample|pixel_?shuffle|glu", name)
    return output(x, shapes.of_rank(x.rank) if same_rank else None, history, call)


def apply(m: Machine, layer: Made, call: Call) -> Value:
    """Call a layer or a loss."""
    layer.called = True
    name, built, x = layer.name.rpartition(".")[2], layer.call, call.get(0, "input") or UNKNOWN
    if "Softm" in name:
        layer.inputs.append((m.frame, m.frame.runs, x))
    if is_loss(layer.name):
        return _loss(x, built, call)
    if name in ("DataParallel", "DistributedDataParallel", "weight_norm"):
        return m.call(built.get(0, "module") or UNKNOWN, call)
    if name == "Sequential" and not built.starred and built.args and all(arg.sort is OBJECT_ for arg in built.args):
        for part in built.args:
            x = m.call(part, Call([x], {}))
        return x
    weighted = bool(_WITH_WEIGHTS.match(name)) or layer.name.startswith("torchvision.")
    if weighted:
        m.uses_parameters(call)
    if name == "Sequential":
        m.call(join_all([*built.args, built.spread or NONE]), Call([unsure(output(x, None, True, call))], {}))
    if name == "Linear":
        size = built.integer(1, "out_features")
        if x.shape:
            return output(x, shapes.with_size(x.shape, -1, size), True, call)
        return output(x, (None, size), True, call)._replace(sure=False)  # Nearly always a batch of vectors.
    if name == "Embedding":
        x = x._replace(shape=(1,)) if m.legacy and x.shape == () else x
        return output(x, shapes.inserted(x.shape, -1, built.integer(1, "embedding_dim")), True, call)
    if name in ("RNN", "LSTM", "GRU"):
        states = output(x, (None, None, None), True, call)._replace(sure=True)
        return tuple_of([x if x.sort is OBJECT_ else states, tuple_of([states, states]) if name == "LSTM" else states])
    if name.endswith("Cell") or name == "Bilinear" or layer.name.startswith("torchvision."):
        state = output(x, (None, None), True, call)._replace(sure=True)
        return tuple_of([state, state]) if name == "LSTMCell" else state
    result = _by_family(name, x, weighted or None, call, built.integer(1) if name.startswith("Conv") else None)
    return unsure(result) if name in ("Module", "Sequential") else result


def attribute(layer: Made, name: str) -> Value:
    kind = layer.name.rpartition(".")[2]
    if layer.name == PACKED:
        return Value(TENSOR_, variable=True) if name == "data" else UNKNOWN
    if not is_layer(layer):
        return UNKNOWN
    if name == "module":
        return layer.call.get(0, "module") or UNKNOWN
    if name == "weight":
        rank = (
            2
            if kind in ("Linear", "Embedding")
            else int(kind[-2]) + 2
            if kind.startswith("Conv")
            else 1
            if "Norm" in kind
            else None
        )
        return tensors.parameter(shapes.of_rank(rank), layer)
    if name.startswith(("bias", "weight_")):
        return tensors.parameter((None,) if name.startswith("bias") else (None, None), layer)
    return Value(TENSOR_, shape=(None,), dtype="float", variable=False) if name.startswith("running_") else UNKNOWN


def module_method(m: Machine, receiver: Value, name: str, call: Call) -> Value | None:
    """The methods that every `nn.Module` has."""
    if name in _RETURN_SELF:
        if name == "apply" and call.args:
            m.call(call.args[0], Call([thing(m.any_layer)], {}))
        if name == "cuda" or (name == "to" and call.args and call.args[0].const != "cpu"):
            for ref in receiver.refs:
                if isinstance(ref, Made | Instance):
                    (ref if isinstance(ref, Made) else ref.cls).moved = True
        return receiver
    if name == "parameters":
        return sequence_of(tensors.parameter())
    if name == "named_parameters":
        return sequence_of(tuple_of([TEXT, tensors.parameter()]))
    if name in ("modules", "children"):
        return sequence_of(thing(m.any_layer))
    if name == "state_dict":
        return m.make(STATE_DICT, call)
    if name in ("register_buffer", "register_parameter", "add_module") and len(call.args) == 2:
        if isinstance(call.args[0].const, str):
            m.set_attribute(receiver, call.args[0].const, call.args[1])
        if name == "add_module":
            for ref in receiver.refs:
                if isinstance(ref, Made):
                    ref.call = ref.call._replace(starred=True)
        return NONE
    return None


def method(m: Machine, made: Made, name: str, call: Call) -> Value:
    if is_layer(made):
        if name == "forward":
            return apply(m, made, call)
        if name == "append" and made.call.args:
            m.store(made.call.args[0], None, call.get(0) or UNKNOWN)
        return module_method(m, thing(made), name, call) or UNKNOWN
    if made.name == STATE_DICT and name in ("items", "values"):
        return sequence_of(element(m, made) if name == "values" else tuple_of([TEXT, element(m, made)]))
    if made.name.startswith("torch.distributions."):
        x = next((arg for arg in made.call.values() if arg.is_tensor), Value(TENSOR_, False))
        categorical = made.name.endswith("Categorical")
        shape = shapes.without(x.shape, -1) if categorical else x.shape
        if name == "sample":
            return tensors.derived(x, shape, "long" if categorical else x.dtype)._replace(history=False)
        return tensors.derived(x, shape, x.dtype) if name in ("log_prob", "entropy") else UNKNOWN
    if made.name.startswith("torch.optim.") and name == "step" and call.args and call.args[0].sort is OBJECT_:
        return m.call(call.args[0], Call([], {}))
    if made.name.startswith("pandas.") and name not in ("as_matrix", "tolist", "to_numpy", "iterrows", "items"):
        return unsure(thing(made))
    return UNKNOWN


def element(m: Machine, made: Made) -> Value:
    """What iterating or indexing it gives."""
    first = made.call.get(0, "dataset", "modules", "parameters") or UNKNOWN
    if made.name == "torch.utils.data.DataLoader":
        sample = m.subscript(first, INT)
        if collate := made.call.keywords.get("collate_fn"):
            batch = m.call(collate, Call([sequence_of(sample)], {}))
            return UNKNOWN._replace(tags=LOADER) if batch.is_unknown else batch
        return _collated(m, sample)
    if made.name == STATE_DICT:
        return tensors.new(m, None, None, None)._replace(tags=0)
    if made.name == "torch.utils.data.TensorDataset":
        return tuple_of(
            tensors.element(m, x) if x.is_tensor else tensors.new(m, None, None) for x in made.call.values()
        )
    if _CLASSIFIED_IMAGES.fullmatch(made.name):
        return tuple_of([tensors.new(m, (None, None, None), "float"), INT])
    if made.name in ("torch.nn.ModuleList", "torch.nn.ParameterList"):
        found = m.element(first)
        return thing(m.any_layer) if found.is_unknown and "Module" in made.name else found
    return thing(m.any_layer) if is_layer(made) else UNKNOWN


def _collated(m: Machine, sample: Value) -> Value:
    if sample.sort is SEQUENCE_ and sample.items:
        return tuple_of(_collated(m, item) for item in sample.items)
    if sample.is_number:
        dtype = {"long": "long", "float": "double"}.get(sample.dtype or "")
        batch = tensors.new(m, (None,), dtype)
    elif sample.sort in (TENSOR_, ARRAY_):
        batch = tensors.new(m, shapes.inserted(sample.shape, 0, None), sample.dtype)
    elif sample.is_unknown or sample.sort in (SEQUENCE_, MAPPING_):
        return UNKNOWN._replace(tags=LOADER, variable=False if m.legacy else None)
    else:
        return UNKNOWN
    return batch._replace(sure=sample.sure or sample.sort is NUMBER_, tags=LOADER)


def utility(m: Machine, name: str, call: Call) -> Value:
    """`torch.nn.utils.<name>(...)`."""
    if name == "clip_grad_norm":
        return FLOAT._replace(sort=BOXED_)
    if name in ("rnn.pack_padded_sequence", "rnn.PackedSequence"):
        return m.make(PACKED, call)
    if name == "rnn.pad_packed_sequence":
        return tuple_of([Value(TENSOR_, shape=(None,) * 3, variable=True), sequence_of(INT) if m.legacy else UNKNOWN])
    return (call.get(0, "module") or UNKNOWN) if name == "weight_norm" else UNKNOWN
