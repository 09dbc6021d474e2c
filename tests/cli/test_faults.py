import dataclasses
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import LEGACY, notebook, run, snapshot, write
from torch_migrate import api, workers
from torch_migrate.sources import limits
from torch_migrate.transforms.migrator import Migrator


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    write(tmp_path, {"a.py": LEGACY, "b.py": LEGACY, "c.py": LEGACY})
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TORCH_MIGRATE_DEBUG", raising=False)


def assert_only_b_fails(cause, *options):
    before = Path("b.py").read_bytes()
    result = run("fix", *options, ".")
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 2 and line.startswith("error: b.py") and cause in line
    migrated = api.migrate_source(LEGACY).text.encode()
    assert snapshot(".") == {"a.py": migrated, "b.py": before, "c.py": migrated}


def sabotage_b(monkeypatch, fault):
    migrate = Migrator.migrate

    def sabotaged(self, path, *args, **kwargs):
        outcome = migrate(self, path, *args, **kwargs)
        return fault(outcome) if path == "b.py" else outcome

    monkeypatch.setattr(Migrator, "migrate", sabotaged)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x = 1\ndef (\n", ":2: cannot parse"),
        ("x = " + "[" * 5000 + "]" * 5000, "nested too deeply"),
        ("x = " + "+".join(["a"] * (limits.MAX_DEPTH + 10)), "nested too deeply"),
        ("#" * (limits.MAX_CODE_BYTES + 1), "too large"),
    ],
    ids=["syntax", "brackets", "sum", "size"],
)
def test_a_bad_file_gets_one_line_and_the_others_go_on(content, cause):
    write(".", {"b.py": content})
    assert_only_b_fails(cause)


def test_a_read_only_file():
    Path("b.py").chmod(0o444)
    assert_only_b_fails("read-only")


def test_a_failing_rule(monkeypatch):
    sabotage_b(monkeypatch, lambda outcome: 1 / 0)
    assert_only_b_fails("ZeroDivisionError")


def test_output_that_does_not_compile_is_not_written(monkeypatch):
    sabotage_b(monkeypatch, lambda outcome: dataclasses.replace(outcome, text=outcome.text + "return\n"))
    assert_only_b_fails("would not compile")


def test_a_file_that_fails_keeps_what_it_imports_from_the_others(monkeypatch):
    write(".", {"b.py": "from a import *\ny = Variable(torch.ones(1))\n"})
    sabotage_b(monkeypatch, lambda outcome: dataclasses.replace(outcome, text="("))
    assert run("fix", ".").exit_code == 2
    assert "import Variable" in Path("a.py").read_text() and ".item()" in Path("a.py").read_text()


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_worker_that_dies(monkeypatch):
    test = os.getpid()
    sabotage_b(monkeypatch, lambda outcome: os.getpid() != test and os.kill(os.getpid(), signal.SIGKILL))
    monkeypatch.setattr(workers, "can_fork", lambda: True)  # The test runner has threads of its own.
    assert_only_b_fails("worker process died", "--jobs", "2")


def test_ctrl_c_while_migrating_writes_nothing(monkeypatch):
    def interrupt(outcome):
        raise KeyboardInterrupt

    before = snapshot(".")
    sabotage_b(monkeypatch, interrupt)
    result = run("fix", ".")
    assert (result.exit_code, result.stderr, snapshot(".")) == (130, "error: interrupted\n", before)


KILLED_AT_RENAME = """
import itertools, os, signal, sys
from torch_migrate import api
calls, replace = itertools.count(), os.replace
os.replace = lambda *paths: os.kill(os.getpid(), signal.SIGKILL) if next(calls) == int(sys.argv[1]) else replace(*paths)
api.migrate_paths(["."], write=True)
"""


@pytest.mark.parametrize("renames", [0, 2])
def test_after_a_kill_fix_finishes_the_job(renames):
    # Only the old text of a.py shows that this is 0.3 code, in which dropout was off by default.
    write(".", {"d.py": "import torch.nn.functional as F\nfrom a import total\ny = F.dropout(x)\n"})
    expected = {file.path.name: file.after for file in api.migrate_paths(["."]).files}
    before = snapshot(".")
    assert subprocess.run([sys.executable, "-c", KILLED_AT_RENAME, str(renames)]).returncode == -signal.SIGKILL
    assert all(Path(name).read_bytes() in (before[name], expected[name]) for name in before)
    assert run("fix", ".").exit_code == 0
    assert snapshot(".") == expected


@pytest.mark.skipif(sys.version_info[:2] == (3, 12), reason="Python 3.12 cannot itself build so deep a tree")
def test_a_sum_of_5000_terms_is_within_the_limits():
    tail = "y = " + " + ".join(["a"] * 5000) + "\n"
    assert api.migrate_source(LEGACY + tail).text == api.migrate_source(LEGACY).text + tail


def test_a_notebook_of_50_mb_is_within_the_limits():
    picture = f'"outputs": [{{"data": {{"image/png": "{"A" * 50_000_000}"}}}}]'
    result = api.migrate_content(notebook(LEGACY).replace('"outputs": []', picture), path="big.ipynb")
    assert b".item()" in result.after and picture.encode() in result.after
