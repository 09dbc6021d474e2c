"""Run programs, each in a fresh copy of its folder, and leave nothing behind."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch_migrate.transforms.model import Release
from torch_migrate.verify import reach
from torch_migrate.verify.model import Device, Settings
from torch_migrate.verify.runner import Server
from torch_migrate.verify.trace import Job, Trace
from torch_migrate.verify.workspace import Program


@dataclass(frozen=True, eq=False)
class Side:
    name: str  # before or after.
    program: Program
    server: Server
    release: Release | None = None  # The one whose built-in semantics it runs under. None is the interpreter's own.
    changes: list[reach.Change] = field(default_factory=list)  # It is recorded whether each of these runs.
    probes: dict[str, Any] | None = None  # Its code has probes in it, and this says what they do: see worker/probes.py.
    is_nudged: bool = False  # Its parameters are rounded differently after each step: see drift.py.


def _remove(folder: Path) -> None:
    """Also what the user's code made read-only."""
    for parent, folders, _ in os.walk(folder):
        for path in (Path(parent, name) for name in folders):
            with contextlib.suppress(OSError):
                if not path.is_symlink():
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def _rounds(sides: list[Side], device: Device) -> list[list[Side]]:
    """Sides that share an interpreter run at the same time, except on a GPU, whose memory may hold only one."""
    if device == "cuda":
        return [[side] for side in sides]
    servers = dict.fromkeys(side.server for side in sides)
    return [[side for side in sides if side.server is server] for server in servers]


def _may_have_collided(traces: list[Trace]) -> bool:
    """Runs at the same time share the ports, and the folders outside their copies. One has an error about those."""

    def errors(trace: Trace) -> set[str | None]:
        endings = [*trace.events("outcome"), trace.end]
        return {event["part"] for event in endings if "[Errno " in event.get("message", "")}

    return any(errors(trace) != errors(traces[0]) for trace in traces[1:])


class Bench:
    """One server for each interpreter. Traces can be read until `clear` or `close`."""

    def __init__(self) -> None:
        self._servers: dict[str, Server] = {}
        self._runs: list[Path] = []
        self.runs = 0  # How many it has started.
        self._traces: dict[tuple[Side, Device], Trace] = {}

    def server(self, python: str | None = None) -> Server:
        python = python or sys.executable
        if python not in self._servers:
            scratch = Path(tempfile.mkdtemp(prefix="torch-migrate-verify-")).resolve()
            try:
                self._servers[python] = Server(python, scratch)
            except BaseException:
                _remove(scratch)
                raise
        return self._servers[python]

    def _job(self, side: Side, device: Device) -> Job:
        self.runs += 1
        self._runs.append(Path(tempfile.mkdtemp(prefix="run-", dir=side.server.scratch)))
        program, root = side.program, self._runs[-1] / "project"
        program.copy_to(root)
        script = program.script and root / program.script
        return Job(
            side=side.name,
            root=root,
            original=program.folder,
            start=root / program.start,
            home=root / program.home,
            script=script,
            module=program.module,
            arguments=program.arguments,
            device=device,
            release=side.release,
            watched=reach.watched(side.changes),
            probes=side.probes,
            is_nudged=side.is_nudged,
        )

    def run(self, sides: list[Side], device: Device, settings: Settings) -> list[Trace]:
        """A side runs only once on a device. For another run, pass a copy of it."""
        waiting = [side for side in sides if (side, device) not in self._traces]
        try:
            for together in _rounds(waiting, device):
                traces = together[0].server.run([self._job(side, device) for side in together], settings)
                if _may_have_collided(traces):
                    traces = [side.server.run([self._job(side, device)], settings)[0] for side in together]
                self._traces.update(((side, device), trace) for side, trace in zip(together, traces, strict=True))
        except BaseException:
            self.close()  # A server may still be running its jobs.
            raise
        return [self._traces[side, device] for side in sides]

    def traces_of(self, side: Side) -> dict[Device, Trace]:
        return {device: trace for (ran, device), trace in self._traces.items() if ran is side}

    def forget(self, side: Side) -> None:
        """Remove its copies and its traces."""
        for device in self.traces_of(side):
            _remove(self._traces.pop((side, device)).job.logs)

    def clear(self) -> None:
        self._traces.clear()
        while self._runs:
            _remove(self._runs.pop())

    def close(self) -> None:
        while self._servers:
            server = self._servers.popitem()[1]
            server.close()
            _remove(server.scratch)
        self.clear()
