"""Keep track of the faults that runs have shown, and of which rewrite is being tried for each."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from torch_migrate.observe.locating import Located, Where
from torch_migrate.transforms.observed import Fault


class Attempts:
    def __init__(self) -> None:
        self.faults: dict[Where, Fault] = {}
        self._pending: dict[str | None, Located] = {}  # For each part of the run, the fault that it last stopped at.

    def learn(self, found: Mapping[str | None, Located], was_tried: Callable[[Where], bool]) -> bool:
        """Take in where each part of the run stops now. False if that leaves nothing new to try.

        `was_tried` tells a fault for which a rewrite was made from one for which there was none left.
        """
        pending, self._pending = self._pending, {}
        for part, located in found.items():
            has_not_helped = part in pending and located.progress <= pending[part].progress
            self._pending[part] = pending[part] if has_not_helped else located
        stops = {located.where: located.fault for located in self._pending.values()}
        new = {where: fault for where, fault in stops.items() if where not in self.faults}
        failed = [where for where in stops if where not in new and was_tried(where)]
        for where in failed:
            self.faults[where] = replace(self.faults[where], attempt=(self.faults[where].attempt or 0) + 1)
        self.faults |= new
        return bool(new or failed)

    def rewritten(self) -> set[Where]:
        """The operands whose value a rewrite may have changed on purpose."""
        return {(path, operand.span) for (path, _), fault in self.faults.items() for operand in fault.operands}

    def give_up(self) -> None:
        """Make no rewrite that no run has borne out."""
        for where in (located.where for located in self._pending.values()):
            self.faults[where] = replace(self.faults[where], attempt=None)
