"""Read back what one run did."""

from __future__ import annotations

import copy
import functools
import json
import re
import signal
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch_migrate.transforms.model import Release, SourceError
from torch_migrate.verify import bindings, listing, notebooks
from torch_migrate.verify.model import Failure, Place

Event = dict[str, Any]
Offsets = dict[str, list[int]]  # Of the events of each kind.

TEMPORARY_NAME = re.compile(rb"unique_\d{6}_\d{7}")  # See worker/steady.py.
NO_CUDA = re.compile(
    r"not compiled with CUDA|No CUDA GPUs|no NVIDIA driver|no CUDA-capable|without ATen_cuda|'CUDA' backend"
    r"|no attribute '_cuda_|dummy base class|type torch\.cuda\.\w+ not available|on a CUDA device but"
    r"|not linked with support for cuda|CUDA driver version is insufficient|requires CUDA support"
)
NO_GPU_MEMORY = re.compile(r"(?i:cuda)\b.*\bout of memory|_STATUS_ALLOC(?:ATION)?_FAILED|_DEVICE_ALLOCATION_FAILED")


@dataclass(frozen=True)
class Job:
    """One run, in a folder of its own that it may change."""

    side: str
    root: Path
    start: Path  # The working folder, in or at `root`.
    home: Path  # What is put on the import path, in or at `root`.
    original: Path  # The folder of which `root` is a copy.
    script: Path | None
    module: str | None
    arguments: tuple[str, ...]
    device: str
    release: Release | None  # The one whose built-in semantics it runs under. None is the interpreter's own.
    watched: dict[Path, list[range]]  # Lines of which to record whether they ran.
    probes: dict[str, Any] | None
    is_nudged: bool

    @property
    def logs(self) -> Path:
        return self.root.parent

    @property
    def is_suite(self) -> bool:
        return self.module == "pytest"

    @functools.cached_property
    def source(self) -> bytes:
        """The script's content. It is first read before the run, which may overwrite the file."""
        return _content(self.script) if self.script else b""


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _how(end: Event) -> str:
    how: str = end.get("how", "died")
    if how == "error" and (end["type"] == "OutOfMemoryError" or NO_GPU_MEMORY.search(end["message"])):
        return "gpu memory"
    if how == "error" and (end["type"] == "MemoryError" or "can't allocate" in end["message"]):
        return "memory"
    return how


