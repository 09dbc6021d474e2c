"""Time what `--run` costs.

    python benchmarks/watching.py --clones DIR [--epochs N] [--runs N]

Watching AWD-LSTM is set against a plain `legacy-run` of it, and `fix --run` on the demo against `verify`. The model is
tiny, so nearly all of its time goes to the Python that is being watched. Each figure is the median of whole processes
that take turns, with their start-up, on one thread each.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from clones import ROOT, export

sys.path.insert(0, str(ROOT / "tests"))

from support.legacy_runs import write_text

TOOL = [sys.executable, "-m", "torch_migrate"]

# The probes are placed, the old code runs, and what it showed is read back. Beside that, `fix --run` makes the
# verifier's own run of the old code, which is not timed here.
WATCH = """
import sys
from pathlib import Path
from torch_migrate.api import Options
from torch_migrate.observe.records import forms_by_site
from torch_migrate.observe.sites import Sites
from torch_migrate.observe.watcher import Watcher
from torch_migrate.sources.project import find_projects
from torch_migrate.verify import workspace
from torch_migrate.verify.api import Verifier
from torch_migrate.verify.baseline import Baseline

(project,) = find_projects(["."], Options(), [])
program = workspace.of_folder(Path(), sys.argv[1])
with Verifier() as verifier:
    baseline = Baseline(verifier.bench, program, verifier.settings)
    side = Watcher(baseline, Sites(project, program)).side()
    (trace,) = verifier.bench.run([side], "cpu", baseline.settings)
    assert trace.complete and forms_by_site(trace)
"""


def seconds(command: list[str], folder: Path) -> float:
    """In a fresh copy of the folder."""
    with tempfile.TemporaryDirectory() as scratch:
        work = shutil.copytree(folder, Path(scratch, "project"))
        start = time.perf_counter()
        subprocess.run(command, cwd=work, env={**os.environ, "OMP_NUM_THREADS": "1"}, check=True, capture_output=True)
        return time.perf_counter() - start


def compare(title: str, command: list[str], plain: list[str], folder: Path, runs: int) -> None:
    pairs = [(seconds(command, folder), seconds(plain, folder)) for _ in range(runs)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    print(f"{title}: {ours:.1f} s against {theirs:.1f} s, {ours / theirs:.2f} times", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--clones", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=100)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    programs = map(json.loads, (ROOT / "fixtures/training/programs.jsonl").read_text().splitlines())
    program = next(each for each in programs if each["name"] == "awd_lstm")
    with tempfile.TemporaryDirectory() as scratch:
        folder, text = Path(scratch, "awd"), Path(scratch, "text")
        export(args.clones, program["repo"], program["commit"], folder)
        write_text(text)
        words = [*shlex.split(program["run"].format(text=text)), "--epochs", str(args.epochs)]
        watch = [sys.executable, "-c", WATCH, shlex.join(words)]
        compare("Watching AWD-LSTM, and legacy-run", watch, [*TOOL, "legacy-run", *words], folder, args.runs)
    fix, verify = ([*TOOL, command, ".", "--run", "train.py"] for command in ("fix", "verify"))
    compare("fix --run on the demo, and verify", fix, verify, ROOT / "fixtures/demo", args.runs)


if __name__ == "__main__":
    main()
