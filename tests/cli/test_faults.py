import dataclasses
import gc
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


FAILING_IMPORT = """
import runpy, sys
name, error = sys.argv.pop(1), eval(sys.argv.pop(1))
class Finder:
    def find_spec(self, wanted, path, target=None):
        if wanted == name:
            raise error
sys.meta_path.insert(0, Finder())
runpy.run_module("torch_migrate", run_name="__main__")
"""


@pytest.mark.parametrize("module", ["click", "torch_migrate.cli.rewrite", "torch_migrate.api", "libcst"])
@pytest.mark.parametrize(
    ("error", "status", "line"), [("KeyboardInterrupt", 130, "error: interrupted"), ("MemoryError", 2, "error: out of")]
)
def test_an_end_during_start_up_takes_one_line(module, error, status, line):
    before = snapshot(".")
    done = subprocess.run([sys.executable, "-c", FAILING_IMPORT, module, error, "fix", "."], capture_output=True)
    (said,) = done.stderr.decode().splitlines()
    assert (done.returncode, said[: len(line)], snapshot(".")) == (status, line, before)


def exhaust_memory(*args):
    raise MemoryError


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("jobs", [1, 2])
def test_running_out_of_memory_ends_the_run_with_one_line(jobs, monkeypatch):
    before = snapshot(".")
    sabotage_b(monkeypatch, exhaust_memory)
    monkeypatch.setattr(workers, "can_fork", lambda: True)
    result = run("fix", "--jobs", jobs, ".")
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, snapshot(".")) == (2, before) and line.startswith("error: out of memory")


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_an_address_space_with_room_for_just_the_deep_stack_does_not_hang():
    script = """
import resource
from torch_migrate.sources import limits
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
for spare in range(0, 64 * 1024, 4096):
    resource.setrlimit(resource.RLIMIT_AS, (used + limits._STACK_BYTES + spare, resource.RLIM_INFINITY))
    print(limits.with_deep_stack(lambda: 1), end="")
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).stdout == b"1" * 16


def test_an_editor_gets_its_buffer_back_when_the_run_fails(monkeypatch):
    sabotage_b(monkeypatch, exhaust_memory)
    result = run("fix", "-", "--stdin-filename", "b.py", stdin=LEGACY)
    assert (result.exit_code, result.stdout) == (2, LEGACY)


def test_too_large_a_project_is_refused_unread_and_a_folder_can_be_made_its_own():
    write(".", {"setup.cfg": "", "part/net.py": LEGACY, "main.py": "import part.net\n"})
    for number in range(limits.MAX_PROJECT_BYTES // limits.MAX_CODE_BYTES + 1):
        with open(f"generated{number}.py", "wb") as file:
            file.truncate(limits.MAX_CODE_BYTES)
    result = run("fix", "part")
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 2 and "the limit for a project is 128 MiB" in line
    write(".", {"part/pyproject.toml": "[tool.torch-migrate]\n"})
    assert run("fix", "part").exit_code == 0 and ".item()" in Path("part/net.py").read_text()


@pytest.mark.parametrize("thresholds", [(700, 10, 10), (0, 10, 10)])
def test_the_api_collects_rarely_and_leaves_the_collector_as_it_was(thresholds):
    usual, during = gc.get_threshold(), []
    gc.set_threshold(*thresholds)
    try:
        api.migrate_paths(["."], jobs=1, progress=lambda *_: during.append(gc.get_threshold()[0]))
        assert gc.get_threshold() == thresholds
    finally:
        gc.set_threshold(*usual)
    assert during and all(threshold == 0 or threshold > 100_000 for threshold in during)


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