class Trace:
    """Events hold whole models, so they stay on disk until they are asked for.

    A run consists of parts: the tests of a suite, or the cells of a notebook. What lies outside them, as all of a
    script does, has the part None.
    """

    def __init__(self, job: Job, ended: dict[str, Any], limits: dict[str, str]) -> None:
        self.job, self.limits = job, limits
        self.whole = self  # For a trace that `within` made, the one that it was made from.
        self._path = job.logs / "trace"
        self._offsets: Offsets = defaultdict(list)
        self._by_part: dict[str | None, Offsets] = defaultdict(lambda: defaultdict(list))
        self._steps: dict[int, int] = {}  # Of the event at each offset.
        self._last_part = self._index()
        self.parts: list[str] = [part for part in self._by_part if part is not None]  # Those that began, in order.
        self.end: Event = next(self.events("end"), {})
        self.how: str = ended.get("limit") or _how(self.end)
        if self.how == "died" and ended.get("code") == 0 and self._last_part is None:  # os._exit(0)
            self.how = "finished"
        elif self.how == "died" and ended.get("signal") == signal.SIGKILL:  # No fault of a program's raises this one.
            self.how = "killed"
        self.failure = None if self.complete else self._failure(self.how, self.end, ended)

    def _index(self) -> str | None:
        """Returns the part in which the run ended."""
        part, offset = None, 0
        self._path.touch()
        with self._path.open("rb") as lines:
            for line in lines:
                if found := re.search(rb'"event": "([a-z ]+)", "step": (\d+)}\n$', line[-80:]):
                    kind = found[1].decode()
                    if kind == "part":
                        part = json.loads(line)["part"]
                    self._steps[offset] = int(found[2])
                    self._offsets[kind].append(offset)
                    self._by_part[part][kind].append(offset)
                offset += len(line)
        return part

    def within(self, *parts: str | None) -> Trace:
        """Those parts alone, as if they were the run. A test ends as it did itself, whatever became of the rest."""
        view = copy.copy(self)
        view._offsets = defaultdict(list)
        for part in parts:
            for kind, offsets in self._by_part.get(part, {}).items():
                view._offsets[kind] += offsets
        if outcome := next(view.events("outcome"), None):
            view.end, view.how = outcome, _how(outcome)
            view.failure = None if view.complete else self.failure_of(outcome)
        elif parts and all(part in self._by_part and part not in (None, self._last_part) for part in parts):
            view.end, view.how, view.failure = {}, "finished", None
        return view

    def at(self, step: int, kinds: Collection[str]) -> Trace:
        """The events of those kinds in that step alone."""

        def kept(offsets: Offsets) -> Offsets:
            return defaultdict(list, {kind: [at for at in offsets[kind] if self._steps[at] == step] for kind in kinds})

        view = copy.copy(self)
        view._offsets = kept(self._offsets)
        view._by_part = {part: kept(offsets) for part, offsets in self._by_part.items()}
        return view

    @property
    def complete(self) -> bool:
        return self.how in ("finished", "stopped")

    @property
    def crashed(self) -> bool:
        """As opposed to being cut short by the verifier."""
        return self.how in ("error", "died")

    @property
    def needs_cuda(self) -> bool:
        return self.how == "error" and bool(NO_CUDA.search(self.end["message"]))

    @property
    def is_unsupported(self) -> bool:
        """It stopped at what the model or the device lacks."""
        return self.how == "not modelled" or self.needs_cuda

    @property
    def out_of_gpu_memory(self) -> bool:
        """Also if the program caught the error, since it then took another way."""
        return self.how == "gpu memory" or bool(self.count("gpu memory"))

    def count(self, kind: str) -> int:
        return len(self._offsets[kind])

    def events(self, kind: str) -> Iterator[Event]:
        """Each has an `order`, which rises through the run."""
        if not self._offsets[kind]:
            return
        folder = json.dumps(str(self.job.logs))[1:-1].encode()
        with self._path.open("rb") as lines:
            for offset in self._offsets[kind]:
                lines.seek(offset)
                line = TEMPORARY_NAME.sub(b"<temporary>", lines.readline().replace(folder, b"<run>"))
                yield {**json.loads(line), "order": offset}

    def reached(self, except_in: Collection[str] = ()) -> set[tuple[Path, int]]:
        """Those of the job's watched lines that ran, outside the given parts."""
        places = {tuple(event["place"]) for event in self.events("reached") if event["part"] not in except_in}
        return {(Path(path).relative_to(f"<run>/{self.job.root.name}"), line) for path, line in places}

    def unbuffered_lines(self) -> list[str]:
        """What subprocesses and C code wrote to standard output."""
        return self._logged("stdout")

    def _logged(self, name: str) -> list[str]:
        """The copies lie in different folders, which a program may print or keep."""
        lines = TEMPORARY_NAME.sub(b"<temporary>", _content(self.job.logs / name)).splitlines()
        return [line.decode("utf-8", "replace").replace(str(self.job.logs), "<run>") for line in lines if line.strip()]

    def _place(self, path: Path, line: int) -> Place | None:
        shown = path.relative_to(self.job.root) if path.is_relative_to(self.job.root) else path
        try:
            return listing.place(shown, self.job.source if path == self.job.script else _content(path), line)
        except SourceError:
            return None

    def place_of(self, event: Event | None) -> Place | None:
        if event and event["event"] in ("variable", "bound"):
            return self._last_binding(event["name"], event["part"])
        if not event or not event.get("place"):
            return None
        path, line = event["place"]
        return self._place(Path(path.replace("<run>", str(self.job.logs))), line or 0)

    def _script_text(self) -> str:
        return listing.text(self.job.script, self.job.source) if self.job.script else ""

    def _last_binding(self, name: str, cell: str | None) -> Place | None:
        lines = bindings.lines(self._script_text(), name)
        if cell:
            lines &= notebooks.as_script(self.job.source).lines_of(cell)
        return self._place(self.job.script, max(lines)) if self.job.script and lines else None

    def is_incidental(self, name: str) -> bool:
        """Whether this variable is left over from a loop, or only tells which torch the program runs on."""
        if bindings.is_loop_variable(name, self._script_text()):
            return True
        modules = (listing.text(path, _content(path)) for path in self.job.root.rglob("*.py"))
        return bindings.is_release_flag(name, self._script_text(), modules)

    def failure_of(self, event: Event) -> Failure:
        """Of an event that describes an exception."""
        return self._failure(_how(event), event, {})

    def _failure(self, how: str, end: Event, ended: dict[str, Any]) -> Failure:
        if how in self.limits:
            message = self.limits[how]
        elif how == "died":
            if "signal" in ended:
                message = f"was killed by signal {ended['signal']} ({signal.strsignal(ended['signal'])})"
            else:
                message = f"left with status {ended['code']}"
            message += self._last_words()
        elif how == "not modelled":
            release = "{}.{}".format(*self.job.release or (0, 3))
            message = f"uses what the built-in {release} semantics do not model: {end['message']}"
        elif end["type"] == "SystemExit":
            message = f"called sys.exit({end['message']}){self._last_words()}"
        else:
            verb = "could not be started:" if how == "not started" else "raised"
            message = f"{verb} {end['type']}: {end['message']}".rstrip(": \n")
        return Failure(self.job.side, message, self.place_of(end), end.get("part", self._last_part))

    def _last_words(self) -> str:
        lines = self._logged("stderr")
        if self.job.is_suite:  # pytest goes on to name its settings.
            lines = [line for line in lines if "error:" in line.lower()] or lines
        return f"; its last message was: {lines[-1].strip()[:300]}" if lines else ""
