"""`--verify` on the command line."""

import subprocess
import sys

import pytest

from support.commands import LEGACY, run, snapshot, write
from torch_migrate.transforms.rules.autograd import variable
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.verify.edits import reviewer


@pytest.fixture
def warm(edit_verifier, monkeypatch):
    """Spare the command an import of torch."""
    monkeypatch.setattr(reviewer, "EditVerifier", lambda jobs: edit_verifier)
    monkeypatch.setattr(edit_verifier, "close", lambda: None)


def test_diff_counts_every_edit_and_changes_what_it_would_without(tmp_path):
    write(tmp_path, {"a.py": LEGACY + "\n\ndef move(x, to):\n    return to(x, async=True)\n"})
    before = snapshot(tmp_path)
    result = run("diff", "--verify", "--verbose", tmp_path)
    assert result.exit_code == 1
    assert result.stdout == run("diff", tmp_path).stdout
    assert "Of 4 edits: 2 verified, 0 differing, 2 not exercised." in result.stderr
    assert "a.py:2:28: not exercised[variable] it drops or guards an import" in result.stderr
    assert "not exercised[async-keyword] it changes syntax" in result.stderr
    assert snapshot(tmp_path) == before


def test_fix_leaves_a_differing_edit_to_the_user_with_the_import_that_it_needs(tmp_path, monkeypatch, warm):
    monkeypatch.setattr(variable, "_unwrapped", lambda node, data, facts: Replace(node, "$0 + 1", data))
    user = "from a import *\n\n\ndef total(n):\n    return Variable(torch.ones(n)).sum().data[0]\n"
    write(tmp_path, {"a.py": "import torch\nfrom torch.autograd import Variable\n", "b.py": user})
    result = run("fix", "--verify", "--from", "0.3", tmp_path)
    assert result.exit_code == 1
    assert "Variable(torch.ones(n)).sum().item()" in (tmp_path / "b.py").read_text()
    assert "import Variable" in (tmp_path / "a.py").read_text()
    assert "manual[variable] this edit is withheld, because it differs: the result: values differ" in result.stdout
    assert "1 verified, 1 differing" in result.stdout
    assert "1 finding left for you" in result.stdout


def test_standard_input(warm):
    result = run("fix", "--verify", "-", stdin=LEGACY)
    assert (result.exit_code, result.stdout) == (0, run("fix", "-", stdin=LEGACY).stdout)
    assert "2 verified, 0 differing" in result.stderr


def test_without_torch_it_names_the_extra_and_changes_nothing(tmp_path, monkeypatch):
    write(tmp_path, {"shadow/torch.py": "raise ImportError('no torch')", "project/a.py": LEGACY})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "shadow"))
    result = run("fix", "--verify", tmp_path / "project")
    assert result.exit_code == 2
    assert "[verify]" in result.stderr and "--python" not in result.stderr
    assert (tmp_path / "project/a.py").read_text() == LEGACY
    assert run("fix", "--verify", "-", stdin=LEGACY).stdout == LEGACY


@pytest.mark.parametrize("command", ["fix", "diff"])
def test_without_fork_it_refuses_and_changes_nothing(command, tmp_path, monkeypatch):
    write(tmp_path, {"a.py": LEGACY})
    monkeypatch.delattr("os.fork")
    result = run(command, "--verify", tmp_path)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "on Windows, run it under WSL" in result.stderr
    assert (tmp_path / "a.py").read_text() == LEGACY


def test_a_plain_run_loads_none_of_it(tmp_path):
    write(tmp_path, {"a.py": LEGACY})
    command = [sys.executable, "-X", "importtime", "-m", "torch_migrate", "diff", tmp_path]
    imports = subprocess.run(command, capture_output=True, text=True).stderr
    assert "torch_migrate.transforms.migrator" in imports
    assert "verify.edits" not in imports
