"""Finds which of torch's layers a module is, or derives from, and upgrades it as one."""

from __future__ import annotations

import re

from torch_migrate.checkpoints.layers import norms, vision
from torch_migrate.checkpoints.layers.layer import Layer
from torch_migrate.checkpoints.layers.table import GAINED_SINCE_1_6, KINDS, Kind
from torch_migrate.checkpoints.log import Log
from torch_migrate.checkpoints.modules import HOOK_TABLES, Ancestry, Module
from torch_migrate.checkpoints.nodes import Global, Object, Table

_PLAIN_BASES = {"Module", "Container", "Sequential", "ModuleList", "ModuleDict", "object"}


def upgrade(module: Module, ancestry: Ancestry, log: Log) -> None:
    kind, base = _recognise(module, ancestry)
    layer = Layer(
        **vars(module),
        log=log,
        base=base,
        is_before_1_0=not module.has("_state_dict_hooks"),
        is_before_1_3=module.has("_backend"),
    )
    if kind is not None:
        _upgrade_kind(layer, kind)
    vision.upgrade(layer)
    norms.hooks(layer)
    _upgrade_base(layer)


def _upgrade_kind(layer: Layer, kind: Kind) -> None:
    if kind.upgrade is not None:
        kind.upgrade(layer)
    if layer.base is not None and not layer.has("_non_persistent_buffers_set"):
        for name in kind.gained.keys() & GAINED_SINCE_1_6:
            layer.check_own(name, kind.gained[name])
    layer.add(**kind.gained)


def _recognise(module: Module, ancestry: Ancestry) -> tuple[Kind | None, str | None]:
    if module.is_torchs:
        return _named(module.name), module.name
    if module.has("_state_dict_pre_hooks"):  # Saved by torch 2, or converted already.
        return None, None
    roots = ancestry.roots(module.node.path)
    for root in roots or ():
        kind = _named(root)
        if kind is not None and _may_derive(module, kind):
            return kind, root
    if roots is not None and _PLAIN_BASES.issuperset(roots):
        return None, None
    return next((kind for kind in KINDS if _has_signs(module, kind)), None), None


def _has_signs(module: Module, kind: Kind) -> bool:
    if kind.signs is None or not module.has(*kind.signs.split()):
        return False
    return not module.has("_state_dict_hooks") or module.has(*kind.later_signs.split())


def _named(name: str) -> Kind | None:
    return next((kind for kind in KINDS if re.fullmatch(kind.classes, name)), None)


def _may_derive(module: Module, kind: Kind) -> bool:
    """A base may be the user's own class of the same name. Every release had at least the first sign."""
    return kind.signs is None or kind.classes.endswith("Loss") or module.has(kind.signs.split()[0])


def _upgrade_base(layer: Layer) -> None:
    backend = layer.attributes.get("_backend")
    if isinstance(backend, Object) and backend.path.startswith("torch.nn.backends."):
        del layer.attributes["_backend"]
        layer.log.change("modules lose _backend")
    # Module.__setstate__ adds these, so their lack does not make a file old. But a class may have its own __setstate__.
    for name in HOOK_TABLES:
        layer.attributes.setdefault(name, Table())
    layer.attributes.setdefault("_non_persistent_buffers_set", Object(Global("builtins", "set"), ([],)))
    layer.attributes.setdefault("_is_full_backward_hook", None)
