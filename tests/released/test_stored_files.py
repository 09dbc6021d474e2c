"""Files that the release really wrote: fixtures/released/README.md says how each was made."""

import shutil
from pathlib import Path

from support.commands import run, snapshot, write
from support.legacy_runs import FIXTURES, legacy_run

PROJECTS = FIXTURES / "released" / ".projects"


def copy(project):
    shutil.copytree(PROJECTS / project, ".", dirs_exist_ok=True)


def remove_the_mark():
    mark, rest = Path("main.py").read_text().split("\n", 1)
    assert mark.startswith("# torch-migrate: ")
    write(".", {"main.py": rest})


def test_a_marked_file_is_not_migrated_again():
    copy("marked")
    assert run("diff", ".").exit_code == run("diff", "--from", "0.3", ".").exit_code == 0
    remove_the_mark()
    assert ".item()" in run("diff", "--from", "0.3", ".").stdout


def test_a_mark_with_a_release_dates_the_files_that_are_left():
    copy("half_migrated")
    assert run("diff", "main.py").exit_code == 0
    assert "training=False" in run("diff", "net.py").stdout
    remove_the_mark()
    assert run("diff", "net.py").exit_code == 0


def test_fix_finishes_the_journal_of_a_killed_run():
    copy("killed")
    assert Path(".torch-migrate-journal").is_file()
    assert run("fix", ".").exit_code == 0
    assert snapshot(".") == snapshot(PROJECTS / "finished")


def test_check_points_to_the_journal_and_leaves_it():
    copy("killed")
    assert ".torch-migrate-journal" in run("check", ".").stderr
    assert snapshot(".") == snapshot(PROJECTS / "killed")


def test_the_journal_does_not_overwrite_a_file_that_was_edited_since():
    copy("killed")
    write(".", {"score.py": "edited = True\n"})
    assert "score.py" in run("fix", ".").stderr
    assert snapshot(".") == snapshot(PROJECTS / "finished") | {"score.py": b"edited = True\n"}


def test_legacy_run_loads_what_it_saved(tmp_path):
    copy("saved")
    script = """\
import torch
saved = torch.load("checkpoint.pt")
print(saved["model"](saved["x"]).data[0, 0], saved["type"] is torch.FloatTensor)
"""
    write(".", {"load.py": script})
    result = legacy_run("load.py", cwd=tmp_path)
    assert result.stdout == "15.0 True\n", result.stderr


def test_a_comment_in_the_requirements_dates_the_code_that_waits():
    waiting = "# torch-migrate: what is not yet migrated was written for torch==0.3\n"
    write(".", {"net.py": "import torch.nn.functional as F\n\n\ndef thin(x):\n    return F.dropout(x)\n"})
    write(".", {"requirements.txt": waiting + "torch>=2.6\n"})
    assert "training=False" in run("diff", ".").stdout


def test_a_packages_module_of_helpers_is_known_by_its_docstring():
    docstring = '"""What older releases of torch and of the libraries around it did, and this package relies on."""\n'
    code = "import torch\nfrom . import _compat\nx = torch.Tensor([0.5]).round()\n"
    write(".", {"pkg/__init__.py": "", "pkg/_compat.py": docstring, "pkg/a.py": code})
    assert run("fix", "--from", "0.3", ".").exit_code == 0
    assert "def " in Path("pkg/_compat.py").read_text() and "def " not in Path("pkg/a.py").read_text()
