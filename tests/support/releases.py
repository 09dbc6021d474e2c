"""Small programs on several releases of torch: running them, migrating them, and comparing what they give."""

import json
import math
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).resolve().parents[2] / "fixtures" / "releases"
RECORDING = FOLDER / "probes.json"
SETS = ("probes", "model_probes")  # Each is NAME.txt, recorded in NAME.json. The rules answer only for the first.
IMPORTS = """\
import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.utils.data
from torch.autograd import Variable
"""


class Probe(NamedTuple):
    rule: str
    title: str
    program: str

    def __str__(self):
        return f"{self.rule}: {self.title}"


def probes(name="probes"):
    found = []
    for block in (FOLDER / f"{name}.txt").read_text().split("\n## ")[1:]:
        heading, _, code = block.partition("\n")
        found.append(Probe(*heading.split(": ", 1), IMPORTS + code.strip() + "\n"))
    return found


def recorded(name):
    """For each probe's title, its result by version."""
    path = FOLDER / f"{name}.json"
    runs = json.loads(path.read_text()) if path.exists() else {}
    return {title: {version: result for run, result in runs[title] for version in run.split()} for title in runs}


def all_recorded():
    return {title: results for name in SETS for title, results in recorded(name).items()}


def modelled_versions():
    """The recorded releases that `legacy-run` gives by reversing changes."""
    versions = {version for results in all_recorded().values() for version in results}
    return sorted((version for version in versions if (0, 4) <= release_of(version) < (2, 0)), key=release_of)


def release_of(version):
    return tuple(map(int, version.split(".")[:2]))


def evaluate(python, programs):
    """The version of that interpreter's torch, and each program's outcome. It is started again after a crash."""
    outcomes = []
    while True:
        done = subprocess.run(
            [python, FOLDER / "evaluate.py"],
            input="".join(json.dumps(program) + "\n" for program in programs[len(outcomes) :]),
            env={**os.environ, "OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
            errors="replace",
        )
        if not done.stdout:
            raise RuntimeError(f"{python} cannot run torch: {done.stderr}")
        header, *lines = map(json.loads, done.stdout.splitlines())
        outcomes += lines
        if len(outcomes) < len(programs):
            outcomes.append({"error": f"the interpreter died with status {done.returncode}"})
        if len(outcomes) == len(programs):
            return header["release"].partition("+")[0], outcomes


def agree(old, new):
    """Of two outcomes, or of their parts. A whole number may have become a float."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(agree(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(agree, old, new))
    if isinstance(old, int | float) and isinstance(new, int | float):
        return math.isclose(old, new, rel_tol=2e-4, abs_tol=2e-5) or (math.isnan(old) and math.isnan(new))
    return old == new
