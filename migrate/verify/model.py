"""What goes into a verification, and what comes out."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from typing import Literal

from torch_migrate.transforms.model import Release

Device = Literal["cpu", "cuda", "imitated"]


class VerifyError(Exception):
    """The verification cannot start. The message is for the user."""


class Result(str, enum.Enum):
    EQUIVALENT = "equivalent"
    DIFFERS = "differs"
    REPAIRED = "repaired"  # "Before" crashed and "after" runs, so there are no old numbers to hold it to.
    UNKNOWN = "could not tell"
    NOT_RUN = "not run"  # Of one device only.


@dataclass(frozen=True)
class Tolerance:
    """None takes the default for the dtype."""

    rtol: float | None = None
    atol: float | None = None
    slack: float = 1.0  # Multiplies the defaults.


@dataclass(frozen=True)
class Settings:
    device: Literal["cpu", "cuda", "all"] = "all"
    tolerance: Tolerance = Tolerance()
    exact: bool = False
    release: Release | None = None  # --from
    steps: int | None = None
    timeout: float = 300.0  # Seconds for each run.
    memory: int = 8 << 30  # Bytes for each run.
    output: int = 32 << 20  # Bytes that each run may print.
    python: str | None = None
    legacy_python: str | None = None


@dataclass(frozen=True)
class Place:
    path: str
    line: int  # From 1, within the cell if there is one.
    source: str
    cell: int | None = None  # From 1, among a notebook's cells of every type.

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.cell is None else f"{self.path}:cell {self.cell}:{self.line}"


@dataclass(frozen=True)
class Mismatch:
    """How two values differ."""

    reason: str
    before: str = ""
    after: str = ""
    path: str = ""  # The way into the value, such as `[2].weight`.
    index: tuple[int, ...] | None = None  # Of the element with the largest error.
    error: float | None = None


@dataclass(frozen=True)
class Divergence:
    what: str  # loss, gradient, parameter, output, result, variable, repeat or placement.
    step: int  # The number of backward calls so far; in a test, since it began.
    name: str
    mismatch: Mismatch
    before: Place | None = None
    after: Place | None = None
    part: str | None = None  # The test or the cell. None for a script, and for a notebook's final variables.


@dataclass(frozen=True)
class Failure:
    """Why one side did not finish."""

    side: str
    message: str
    place: Place | None = None
    part: str | None = None  # The test or the cell.


@dataclass(frozen=True)
class DeviceVerdict:
    device: Device
    result: Result
    reason: str = ""
    divergence: Divergence | None = None
    failures: list[Failure] = field(default_factory=list)
    compared: dict[str, int] = field(default_factory=dict)  # How many, by `Divergence.what`; also of `test`.
    losses_before: list[float] = field(default_factory=list)
    losses_after: list[float] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    losses_agree: bool | None = None  # Whatever else differs. None if no loss was compared.
    differing_parts: list[str] = field(default_factory=list)  # The tests or cells that differ, the first one first.
    uncompared_parts: list[str] = field(default_factory=list)  # Tests that "after" ran with nothing to hold them to.


@dataclass(frozen=True)
class Edit:
    place: Place  # In "after": the first line of a statement that changed, or the line that follows what was removed.
    reached: bool


@dataclass(frozen=True)
class Verdict:
    result: Result
    devices: list[DeviceVerdict]
    before: str  # What ran, and on what.
    after: str
    diff: str = ""
    notes: list[str] = field(default_factory=list)
    not_reached: list[Place] = field(default_factory=list)  # Changed statements that never ran, if "after" finished.
    edits: list[Edit] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        return {Result.EQUIVALENT: 0, Result.DIFFERS: 1}.get(self.result, 2)

    @property
    def divergence(self) -> Divergence | None:
        found = (d.divergence for d in self.devices if d.result is Result.DIFFERS and d.divergence)
        return next(found, None)
