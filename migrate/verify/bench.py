"""Run programs, each in a fresh copy of its folder, and leave nothing behind."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from torch_migrate.verify.model import Device, Settings
from torch_migrate.verify.runner import Server
from torch_migrate.verify.trace import Job, Trace
from torch_migrate.verify.workspace import Program


@dataclass(frozen=True)
class Side:
    name: str  # before or after.
    program: Program
    server: Server
    legacy: bool = False  # Under the built-in 0.3 semantics.
    watched: dict[Path, list[range]] = field(default_factory=dict)  # Lines of which to record whether they ran.


def _remove(folder: Path) -> None:
    """Also what the user's code made read-only."""
    for parent, folders, _ in os.walk(folder):
        for path in (Path(parent, name) for name in folders):
            with contextlib.suppress(OSError):
                if not path.is_symlink():
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


class Bench:
    """One server for each interpreter. Traces can be read until `clear` or `close`."""

    def __init__(self) -> None:
        self._servers: dict[str, Server] = {}
        self._runs: list[Path] = []
        self.traces: list[Trace] = []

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
        self._runs.append(Path(tempfile.mkdtemp(prefix="run-", dir=side.server.scratch)))
        program, root = side.program, self._runs[-1] / "project"
        program.copy_to(root)
        script = program.script and root / program.script
        return Job(side.name, root, script, program.module, program.arguments, device, side.legacy, side.watched)

    def run(self, sides: list[Side], device: Device, settings: Settings) -> list[Trace]:
        """Sides that share an interpreter run at the same time."""
        traces: dict[int, Trace] = {}
        try:
            for server in dict.fromkeys(side.server for side in sides):
                jobs = {n: self._job(side, device) for n, side in enumerate(sides) if side.server is server}
                traces.update(zip(jobs, server.run(list(jobs.values()), settings), strict=True))
        except BaseException:
            self.close()  # A server may still be running its jobs.
            raise
        self.traces += traces.values()
        return [traces[n] for n in range(len(sides))]

    def clear(self) -> None:
        self.traces.clear()
        while self._runs:
            _remove(self._runs.pop())

    def close(self) -> None:
        while self._servers:
            server = self._servers.popitem()[1]
            server.close()
            _remove(server.scratch)
        self.clear()
