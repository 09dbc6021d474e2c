"""Time torch-migrate and TorchFix in turn on the same files.

    python -m venv /tmp/torchfix && /tmp/torchfix/bin/pip install torchfix==0.7.0
    python benchmarks/speed.py --clones DIR --torchfix /tmp/torchfix/bin/torchfix

Neither tool has a cache. Each figure is the median of --runs runs, except TorchFix on the corpus, which runs once.
TorchFix only reports, as `check` does. `diff` also rehearses a second run.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from clones import CORPUS, ROOT, export
from timing import TOOL, Cost, measure

sys.path.insert(0, str(ROOT / "tests"))

from support.fastai_wheel import fastai_source


def compare(title: str, ours: Cost, theirs: Cost) -> None:
    costs = [f"{cost.seconds:.2f} s, {cost.mebibytes:.0f} MiB" for cost in (ours, theirs)]
    print(f"{title}: torch-migrate {costs[0]}; TorchFix {costs[1]}")
    print(f"  {theirs.seconds / ours.seconds:.1f} times as fast", flush=True)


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
        theirs = measure([*torchfix, one], fastai_source(fastai), args.runs * 3)
        compare("one file", measure(through_stdin, fastai, args.runs * 3, fastai / one), theirs)
        without_trial = [*through_stdin, "--ignore", "partial-migration"]
        compare("one file, without the trial", measure(without_trial, fastai, args.runs * 3, fastai / one), theirs)

        for copy in range(10):
            shutil.copytree(corpus, tenfold / f"copy{copy}")
        seconds, _, memory = measure([*TOOL, "diff", "."], tenfold, 1)
        print(f"ten times the code: {seconds:.1f} s, {memory:.0f} MiB, {seconds / ours.seconds:.1f} times the time")


if __name__ == "__main__":
    main()
