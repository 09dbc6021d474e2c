import textwrap
from pathlib import Path

import pytest

from support.commands import write
from torch_migrate.api import Options
from torch_migrate.observe.api import migrate_with_run
from torch_migrate.verify.api import Verifier
from torch_migrate.verify.model import Settings


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    write(tmp_path / "project", {"pyproject.toml": ""})
    monkeypatch.chdir(tmp_path / "project")


@pytest.fixture(scope="session")
def observer():
    with Verifier(Settings(timeout=120)) as shared:
        yield shared


@pytest.fixture
def fix(observer):
    """Write the files, or main.py, and migrate them in place with a run."""

    def run(files, command="main.py", release=(0, 3), paths=(".",), most_runs=30, start="."):
        files = {"main.py": files} if isinstance(files, str) else files
        write(".", {name: textwrap.dedent(text).lstrip("\n") for name, text in files.items()})
        options = Options(release=release)
        return migrate_with_run(observer, paths, command, options, True, most_runs=most_runs, start=Path(start), jobs=1)

    return run
