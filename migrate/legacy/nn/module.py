"""Module and the containers.

Module derives from today's, so that tools recognise it; whatever touches a tensor is replaced. A library's layer is
adopted when it becomes a child.
"""

from __future__ import annotations

import itertools
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from torch_migrate.legacy.dispatch import Call, Inputs
from torch_migrate.legacy.errors import NotModelled, refuse
from torch_migrate.legacy.nn import functional
from torch_migrate.legacy.nn.adoption import adopt, as_old
from torch_migrate.legacy.values import Parameter, Tensor, Value, Variable, gradient

_Today: Any = torch.nn.Module


class _Backend:
    """`module._backend`. Only its embedding lookup was in common use."""

    class Embedding:
        apply = staticmethod(functional.lookup)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        refuse(f"_backend.{name}")


class _Absent:
    """Hides a method that came later: old code probes for such names, and uses them for its own attributes."""

    def __get__(self, instance: object, owner: type) -> Any:
        raise AttributeError


def clear_gradients(parameters: Iterable[Variable]) -> None:
    """Zeros, never None. A gradient with a history was replaced, not overwritten."""
    for parameter in parameters:
        if parameter.grad is not None and parameter.grad.volatile:
            parameter.grad.data.zero_()
        elif parameter.grad is not None:
            parameter.grad = Variable(parameter.grad.data.clone().zero_())


def _addindent(s_: str, numSpaces: int) -> str:
    """Indent every line but the first. Programs imported it for their own summaries of a model."""
    return s_.replace("\n", "\n" + " " * numSpaces)


class Module(_Today):  # type: ignore[misc]
    _backend = _Backend()
    to = to_empty = requires_grad_ = buffers = named_buffers = bfloat16 = compile = xpu = ipu = mtia = _Absent()

    def __call__(self, *args: Any, **named: Any) -> Any:
        for hook in list(self._forward_pre_hooks.values()):
            hook(self, args)
        result = self.forward(*args, **named)
        for hook in list(self._forward_hooks.values()):
            if hook(self, args, result) is not None:
                raise RuntimeError(f"forward hooks should never return any values, but {hook!r} didn't return None")
        for hook in self._backward_hooks.values():
            self._hook_last_operation(result, hook)
        return result

    def _hook_last_operation(self, result: Any, hook: Call) -> None:
        while not isinstance(result, Variable):
            result = next(iter(result.values())) if isinstance(result, dict) else result[0]

        def on_gradients(inputs: Any, outputs: Any) -> Any:
            return Inputs().unwrap(hook(self, tuple(map(gradient, inputs)), tuple(map(gradient, outputs))))

        if result.grad_fn is not None:
            result.grad_fn.register_hook(on_gradients)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if any(isinstance(value, torch.nn.Parameter) for value in state.get("_parameters", {}).values()):
            raise NotModelled("loading a whole module that a later release saved is not modelled")
        super().__setstate__(state)

    def __setattr__(self, name: str, value: Any) -> None:
        fields: Any = vars(self)
        if isinstance(value, Parameter | _Today):
            if "_parameters" not in fields:
                raise AttributeError("cannot assign parameters or modules before Module.__init__() call")
            home = self._parameters if isinstance(value, Parameter) else self._modules
            for other in (fields, self._parameters, self._buffers, self._modules):
                if other is not home:
                    other.pop(name, None)
            home[name] = adopt(value)
            return
        for group, kind in (("_parameters", Parameter), ("_modules", Module), ("_buffers", Tensor)):
            if name in fields.get(group, ()):
                if value is not None and not isinstance(value, kind):
                    raise TypeError(f"cannot assign {type(value).__name__!r} as {name!r} ({kind.__name__} expected)")
                fields[group][name] = value
                return
        object.__setattr__(self, name, value)

    def _register(self, group: dict[str, Any], name: str, value: Any) -> None:
        if hasattr(self, name) and name not in group:
            raise KeyError(f"attribute {name!r} already exists")
        group[name] = value

    def register_buffer(self, name: str, tensor: Any) -> None:
        self._register(self._buffers, name, as_old(tensor))

    def register_parameter(self, name: str, param: Any) -> None:
        if param is not None and not isinstance(param, Parameter):
            raise TypeError(f"cannot assign {type(param).__name__!r} object to parameter {name!r}")
        self._register(self._parameters, name, param)

    def add_module(self, name: str, module: Any) -> None:
        if module is not None and not isinstance(module, _Today):
            raise TypeError(f"{type(module).__name__} is not a Module subclass")
        self._register(self._modules, name, adopt(module))

    def named_parameters(self, memo: set[Any] | None = None, prefix: str = "") -> Iterator[tuple[str, Any]]:
        """Each child is asked, so one that overrides this method decides what its parents see."""
        memo, start = set() if memo is None else memo, f"{prefix}." if prefix else ""
        for name, parameter in list(self._parameters.items()):
            if parameter is not None and parameter not in memo:
                memo.add(parameter)
                yield start + name, parameter
        for name, child in self.named_children():
            yield from child.named_parameters(memo, start + name)

    def parameters(self) -> Iterator[Any]:
        return (parameter for _, parameter in self.named_parameters())

    def _all_buffers(self) -> Iterator[Any]:
        return (x for module in self.modules() for x in module._buffers.values() if x is not None)

    def state_dict(self, destination: Any = None, prefix: str = "", keep_vars: bool = False) -> Any:
        state = OrderedDict() if destination is None else destination
        for name, value in itertools.chain(self._parameters.items(), self._buffers.items()):
            if value is not None:
                state[prefix + name] = value.data if name in self._parameters and not keep_vars else value
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(state, f"{prefix}{name}.", keep_vars=keep_vars)
        return state

    def load_state_dict(self, state_dict: Any, strict: bool = True) -> None:
        own = self.state_dict()
        for name, value in state_dict.items():
            if name in own:
                own[name].copy_(value.data if isinstance(value, Parameter) else value)
            elif strict:
                raise KeyError(f'unexpected key "{name}" in state_dict')
        if strict and set(own) - set(state_dict):
            raise KeyError(f'missing keys in state_dict: "{set(own) - set(state_dict)}"')

    def _apply(self, fn: Call) -> Any:
        for child in self.children():
            child._apply(fn)
        for parameter in self._parameters.values():
            if parameter is not None:
                found = parameter.grad
                parameter.data = fn(parameter.data)
                if found is not None:
                    found.data = fn(found.data)
        for name, buffer in self._buffers.items():
            if buffer is not None:
                self._buffers[name] = fn(buffer)
        return self

    def cuda(self, device: int | None = None) -> Any:
        return self._apply(lambda t: t.cuda(device))

    def type(self, dst_type: Any) -> Any:
        return self._apply(lambda t: t.type(dst_type))

    def float(self) -> Any:
        return self._apply(lambda t: t.float())

    def double(self) -> Any:
        return self._apply(lambda t: t.double())

    def half(self) -> Any:
        return self._apply(lambda t: t.half())

    def train(self, mode: Any = True) -> Any:
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def zero_grad(self) -> None:
        clear_gradients(self.parameters())


