"""`fix` after `fix`, on projects whose files hand values to one another. EXAMPLES=2000 SEED=1 makes a longer hunt."""

import os
import random

import pytest

from support.commands import snapshot, write
from support.small_projects import OPTIONS, project
from torch_migrate import api

EXAMPLES = int(os.environ.get("EXAMPLES", 40))
SEED = int(os.environ.get("SEED", 0))


@pytest.mark.parametrize("number", range(EXAMPLES))
def test_fix_after_fix(number, tmp_path):
    draw = random.Random(f"{SEED} {number}")
    write(tmp_path, project(draw))
    options, paths = draw.choice(OPTIONS), draw.choice([[tmp_path]] * 3 + [[tmp_path / "part1.py"]])
    first = api.migrate_paths(paths, options, write=True, jobs=1)
    once = snapshot(tmp_path)
    second = api.migrate_paths(paths, options, write=True, jobs=1)
    assert first.errors == second.errors == []
    assert snapshot(tmp_path) == once
    assert first.work_left or not second.work_left
