"""Finds the weights in a checkpoint, for --state-dict."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from typing import Any

from torch_migrate.checkpoints import optimizers
from torch_migrate.checkpoints.log import Log
from torch_migrate.checkpoints.modules import Module
from torch_migrate.checkpoints.nodes import Array, Object, Places, Table, Tensor, Unreadable, children, walk

_MAX_NAMES = 100_000_000  # Characters in all the keys. Only modules that hold themselves come to more.


def extract(root: Any, log: Log, *, is_flat: bool) -> dict[Any, Any]:
    """The state dict of its one model; or of each, under its place or, if `is_flat`, with that as a prefix."""
    models = _models(root)
    if not models:
        raise Unreadable("it holds no model and no state dict")
    places = Places(root)
    found = {places.of(node): weights for node, weights in models}
    if any(all(key.startswith("module.") for key in weights) for weights in found.values()):
        log.note("the keys start with `module.`, as a DataParallel's do: load them into one, or strip that")
    if len(found) == 1:
        ((place, weights),) = found.items()
        if weights is not root:
            log.change(f"only the weights of `{place}` are kept" if place else "only the weights are kept")
        return weights
    if is_flat or found != root:
        log.change(f"only the weights of {', '.join(f'`{place}`' for place in found)} are kept, each under its name")
    if is_flat:
        return {f"{place}.{key}": tensor for place, weights in found.items() for key, tensor in weights.items()}
    return dict(found)


def _models(root: Any) -> list[tuple[Any, dict[str, Any]]]:
    """The outermost modules and state dicts, each with its weights. A loss that has only buffers is no model."""
    models: list[tuple[Any, dict[str, Any]]] = []
    others: list[tuple[Any, dict[str, Any]]] = []
    pending, seen = deque([root]), {id(root)}
    while pending:
        node = pending.popleft()
        if module := Module.of(node):
            weights = _state_dict(module)
            has_parameters = any(isinstance(part, Tensor) and part.role == "parameter" for part in walk(node))
            (models if has_parameters else others).append((node, weights))
        elif _is_state_dict(node):
            models.append((node, node))
        elif not optimizers.groups_of(node) and not _is_tensor(node) and not isinstance(node, Array):
            for _, child in children(node):
                if id(child) not in seen:
                    seen.add(id(child))
                    pending.append(child)
    if isinstance(root, dict):
        others.append((root, {key: value for key, value in root.items() if isinstance(key, str) and _is_tensor(value)}))
    return [model for model in models if model[1]] or [model for model in others if model[1]]


def _is_tensor(value: Any) -> bool:
    """Sparse and quantized ones, and those of the newest dtypes, are left as calls."""
    return isinstance(value, Tensor) or (isinstance(value, Object) and value.path.startswith("torch._utils._rebuild_"))


def _is_state_dict(node: Any) -> bool:
    if not isinstance(node, dict) or not node:
        return False
    return all(isinstance(key, str) and _is_tensor(value) for key, value in node.items())


def _state_dict(root: Module) -> Table:
    """What `state_dict()` gives, unless a class overrides it."""
    weights = Table()
    detached: dict[Tensor, Tensor] = {}
    pending = [("", root)]
    budget = _MAX_NAMES
    while pending:
        prefix, module = pending.pop()
        budget -= (len(prefix) + 100) * (1 + len(module.parameters) + len(module.buffers) + len(module.children))
        if budget < 0:
            raise Unreadable("its modules hold one another without end")
        passing = _passing_buffers(module)
        for name, value in [*module.parameters.items(), *module.buffers.items()]:
            if isinstance(value, Tensor):
                value = detached.setdefault(value, replace(value, role="tensor", requires_grad=False, hooks=None))
            if _is_tensor(value) and name not in passing:
                weights[f"{prefix}{name}"] = value
        for name, node in reversed(module.children.items()):
            if child := Module.of(node):
                pending.append((f"{prefix}{name}.", child))
    return weights


def _passing_buffers(module: Module) -> list[Any]:
    match module.attributes.get("_non_persistent_buffers_set"):
        case Object(args=(list(names),)):
            return names
    return []
