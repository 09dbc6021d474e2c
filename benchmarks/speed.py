"""Time torch-migrate and TorchFix in turn on the same files.

    python -m venv /tmp/torchfix && /tmp/torchfix/bin/pip install torchfix==0.7.0
    python benchmarks/speed.py --clones DIR --torchfix /tmp/torchfix/bin/torchfix

Neither tool has a cache. Each figure is the median of --runs runs, except TorchFix on the corpus, which runs once.
TorchFix only reports, as `check` does. `diff` also rehearses a second run.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from clones import CORPUS, ROOT, export

sys.path.insert(0, str(ROOT / "tests"))

from support.fastai_wheel import fastai_source

TOOL = [sys.executable, "-m", "torch_migrate"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def measure(command: list, folder: Path, runs: int, stdin: Path = Path(os.devnull)) -> tuple[float, float]:
    """Seconds, and the MiB of its largest process."""
    seconds, peak = [], 0
    for _ in range(runs):
        with stdin.open("rb") as source:
            start = time.perf_counter()
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdin=source, stdout=quiet, stderr=quiet)
            _, status, usage = os.wait4(process.pid, 0)
            seconds.append(time.perf_counter() - start)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):
            sys.exit(f"{command} failed with status {process.returncode}")
        peak = max(peak, usage.ru_maxrss)
    return statistics.median(seconds), peak / 1024


def compare(title: str, ours: tuple[float, float], theirs: tuple[float, float]) -> None:
    print(f"{title}: torch-migrate {ours[0]:.2f} s, {ours[1]:.0f} MiB; TorchFix {theirs[0]:.2f} s, {theirs[1]:.0f} MiB")
    print(f"  {theirs[0] / ours[0]:.1f} times as fast", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--clones", type=Path, required=True)
    parser.add_argument("--torchfix", required=True)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    torchfix = [os.path.abspath(args.torchfix), "--select=ALL"]
    with tempfile.TemporaryDirectory() as scratch:
        corpus, tenfold, fastai = (Path(scratch, name) for name in ("corpus", "tenfold", "fastai"))
        for row in CORPUS:
            export(args.clones, row["repo"], row["commit"], corpus / row["repo"].replace("/", "+"))
        files = list(corpus.rglob("*.py"))
        print(f"{len(files)} files, {sum(file.read_bytes().count(10) for file in files)} lines, {os.cpu_count()} cores")
        measure([*TOOL, "explain"], corpus, 1)  # Compile the tool's own modules, as installing it does.
        ours = measure([*TOOL, "diff", "."], corpus, args.runs)
        theirs = measure([*torchfix, "."], corpus, 1)
        compare("corpus, diff", ours, theirs)
        compare("corpus, check", measure([*TOOL, "check", "."], corpus, args.runs), theirs)

        one = Path("fastai/lm_rnn.py")
        through_stdin = [*TOOL, "fix", "-", "--stdin-filename", one]
        single = measure(through_stdin, fastai_source(fastai), args.runs * 3, fastai / one)
        compare("one file", single, measure([*torchfix, one], fastai, args.runs * 3))

        for copy in range(10):
            shutil.copytree(corpus, tenfold / f"copy{copy}")
        seconds, memory = measure([*TOOL, "diff", "."], tenfold, 1)
        print(f"ten times the code: {seconds:.1f} s, {memory:.0f} MiB, {seconds / ours[0]:.1f} times the time")


if __name__ == "__main__":
    main()
