import os
import subprocess
from pathlib import Path

import pytest

from support.commands import write
from support.layouts import COMMON, KEPT, fix, printed, text
from torch_migrate.sources import shebangs

SCRIPT = """\
#!/usr/bin/env python
import sys; sys.path.append('.')
from common import *
print(Variable(w).sum().data[0])
"""


@pytest.mark.parametrize("path", ["bin/train", "train", "cli/run-all", "exp/2018/deep/train"])
def test_a_script_is_migrated_with_its_project(path):
    write(".", {"common.py": COMMON, path: SCRIPT, "bin/setup": "#!/bin/sh\necho 'Variable(w)'\n", "LICENSE": b"\0"})
    os.chmod(path, 0o755)
    fix({})
    assert "Variable" not in text(path) + text("common.py")
    assert printed(path) == "2.0\n" and os.access(path, os.X_OK)


def test_it_keeps_its_names_when_it_is_not_migrated():
    fix({"common.py": COMMON, "scripts/train": SCRIPT}, "common.py")
    assert KEPT in text("common.py") and text("scripts/train") == SCRIPT


def test_an_ignored_script_counts_only_if_git_tracks_it():
    write(".", {".gitignore": "bin/\nscratch\n", "common.py": COMMON, "bin/train": SCRIPT, "scratch": SCRIPT})
    subprocess.run("git init -q && git add -f bin/train", shell=True, check=True)
    fix({})
    assert "Variable" not in text("bin/train") and text("scratch") == SCRIPT


def test_the_files_of_a_data_set_are_not_opened(monkeypatch):
    data = [f"data/{name}" for name in ("mail/inbox/a", "1", *(f"item{number}" for number in range(501)))]
    write(".", dict.fromkeys([*data, "README"], ""))
    opened = set()
    monkeypatch.setattr(shebangs, "is_script", lambda location: opened.add(location))
    fix({"common.py": COMMON})
    assert opened == {Path("README").resolve()}
