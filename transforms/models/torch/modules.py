"""The methods that every `nn.Module` has, whether its class is torch's or the project's."""

from __future__ import annotations

from torch_migrate.transforms.domain.classes import ANY_LAYER, STATE_DICT
from torch_migrate.transforms.domain.objects import Call, Instance, Made
from torch_migrate.transforms.domain.values import (
    NO_TENSOR,
    NONE,
    SOME_TENSOR,
    TEXT,
    UNKNOWN,
    Value,
    sequence_of,
    thing,
    tuple_of,
)
from torch_migrate.transforms.models.library import ObjectModel, gives
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import tensors

_GIVE_ITSELF = frozenset("cuda cpu to train eval float double half apply type share_memory".split())
_FLOWING = SOME_TENSOR._replace(variable=True)
# What each kind of hook is given, after the layer.
_HOOKS = {
    "register_forward_pre_hook": (sequence_of(_FLOWING),),
    "register_forward_hook": (sequence_of(_FLOWING), UNKNOWN._replace(variable=True)),
    "register_backward_hook": (sequence_of(_FLOWING), sequence_of(_FLOWING)),
}
_REGISTER = frozenset({"register_buffer", "register_parameter", "add_module"})


def any_layer(context: Context) -> Value:
    return thing(context.any_object(ANY_LAYER))


def method(context: Context, module: Value, name: str, call: Call) -> Value | None:
    """None if it is not one of them."""
    if name == "apply" and call.args:
        context.call(call.args[0], Call.of(any_layer(context)))
    if _moves_to_gpu(name, call):
        _note_moved(module)
    if name in _GIVE_ITSELF:
        return module
    if name == "parameters":
        return sequence_of(tensors.parameter())
    if name == "named_parameters":
        return sequence_of(tuple_of([TEXT, tensors.parameter()]))
    if name in ("modules", "children"):
        return sequence_of(any_layer(context))
    if name in ("named_modules", "named_children"):
        return sequence_of(tuple_of([TEXT, any_layer(context)]))
    if name in _HOOKS and call.args and call.args[0].refs:
        context.call(call.args[0], Call.of(module, *_HOOKS[name]))
        return NO_TENSOR
    if name == "state_dict":
        return context.make(STATE_DICT, call)
    if name in _REGISTER and len(call.args) == 2:
        key, value = call.args
        if key.text is not None:
            context.set_attribute(module, key.text, value)
        elif module.is_identified:
            context.store(context.namespace(module), value, TEXT)
        if name == "add_module":
            _note_hidden_parts(module)
        return NONE
    return None


def _moves_to_gpu(name: str, call: Call) -> bool:
    if name == "to" and call.args:
        return call.args[0].text != "cpu"
    return name == "cuda"


def _note_moved(module: Value) -> None:
    for ref in module.refs:
        if isinstance(ref, Made):
            ref.moved = True
        elif isinstance(ref, Instance):
            ref.cls.moved = True


def _note_hidden_parts(module: Value) -> None:
    """A `Sequential` now has more parts than it was made with."""
    for ref in module.refs:
        if isinstance(ref, Made):
            ref.call = ref.call._replace(starred=True)


def _saved_tensor(context: Context, state: Made) -> Value:
    return tensors.new(context, None, None, device=None)._replace(tags=0)


def _state_method(context: Context, state: Made, name: str, call: Call) -> Value:
    if name == "values":
        return sequence_of(_saved_tensor(context, state))
    if name == "items":
        return sequence_of(tuple_of([TEXT, _saved_tensor(context, state)]))
    return UNKNOWN


STATE = ObjectModel(
    method=_state_method, element=gives(TEXT), item=lambda context, state, key: _saved_tensor(context, state)
)
