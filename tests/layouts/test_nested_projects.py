import os
import subprocess
from pathlib import Path

import pytest

from support.commands import run, write
from support.layouts import IMPORTS, KEPT, fix, printed, text
from torch_migrate.api import Options, era_of
from torch_migrate.sources.project import find_projects

CORE = IMPORTS + "def V(x): return Variable(x, volatile=False)\n"
MAIN = """\
import sys; sys.path.append('third')
from lib.core import *
x = Variable(torch.ones(2))
print(x.sum().data[0], V(torch.ones(1)).data.tolist())
"""
FILES = {"main.py": MAIN, "third/lib/__init__.py": "", "third/lib/core.py": CORE}
REPOSITORIES = {".git/HEAD": "", "third/.git": "gitdir: ../.git/modules/third\n"}


@pytest.mark.parametrize("markers", [REPOSITORIES, {"setup.cfg": "", "third/setup.py": ""}])
@pytest.mark.parametrize("order", [["third", "."], [".", "third"], ["third/lib/core.py", "."]])
def test_any_order_gives_a_program_that_runs(markers, order):
    write(".", FILES | markers)
    for path in order:
        fix({}, path)
    assert "Variable" not in text("main.py") + text("third/lib/core.py")
    assert printed("main.py") == "2.0 [1.0]\n"


@pytest.mark.parametrize("markers", [REPOSITORIES, {".git/HEAD": ""}])
def test_a_submodule_waits_for_the_code_that_needs_its_old_text(markers):
    """Afterwards, nothing would show that `V` gave a Variable."""
    write(".", FILES | markers | {"main.py": MAIN + "print(V(torch.ones(2)).sum().data[0])\n"})
    result = run("fix", "third")
    assert (result.exit_code, text("third/lib/core.py")) == (1, CORE)
    assert "torch-migrate fix main.py third/" in result.stdout
    fix({})
    assert printed("main.py") == "2.0 [1.0]\n2.0\n"


def test_from_inside_the_submodule(monkeypatch):
    write(".", FILES | REPOSITORIES)
    monkeypatch.chdir("third")
    fix({})
    assert KEPT in text("lib/core.py") and text("../main.py") == MAIN


def test_one_that_nothing_imports_stands_alone():
    write(".", FILES | REPOSITORIES | {"main.py": "import torch\n"})
    assert [project.root for project in find_projects(["third"], Options())] == [Path("third").resolve()]


def test_it_keeps_its_own_settings():
    settings = "[tool.torch-migrate]\nexclude = ['/lib/skip.py']\nignore = ['dropout-default']\n"
    write(".", FILES | REPOSITORIES | {"third/pyproject.toml": settings, "third/lib/skip.py": CORE})
    (project,) = find_projects(["third"], Options(), ["third/lib/__init__.py"])
    assert (project.targets, project.options.ignore) == (["third/lib/core.py"], {"dropout-default"})
    assert "main.py" in project.sources


def test_it_keeps_its_own_dates():
    write(".", {"main.py": "from third import net\n", ".git/HEAD": "", "third/net.py": "import torch\n"})
    dates = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2018-01-01T00:00:00Z")
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm first"
    subprocess.run(commit, shell=True, cwd="third", env=os.environ | dates, check=True)
    assert "2018-01-01" in era_of("third/net.py").evidence
