import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.commands import run, snapshot, write
from torch_migrate import api

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="it needs Git")

SILENT = "import torch\nprint(torch.nn.functional.dropout(torch.ones(2)))\n"
UNDATED = "0.3 or later"


def git(*args, day="2018-01-15"):
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{day}T12:00:00Z")
    settings = ["-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *settings, *args], env=os.environ | dates, check=True, capture_output=True)


def commit(files, day):
    write(".", files)
    git("add", "-A")
    git("commit", "-m", "Work", day=day)


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git("init")
    commit({"a/net.py": SILENT}, "2018-01-15")


def test_a_later_commit_of_other_files_or_a_move_changes_nothing():
    git("mv", "a", "b")
    commit({"README": "moved"}, "2021-01-01")
    assert api.era_of("b/net.py").span == "0.3"


def test_a_file_that_is_edited_or_untracked_has_no_date():
    write(".", {"a/net.py": SILENT + "x = 1\n", "b/new.py": SILENT + "x = 2\n"})
    assert api.era_of("a/net.py").span == api.era_of("b/new.py").span == UNDATED


def test_converted_line_ends_are_no_edit():
    write(".", {"a/net.py": SILENT.replace("\n", "\r\n")})
    assert api.era_of("a/net.py").span == "0.3"


@pytest.mark.parametrize(
    ("day", "span"), [("2019-01-01", "0.3 to 1.0"), ("2024-01-01", UNDATED), ("1980-01-01", UNDATED)]
)
def test_the_day_of_the_last_commit(day, span):
    commit({"a/net.py": SILENT + "x = 1\n"}, day)
    assert api.era_of("a/net.py").span == span


def test_a_shallow_clone_knows_only_the_day_at_which_it_was_cut():
    commit({"README": "later"}, "2019-01-01")
    git("clone", "--depth=1", Path.cwd().as_uri(), "clone")
    assert api.era_of("clone/a/net.py").span == "0.3 to 1.0"


def test_a_repository_that_git_cannot_read_gives_no_date():
    shutil.rmtree(".git/objects")
    assert api.era_of("a/net.py").span == UNDATED


def test_nothing_changes_again_before_or_after_the_migration_is_committed():
    assert run("fix", ".").exit_code == 0
    migrated = snapshot(".")
    assert b"training=False" in migrated["a/net.py"]
    assert run("check", ".").exit_code == 0
    commit({}, "2025-01-01")
    assert run("fix", ".").exit_code == 0
    assert snapshot(".") == migrated
