"""Migrate whole public repositories, train them on today's torch, and compare the losses with torch 0.3.1's.

    python benchmarks/score_repos.py --clones DIR [--tool CMD] [--list FILE] [--observe] [NAME ...]

DIR holds a git clone of each repository, as OWNER+NAME or OWNER+NAME/repo; fastai comes from PyPI.
Run it with a Python that has torch, NumPy, SciPy, Matplotlib, tqdm and Unidecode.
A program is `same` when it runs to its end (or to `stop` calls of backward) and its recorded losses match.
`--observe` migrates with `fix ROOT --run "THE RUN" --steps 3`, from the run's own folder.
The other verdicts are those of score.py. Exit status 0 when every program is `same`.
"""

import argparse
import collections
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clones import ROOT
from clones import export as export_commit

sys.path.insert(0, str(ROOT / "tests"))

from support.fastai_wheel import fastai_source
from support.legacy_runs import write_text

TRAINING = ROOT / "fixtures" / "training"


def export(program, clones, work):
    if "pypi" in program:
        fastai_source(work)
    else:
        export_commit(clones, program["repo"], program["commit"], work, endings=("",))


def run_words(program, work):
    return [word.format(text=work.parent / "text", drivers=TRAINING) for word in shlex.split(program["run"])]


def migrate(program, work, tool, observe):
    watching = ["--run", shlex.join(run_words(program, work)), "--steps", "3"] if observe else []
    folder = work / program.get("in", ".")
    return subprocess.run([*tool, "fix", work, *watching], cwd=folder, capture_output=True, text=True)


def train(program, work, python):
    """Return the finished process and the losses that it logged."""
    log = work.parent / "losses"
    words = run_words(program, work)
    command = [python, TRAINING / "log_losses.py", log, str(program["stop"]), *words]
    env = {**os.environ, "PYTHONPATH": str(work), "PYTHONHASHSEED": "0", "MPLBACKEND": "Agg"}
    try:
        result = subprocess.run(
            command, cwd=work / program.get("in", "."), env=env, capture_output=True, text=True, timeout=300
        )
    except subprocess.TimeoutExpired:
        result = subprocess.CompletedProcess(command, 124, "", "timed out")
    return result, [float(line) for line in log.read_text().split()] if log.exists() else []


def judge(program, clones, tool, observe):
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch, "project")
        try:
            export(program, clones, work)
        except subprocess.CalledProcessError:
            return "absent", f"cannot get {program.get('repo') or program['pypi']}"
        write_text(work.parent / "text")
        fix = migrate(program, work, tool, observe)
        if "Traceback" in fix.stderr:
            return "broken", fix.stderr.strip().splitlines()[-1]
        result, losses = train(program, work, sys.executable)
        if result.returncode:
            return "flagged" if fix.returncode else "missed", (result.stderr.strip().splitlines() or [""])[-1][:150]
        for step, want in enumerate(program["losses"]):
            if step >= len(losses) or not math.isclose(losses[step], want, rel_tol=2e-3, abs_tol=1e-4):
                return (
                    "flagged" if fix.returncode else "WRONG",
                    f"loss {step} is {losses[step : step + 1]}, recorded {want}",
                )
        return "same", f"fix exited with {fix.returncode}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="only the programs whose name holds one of these")
    parser.add_argument("--clones", type=Path, default=Path("."))
    parser.add_argument("--tool", default="torch-migrate")
    parser.add_argument("--list", type=Path, default=TRAINING / "programs.jsonl")
    parser.add_argument("--observe", action="store_true")
    args = parser.parse_args()
    tool = shlex.split(args.tool)
    if not shutil.which(tool[0]):
        sys.exit(f"{tool[0]} is not installed")
    tool[0] = os.path.abspath(shutil.which(tool[0]))
    programs = [json.loads(line) for line in args.list.read_text().splitlines()]
    programs = [p for p in programs if not args.names or any(name in p["name"] for name in args.names)]
    tally = collections.Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for program, (verdict, why) in zip(
            programs, pool.map(lambda p: judge(p, args.clones, tool, args.observe), programs), strict=True
        ):
            tally[verdict] += 1
            print(f"{verdict:8} {program['name']:28} {why}", flush=True)
    print(
        f"{tally['same']}/{len(programs)} same",
        *(f"{n} {verdict}" for verdict, n in sorted(tally.items()) if verdict != "same"),
        sep=", ",
    )
    return 0 if programs and tally["same"] == len(programs) else 1


if __name__ == "__main__":
    sys.exit(main())
