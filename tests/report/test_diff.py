import subprocess

import pytest

from support.commands import LEGACY, notebook, run, snapshot, write
from torch_migrate.report.diff import unified


def git_apply(patch, folder):
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=folder, check=True)


def test_git_apply_makes_of_the_diff_what_fix_writes(tmp_path, monkeypatch):
    files = {
        "with space/crlf é.py": LEGACY.replace("\n", "\r\n"),
        'quo"te.py': LEGACY.replace("\n", "\r"),
        "latin.py": ("# coding: latin-1\n# é\n" + LEGACY.rstrip()).encode("latin-1"),
        "book.ipynb": notebook(LEGACY),
    }
    for copy in ("patched", "fixed"):
        write(tmp_path / copy, files)
    original = snapshot(tmp_path / "patched")
    monkeypatch.chdir(tmp_path / "patched")
    result = run("diff", "--patch", ".")
    assert result.exit_code == 1 and snapshot(".") == original
    git_apply(result.stdout_bytes, ".")
    run("fix", tmp_path / "fixed")
    assert snapshot(".") == snapshot(tmp_path / "fixed")
    assert all(data != original[name] for name, data in snapshot(".").items())


@pytest.mark.parametrize("changed", [[0], [29], [3, 9], [3, 10], [3, 11], [0, 1, 2, 28]])
@pytest.mark.parametrize("replacement", [b"", b"x\n", b"x\ny\n"])
def test_hunks_apply_wherever_they_fall(changed, replacement, tmp_path):
    lines = [b"%d\n" % number for number in range(30)]
    after = b"".join(replacement if number in changed else line for number, line in enumerate(lines))
    write(tmp_path, {"a.py": b"".join(lines)})
    git_apply(unified("a.py", b"".join(lines), after), tmp_path)
    assert (tmp_path / "a.py").read_bytes() == after


def test_a_coloured_diff_still_has_the_bytes_of_the_file():
    coloured = unified("a.py", b"# \xe9\nx = '\xff'\n", b"# \xe9\ny = '\xff'\n", colour=True)
    assert coloured.endswith(b" # \xe9\n\x1b[31m-x = '\xff'\x1b[0m\n\x1b[32m+y = '\xff'\x1b[0m\n")
