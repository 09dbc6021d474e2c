"""A pickled `nn.Module`, and what its class derives from."""

from __future__ import annotations

import ast
import re
import textwrap
import warnings
from dataclasses import dataclass
from typing import Any

from torch_migrate.checkpoints.nodes import Global, Object
from torch_migrate.transforms.project.strings import last_name

HOOK_TABLES = """_backward_hooks _backward_pre_hooks _forward_hooks _forward_hooks_with_kwargs
_forward_hooks_always_called _forward_pre_hooks _forward_pre_hooks_with_kwargs _state_dict_hooks _state_dict_pre_hooks
_load_state_dict_pre_hooks _load_state_dict_post_hooks""".split()
_GROUPS = ("_parameters", "_buffers", "_modules")
# Only the header is parsed, since the body may be Python 2.
_CLASS_HEADER = re.compile(r"^[ \t]*class\s+\w+\s*(\([^:]{0,1000}\))?\s*:", re.MULTILINE)


@dataclass
class Module:
    node: Object
    attributes: dict[Any, Any]
    parameters: dict[Any, Any]
    buffers: dict[Any, Any]
    children: dict[Any, Any]

    @classmethod
    def of(cls, node: Any) -> Module | None:
        if not isinstance(node, Object) or not isinstance(node.maker, Global):
            return None
        groups = [node.attributes.get(name) for name in _GROUPS]
        tables = [group for group in groups if isinstance(group, dict)]
        return cls(node, node.attributes, *tables) if len(tables) == len(_GROUPS) else None

    @property
    def name(self) -> str:
        """That of its class."""
        return self.node.path.rpartition(".")[2]

    @property
    def is_torchs(self) -> bool:
        return self.node.path.startswith(("torch.nn.modules.", "torch.nn.parallel."))

    def has(self, *names: str) -> bool:
        groups = (self.attributes, self.parameters, self.buffers, self.children)
        return all(any(name in group for group in groups) for name in names)

    def get(self, name: str, default: Any = None) -> Any:
        """What `getattr` would give, were there no class."""
        for group in (self.attributes, self.parameters, self.buffers, self.children):
            if name in group:
                return group[name]
        return default


class Ancestry:
    """What the source in a file says of the bases of its classes."""

    def __init__(self, sources: dict[Global, str]) -> None:
        self._bases = {cls.path: _bases(source) for cls, source in sources.items() if not cls.path.startswith("torch.")}
        self._paths = {path.rpartition(".")[2]: path for path in self._bases}

    def roots(self, path: str) -> list[str] | None:
        """The bare names of the class's nearest bases whose source is not in the file; None if its own is not."""
        if self._bases.get(path) is None:
            return None
        roots, pending, seen = [], [path], {path}
        while pending:
            for base in self._bases[pending.pop()] or []:
                known = self._paths.get(base)
                if known is None or known in seen or self._bases[known] is None:
                    roots.append(base)
                else:
                    seen.add(known)
                    pending.append(known)
        return roots


def _bases(source: str) -> list[str] | None:
    header = _CLASS_HEADER.search(source)
    if header is None:
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            definition = ast.parse(textwrap.dedent(header[0]) + " pass").body[0]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    assert isinstance(definition, ast.ClassDef)
    return [last_name(base) or "?" for base in definition.bases]
