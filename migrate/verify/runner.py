"""Start the worker's server in an interpreter, and have it run jobs."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import select
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from torch_migrate.transforms.model import OLDEST_SUPPORTED
from torch_migrate.verify import listing
from torch_migrate.verify.model import Settings, VerifyError
from torch_migrate.verify.trace import Job, Trace

BOOT = Path(__file__).parent / "worker" / "boot.py"
INSTALL = "install the extra with `pip install '.[verify]'` in torch-migrate's folder"
ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "MPLBACKEND": "Agg",
    # Thread pools do not survive a fork, and one thread sums in one order.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}
# The old semantics need these: in an editable install the transforms lie apart, and fissix reads Python 2.
LENT = ("torch_migrate.transforms", "fissix", "appdirs")
PATIENCE = 300  # Seconds for the server itself to start, or to answer after its jobs' time is up.


def require_fork() -> None:
    if not hasattr(os, "fork"):
        raise VerifyError("verifying needs Linux or macOS; on Windows, run it under WSL")


def _lent() -> list[str]:
    """For worker/boot.py: each package, and the folder that holds it here."""
    words = []
    for name in LENT:
        if (spec := importlib.util.find_spec(name)) and spec.origin:
            found = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
            words.append(f"{name}={found.parent}")
    return words


class Server:
    """An interpreter that has imported torch, and forks for each job. It removes `scratch` when it ends."""

    def __init__(self, python: str, scratch: Path) -> None:
        found = shutil.which(python)
        if found is None:
            raise VerifyError(f"{python} is not a program that can be run")
        self.python, self.scratch = python, scratch
        self._log = scratch / "server.log"
        environment = {**os.environ, **ENVIRONMENT, "TMPDIR": str(scratch)}
        if python != sys.executable:  # On an old torch, worker/memory.py cannot clear what comes from this cache.
            environment.setdefault("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")
        if "PYTHONPATH" in environment:  # Jobs run in another folder, and must not find the originals by ".".
            entries = environment["PYTHONPATH"].split(os.pathsep)
            environment["PYTHONPATH"] = os.pathsep.join(entry for entry in entries if os.path.isabs(entry))
        try:
            with self._log.open("wb") as log:
                self._process = subprocess.Popen(
                    [os.path.abspath(found), str(BOOT), str(scratch), *_lent()],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    bufsize=0,
                    cwd=scratch,
                    env=environment,
                    start_new_session=True,  # Ctrl-C must not reach it before it has cleaned up.
                )
        except OSError as error:
            raise VerifyError(f"cannot run {python}: {error.strerror}") from error
        try:
            facts = self._answer(PATIENCE, to_greeting=True)
            if "missing" in facts:
                cure = f"{INSTALL}, or name another with --python" if python == sys.executable else "install them there"
                raise VerifyError(f"verify needs torch and NumPy in {python} ({facts['missing']}): {cure}")
        except BaseException:
            self.close()
            raise
        self.version: tuple[int, ...] = tuple(facts["python"])
        self.torch: str = facts["torch"]
        self.cuda: bool = facts["cuda"]

    def __str__(self) -> str:
        return f"torch {self.torch}, Python {self.version[0]}.{self.version[1]}"

    @property
    def modern(self) -> bool:
        """Whether it can host the 0.3 semantics and the imitated GPU."""
        major, minor = self.torch.split(".")[:2]
        return self.version >= (3, 10) and (int(major), int(minor)) >= OLDEST_SUPPORTED

    def _answer(self, seconds: float, to_greeting: bool = False) -> Any:
        assert self._process.stdout is not None
        while select.select([self._process.stdout], [], [], seconds)[0] and (line := self._process.stdout.readline()):
            with contextlib.suppress(ValueError):  # A wrapper script or a sitecustomize may print first.
                answer = json.loads(line)
                if isinstance(answer, dict if to_greeting else list):
                    return answer
        words = self._log.read_text(errors="replace").strip().splitlines() if self._log.exists() else []
        problem = "could not start the worker, which needs Python 3.6 or later" if to_greeting else "stopped answering"
        raise VerifyError(f"{self.python} {problem}" + (f": {words[-1]}" if words else ""))

    def run(self, jobs: list[Job], settings: Settings) -> list[Trace]:
        """The jobs run side by side."""
        assert self._process.stdin is not None
        request = json.dumps([_request(job, settings) for job in jobs]).encode() + b"\n"
        with contextlib.suppress(BrokenPipeError):
            while request:
                request = request[self._process.stdin.write(request) :]
        ends = self._answer(settings.timeout + PATIENCE)
        limits = {
            "timeout": f"did not finish in {settings.timeout:g} s (see --timeout and --steps)",
            "memory": f"needed more than {settings.memory >> 20} MiB of memory (see --memory)",
            "gpu memory": "ran out of GPU memory",
            "killed": "was killed by signal 9, as happens when the machine runs out of memory",
            "flood": f"printed more than the limit of {settings.output >> 20} MiB",
            "too long": "trained for longer than can be recorded (see --steps)",
        }
        return [Trace(job, ended, limits) for job, ended in zip(jobs, ends, strict=True)]

    def close(self) -> None:
        assert self._process.stdin is not None and self._process.stdout is not None
        self._process.stdin.close()
        try:
            self._process.wait(30)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._process.stdout.close()


def _request(job: Job, settings: Settings) -> dict[str, Any]:
    temporary = job.logs / "tmp"
    temporary.mkdir(exist_ok=True)
    source = job.source
    return {
        "side": job.side,
        "root": str(job.root),
        "start": str(job.start),
        "home": str(job.home),
        "original": str(job.original),
        "logs": str(job.logs),
        "temporary": str(temporary),
        "script": job.script and str(job.script),
        "notebook": listing.text(job.script, source) if job.script and listing.is_notebook(job.script) else None,
        "module": job.module,
        "arguments": job.arguments,
        "device": job.device,
        "release": job.release,
        "probes": job.probes,
        "nudged": job.is_nudged,
        "watched": {str(job.root / path): [n for span in spans for n in span] for path, spans in job.watched.items()},
        "exact": settings.exact,
        "steps": settings.steps,
        "timeout": settings.timeout,
        "memory": settings.memory,
        "output": settings.output,
    }
