import textwrap
from pathlib import Path

import pytest

from support.commands import LEGACY, run, snapshot, write


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")


@pytest.fixture
def fix():
    """Write the files beside an old main.py, and run `fix --pins`. A second run must change nothing."""

    def fix(files, *arguments, status=0):
        files = {"main.py": LEGACY} | files
        write(".", {name: _dedented(content) for name, content in files.items()})
        command = ["fix", "--pins", *(arguments or ["."])]
        result = run(*command)
        assert result.exit_code == status, result.output
        after = snapshot(".")
        assert run(*command).exit_code == status
        assert snapshot(".") == after
        return result.output

    return fix


@pytest.fixture
def check(fix):
    """One file must come out as expected."""

    def check(name, before, after, files=None):
        output = fix({name: before} | (files or {}))
        assert Path(name).read_text() == _dedented(after)
        return output

    return check


def _dedented(content):
    return textwrap.dedent(content).removeprefix("\n") if isinstance(content, str) else content
