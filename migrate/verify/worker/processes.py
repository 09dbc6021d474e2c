"""Limits on a job's process, and the end of whatever it started. What needs /proc or prctl works on Linux only."""

import contextlib
import ctypes
import glob
import os
import resource
import signal
import sys
from typing import List, Optional

PR_SET_CHILD_SUBREAPER = 36


def _statm(pid: int, field: int) -> int:
    try:
        with open(f"/proc/{pid}/statm") as numbers:
            return int(numbers.read().split()[field]) * resource.getpagesize()
    except (OSError, IndexError):
        return 0


def resident(pid: int) -> int:
    """Bytes of memory in use, or 0 where that is not known."""
    return _statm(pid, 1)


def restrict(memory: Optional[int]) -> None:
    """Leave no core file, and allocate at most `memory` bytes more than now."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    in_use = _statm(os.getpid(), 5)
    if memory is not None and in_use:
        with contextlib.suppress(ValueError, OSError):  # A stricter limit is already in force.
            resource.setrlimit(resource.RLIMIT_DATA, (in_use + memory, in_use + memory))


def kill_group(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)


def kill(pid: int) -> None:
    """Kill a child that has not been waited for, and the group that it leads."""
    with contextlib.suppress(OSError):
        os.kill(pid, signal.SIGKILL)
    kill_group(pid)


def adopt_orphans() -> None:
    """Become the parent of any descendant whose own parent ends, even one that has left its process group."""
    if sys.platform.startswith("linux"):
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _children() -> List[int]:
    found = []
    for path in glob.glob("/proc/[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError), open(path, "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(path.split("/")[2]))
    return found


def kill_orphans() -> None:
    """Kill this process's children, and theirs as they are handed up."""
    with contextlib.suppress(ChildProcessError):  # None is left.
        while True:
            os.waitpid(-1, os.WNOHANG)
            children = _children()
            if not children:
                return
            for pid in children:
                kill(pid)
                os.waitpid(pid, 0)
