"""Groups that are too large to analyse as one, and groups whose files are shared among processes."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import snapshot, write
from torch_migrate import api, schedule, workers
from torch_migrate.pipeline import migrator_for
from torch_migrate.sources.project import find_projects
from torch_migrate.transforms.interpret import lone
from torch_migrate.transforms.project import circle

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")

CURRENT = "import torch\n\n\ndef norm(x):\n    return torch.linalg.norm(x)\n"
PACKAGE = {
    "lib/__init__.py": "",
    "lib/core.py": CURRENT,
    "lib/more.py": CURRENT + "from lib import core\n",
    "lib/hub.py": "import collections as abc\nimport numpy as np\nimport torch\nfrom lib.more import norm\n",
}
OLD_SCRIPT = """\
import torch
import torch.nn.functional as F
from torch.autograd import Variable
import lib.core, lib.more
from oldhelp import total
x = Variable(torch.ones(4), volatile=True)
print(F.dropout(x).sum().data[0], total(torch.ones(2)))
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    write(tmp_path, {**PACKAGE, "setup.cfg": ""})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workers, "can_fork", lambda: True)  # The test runner has threads of its own.


@pytest.fixture
def every_group_is_large(monkeypatch):
    monkeypatch.setattr(circle, "LARGE_GROUP", 0)
    monkeypatch.setattr(schedule, "_LONE_PART", 100)


def lone_files(**options):
    (project,) = find_projects(["."], api.Options(**options))
    return migrator_for(project, project.targets).lone(project.targets)


def outcome(**arguments):
    report = api.migrate_paths(["."], **arguments)
    assert not report.errors
    return {file.name: (file.after, [found.finding.key for found in file.findings]) for file in report.files}


def printed_after_fix(script):
    report = api.migrate_paths(["."], write=True)
    assert not report.errors and not report.work_left
    return subprocess.run([sys.executable, "-B", script], capture_output=True, text=True, check=True).stdout


def test_a_small_group_is_analysed_as_one():
    assert lone_files() == []


def test_only_current_code_is_taken_apart(every_group_is_large):
    assert lone_files() == sorted(PACKAGE)
    assert lone_files(release=(0, 3)) == []
    write(".", {"requirements.txt": "torch==0.3.1\n", "run.py": "import lib.hub\n"})
    assert "run.py" not in lone_files()


@pytest.mark.parametrize(
    ("imports", "array"),
    [("from lib.hub import *", "np"), ("from lib.hub import np as xp", "xp"), ("import lib.hub, numpy", "numpy")],
)
def test_a_lone_file_gets_a_librarys_names_through_other_files(imports, array, every_group_is_large):
    write(".", {"main.py": f"{imports}\n\n\ndef show():\n    print({array}.float(2), {array}.Inf)\n\n\nshow()\n"})
    assert "main.py" in lone_files()
    assert printed_after_fix("main.py") == "2.0 inf\n"


def test_an_import_that_another_lone_file_takes_is_kept(every_group_is_large):
    exporter = CURRENT + "import lib.hub\nfrom torch.autograd import Variable\nx = Variable(torch.ones(1))\n"
    write(".", {"lib/old.py": exporter, "main.py": "from lib.old import *\nprint(Variable.__name__)\n"})
    api.migrate_paths(["."], write=True, exclude=["main.py"])
    assert "import Variable" in Path("lib/old.py").read_text()
    assert "x = torch.ones(1)" in Path("lib/old.py").read_text()


def test_an_import_is_kept_beyond_the_stars_that_a_lone_file_follows(every_group_is_large, monkeypatch):
    monkeypatch.setattr(lone, "_MOST_FOLLOWED", 0)
    exporter = CURRENT + "import lib.hub\nfrom torch.autograd import Variable\nx = Variable(torch.ones(1))\n"
    main = "from lib.front import *\nprint(Variable.__name__)\n"
    write(".", {"lib/old.py": exporter, "lib/front.py": "from lib.old import *\n", "main.py": main})
    assert printed_after_fix("main.py") == "Variable\n"


