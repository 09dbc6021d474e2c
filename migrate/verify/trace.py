"""Read back what one run did."""

from __future__ import annotations

import json
import re
import signal
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch_migrate.transforms.model import Release
from torch_migrate.verify import bindings
from torch_migrate.verify.model import Failure, Place

Event = dict[str, Any]
TEMPORARY_NAME = re.compile(rb"unique_\d{6}_\d{7}")  # See worker/steady.py.


@dataclass(frozen=True)
class Job:
    """One run, in a folder of its own that it may change."""

    side: str
    root: Path
    start: Path  # The working folder, in or at `root`.
    script: Path | None
    module: str | None
    arguments: tuple[str, ...]
    device: str
    release: Release | None  # The one whose built-in semantics it runs under. None is the interpreter's own.
    watched: dict[Path, list[range]]  # Lines of which to record whether they ran.
    probes: dict[str, Any] | None

    @property
    def logs(self) -> Path:
        return self.root.parent


def _source_lines(path: Path) -> list[str]:
    try:
        return [line.decode("utf-8", "replace") for line in path.read_bytes().splitlines()]
    except OSError:
        return []


def _source(path: Path) -> str:
    return "\n".join(_source_lines(path)).lstrip("\ufeff")


class Trace:
    """Events hold whole models, so they stay on disk until they are asked for."""

    def __init__(self, job: Job, ended: dict[str, Any], limits: dict[str, str]) -> None:
        self.job = job
        self._path = job.logs / "trace"
        self._offsets: dict[str, list[int]] = defaultdict(list)
        self._path.touch()
        with self._path.open("rb") as lines:
            offset = 0
            for line in lines:
                if found := re.search(rb'"event": "([a-z ]+)", "step": \d+}\n$', line[-80:]):
                    self._offsets[found[1].decode()].append(offset)
                offset += len(line)
        self.end: Event = next(self.events("end"), {})
        self.how: str = ended.get("limit") or self.end.get("how") or "died"
        if self.how == "died" and ended.get("code") == 0:  # os._exit(0)
            self.how = "finished"
        if self.how == "error" and (self.end["type"] == "MemoryError" or "can't allocate" in self.end["message"]):
            self.how = "memory"
        self.failure = self._failure(ended, limits)

    @property
    def complete(self) -> bool:
        return self.how in ("finished", "stopped")

    @property
    def crashed(self) -> bool:
        """As opposed to being cut short by the verifier."""
        return self.how in ("error", "died")

    def count(self, kind: str) -> int:
        return len(self._offsets[kind])

    def events(self, kind: str) -> Iterator[Event]:
        """Each has an `order`, which rises through the run."""
        folder = json.dumps(str(self.job.logs))[1:-1].encode()
        with self._path.open("rb") as lines:
            for offset in self._offsets[kind]:
                lines.seek(offset)
                line = TEMPORARY_NAME.sub(b"<temporary>", lines.readline().replace(folder, b"<run>"))
                yield {**json.loads(line), "order": offset}

    def reached(self) -> set[tuple[Path, int]]:
        """Those of the job's watched lines that ran."""
        places = (event["place"] for event in self.events("reached"))
        return {(Path(path).relative_to(f"<run>/{self.job.root.name}"), line) for path, line in places}

    def unbuffered_lines(self) -> list[str]:
        """What subprocesses and C code wrote to standard output."""
        return [self._relative(line) for line in _source_lines(self.job.logs / "stdout") if line.strip()]

    def _relative(self, text: str) -> str:
        """The copies lie in different folders, which a program may print or keep."""
        return TEMPORARY_NAME.sub(b"<temporary>", text.encode()).decode().replace(str(self.job.logs), "<run>")

    def _place(self, path: Path, line: int) -> Place:
        lines = _source_lines(path)
        shown = path.relative_to(self.job.root) if path.is_relative_to(self.job.root) else path
        return Place(shown.as_posix(), line, lines[line - 1].strip() if 0 < line <= len(lines) else "")

    def place_of(self, event: Event | None) -> Place | None:
        if event and event["event"] == "variable":
            return self._last_binding(event["name"])
        if not event or not event.get("place"):
            return None
        path, line = event["place"]
        return self._place(Path(path.replace("<run>", str(self.job.logs))), line or 0)

    def _last_binding(self, name: str) -> Place | None:
        line = self.job.script and bindings.last_line(_source(self.job.script), name)
        return self._place(self.job.script, line) if self.job.script and line else None

    def is_release_flag(self, name: str) -> bool:
        """Whether this final variable only tells which torch the program runs on."""
        script = _source(self.job.script) if self.job.script else ""
        return bindings.is_release_flag(name, script, map(_source, self.job.root.rglob("*.py")))

    def _failure(self, ended: dict[str, Any], limits: dict[str, str]) -> Failure | None:
        if self.complete:
            return None
        if self.how in limits:
            message = limits[self.how]
        elif self.how == "died":
            if "signal" in ended:
                message = f"was killed by signal {ended['signal']} ({signal.strsignal(ended['signal'])})"
            else:
                message = f"left with status {ended['code']}"
            message += self._last_words()
        elif self.how == "not modelled":
            message = f"uses what the built-in 0.3 semantics do not model: {self.end['message']}"
        elif self.end["type"] == "SystemExit":
            message = f"called sys.exit({self.end['message']}){self._last_words()}"
        else:
            verb = "could not be started:" if self.how == "not started" else "raised"
            message = f"{verb} {self.end['type']}: {self.end['message']}".rstrip(": \n")
        return Failure(self.job.side, message, self.place_of(self.end))

    def _last_words(self) -> str:
        lines = [line for line in _source_lines(self.job.logs / "stderr") if line.strip()]
        return f"; its last message was: {self._relative(lines[-1].strip())[:300]}" if lines else ""
