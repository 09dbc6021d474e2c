"""The command, run by libcst's own tool."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import libcst as cst
import pytest
from libcst.codemod import CodemodContext

from support.commands import LEGACY, notebook, snapshot, write
from support.rule_fixtures import ROOT
from torch_migrate import api
from torch_migrate.codemod import MigrateCommand

COMMAND = ["codemod", "-x", "torch_migrate.codemod.MigrateCommand", "--no-format", "--hide-progress"]
SPAWNING = (
    "import multiprocessing, sys, libcst.tool; multiprocessing.set_start_method('spawn'); "
    "sys.exit(libcst.tool.main('tool', sys.argv[1:]))"
)
HUB = "import torch\nfrom torch.autograd import Variable\nx = Variable(torch.ones(1))\n"
USER = "from hub import *\ny = Variable(torch.ones(2))\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def codemod(*arguments, python=("-m", "libcst.tool"), stdin=None):
    return subprocess.run([sys.executable, *python, *COMMAND, *arguments], capture_output=True, text=True, input=stdin)


def fixed(paths=(".",), **options):
    """The files as `fix` would leave them."""
    report = api.migrate_paths(paths, api.Options(**options))
    return snapshot(".") | {file.name: file.after for file in report.changed}


def is_python3(program):
    try:
        for path in program.rglob("*.py"):
            ast.parse(path.read_bytes())
    except SyntaxError:
        return False
    return True


def test_the_recorded_programs_come_out_as_from_fix():
    programs = [path.parent for path in (ROOT / "fixtures/recorded").glob("*/main.py") if is_python3(path.parent)]
    for program in programs:
        shutil.copytree(program, program.name)
    write(".", {"requirements.txt": "torch==0.3.1\n"})
    before, expected = snapshot("."), fixed()
    done = codemod("--jobs", "2", ".")
    assert done.returncode == 0, done.stderr
    assert snapshot(".") == expected
    assert sum(expected[path] != before[path] for path in before) >= len(programs) > 45


@pytest.mark.parametrize("python", [("-m", "libcst.tool"), ("-c", SPAWNING)], ids=["default", "spawned"])
def test_no_worker_sees_a_half_migrated_project(python):
    # Only the old text of a.py shows that the others are 0.3 code, in which dropout was off by default.
    user = "import torch.nn.functional as F\nfrom a import total\ny = F.dropout(x)\n"
    write(".", {"a.py": LEGACY} | {f"user{number}.py": user for number in range(12)})
    expected = fixed()
    assert codemod("--jobs", "2", ".", python=python).returncode == 0
    assert snapshot(".") == expected
    assert b"training=False" in expected["user11.py"]


def test_select_and_from():
    write(".", {"a.py": "import torch\nimport torch.nn.functional as F\ny = F.dropout(torch.arange(0, 3))\n"})
    assert codemod(".", "--select", "dropout-default,cuda", "--from", "0.3").returncode == 0
    assert Path("a.py").read_text().endswith("y = F.dropout(torch.arange(0, 3), training=False)\n")


@pytest.mark.parametrize(
    ("option", "value", "words"), [("--select", "varaible", "unknown rule"), ("--from", "old", "not a torch release")]
)
def test_a_bad_option_changes_nothing(option, value, words):
    write(".", {"a.py": LEGACY})
    done = codemod(option, value, ".")
    assert (done.returncode, Path("a.py").read_text()) == (2, LEGACY)
    assert words in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "line",
    [
        "z = y.cuda(async=True)",
        "print 'old'",
        "z = " + " + ".join(["y"] * 2000),
        "try:\n    y\nexcept OSError :\n    x",
    ],
    ids=["async", "python2", "too deep for the runner", "not written back as it is"],
)
def test_the_whole_group_of_a_file_that_libcst_cannot_take_is_refused(line):
    write(".", {"hub.py": HUB, "user.py": f"{USER}{line}\n", "alone.py": LEGACY})
    before = snapshot(".")
    done = codemod(".")
    assert snapshot(".") == before | {"alone.py": api.migrate_source(LEGACY).text.encode()}
    assert "user.py, so it and the files joined to it by imports are left: use `torch-migrate fix`" in done.stderr


@pytest.mark.parametrize(
    ("others", "arguments"),
    [
        ({"user.py": USER}, ["hub.py"]),
        ({"user.ipynb": notebook(USER)}, ["."]),
        ({"user.py": "# @" + f"generated\n{USER}"}, ["."]),
        ({"user.py": USER, ".libcst.codemod.yaml": "blacklist_patterns: ['.*user.py']\n"}, ["."]),
        ({"user.py": USER, "pyproject.toml": '[tool.torch-migrate]\nexclude = ["user.py"]\n'}, ["."]),
    ],
    ids=["not named", "notebook", "generated", "blacklisted", "excluded"],
)
def test_a_file_that_the_runner_leaves_keeps_what_it_imports(others, arguments):
    write(".", {"hub.py": HUB, **others})
    before = snapshot(".")
    assert codemod(*arguments).returncode == 0
    assert snapshot(".") == before | {"hub.py": HUB.replace("Variable(torch.ones(1))", "torch.ones(1)").encode()}


def test_a_file_that_must_go_with_one_that_the_runner_leaves_is_refused():
    summer = "from wrapper import wrap\ntotals = [wrap(3).sum()]\n"
    wrapper = "import torch\ndef wrap(n):\n    return torch.autograd.Variable(torch.ones(n))\n"
    write(".", {"wrapper.py": wrapper, "summer.ipynb": notebook(summer), "alone.py": LEGACY})
    write(".", {"requirements.txt": "torch==0.3.1\n"})
    assert "wrapper.py must be migrated with files that libcst is not given" in codemod(".").stderr
    assert Path("wrapper.py").read_text() == wrapper
    assert ".item()" in Path("alone.py").read_text()


def test_a_file_keeps_its_bytes():
    Path("a.py").write_bytes(f"# coding: latin-1\n# é\n{LEGACY}".replace("\n", "\r\n").encode("latin-1"))
    Path("b.py").write_bytes(b"try:\n    x\nexcept OSError :\n    y\n")
    expected = fixed()
    assert codemod(".").returncode == 0
    assert snapshot(".") == expected
    assert b".item()" in expected["a.py"]


def test_what_is_left_to_do_is_a_warning():
    write(".", {"a.py": LEGACY + "import torch.legacy\n"})
    assert "manual [torch-removed] `torch.legacy` is gone" in codemod(".").stderr


def test_an_interrupted_fix_must_be_finished_first():
    write(".", {"a.py": LEGACY, ".torch-migrate-journal": "{}"})
    done = codemod(".")
    assert (done.returncode, Path("a.py").read_text()) == (2, LEGACY)
    assert "was interrupted" in done.stderr


def test_standard_input():
    assert codemod("-", stdin=LEGACY).stdout == api.migrate_source(LEGACY).text + "\n"


def test_from_python_a_module_has_its_project_as_context():
    write(".", {"hub.py": HUB, "user.py": USER})
    command = MigrateCommand(CodemodContext(filename="user.py"), select=["variable"])
    assert command.transform_module(cst.parse_module(USER)).code == "from hub import *\ny = torch.ones(2)\n"
