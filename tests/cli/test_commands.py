import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import LEGACY, run, snapshot, write
from torch_migrate import api


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    write(tmp_path, {"model.py": LEGACY})
    monkeypatch.chdir(tmp_path)


def test_exit_statuses_before_and_after_a_fix():
    commands = [["check"], ["diff"], ["fix", "--dry-run"]]
    assert [run(*command, ".").exit_code for command in commands] == [1, 1, 1]
    assert Path("model.py").read_text() == LEGACY
    fixed = run("fix", ".")
    assert fixed.exit_code == 0 and "Changed 1 of 1 file" in fixed.stdout and "as torch 0.3" in fixed.stdout
    assert [run(*command, ".").exit_code for command in commands] == [0, 0, 0]


def test_manual_work_is_placed_in_the_file_as_it_now_is():
    write(".", {"old.py": "print reduce(f, xs)\ny = cmp(a, b)\n"})
    assert "old.py:2:5: manual[python2]" in run("check", "old.py").stdout
    result = run("fix", "old.py")
    assert result.exit_code == 1 and "old.py:3:5: manual[python2]" in result.stdout


def test_fix_does_not_run_the_code():
    write(".", dict.fromkeys(["setup.py", "torch.py", "conftest.py"], "open('ran', 'w')\n"))
    run("fix", ".")
    assert not Path("ran").exists()


def test_stdin_is_migrated_with_its_project_as_context():
    write(".", {"lib.py": "import torch\nfrom torch.autograd import Variable\n", "requirements.txt": "torch==0.3.1"})
    before = snapshot(".")
    source = b"from lib import *\r\nprint(Variable(torch.ones(2)).sum().data[0])\r\n"
    result = run("fix", "-", "--stdin-filename", "unsaved.py", stdin=source)
    assert result.stdout_bytes.endswith(b"from lib import *\r\nprint(torch.ones(2).sum().item())\r\n")
    assert "Changed 1" in result.stderr and snapshot(".") == before


@pytest.mark.parametrize(
    ("source", "options", "status"), [("def (", [], 2), (LEGACY, ["--exclude", "a.py"], 0), ("", [], 0)]
)
def test_stdin_comes_back_when_it_is_not_migrated(source, options, status):
    result = run("fix", "-", "--stdin-filename", "a.py", *options, stdin=source)
    assert (result.stdout, result.exit_code) == (source, status)


def test_one_rule_at_a_time_ends_like_all_at_once():
    source = LEGACY + "send(total(3), async=True)\n"
    write(".", {"model.py": source, "requirements.txt": "torch==0.3.1"})
    run("fix", "--ignore", "async-keyword", ".")
    assert "async=True" in Path("model.py").read_text() and ".item()" in Path("model.py").read_text()
    run("fix", "--select", "async-keyword", ".")
    assert Path("model.py").read_text() == api.migrate_source(source).text


def test_a_python2_file_waits_for_its_conversion():
    write(".", {"model.py": LEGACY + "print total(3)\n"})
    result = run("fix", "--ignore", "python2", ".")
    assert result.exit_code == 1 and "select it too" in result.stdout
    assert Path("model.py").read_text() == LEGACY + "print total(3)\n"


def test_settings_apply_and_the_command_line_wins():
    write(
        ".",
        {"a.py": "f(async=1)\n", "pyproject.toml": "[tool.torch-migrate]\nignore = ['async-keyword']\nfrom = '1.4'"},
    )
    assert run("check", "a.py").exit_code == 0
    assert run("check", "--select", "async-keyword", "a.py").exit_code == 1
    assert api.era_of("model.py").release == (1, 4)
    assert "as torch 0.3" in run("check", "--from", "0.3.1", "model.py").stdout


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("exlude = []", "unknown key `exlude`. Did you mean `exclude`?"),
        ("safe_only = true", "Did you mean `safe-only`?"),
        ("select = 'python2'", "`select` must be a list of strings"),
        ("ignore = ['pyton2']", "`ignore`: unknown rule `pyton2`. Did you mean `python2`?"),
        ("from = 0.3", "in quotes"),
        ("from = '3.6'", "not a torch release"),
        ("exact = yes", "invalid TOML"),
    ],
)
def test_a_bad_setting_is_named_and_nothing_runs(table, message):
    write(".", {"pyproject.toml": f"[tool.torch-migrate]\n{table}\n"})
    result = run("fix", ".")
    assert result.exit_code == 2 and message in result.stderr and "pyproject.toml" in result.stderr
    assert Path("model.py").read_text() == LEGACY


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["fix"], "Name a file"),
        (["fix", "-", "model.py"], "cannot be combined"),
        (["fix", "gone.py"], "gone.py: no such file"),
        (["fix", "--select", "async", "."], "Did you mean `async-keyword`?"),
        (["chekc", "."], "Did you mean `check`?"),
        (["model.py"], "torch-migrate fix model.py"),
        (["check", "--show-facts", "gone.py"], "no such file"),
    ],
)
def test_a_mistake_on_the_command_line(args, message):
    result = run(*args)
    assert result.exit_code == 2 and message in result.stderr


def test_show_facts():
    result = run("check", "--show-facts", "model.py")
    assert result.exit_code == 0
    assert "model.py:7: return x.sum().data[0]\n" in result.stdout and "    x.sum(): " in result.stdout


def test_version():
    assert run("--version").stdout.startswith("torch-migrate 0.")


def test_completion_offers_rules():
    env = {"_TORCH_MIGRATE_COMPLETE": "bash_complete", "COMP_WORDS": "t fix --select python2,async-", "COMP_CWORD": "3"}
    assert run(env=env).stdout.split() == ["plain,python2,async-keyword"]


@pytest.mark.parametrize("args", [["--help"], ["fix", "--help"]])
def test_help_imports_nothing_heavy(args):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "torch_migrate", *args], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "Usage: torch-migrate" in done.stdout and "click" in imported
    assert not imported & {"libcst", "torch", "fissix", "torch_migrate.api"}


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "torch_migrate", "diff", "."], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_the_api_raises_for_a_string_and_reports_for_paths():
    with pytest.raises(api.SourceError):
        api.migrate_source("def (")
    assert api.migrate_source("\ufeff# coding: latin-1\r\nf('é', async=1)").text.endswith("\r\nf('é', non_blocking=1)")
    (file,) = api.migrate_paths(["model.py"]).files
    assert (file.after.decode(), file.written) == (api.migrate_source(LEGACY).text, False)


def test_a_reviewer_can_withhold_edits():
    def reviewer(migrator, source, outcome):
        return migrator.migrate(source.path, only=[]), "all withheld"

    report = api.migrate_paths(["."], write=True, reviewer=reviewer)
    assert report.files[0].review == "all withheld" and report.work_left
    assert Path("model.py").read_text() == LEGACY
