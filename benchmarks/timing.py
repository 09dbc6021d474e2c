"""Times a whole process, with those that it starts."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

TOOL = [sys.executable, "-m", "torch_migrate"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float  # Of its largest process.


def measure(command: list, folder: Path, runs: int, stdin: Path = Path(os.devnull), statuses: tuple = (0, 1)) -> Cost:
    """The median times, and the most memory."""
    seconds, cpu_seconds, peak = [], [], 0
    for _ in range(runs):
        with stdin.open("rb") as source:
            start = time.perf_counter()
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdin=source, stdout=quiet, stderr=quiet)
            _, status, usage = os.wait4(process.pid, 0)
            seconds.append(time.perf_counter() - start)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses:
            sys.exit(f"{command} failed with status {process.returncode}")
        cpu_seconds.append(usage.ru_utime + usage.ru_stime)
        peak = max(peak, usage.ru_maxrss)
    return Cost(statistics.median(seconds), statistics.median(cpu_seconds), peak / 1024)
