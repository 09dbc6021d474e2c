"""The output in fixtures/programs comes from the model, so a change to the model must not leave it stale."""

import shutil

import pytest

from support.legacy_runs import FIXTURES, legacy_run, same_text

PROGRAMS = sorted(path.parent for path in (FIXTURES / "programs").glob("*/main.py"))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_a_program_still_prints_its_expected_output(program, tmp_path):
    run = legacy_run("--pin-random", "--no-exact", "main.py", cwd=shutil.copytree(program, tmp_path / program.name))
    assert run.status == 0, run.stderr
    assert same_text(run.stdout, (program / "expected.txt").read_text()), run.stdout
