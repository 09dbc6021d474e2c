"""Whether another file takes a name from a module, so that its import must stay though the module no longer uses it."""

from __future__ import annotations

import re
from collections.abc import Callable

from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.project.modules import Module


def is_needed_elsewhere(
    module: Module, analysis: Analysis, names_afterwards: Callable[[Module], set[str]], name: str
) -> bool:
    """`names_afterwards` gives the names that a file will still use after this run."""
    for other in module.project.group(module.path):
        if other is module or name not in other.raw or not other.reaches({module}):
            continue
        if module in other.imports and _takes_by_name(other, module, name):
            return True
        has_own_import = name in analysis.module_frame(other).imported
        may_star_import = other in analysis.failures or module in analysis.stars_of(other)
        if may_star_import and not has_own_import and name in names_afterwards(other):
            return True
    return False


def _takes_by_name(importer: Module, module: Module, name: str) -> bool:
    """`from module import name`, or `module.name`."""
    short = re.escape(module.stem.rpartition("/")[2])
    pattern = rf"\b{short}\.{name}\b|\b{short}[ \t]+import[ \t]+(?:\([^)]*|[^\n]*)\b{name}\b"
    return re.search(pattern, importer.raw) is not None
