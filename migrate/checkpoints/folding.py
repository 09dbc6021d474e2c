"""Turns the calls with which pickle spells tensors, bytes and ordered dicts into the nodes that stand for them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from torch_migrate.checkpoints.nodes import STORAGE_TYPES, Array, Global, Object, Storage, Table, Tensor, Unreadable

_PARAMETER = "torch.nn.parameter.Parameter"
_VARIABLE = "torch.autograd.variable.Variable"
_ARRAY_MAKERS = {f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("_reconstruct", "scalar")}
_DILL_TYPES = ("set", "frozenset", "dict", "list", "tuple", "int", "float", "str", "bytes", "bool", "object")
_MAX_RANK = 64  # That of torch's own kernels.
_MAX_KEY_PARTS = 1000  # Hashing a tuple visits every path through it, by recursion in C.


def made(maker: Any, args: Any, *, is_call: bool) -> Any:
    """The node for `maker(*args)`, or for `maker.__new__(maker, *args)`."""
    if not isinstance(args, tuple) or not isinstance(maker, Global | Object):
        raise Unreadable("damaged: its pickle calls what cannot be called")
    path = maker.path if isinstance(maker, Global) else ""
    if tensor := _tensor(path, args):
        return tensor
    if path.startswith("dill.") and (reference := _dill_reference(path.rpartition(".")[2], args)):
        return reference
    if path in _ARRAY_MAKERS:
        return Array(maker, args, is_call)
    match path, args:
        case "_codecs.encode", (str(text), "latin1"):
            return text.encode("latin1")
        case "_codecs.encode", (bytes(data), "latin1"):  # A large one is encoded as it is read.
            return data
        case "builtins.bytes", ():
            return b""
        case "builtins.bytearray", (str(text), "latin-1"):
            return Object(maker, (text.encode("latin1"),))
        case "builtins.set", (list(members),):
            check_keys(members)
        case "builtins.getattr", (Global(module="torch._C", name="_VariableFunctions"), str(name)) if (
            name.isidentifier()
        ):
            return Global("torch", name)  # As `torch.tanh` was saved until 1.4.
        case "copyreg.__newobj__", (Global() as cls, *rest):
            return made(cls, tuple(rest), is_call=False)
        case "copyreg._reconstructor", (Global() as cls, Global(module="builtins", name="object"), None):
            return made(cls, (), is_call=False)
        case ("collections.OrderedDict", ()) | ("collections.defaultdict", () | (_,)):
            return Table(maker, args)  # type: ignore[arg-type]
        case "collections.OrderedDict", (list(pairs),):  # As Python 2 wrote it.
            return filled(Table(), [part for key, value in pairs for part in (key, value)])
        case "collections.defaultdict", (factory, dict(items)):  # As `pickling` writes it.
            table = Table(maker, (factory,))  # type: ignore[arg-type]
            table.update(items)
            table.is_made_whole = True
            return table
    return Object(maker, args, is_call)


def _dill_reference(function: str, args: tuple[Any, ...]) -> Global | None:
    """dill has calls of its own for built-in types and functions."""
    match function, args:
        case "_load_type", (str(name),) if name in _DILL_TYPES:
            return Global("builtins", name)
        case "_get_attr", (Object(maker=Global(name="_import_module"), args=(str(module),)), str(name)):
            if all(part.isidentifier() for part in [*module.split("."), name]):
                return Global(module.replace("__builtin__", "builtins"), name)
    return None


def filled(target: Any, keys_and_values: list[Any]) -> Any:
    items = target.items if isinstance(target, Object) else target
    if not isinstance(items, dict):
        raise Unreadable("damaged: its pickle sets an item of what has none")
    check_keys(keys_and_values[::2])
    for key, value in zip(keys_and_values[::2], keys_and_values[1::2], strict=True):
        if key in items:
            raise Unreadable("a dict in it has one key twice, as Python 2 allowed for a str and the same unicode")
        items[key] = value
    return target


def check_keys(keys: list[Any]) -> None:
    for key in keys:
        pending, parts = [key], 0
        while pending:
            current = pending.pop()
            if isinstance(current, tuple):
                parts += len(current)
                pending += current
            if parts > _MAX_KEY_PARTS:
                raise Unreadable(f"a dict or a set in it has a key of more than {_MAX_KEY_PARTS} parts")


def set_state(target: Any, state: Any) -> None:
    if isinstance(target, Tensor):
        _set_tensor_state(target, state)
    elif isinstance(target, Object | Table) and target.state is None:
        target.state = state
    else:  # On a class or a function, that would change it for the whole process.
        raise Unreadable("its pickle sets the state of something that torch.save gives none")


def storage_kind(cls: Any) -> str:
    kind = cls.name.removesuffix("Storage") if isinstance(cls, Global) else ""
    if kind not in STORAGE_TYPES:
        raise Unreadable("it holds a storage of an unknown type")
    return kind


def view(storage: Storage, offset: Any, shape: Any, stride: Any) -> Tensor:
    """A tensor that is sure to lie within its storage."""
    if isinstance(shape, Object) and shape.path == "torch.Size":
        (shape,) = shape.args
    numbers = (offset, *shape, *stride)
    if len(shape) != len(stride) or len(shape) > _MAX_RANK or not all(map(is_size, numbers)):
        raise Unreadable("damaged: a tensor has an impossible shape")
    last = offset + sum((length - 1) * step for length, step in zip(shape, stride, strict=True))
    has_elements = all(shape) if shape else storage.count > 0
    if has_elements and last >= storage.count:
        raise Unreadable("damaged: a tensor is larger than its storage")
    return Tensor(storage.base or storage, storage.start + offset, tuple(shape), tuple(stride))


def is_size(value: Any) -> bool:
    return isinstance(value, int) and 0 <= value < 2**63


def _tensor(path: str, args: tuple[Any, ...]) -> Tensor | None:
    match path, args:
        case "torch._utils._rebuild_tensor", (Storage() as storage, offset, shape, stride):
            return replace(view(storage, offset, shape, stride), is_before_0_4=True)
        case "torch._utils._rebuild_tensor_v2", (Storage() as storage, offset, shape, stride, grad, hooks, *flags):
            tensor = replace(view(storage, offset, shape, stride), requires_grad=bool(grad), hooks=_table(hooks))
            tensor.flags = _table(flags[0]) if flags else None
            return tensor
        case "torch._utils._rebuild_parameter", (Tensor() as data, grad, hooks):
            return replace(data, role="parameter", requires_grad=bool(grad), hooks=_table(hooks))
        case _, (Tensor() as data, *grad) if path == _PARAMETER:
            return replace(data, role="parameter", requires_grad=all(grad))
        case _, (Tensor() as data,) if path == _VARIABLE:
            return replace(data, role="variable")
        case _, () if path in (_PARAMETER, _VARIABLE):  # The earliest releases gave the data with the state.
            return Tensor(Storage("Float", 0), 0, (0,), (1,), role="parameter" if path == _PARAMETER else "variable")
        case _, () if _tensor_class_kind(path):
            return Tensor(Storage(_tensor_class_kind(path), 0), 0, (), (), is_before_0_4=True)
    return None


def _tensor_class_kind(path: str) -> str:
    kind = path.removeprefix("torch.").removeprefix("cuda.").removesuffix("Tensor")
    return kind if path.startswith("torch.") and path.endswith("Tensor") and kind in STORAGE_TYPES else ""


def _set_tensor_state(tensor: Tensor, state: Any) -> None:
    match state:
        case (grad, _, hooks):
            tensor.requires_grad, tensor.hooks = bool(grad), _table(hooks)
        case (Storage() as storage, offset, shape, stride):
            vars(tensor).update(vars(view(storage, offset, shape, stride)), is_before_0_4=True)
        case (Tensor() as data, _, hooks, grad, _):
            vars(tensor).update(vars(data), role=tensor.role, requires_grad=bool(grad), hooks=_table(hooks))
        case _:
            raise Unreadable("damaged: a tensor has a state that no release wrote")


def _table(value: Any) -> dict[Any, Any] | None:
    if value is not None and not isinstance(value, dict):
        raise Unreadable("damaged: a tensor has a state that no release wrote")
    return value