def test_a_lone_function_is_not_judged_by_the_callers_in_its_own_file(every_group_is_large):
    flip = "import torch\nimport lib.hub\n\n\ndef flip(x):\n    return 1 - x\n\n\ndef unused():\n"
    flip += "    return flip(torch.ones(2) > 0)\n"
    write(".", {"lib/flip.py": flip, "main.py": "from lib.flip import flip\nprint(flip(3))\n"})
    assert printed_after_fix("main.py") == "-2\n"


def test_a_method_of_another_file_is_not_taken_for_numpys(every_group_is_large):
    write(".", {"lib/user.py": "import numpy\nimport lib.hub\n\n\ndef text(page):\n    return page.tostring()\n"})
    assert outcome()["lib/user.py"][0]
    write(".", {"lib/page.py": "import lib.hub\n\n\nclass Page:\n    def tostring(self):\n        return ''\n"})
    assert outcome()["lib/user.py"] == (None, [])


def test_a_class_method_of_another_file_is_not_taken_for_a_tensors(every_group_is_large):
    rigid = "import lib.hub\n\n\nclass Rigid:\n    @staticmethod\n    def cat(parts, dim):\n        return len(parts)\n"
    main = "import torch\nfrom lib.rigid import Rigid\nprint(Rigid.cat([1, 2], dim=0))\n"
    write(".", {"lib/rigid.py": rigid, "main.py": main})
    assert printed_after_fix("main.py") == "2\n"


def test_an_autograd_function_whose_callers_are_out_of_sight_keeps_its_instances(every_group_is_large):
    function = "import torch\nimport lib.hub\n\n\nclass Twice(torch.autograd.Function):\n"
    function += "    def __init__(self):\n        self.factor = 2\n\n"
    function += "    def forward(self, x):\n        return 2 * x\n\n    def backward(self, g):\n        return 2 * g\n"
    main = "import torch\nfrom lib.twice import Twice\nprint(Twice()(torch.ones(1)).item())\n"
    write(".", {"lib/twice.py": function, "main.py": main})
    assert printed_after_fix("main.py") == "2.0\n"


def test_old_files_in_a_large_current_group_are_analysed_together(every_group_is_large):
    helper = "from torch.autograd import Variable\n\n\ndef total(x):\n    return Variable(x).sum().data[0]\n"
    write(".", {"old/train.py": OLD_SCRIPT, "old/oldhelp.py": helper, "old/requirements.txt": "torch==0.3.1\n"})
    write(".", {f"lib/later{number}.py": CURRENT + "import lib.core\n" for number in range(3)})
    Path("old/lib").symlink_to("../lib")
    assert "lib/core.py" in lone_files() and "old/train.py" not in lone_files()
    assert printed_after_fix("old/train.py") == "4.0 2.0\n"
    before = snapshot("old")
    assert not api.migrate_paths(["."], write=True).changed and snapshot("old") == before


def test_processes_share_lone_files_with_the_same_result(every_group_is_large):
    write(".", {f"lib/part{number}.py": f"from lib.hub import *\nlimit = np.float({number})\n" for number in range(6)})
    assert outcome(jobs=3) == outcome(jobs=1)
    assert outcome(jobs=3)["lib/part5.py"][0].endswith(b"limit = float(5)\n")


def test_processes_share_the_files_of_one_analysis_with_the_same_result(monkeypatch):
    monkeypatch.setattr(schedule, "_WORTH_A_FORK", 10)
    write("old", {"setup.cfg": "", "base.py": "import torch\nfrom torch.autograd import Variable\n"})
    write(
        "old", {f"user{n}.py": f"from base import *\nprint(Variable(torch.ones({n})).sum().data[0])\n" for n in (1, 2)}
    )
    monkeypatch.chdir("old")
    assert outcome(jobs=3) == outcome(jobs=1)
    assert outcome(jobs=3)["base.py"][0] == b"import torch\n"
