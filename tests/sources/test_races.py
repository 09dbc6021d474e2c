"""A project is never half written: not by a kill, a file that is saved meanwhile, a second run or a foreign journal."""

import contextlib
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import run, snapshot, write
from torch_migrate import api, opening
from torch_migrate.sources import journal, staging
from torch_migrate.transforms.model import Options

# Half migrated, it fails: the hub loses `Variable`, and the files of the package import a module that is new.
USER = "from .hub import *\ny = Variable(torch.Tensor([0.5]).round())\n"
OLD = {
    "requirements.txt": b"torch==0.3.1\n",
    "pkg/__init__.py": b"",
    "pkg/hub.py": b"import torch\nfrom torch.autograd import Variable\nx = Variable(torch.ones(1))\n",
    "pkg/a.py": USER.encode(),
    "pkg/z.py": USER.encode(),
}
SAVED = b"# saved meanwhile\n" + USER.encode()


class Killed(BaseException):
    """Nothing catches it, so the disk is left as a kill would leave it."""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def reset(files=OLD):
    for name in snapshot("."):
        Path(name).unlink()
    write(".", files)


def migrated(files=OLD):
    reset(files)
    assert not api.migrate_paths(["."], write=True, jobs=1).errors
    return snapshot(".")


def fix_with(events):
    """Runs `fix`, and does each event before the step of the write that has its number. Gives those that happened."""
    steps, happened = itertools.count(), []

    def after_event(function):
        def step(*arguments, **keywords):
            if (number := next(steps)) in events:
                happened.append(number)
                events[number]()
            return function(*arguments, **keywords)

        return step

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Killed):
        for name in ("create", "install", "discard"):
            patch.setattr(staging, name, after_event(getattr(staging, name)))
        patch.setattr(journal, "write", after_event(journal.write))
        api.migrate_paths(["."], write=True, jobs=1)
    return happened


def kill():
    raise Killed


def test_after_a_kill_at_any_step_the_next_run_finishes():
    whole = migrated()
    for step in itertools.count():
        reset()
        if not fix_with({step: kill}):
            break
        assert run("fix", ".").exit_code == 0 and snapshot(".") == whole, step
    assert step > 10 and "pkg/_compat.py" in whole


@pytest.mark.parametrize("name", ["pkg/a.py", "pkg/z.py"])
def test_a_file_that_is_saved_at_any_step_keeps_its_group_whole(name):
    whole, ends = migrated(), []
    for step in itertools.count(1):  # The first comes before the file is read.
        reset()
        if not fix_with({step: lambda: write(".", {name: SAVED})}):
            break
        ends.append(snapshot("."))
        assert ends[-1] in (OLD | {name: SAVED}, whole | {name: SAVED}), step
    assert OLD | {name: SAVED} in ends


def test_a_kill_while_files_are_put_back_is_finished_or_reported():
    def save():
        write(".", {"pkg/z.py": SAVED})

    def is_put_back(step):
        reset()
        return fix_with({step: save}) and snapshot(".") == OLD | {"pkg/z.py": SAVED}

    whole, statuses = migrated(OLD | {"pkg/z.py": SAVED}), set()
    last_chance = next(step for step in range(20, 0, -1) if is_put_back(step))
    for step in itertools.count(last_chance + 1):
        reset()
        if len(fix_with({last_chance: save, step: kill})) < 2:
            break
        result = run("fix", ".")
        statuses.add(result.exit_code)
        assert snapshot(".") == whole if result.exit_code == 0 else "may not fit" in result.stderr, step
    assert statuses == {0, 2}


def test_two_runs_at_once_end_as_one_does():
    whole = migrated()
    reset()
    command = [sys.executable, "-m", "torch_migrate", "fix", "."]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [each.wait() for each in runs] == [0, 0, 0] and snapshot(".") == whole


def test_a_run_gives_up_on_a_project_that_stays_locked(monkeypatch):
    reset()
    command = "from torch_migrate import cli, opening; opening._PATIENCE = 0; cli.main()"
    with opening.projects(["."], Options(), [], write=True):
        second = subprocess.run([sys.executable, "-c", command, "fix", "."], capture_output=True, text=True)
        assert run("diff", ".").exit_code == 1
    assert second.returncode == 2 and "another `fix`" in second.stderr and snapshot(".") == OLD


def plant(name, before):
    write(".", {staging.name_for(name): "planted\n", journal.NAME: json.dumps({name: staging.digest(before)})})


@pytest.mark.parametrize(
    ("name", "before", "arguments"),
    [
        ("Makefile", b"all:\n", ["."]),
        ("pkg/a.py", OLD["pkg/a.py"], [".", "--exclude", "a.py"]),
        ("pkg/a.py", OLD["pkg/a.py"], ["pkg/z.py"]),
        ("conftest.py", None, ["."]),
        ("requirements.txt", OLD["requirements.txt"], [".", "--exclude", "*.txt"]),
    ],
    ids=["not code", "excluded", "not named", "a new file", "excluded pins"],
)
def test_a_journal_has_no_say_over_other_files(name, before, arguments):
    reset(OLD | {"Makefile": b"all:\n"})
    plant(name, before)
    found = snapshot(".")
    result = run("fix", *arguments)
    assert result.exit_code == 2 and name in result.stderr and snapshot(".") == found


def test_a_journal_has_no_say_outside_its_project():
    reset()
    write("..", {"a.py": "a"})
    plant("../a.py", b"a")
    run("fix", ".")
    assert Path("../a.py").read_text() == "a"


@pytest.mark.parametrize("content", [b"", b'{"pkg/a.py": "0', b"[]", b'{"pkg/a.py": 1}', b"\xff\xfe\x00"])
def test_an_unreadable_journal_stops_the_run_and_is_kept(content):
    reset(OLD | {journal.NAME: content, staging.name_for("pkg/a.py"): b"staged"})
    found = snapshot(".")
    result = run("fix", ".")
    assert result.exit_code == 2 and "cannot be read" in result.stderr and snapshot(".") == found


def test_a_killed_run_that_raised_the_pins_above_its_code_is_finished():
    reset()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(staging, "install", lambda *_: kill())
        api.migrate_paths(["pkg"], write=True, jobs=1, pins=True)
    assert run("fix", "--pins", "pkg").exit_code == 0 and b"torch>=" in snapshot(".")["requirements.txt"]


def test_a_killed_run_on_the_whole_project_is_not_lost_by_a_run_on_a_part():
    whole = migrated()
    reset()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(staging, "install", lambda *_: kill())
        api.migrate_paths(["."], write=True, jobs=1)
    assert run("fix", "pkg/a.py").exit_code == 2 and os.path.exists(journal.NAME)
    assert run("fix", ".").exit_code == 0 and snapshot(".") == whole
