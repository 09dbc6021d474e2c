"""The statuses of `verify` are held in test_verifier.py, by the runs that are made there."""

import io
import os
import shlex
import subprocess
import sys

import pytest

from support.commands import LEGACY, run, write
from support.legacy_runs import legacy_run

FILES = {
    "clean.py": "x = 1\n",
    "fixable.py": LEGACY,
    "manual.py": "import torch\naction.reinforce(reward)\n",
    "broken.py": "def (\n",
}


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("fix clean.py", 0),
        ("fix fixable.py", 0),
        ("fix manual.py", 1),
        ("fix broken.py", 2),
        ("fix --dry-run clean.py", 0),
        ("fix --dry-run fixable.py", 1),
        ("diff clean.py", 0),
        ("diff manual.py", 0),
        ("diff fixable.py", 1),
        ("diff broken.py", 2),
        ("check clean.py", 0),
        ("check fixable.py", 1),
        ("check manual.py", 1),
        ("check broken.py", 2),
        ("check missing.py", 2),
        ("check --select no-such-rule clean.py", 2),
        ("check --show-facts fixable.py", 0),
        ("check --show-facts broken.py", 2),
        ("explain", 0),
        ("explain variable", 0),
        ("explain 'iteration over a 0-d tensor'", 0),
        ("explain no-such-rule", 1),
        ("explain 'an error that no rule knows'", 1),
        ("verify missing.py", 2),
        ("no-such-command", 2),
    ],
)
def test_status(line, status):
    write(".", FILES)
    assert run(*shlex.split(line)).exit_code == status


@pytest.mark.parametrize(
    ("script", "status"),
    [("x = 1", 0), ("1 / 0", 1), ("raise SystemExit(7)", 7), ("import torch.onnx\ntorch.onnx.export()", 2)],
)
def test_legacy_run(script, status, tmp_path):
    write(".", {"main.py": script})
    assert legacy_run("main.py", cwd=tmp_path).status == status


class InterruptedInput(io.BytesIO):
    def read(self, size=-1):
        if size:  # click reads nothing first, to see what kind of stream it is.
            raise KeyboardInterrupt
        return b""


def test_ctrl_c():
    assert run("fix", "-", stdin=InterruptedInput()).exit_code == 130


def test_a_closed_pipe():
    write(".", FILES)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run([sys.executable, "-m", "torch_migrate", "diff", "fixable.py"], stdout=pipe)
    assert done.returncode == 141
