"""Unmigrated programs print, under the model of their release, what they printed on the real one."""

import re
import shutil

import pytest

from support.legacy_runs import FIXTURES, legacy_run, same_text

PROGRAMS = sorted([*FIXTURES.glob("later/later_*"), *FIXTURES.glob("rare_later/later_*")])


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_a_recorded_program(program, tmp_path):
    shutil.copytree(program, tmp_path, dirs_exist_ok=True)
    release = re.search(r"torch==(\S+)", (program / "requirements.txt").read_text())[1]
    run = legacy_run("--pin-random", "--no-exact", "--from", release, "main.py", cwd=tmp_path)
    assert run.status == 0, run.stderr
    assert same_text(run.stdout, (program / "expected.txt").read_text()), run.stdout
