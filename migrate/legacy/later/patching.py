"""Put reversals in place, so that only the callers in their scope meet them."""

from __future__ import annotations

import functools
import inspect
import pkgutil
import sys
import types
from collections.abc import Sequence
from typing import Any

import torch
from torch.jit import _builtins as script_builtins

from torch_migrate.legacy.later import callers
from torch_migrate.legacy.later.table import Call, Kind, Reversal, Scope


def _switch(today: Call, old: Call, applies: Scope) -> Call:
    caller = sys._getframe

    @functools.wraps(today)
    def switch(*args: Any, **named: Any) -> Any:
        return old(*args, **named) if applies(caller(1)) else today(*args, **named)

    return switch


class _BuiltinSwitch:
    """Like the builtin that it stands for, it does not become a method when a class keeps it."""

    def __init__(self, today: Call, old: Call, applies: Scope, module: str, name: str) -> None:
        self._today, self._old, self._applies = today, old, applies
        self.__module__, self.__name__, self.__doc__, self.__wrapped__ = module, name, today.__doc__, today
        vars(self)["__qualname__"] = name

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        return self._old(*args, **named) if self._applies(sys._getframe(1)) else self._today(*args, **named)

    def __reduce__(self) -> str:
        return self.__name__


class _RemovedAttribute:
    """An attribute of a class that only old code finds, so that a library's `hasattr` is not misled."""

    def __init__(self, name: str, value: Any) -> None:
        self._name, self._value = name, value

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if not callers.through_torch(sys._getframe(1)):
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self._name!r}")
        return self._value.__get__(instance, owner) if hasattr(self._value, "__get__") else self._value


@functools.cache
def _removed_names(module: types.ModuleType) -> dict[str, Any]:
    """The same for a module. Whatever is put in the result, old code finds there."""
    names: dict[str, Any] = {}
    fallback = vars(module).get("__getattr__")

    def __getattr__(name: str) -> Any:
        if name in names and callers.through_torch(sys._getframe(1)):
            return names[name]
        if fallback is None:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return fallback(name)

    vars(module)["__getattr__"] = __getattr__
    return names


def _replace(owner: Any, name: str, old: Call, scope: Scope) -> None:
    today = getattr(owner, name)
    if isinstance(owner, type):
        setattr(owner, name, _switch(today, old, scope))
        return
    switch: Any
    if inspect.isfunction(today) and not (owner is torch and hasattr(torch._C._VariableFunctions, name)):
        switch = _switch(today, old, scope)
        switch.__prepare_scriptable__ = lambda: today  # A library's TorchScript compiles today's function.
    else:
        switch = _BuiltinSwitch(today, old, scope, owner.__name__, name)
    scripts: Any = script_builtins
    if operator := scripts._find_builtin(today):
        scripts._register_builtin(switch, operator)
    vars(owner)[name] = switch


def _usual_scope(owner: Any) -> Scope:
    """torch is written in tensor operations, and means today's by them. Its layers only pass a call on."""
    return callers.directly if owner is torch or owner is torch.Tensor else callers.through_torch


def locate(target: str) -> tuple[Any, str]:
    path, _, name = target.rpartition(".")
    return sys.modules.get(path) or pkgutil.resolve_name(path), name


def _change(target: str, reversals: Sequence[Reversal]) -> None:
    owner, name = locate(target)
    if not callable(getattr(owner, name, None)):  # `operations` names a function for every method, and some have none.
        return
    for scope in dict.fromkeys(reversal.scope for reversal in reversals):
        old = getattr(owner, name)
        for reversal in reversals:
            if reversal.scope is scope:
                old = functools.partial(reversal.old, old)
        _replace(owner, name, old, scope or _usual_scope(owner))


def _restore(target: str, value: Any) -> None:
    owner, name = locate(target)
    if callable(vars(owner).get(name)):  # A stub that raises.
        _replace(owner, name, value, _usual_scope(owner))
    elif isinstance(owner, type):
        setattr(owner, name, _RemovedAttribute(name, value))
    else:
        _removed_names(owner)[name] = value


def apply(reversals: Sequence[Reversal]) -> None:
    changes: dict[str, list[Reversal]] = {}
    for reversal in reversals:
        if reversal.kind is Kind.SETTING:
            reversal.old()
        for target in reversal.targets:
            if reversal.kind is Kind.REMOVED:
                _restore(target, reversal.old)
            else:
                changes.setdefault(target, []).append(reversal)
    for target, stacked in changes.items():
        _change(target, stacked)
