"""What `convert` prints."""

from __future__ import annotations

import sys
from pathlib import Path

from torch_migrate.checkpoints.conversion import Plan
from torch_migrate.checkpoints.inventory import Inventory
from torch_migrate.report.style import Console, count

_NAMES_SHOWN = 4


class ConversionReport:
    def __init__(self, *, is_dry_run: bool, is_verbose: bool) -> None:
        self.is_dry_run = is_dry_run
        self._is_detailed = is_verbose or is_dry_run
        self._out, self._errors = Console(sys.stdout), Console(sys.stderr)
        self._converted = self._current = self._unfinished = self._failed = 0

    @property
    def exit_status(self) -> int:
        if self._failed:
            return 2
        return 1 if self._unfinished or (self.is_dry_run and self._converted) else 0

    def error(self, path: Path | str, message: str | None) -> None:
        self._failed += 1
        self._errors.line(self._errors.paint(f"error: {path}: {message}", fg="red"))

    def current(self, path: Path, plan: Plan, contents: list[str], *, is_named: bool) -> None:
        self._current += 1
        if not (is_named or self._is_detailed or plan.log.left or _gpus(plan)):
            return
        where = f"; it is on {_gpus(plan)}, and --output writes a copy for the CPU" if _gpus(plan) else ""
        self._heading(path, f"current{where}")
        self._details(plan, contents)

    def converted(self, path: Path, plan: Plan, contents: list[str], *, backup: Path | None) -> None:
        self._converted += 1
        text = "would be converted" if self.is_dry_run else "converted"
        if plan.output is not None:
            text += f" to {plan.output}"
        if _gpus(plan):
            text += f"; it was on {_gpus(plan)}, and now loads on the CPU"
        if backup is not None:
            text += f"; the original is {backup.name if backup.parent == path.parent else backup}"
        self._heading(path, text)
        self._details(plan, contents)

    def summary(self) -> None:
        figures = [
            (self._converted, "to convert" if self.is_dry_run else "converted"),
            (self._current, "current"),
            (self._unfinished, "with work left"),
            (self._failed, "failed"),
        ]
        total = self._converted + self._current + self._failed
        if total == 0:
            self._out.line("No checkpoint found.")
        elif total > 1 or self._current:
            self._out.line(f"{count(total, 'file')}: " + ", ".join(f"{n:,} {what}" for n, what in figures if n) + ".")

    def _heading(self, path: Path, text: str) -> None:
        self._out.line(f"{self._out.paint(str(path), bold=True)}: {self._out.paint(text)}")

    def _details(self, plan: Plan, contents: list[str]) -> None:
        for index, line in enumerate(contents):
            self._line("" if index else "holds", line)
        for change in plan.log.changes:
            if self._is_detailed or change.startswith("only the weights"):
                self._line("change", change)
        if not plan.needs.is_plain and not plan.needs.unknown_calls:
            self._line("load", self._how_to_load(plan.needs))
        for note in plan.log.notes:
            self._line("note", note)
        for work in plan.log.left:
            self._line("left", work, colour="yellow")
        self._unfinished += bool(plan.log.left)

    def _how_to_load(self, needs: Inventory) -> str:
        if needs.obstacles:
            return f"with weights_only=False, because of {', '.join(sorted(needs.obstacles))}"
        names = sorted(needs.safe_globals, key=lambda name: (name.startswith("torch."), name))
        shown = names if self._is_detailed else names[:_NAMES_SHOWN]
        more = f" and {len(names) - len(shown)} more" if shown != names else ""
        return f"with safe_globals of {', '.join(shown)}{more}"

    def _line(self, label: str, text: str, colour: str | None = None) -> None:
        self._out.line(f"  {self._out.paint(label.ljust(6), fg=colour, dim=not colour)}  {self._out.paint(text)}")


def _gpus(plan: Plan) -> str:
    return ", ".join(sorted(plan.devices - {"cpu", "meta"}))
