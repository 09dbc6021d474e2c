"""A file at a time ends where one run does, or the run says what must go with it. EXAMPLES=500 SEED=1 hunts longer."""

import os
import re
import shlex

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from support import small_projects
from support.commands import notebook, run, snapshot, write
from torch_migrate import api
from torch_migrate.transforms.project import circle, focus

PIN = {"pyproject.toml": "", "requirements.txt": "torch==0.3.1\n"}
OLD = "import torch\nfrom torch.autograd import Variable\n"
# Without the `Variable`, the sum looks like one that used to give a Python number.
WRAPPER = OLD + "def wrap(n):\n    return Variable(torch.ones(n))\n"
SUMMER = "from wrapper import wrap\ntotals = [wrap(3).sum()]\n"
WRAPPED = PIN | {"wrapper.py": WRAPPER, "summer.py": SUMMER}
MARK = re.compile(rb' *"?# torch-migrate: (migrated|report-only).*\n')


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def advice(text):
    """The arguments of the command that a refusal gives."""
    command = re.search(r"run `torch-migrate (fix .*?)`", text)
    return command and shlex.split(command[1])


def unmarked(root):
    return {name: MARK.sub(b"", data) for name, data in snapshot(root).items()}


def refusals(report):
    findings = (located.finding for _, located in report.findings())
    return [each for each in findings if (each.rule, each.kind) == ("partial-migration", api.Kind.MANUAL)]


