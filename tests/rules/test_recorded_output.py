"""A migrated fixture prints NAME.out, which is what NAME.py printed on the real release that it is pinned to."""

import pytest

from support.legacy_runs import FIXTURES, legacy_run, same_text
from support.rule_fixtures import CHANGED
from torch_migrate.transforms.rules import all_rules

# Those of the libraries around torch are run by tests/stack.
RECORDED = [fixture for fixture in CHANGED if fixture.out.exists() and all_rules()[fixture.rule].topic != "stack"]


@pytest.mark.parametrize("fixture", RECORDED, ids=str)
def test_prints_what_it_printed(fixture, tmp_path):
    (tmp_path / "main.py").write_text(fixture.migrate().text)
    run = legacy_run("main.py", cwd=tmp_path, path=[FIXTURES], under=FIXTURES / "pinned.py")
    assert run.status == 0, run.stderr
    assert same_text(run.stdout, fixture.out.read_text()), run.stdout
