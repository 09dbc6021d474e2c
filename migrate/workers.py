"""Share groups of files among forked processes, and outlive a process that dies.

The standard pools do not fit: one dead process breaks or hangs the whole pool, and nobody learns which file did it.
"""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from torch_migrate.sources.limits import with_deep_stack
from torch_migrate.transforms.model import EXHAUSTION

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")

_MAX_DEATHS = 4  # In one group. More mean that the fault is in what its files share.
_OUT_OF_MEMORY = 12  # A worker's exit status.


@dataclass
class _Job:
    paths: deque[str]  # Those that have no result yet.
    deaths: int = 0
    suspect: str | None = None


def can_fork() -> bool:
    """A fork copies the locks of other threads, held for ever."""
    return hasattr(os, "fork") and threading.active_count() == 1


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run(
    groups: Sequence[Sequence[str]],
    work: Callable[[Sequence[str]], Iterator[T]],
    died: Callable[[str, str], T],
    count: int,
) -> Iterator[T]:
    """Yield one result for each path: from `work`, which yields them in order, or else `died(path, how)`.

    A MemoryError in a worker is raised here.
    """
    from multiprocessing.connection import wait

    queue = deque(_Job(deque(group)) for group in groups)
    processes: dict[Connection, int] = {}
    busy: dict[Any, _Job] = {}
    try:
        while queue or busy:
            while queue and len(busy) < count:
                pipe = next((pipe for pipe in processes if pipe not in busy), None) or _start(work, processes)
                busy[pipe] = queue.popleft()
                with contextlib.suppress(OSError):  # If it is dead, the next read says so.
                    pipe.send(list(busy[pipe].paths))
            for ready in wait(list(busy)):
                connection: Any = ready
                job = busy[connection]
                try:
                    result = connection.recv()
                except (EOFError, OSError):
                    del busy[connection]
                    connection.close()
                    status = os.waitpid(processes.pop(connection), 0)[1]
                    if os.waitstatus_to_exitcode(status) == _OUT_OF_MEMORY:
                        raise MemoryError from None
                    how = _describe(status)
                    yield from (died(path, how) for path in _give_up(job))
                    queue.extendleft([job] if job.paths else [])
                    continue
                job.paths.popleft()
                if not job.paths:
                    del busy[connection]
                yield result
    finally:
        for pipe, pid in processes.items():
            os.kill(pid, signal.SIGKILL)  # Workers write nothing, so there is nothing for them to finish.
            os.waitpid(pid, 0)
            pipe.close()


def _give_up(job: _Job) -> list[str]:
    """A file gets a second try, since a process can be killed from outside."""
    job.deaths += 1
    if job.deaths >= _MAX_DEATHS:
        return [job.paths.popleft() for _ in range(len(job.paths))]
    if job.suspect == job.paths[0]:
        return [job.paths.popleft()]
    job.suspect = job.paths[0]
    return []


def _start(work: Callable[[Sequence[str]], Iterator[T]], processes: dict[Connection, int]) -> Connection:
    from multiprocessing.connection import Pipe

    ours, theirs = Pipe()
    sys.stdout.flush()
    sys.stderr.flush()
    if pid := os.fork():
        theirs.close()
        processes[ours] = pid
        return ours
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        gc.freeze()  # Or a collection would copy every page that is shared with the parent.
        for pipe in (ours, *processes):  # So that the parent's death is an end of file.
            pipe.close()
        with_deep_stack(lambda: _serve(work, theirs))  # Or each file would pay for a stack of its own.
    except EXHAUSTION:
        os._exit(_OUT_OF_MEMORY)
    except Exception:
        if os.environ.get("TORCH_MIGRATE_DEBUG"):
            sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)


def _serve(work: Callable[[Sequence[str]], Iterator[T]], pipe: Connection) -> None:
    while True:
        for result in work(pipe.recv()):
            pipe.send(result)


def _describe(status: int) -> str:
    if os.WIFSIGNALED(status):
        return signal.strsignal(os.WTERMSIG(status)) or f"signal {os.WTERMSIG(status)}"
    return f"status {os.WEXITSTATUS(status)}"
