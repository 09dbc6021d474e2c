"""The questions that are answered by searching text, because the files that they concern need not have been parsed.

Comments and strings count too, so each answer errs towards "yes".
"""

from __future__ import annotations

import re

from torch_migrate.transforms.project.modules import Module

_SETS_RATE = re.compile(r"""\[['"]lr['"]\]\s*[-+*/]?=(?!=)""")


class Words:
    """A module's group is the module and the files that it is joined to by imports."""

    def __init__(self, module: Module) -> None:
        self._module = module

    def in_file(self, word: str) -> bool:
        return word in self._module.parsed.text

    def count_in_file(self, word: str) -> int:
        return self._module.parsed.text.count(word)

    def in_group(self, *words: str) -> bool:
        return any(word in module.raw for module in self._group for word in words)

    def files_that_call(self, name: str) -> list[str]:
        """The paths, in the group."""
        return [module.path for module in self._group if f"{name}(" in module.raw]

    def group_sets_learning_rate(self) -> bool:
        """By hand, in an optimizer's parameter group."""
        return any(_SETS_RATE.search(module.raw) for module in self._group)

    @property
    def _group(self) -> list[Module]:
        return self._module.project.group(self._module.path)
