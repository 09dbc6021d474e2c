"""Named tuples, data classes, and the project's subclasses of lists and dicts."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.objects import Call, Class, Instance, Made, Super
from torch_migrate.transforms.domain.values import NONE, UNKNOWN, Sort, Value, suspected, thing, tuple_of
from torch_migrate.transforms.models.library import ObjectModel
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.python import mappings, sequences

NAMED_TUPLE = "collections.namedtuple"
_DICTS = ("builtins.dict", "collections.OrderedDict", "collections.defaultdict", "collections.UserDict")
_LISTS = ("builtins.list", "builtins.set", "collections.deque", "collections.UserList", "queue.")


def make_named_tuple_class(context: Context, call: Call) -> Value:
    return context.make(NAMED_TUPLE, call)


def _make_named_tuple(context: Context, cls: Made, call: Call) -> Value:
    fields = _listed_fields(cls.node)
    if not fields:
        return suspected(context.suspicions(call.values()))
    return tuple_of(call.value(position, name) for position, name in enumerate(fields))._replace(fields=fields)


def _named_tuple_method(context: Context, cls: Made, name: str, call: Call) -> Value:
    if name != "_make":
        return UNKNOWN
    if items := context.fixed_items(call.value(0)):
        return _make_named_tuple(context, cls, Call.of(*items))
    return _make_named_tuple(context, cls, Call([], {}, starred=True, spread=context.element(call.value(0))))


def _listed_fields(definition: ast.AST) -> tuple[str, ...]:
    """They are read from the code, since a long string or a long list is not kept as a value."""
    if not isinstance(definition, ast.Call) or len(definition.args) < 2:
        return ()
    spec = definition.args[1]
    parts = spec.elts if isinstance(spec, ast.List | ast.Tuple | ast.Set) else [spec]
    words = " ".join(str(part.value) for part in parts if isinstance(part, ast.Constant))
    return tuple(words.replace(",", " ").split())


NAMED_TUPLE_CLASS = ObjectModel(call=_make_named_tuple, method=_named_tuple_method)


# The project's own classes. All that an instance holds is kept with its attributes.


def fields_of(cls: Class, is_decorated: bool) -> tuple[str, ...]:
    """The attributes that it takes as arguments without an `__init__` of its own."""
    inherited: tuple[str, ...] = ()
    for base in cls.bases:
        if isinstance(base, Made) and base.name == NAMED_TUPLE:
            inherited += _listed_fields(base.node)
        elif isinstance(base, Class):
            inherited += base.fields
    if not is_decorated and "typing.NamedTuple" not in cls.bases:
        return inherited
    targets = (line.target for line in cls.node.body if isinstance(line, ast.AnnAssign))
    return inherited + tuple(target.id for target in targets if isinstance(target, ast.Name))


def initialise(context: Context, instance: Instance, call: Call) -> None:
    """Make an instance of a class that has no `__init__` in the project."""
    for position, name in enumerate(instance.cls.fields):
        if value := call.get(position, name) or call.spread:
            context.set_attribute(thing(instance), name, value)
    if not instance.cls.fields:
        method(context, instance, "__init__", call)


def as_builtin(context: Context, instance: Instance) -> Value | None:
    """The instance as the tuple, list or dict that it is."""
    cls = instance.cls
    if cls.fields:
        return tuple_of(context.attribute(thing(instance), name) for name in cls.fields)._replace(fields=cls.fields)
    if cls.inherits(_DICTS):
        return Value(Sort.MAPPING, cells=(cls.cell,))
    if cls.inherits(_LISTS):
        return Value(Sort.SEQUENCE, cells=(cls.cell,))
    return None


def method_of_dict(context: Context, name: str, call: Call) -> Value:
    """`dict.name(self, ...)`."""
    receiver = call.value(0)
    if receiver.is_mapping:
        return mappings.method(context, receiver, name, call.rest())
    return method(context, next(iter(receiver.refs), None), name, call.rest()) or UNKNOWN


def method(context: Context, receiver: object, name: str, call: Call) -> Value | None:
    """None if the receiver is none of these."""
    if isinstance(receiver, Super):
        receiver = next(iter(receiver.instance.refs), None)
    container = as_builtin(context, receiver) if isinstance(receiver, Instance) else None
    if container is None:
        return None
    if container.is_mapping:
        return mappings.method(context, container, name, call)
    if name == "__init__":
        return sequences.method(context, container, "extend", call) if call.args else NONE
    return sequences.method(context, container, name, call)
