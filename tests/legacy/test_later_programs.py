"""Unmigrated programs print, under the model of their release, what they printed on the real one."""

import pytest

from support import legacy_runs


@pytest.mark.parametrize("program", legacy_runs.LATER, ids=lambda program: program.name)
def test_a_recorded_program(program, tmp_path):
    assert legacy_runs.later_difference(program, tmp_path) is None