@seed(int(os.environ.get("SEED", 0)))
@settings(
    max_examples=int(os.environ.get("EXAMPLES", 30)),
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(draw=st.randoms(use_true_random=True))
def test_any_order_ends_where_one_run_does(tmp_path_factory, draw):
    files, options = small_projects.project(draw), draw.choice(small_projects.OPTIONS)
    once, steps = tmp_path_factory.mktemp("once"), tmp_path_factory.mktemp("steps")
    write(once, files)
    write(steps, files)
    api.migrate_paths([once], options, write=True, jobs=1)
    names = [name for name in files if name.endswith((".py", ".ipynb"))]
    for name in draw.sample(names, len(names)):
        before = snapshot(steps)
        if refused := refusals(api.migrate_paths([steps / name], options, write=True, jobs=1)):
            assert snapshot(steps) == before
            assert not advice(run(*advice(refused[0].help)).output)
    assert unmarked(steps) == unmarked(once)


def test_a_file_that_another_needs_is_left_and_the_advice_works():
    write("once", WRAPPED)
    run("fix", "once")
    write("steps", WRAPPED)
    before = snapshot("steps")
    refused = run("fix", "steps/wrapper.py")
    assert refused.exit_code == 1 and snapshot("steps") == before
    assert "steps/summer.py would gain an edit (python-number)" in refused.output
    assert advice(refused.output) == ["fix", "steps/summer.py", "steps/wrapper.py"]
    assert run(*advice(refused.output)).exit_code == 0
    assert snapshot("steps") == snapshot("once")


def test_a_file_that_no_other_needs_goes_alone():
    write(".", WRAPPED | {"summer.py": SUMMER.replace("totals = [wrap(3).sum()]", "x = wrap(3)")})
    assert run("fix", "wrapper.py").exit_code == 0
    assert b"Variable" not in snapshot(".")["wrapper.py"]


def test_diff_previews_the_refusal_and_check_makes_no_trial():
    write(".", WRAPPED)
    shown = run("diff", "wrapper.py")
    assert (shown.exit_code, shown.stdout) == (1, "")
    assert advice(shown.stderr) == ["fix", "summer.py", "wrapper.py"]
    assert "`torch-migrate fix` rewrites 2." in run("check", "wrapper.py").output


def test_standard_input_is_given_back_with_its_findings_in_place():
    write(".", WRAPPED)
    result = run("fix", "-", "--stdin-filename", "wrapper.py", "--verbose", stdin=WRAPPER)
    assert (result.exit_code, result.stdout) == (1, WRAPPER)
    assert "save the file" in result.stderr and "wrapper.py:4:12: safe[variable]" in result.stderr


def test_the_python_api_gives_the_text_back():
    write(".", WRAPPED)
    migration = api.migrate_source(WRAPPER, path="wrapper.py")
    assert migration.text == WRAPPER
    assert migration.findings[0].finding.rule == "partial-migration"
    assert all(located.is_left for located in migration.findings)


@pytest.mark.parametrize("way", [("--ignore", "partial-migration"), ("--exclude", "summer.py")])
def test_it_can_be_forced_and_an_excluded_file_does_not_count(way):
    write(".", WRAPPED)
    assert run("fix", *way, "wrapper.py").exit_code == 0
    assert b"Variable" not in snapshot(".")["wrapper.py"]


def test_the_advice_repeats_the_options():
    write(".", WRAPPED | {"old copy.py": SUMMER})
    command = advice(run("fix", "--from", "0.3", "--exact", "--exclude", "old*", "wrapper.py").output)
    assert command == ["fix", "--from", "0.3", "--exact", "--exclude", "./old copy.py", "summer.py", "wrapper.py"]
    assert run(*command).exit_code == 0


def test_a_long_list_names_folders():
    write(".", WRAPPED | {f"users/u{n}.py": SUMMER for n in range(12)} | {"other.py": ""})
    assert advice(run("fix", "wrapper.py").output) == ["fix", "summer.py", "users", "wrapper.py"]


def test_a_refused_folder_makes_no_module_of_helpers_and_keeps_its_pins():
    divider = OLD + "def half(x):\n    return x / 2\nhalf(torch.ones(2).long()), half(torch.ones(2))\n"
    package = {"lib/__init__.py": "from . import a, b\n", "lib/a.py": divider, "lib/b.py": divider}
    write(".", PIN | package | {"lib/wrapper.py": WRAPPER, "summer.py": SUMMER.replace("wrapper", "lib.wrapper")})
    before = snapshot(".")
    refused = run("fix", "--pins", "lib")
    assert refused.exit_code == 1 and snapshot(".") == before
    run(*advice(refused.output))
    assert "lib/_compat.py" in snapshot(".")


@pytest.mark.parametrize("order", ["abc", "cba"])
def test_the_first_file_makes_the_module_of_helpers_for_them_all(order):
    divider = OLD + "def half(x):\n    return x / 2\nhalf(torch.ones(2).long()), half(torch.ones(2))\n"
    leaf = OLD + "def leaf(x, **flags):\n    return Variable(x, **flags)\n"
    package = {"lib/__init__.py": "from . import a, b, c\n", "lib/a.py": divider, "lib/b.py": divider, "lib/c.py": leaf}
    for root in ("once", "steps"):
        write(root, PIN | package)
    run("fix", "once")
    assert not any(advice(run("fix", f"steps/lib/{name}.py").output) for name in order)
    assert "lib/_compat.py" in snapshot("once") and snapshot("steps") == snapshot("once")


def test_an_edit_that_needs_another_file_names_it():
    maker = OLD + "def batch():\n    return Variable(torch.ones(2, 3), volatile=True)\n"
    user = "import torch\nfrom maker import batch\nout = torch.nn.Linear(3, 1)(batch())\n"
    write(".", PIN | {"maker.py": maker, "user.py": user})
    assert advice(run("fix", "maker.py").output) == ["fix", "maker.py", "user.py"]


def test_the_last_user_of_an_import_takes_it_along():
    user = "from lib import *\nx = Variable(torch.ones(1))\n"
    write(".", PIN | {"lib.py": OLD, "a.py": user, "b.py": user})
    assert [run("fix", name).exit_code for name in ("lib.py", "a.py")] == [0, 0]
    run(*advice(run("fix", "b.py").output))
    assert not any(b"Variable" in data for data in snapshot(".").values())


def test_a_script_that_shows_its_helper_to_be_python_2_takes_it_along():
    files = {"main.py": "import half\nprint half.of(3)\n", "half.py": "def of(n):\n    return len(range(n)) / 2\n"}
    write(".", PIN | files)
    run(*advice(run("fix", "main.py").output))
    assert b"// 2" in snapshot(".")["half.py"]


def test_a_module_that_a_notebook_writes_counts_as_the_notebook():
    write(".", PIN | {"wrapper.py": WRAPPER, "book.ipynb": notebook("%%writefile summer.py\n" + SUMMER)})
    assert advice(run("fix", "wrapper.py").output) == ["fix", "book.ipynb", "wrapper.py"]


def test_no_witness_is_left_for_files_that_do_not_need_their_age():
    write(".", {"pyproject.toml": "", "wrapper.py": WRAPPER, "plain.py": "import torch\nimport wrapper\n"})
    assert run("fix", "wrapper.py").exit_code == 0
    assert b"torch-migrate" not in snapshot(".")["wrapper.py"]


def filler(importing):
    """It makes a group so large that `check` analyses only a part."""
    return f"import {importing}\n" + "# Nothing here can reach the others.\n" * (focus.WORTH_SPARING // 30)


@pytest.mark.parametrize(("use", "status"), [("totals = [wrap(3).sum()]", 1), ("x = wrap(3)", 0)])
def test_standard_input_in_a_sizeable_group_is_refused_only_if_need_be(use, status):
    summer = f"from wrapper import wrap\ndef f():\n    {use}\n"
    write(".", WRAPPED | {"summer.py": summer, "filler.py": filler("summer")})
    result = run("fix", "-", "--stdin-filename", "wrapper.py", stdin=WRAPPER)
    assert (result.exit_code, result.stdout == WRAPPER) == (status, bool(status))


# Nothing that names the model calls it: it reaches its caller through an attribute.
TRAINER = """import torch
class Trainer:
    def __init__(self, net):
        self.net = net
    def step(self, array):
        return self.net(torch.from_numpy(array))
"""
MODEL = """import torch
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(5, 2)
    def forward(self, ids):
        return self.table(ids)
"""


def test_standard_input_gets_an_edit_that_only_far_code_shows():
    main = "from model import Net\nfrom trainer import Trainer\ntrainer = Trainer(Net())\n"
    write(".", PIN | {"model.py": MODEL, "trainer.py": TRAINER, "main.py": main, "filler.py": filler("trainer")})
    piped = run("fix", "-", "--stdin-filename", "model.py", stdin=MODEL).stdout
    assert "self.table(ids.long())" in piped and api.migrate_source(MODEL, path="model.py").text == piped
    quick = run("fix", "-", "--stdin-filename", "model.py", "--ignore", "partial-migration", stdin=MODEL).stdout
    assert quick == MODEL
    run("fix", ".")
    assert snapshot(".")["model.py"].decode() == piped


def test_standard_input_is_refused_for_far_code_that_gets_its_values_through_an_attribute():
    holder = "class Holder:\n    def __init__(self, make):\n        self.make = make\n"
    holder += "    def totals(self):\n        return [self.make(3).sum()]\n"
    main = "from holder import Holder\nfrom wrapper import wrap\nholder = Holder(wrap)\n"
    write(".", PIN | {"wrapper.py": WRAPPER, "holder.py": holder, "main.py": main, "filler.py": filler("holder")})
    result = run("fix", "-", "--stdin-filename", "wrapper.py", stdin=WRAPPER)
    assert (result.exit_code, result.stdout) == (1, WRAPPER)
    assert advice(result.stderr) == ["fix", "holder.py", "wrapper.py"]


def test_a_large_group_of_current_code_ends_where_one_run_does(monkeypatch):
    monkeypatch.setattr(circle, "LARGE_GROUP", 0)
    current = "import torch\nnorm = torch.linalg.norm\n"
    files = {
        "hub.py": current + "import numpy as np\nx = np.float(np.pi)\n",
        "user.py": current + "from hub import *\ny = np.int(1)\n",
    }
    for root in ("once", "steps"):
        write(root, {"pyproject.toml": "", **files})
    run("fix", "once")
    for name in files:
        if command := advice(run("fix", f"steps/{name}").output):
            run(*command)
    assert snapshot("steps") == snapshot("once") and b"y = int(1)" in snapshot("once")["user.py"]
