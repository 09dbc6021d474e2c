"""The rules, one to a file in a folder for each topic. A new file is found without being listed anywhere.

A module whose name starts with `_` holds no rule, and serves only its own topic.
"""

import importlib
import pkgutil
from functools import cache

from torch_migrate.transforms.ruleset.rule import Rule


@cache
def all_rules() -> dict[str, Rule]:
    """Every Rule defined in a module of `rules/TOPIC/`, by name."""
    found = {}
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        for value in vars(importlib.import_module(module.name)).values():
            if isinstance(value, Rule) and value.name not in found:
                value.topic = module.name.removeprefix(f"{__name__}.").partition(".")[0]
                found[value.name] = value
    return found
