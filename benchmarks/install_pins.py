"""After `fix --pins`, does a new environment install from the requirements, and does the run start in it?

    python benchmarks/install_pins.py --clones DIR [--python PYTHON] [--tool CMD] [NAME ...]

DIR holds a git clone of each repository, as OWNER+NAME or OWNER+NAME/repo. Each project gets its own environment from
the package index, one at a time, and it is deleted afterwards: allow 10 GB of disk. The runs train on made-up data, and
nothing in them is mocked. Exit status 0 when every project installs and runs.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from clones import CORPUS, ROOT, export

sys.path.insert(0, str(ROOT / "tests"))

from support.legacy_runs import write_text

# The first cells of the course's lessons, then a language model from its library.
COURSE = """
import torchtext
from fastai.conv_learner import *
from fastai.structured import *
from fastai.column_data import *
from fastai.nlp import *
from fastai.plots import *
from fastai.text import *

assert bcolz.carray(np.arange(6)).sum() == 15
assert torchtext.data.Field().preprocess("a b") == ["a", "b"]
loaders = [LanguageModelLoader(np.arange(count) % 18 + 2, 4, 10) for count in (300, 160)]
learner = LanguageModelData(".", 1, 20, *loaders).get_model(optim.SGD, 8, 12, 2)
learner.fit(2.0, 1)
"""
LDA2VEC = """
import numpy as np
from utils.training import train

windows = np.hstack([np.arange(64)[:, None] % 4, np.random.randint(0, 16, (64, 5))])
train(windows, np.full(16, 1 / 16), np.random.randn(16, 6), n_topics=3, batch_size=16, n_epochs=2, num_sampled=2)
"""
AWD_LSTM = "main.py --data ../text --epochs 1 --emsize 16 --nhid 16 --batch_size 8 --bptt 10 --nlayers 1 --cuda"


@dataclass(frozen=True)
class Project:
    repo: str
    run: list[str]  # Python's arguments, in the project's root.


PROJECTS = [
    Project("salesforce/awd-lstm-lm", shlex.split(AWD_LSTM)),
    Project("TropComplique/lda2vec-pytorch", ["-c", LDA2VEC]),
    Project("fastai/fastai1", ["-c", COURSE]),
]


def failure(project, clones, tool, python, scratch):
    """The step that failed and its last line, or None."""
    work, environment = scratch / "project", scratch / "environment"
    commit = next(row["commit"] for row in CORPUS if row["repo"] == project.repo)
    export(clones, project.repo, commit, work, endings=(".py", ".ipynb", ".txt", ".yml", ".cfg"))
    write_text(scratch / "text")
    new_python = environment / "bin" / "python"
    steps = [
        ("fix", [*tool, "fix", "--pins", "."], (0, 1)),
        ("venv", [python, "-m", "venv", environment], (0,)),
        ("install", [new_python, "-m", "pip", "install", "--no-compile", "-r", "requirements.txt"], (0,)),
        ("run", [new_python, *project.run], (0,)),
    ]
    for name, command, statuses in steps:
        done = subprocess.run(command, cwd=work, env=os.environ | {"MPLBACKEND": "Agg"}, capture_output=True, text=True)
        if done.returncode not in statuses:
            print(done.stderr[-2000:], file=sys.stderr)
            return f"{name}: {done.stderr.strip().splitlines()[-1:]}"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="only the repositories whose name holds one of these")
    parser.add_argument("--clones", type=Path, default=Path("."))
    parser.add_argument("--python", default=sys.executable, help="the Python of the new environments")
    parser.add_argument("--tool", type=shlex.split, default=[sys.executable, "-m", "torch_migrate"])
    args = parser.parse_args()
    projects = [each for each in PROJECTS if not args.names or any(name in each.repo for name in args.names)]
    failures = 0
    for project in projects:
        with tempfile.TemporaryDirectory() as scratch:
            why = failure(project, args.clones.resolve(), args.tool, args.python, Path(scratch))
        failures += why is not None
        print(f"{project.repo:32} {why or 'installs and runs'}", flush=True)
    return int(failures > 0 or not projects)


if __name__ == "__main__":
    sys.exit(main())
