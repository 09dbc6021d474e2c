"""`--pins` among the other options, and what it leaves for later runs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import LEGACY, run, snapshot, write
from torch_migrate.api import migrate_paths
from torch_migrate.sources import writing
from torch_migrate.sources.pins import RECORD

# Only the pin shows that this is for 0.3, where it dropped nothing.
DROPOUT = "import torch.nn.functional as F\n\n\ndef drop(x):\n    return F.dropout(x)\n"
PINNED = {"main.py": LEGACY, "other/net.py": DROPOUT, "requirements.txt": "torch==0.3.1\n"}


def text(path="requirements.txt"):
    return Path(path).read_text()


@pytest.mark.parametrize(
    "arguments",
    ["main.py", "requirements.txt", ". --exclude other", ". --select variable", ". --ignore dropout-default"],
)
def test_a_partial_run_keeps_the_age_of_the_rest(arguments, fix):
    fix(PINNED, *arguments.split())
    assert text() == f"{RECORD}==0.3\ntorch>=2.6\n"
    assert run("fix", "--pins", ".").exit_code == 0
    assert "training=False" in text("other/net.py")
    assert text() == "torch>=2.6\n"


def test_so_does_one_that_leaves_out_assumed_edits(fix):
    code = "import torch\n\n\ndef unknown(loss):\n    return loss.data[0]\n"
    fix({"main.py": code, "requirements.txt": "torch==0.3.1\n"}, ".", "--safe-only", status=1)
    run("fix", "--pins", ".")
    assert ".item()" in text("main.py")
    assert text() == "torch>=2.6\n"


@pytest.mark.parametrize("is_read_only", [False, True])
def test_so_does_one_in_which_a_file_fails(is_read_only):
    write(".", PINNED | {"other/net.py": DROPOUT if is_read_only else DROPOUT + "def (\n"})
    if is_read_only:
        os.chmod("other/net.py", 0o444)
    assert run("fix", "--pins", ".").exit_code == 2
    os.chmod("other/net.py", 0o644)
    write(".", {"other/net.py": DROPOUT})
    run("fix", ".")
    assert "training=False" in text("other/net.py")


def test_a_new_pin_does_not_date_code_whose_age_is_in_doubt(fix):
    assert "--from" in fix({"main.py": DROPOUT})
    assert "--from" in run("check", ".").output
    run("fix", "--pins", "--from", "0.3", ".")
    assert "training=False" in text("main.py")
    assert text() == "torch>=2.6\n"


def test_a_module_of_helpers_that_the_run_creates_is_not_waiting(fix):
    user = "import bcolz\nimport torch\n\n\ndef load(path):\n    return bcolz.open(path)\n"
    fix({"pkg/__init__.py": "", "pkg/a.py": user, "pkg/b.py": user, "requirements.txt": "torch==0.3.1\n"})
    assert len(list(Path("pkg").iterdir())) == 4
    assert text() == "torch>=2.6\nbcolz-zipline\n"


def test_the_pins_are_not_written_without_the_code(monkeypatch):
    write(".", PINNED)
    commit = writing.commit

    def after_an_edit(root, groups):
        write(".", {"other/net.py": DROPOUT + "# edited\n"})
        return commit(root, groups)

    monkeypatch.setattr(writing, "commit", after_an_edit)
    assert run("fix", "--pins", ".").exit_code == 2
    assert text() == "torch==0.3.1\n"


@pytest.mark.parametrize("files", [{}, {"requirements.txt": "torch==0.3.1\n"}])
def test_an_excluded_file_is_neither_changed_nor_made(files, fix):
    fix(files, ".", "--exclude", "requirements.txt")
    assert snapshot(".").get("requirements.txt") == (b"torch==0.3.1\n" if files else None)


def test_a_read_only_file_is_an_error_and_the_code_is_still_migrated():
    write(".", PINNED)
    os.chmod("requirements.txt", 0o444)
    result = run("fix", "--pins", ".")
    assert (result.exit_code, text()) == (2, "torch==0.3.1\n")
    assert "requirements.txt: cannot write: the file is read-only" in result.stderr
    assert "Variable" not in text("main.py")


@pytest.mark.parametrize("files", [PINNED, {"main.py": LEGACY}])
def test_the_preview_is_a_patch_that_gives_what_fix_writes(files):
    write(".", files)
    before = snapshot(".")
    preview = run("diff", "--pins", ".")
    assert (preview.exit_code, snapshot(".")) == (1, before)
    assert run("fix", "--dry-run", "--pins", ".").stdout == preview.stdout
    subprocess.run(["git", "apply"], input=preview.stdout_bytes, check=True)
    patched = snapshot(".")
    Path("requirements.txt").unlink()
    write(".", before)
    report = migrate_paths(["."], write=True, pins=True)
    assert snapshot(".") == patched
    assert all(file.written for file in report.changed)


@pytest.mark.parametrize(("writes", "lines"), [(False, [1, 3, 4]), (True, [1, 2, 3])])
def test_an_edit_is_placed_in_the_file_as_it_is_afterwards(writes, lines):
    write(".", {"requirements.txt": "enum34\nsix\ntorch==0.3.1\nsklearn\n"})
    report = migrate_paths(["."], write=writes, pins=True)
    assert [located.place.line for _, located in report.findings()] == lines


def test_with_a_run():
    write(".", {"main.py": LEGACY + "\n\nprint(total(3))\n", "requirements.txt": "torch==0.3.1\n"})
    result = run("fix", "--pins", "--run", "main.py", ".")
    assert (result.exit_code, text()) == (0, "torch>=2.6\n"), result.output


def test_standard_input_is_refused():
    result = run("fix", "--pins", "-", stdin="x = 1\n")
    assert result.exit_code == 2
    assert "--pins needs files on disk" in result.stderr


def test_a_project_without_requirements_does_not_load_their_parsers():
    write(".", {"main.py": "x = 1\n"})
    code = "import sys; from torch_migrate.api import migrate_paths; migrate_paths(['.']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"packaging.specifiers", "yaml", "torch_migrate.sources.listings"}.isdisjoint(loaded)
