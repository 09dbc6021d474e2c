"""Where the run starts, what it imports, and what it leaves alone."""

import os
from pathlib import Path

import pytest

from support.commands import snapshot, write
from support.runs import code, differences
from torch_migrate.api import Options
from torch_migrate.observe.api import migrate_with_run
from torch_migrate.verify.api import Verifier
from torch_migrate.verify.model import Result, Settings, VerifyError

OLD_PYTHON = os.environ.get("TORCH_MIGRATE_OLD_PYTHON")
LIBRARY = "import torch\n\n\ndef half(text):\n    return eval(text) / 2\n"
SCRIPT = "import halving\n\nprint(halving.half(open('input.txt').read()).tolist())\n"
INPUT = "torch.LongTensor([7])"


def is_migrated(outcome, library):
    return outcome.verdict.result is Result.EQUIVALENT and 'rounding_mode="trunc"' in code(library)


def test_it_starts_in_a_subfolder_with_the_root_on_its_path(fix):
    files = {"halving.py": LIBRARY, "examples/main.py": SCRIPT, "examples/input.txt": INPUT}
    assert is_migrated(fix(files, start="examples"), "halving.py")


def test_it_starts_above_the_project(fix):
    Path("pyproject.toml").unlink()
    files = {"old/pyproject.toml": "", "old/halving.py": LIBRARY, "old/tools/main.py": SCRIPT, "input.txt": INPUT}
    assert is_migrated(fix(files, "old/tools/main.py", paths=["old"]), "old/halving.py")


def test_a_script_outside_the_project_is_not_migrated(fix, tmp_path):
    write(tmp_path, {"driver.py": SCRIPT})
    assert is_migrated(fix({"halving.py": LIBRARY, "input.txt": INPUT}, str(tmp_path / "driver.py")), "halving.py")
    assert (tmp_path / "driver.py").read_text() == SCRIPT


def test_a_folder_of_the_project_on_the_import_path_stands_for_its_copy(monkeypatch):
    write(".", {"src/halving.py": LIBRARY, "main.py": SCRIPT, "input.txt": INPUT})
    monkeypatch.setenv("PYTHONPATH", str(Path("src").resolve()))
    with Verifier() as verifier:
        outcome = migrate_with_run(verifier, ["."], "main.py", Options(release=(0, 3)), True, most_runs=30)
    assert is_migrated(outcome, "src/halving.py")


def test_what_the_run_writes_stays_in_its_copy(fix):
    script = SCRIPT + "open('input.txt', 'w').close()\nopen('model.pt', 'w').close()\n"
    assert is_migrated(fix({"halving.py": LIBRARY, "main.py": script, "input.txt": INPUT}), "halving.py")
    assert set(snapshot(".")) == {"pyproject.toml", "halving.py", "main.py", "input.txt"}
    assert code("input.txt") == INPUT


def test_a_file_that_cannot_be_parsed_does_not_stop_it(fix):
    outcome = fix({"halving.py": LIBRARY, "main.py": SCRIPT, "input.txt": INPUT, "draft.py": "import torch\ndef (:\n"})
    assert is_migrated(outcome, "halving.py")
    assert [file.path.name for file in outcome.report.files if file.error] == ["draft.py"]


def test_a_start_beside_the_project_is_refused(fix, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    with pytest.raises(VerifyError, match="neither in nor above"):
        fix({"main.py": LIBRARY}, start=tmp_path / "elsewhere")
    assert code() == LIBRARY


@pytest.mark.skipif(not OLD_PYTHON, reason="it needs Python 3.6 with torch 1.0.0: run `make test-old-python`")
def test_a_real_old_torch_is_watched_and_compared():
    ties = "last = torch.ones(1, 3).argmax(1)\n"
    write(".", {"halving.py": LIBRARY, "main.py": f"import torch\n{SCRIPT}{ties}", "input.txt": INPUT})
    with Verifier(Settings(legacy_python=OLD_PYTHON)) as verifier:
        outcome = migrate_with_run(verifier, ["."], "main.py", Options(release=(1, 0)), True, most_runs=30)
    assert outcome.verdict.before.startswith("torch 1.0.0")
    assert 'rounding_mode="trunc"' in code("halving.py")
    message = "`torch.ones(1, 3).argmax(1)` was tensor([2]), and is now tensor([0])"
    assert differences(outcome) == [("manual", "last = torch.ones(1, 3).argmax(1)", message)]