class Container(Module):
    def __init__(self, **modules: Module) -> None:
        super().__init__()
        for name, module in modules.items():
            self.add_module(name, module)


class _Items(Module):
    """A module that is also a sequence: of its children, unless `_items` says otherwise."""

    def _items(self) -> dict[str, Any]:
        return self._modules  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return len(self._items())

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._items().values()))

    def __getitem__(self, idx: int) -> Any:
        if isinstance(idx, slice):
            raise TypeError(f"a {self.__class__.__name__} cannot be sliced")
        return list(self._items().values())[idx]


class Sequential(_Items):
    def __init__(self, *args: Any) -> None:
        super().__init__()
        named = len(args) == 1 and isinstance(args[0], OrderedDict)
        for name, module in args[0].items() if named else enumerate(args):
            self.add_module(str(name), module)

    def forward(self, input: Any) -> Any:
        for module in self._modules.values():
            input = module(input)
        return input


class _List(_Items):
    def __setitem__(self, idx: int, item: Any) -> None:
        setattr(self, str(idx), item)

    def append(self, item: Any) -> Any:
        (self.register_parameter if isinstance(self, ParameterList) else self.add_module)(str(len(self)), item)
        return self

    def extend(self, items: Iterable[Any]) -> Any:
        for item in items:
            self.append(item)
        return self

    __iadd__ = extend


class ModuleList(_List):
    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        self.extend(() if modules is None else modules)


class ParameterList(_List):
    def __init__(self, parameters: Iterable[Parameter] | None = None) -> None:
        super().__init__()
        self.extend(() if parameters is None else parameters)

    def _items(self) -> dict[str, Any]:
        return self._parameters  # type: ignore[no-any-return]


def _on_gpu(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_on_gpu, value))
    return value.cuda() if isinstance(value, Value) else value


def data_parallel(
    module: Any, inputs: Any, device_ids: Any = None, output_device: Any = None, dim: int = 0, module_kwargs: Any = None
) -> Any:
    """The whole batch runs on one device."""
    named = {key: _on_gpu(value) for key, value in (module_kwargs or {}).items()}
    return module(*_on_gpu(inputs if isinstance(inputs, tuple) else (inputs,)), **named)


class DataParallel(Module):
    def __init__(self, module: Module, device_ids: Any = None, output_device: Any = None, dim: int = 0) -> None:
        super().__init__()
        self.module, self.device_ids, self.output_device, self.dim = module.cuda(), device_ids, output_device, dim

    def forward(self, *inputs: Any, **named: Any) -> Any:
        return data_parallel(self.module, inputs, module_kwargs=named)
