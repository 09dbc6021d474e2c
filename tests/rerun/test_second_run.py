"""A second run changes nothing and finds nothing new, however the first was made."""

import ast

import pytest
from libcst.codemod import CodemodContext, TransformSuccess, transform_module

from support.commands import code_cells, notebook, run, snapshot, write
from torch_migrate import api
from torch_migrate.codemod import MigrateCommand
from torch_migrate.server import steps
from torch_migrate.server.folder import Folder
from torch_migrate.transforms import dispatch
from torch_migrate.transforms.model import Origin
from torch_migrate.transforms.rules import all_rules
from torch_migrate.transforms.ruleset.edits import append
from torch_migrate.transforms.ruleset.rule import manual, safe, undecided

MARK = "# torch-migrate: migrated\n"
PIN = {"requirements.txt": "torch==0.3.1\n"}
WRAPPED = "import torch\nx = torch.ones(1)\ny = torch.autograd.Variable(x)\n"
# Without its `Variable`, this sum looks like one that used to give a Python number.
AMBIGUOUS = WRAPPED + "totals = [y.sum()]\n"
MIGRATED = "import torch\nx = torch.ones(1)\ny = x\ntotals = [y.sum()]\n"
HELPER = "import torch\n\ndef totals(x):\n    return [x.sum()]\n"
HELPED = WRAPPED + "from helper import totals\ntotals(y)\n"

SCHEDULED = """\
import torch
optimizer = torch.optim.SGD([torch.ones(1, requires_grad=True)], lr=0.2)
schedule = torch.optim.lr_scheduler.StepLR(optimizer, 2)
for epoch in range(5):
    schedule.step()
    optimizer.step()
"""
TRANSFORM = """\
import pickle
import torch
from PIL import Image

class Fit:
    def __init__(self, size, method=Image.BILINEAR):
        self.size, self.method = size, method

    def __call__(self, img):
        return img.resize(self.size, self.method)

def collate(batch):
    images, labels = zip(*batch)
    saved = pickle.load(open("settings", "rb"))
    fit = Fit(SIZE)
    return [fit(image) for image in images], labels
"""
LOADING = """\
import torch
import torchvision
from pages import collate

batches = iter(torch.utils.data.DataLoader(torchvision.datasets.ImageFolder("."), collate_fn=collate))
images, labels = batches.next()
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(".", {"pyproject.toml": ""})


def fix_twice(files, *arguments):
    """The files after the first run, which the second must leave as they are, and with the same exit status."""
    write(".", files)
    first = run("fix", *(arguments or ["."]))
    once = snapshot(".")
    second = run("fix", *(arguments or ["."]))
    assert snapshot(".") == once
    assert second.exit_code == first.exit_code < 2, first.output + second.output
    return {name: data.decode() for name, data in once.items()}


@pytest.fixture
def meddle(monkeypatch):
    """Make a rule give this report at `seen`, in files that no longer mention `Variable`."""
    real = dispatch.reports

    def install(report, *, in_old_code_only):
        def reports(facts):
            yield from real(facts)
            if not facts.mentions.get("Variable") and (facts.era.legacy or not in_old_code_only):
                for node in facts.mentions.get("seen", ()):
                    if isinstance(node.ctx, ast.Load):
                        yield all_rules()["torch-renamed"], report(node)

        monkeypatch.setattr(dispatch, "reports", reports)
        return PIN | {"main.py": "import torch\nfrom torch.autograd import Variable\nuse(Variable(seen))\n"}

    return install


@pytest.mark.parametrize("size", ["(100, 32)", 'saved["size"], saved["method"]'])
def test_an_image_is_not_reshaped(size):
    after = fix_twice(PIN | {"pages.py": TRANSFORM.replace("SIZE", size), "main.py": LOADING})
    assert "next(batches)" in after["main.py"]
    assert "img.resize(self.size, self.method)" in after["pages.py"]


def test_a_helper_that_needed_no_edit_gains_no_item():
    after = fix_twice(PIN | {"helper.py": HELPER, "main.py": HELPED})
    assert after["helper.py"] == MARK + HELPER
    assert MARK not in after["main.py"]


@pytest.mark.parametrize("release", ["0.4.1", "1.0.0"])
def test_a_scheduler_is_moved_once(release):
    after = fix_twice({"requirements.txt": f"torch=={release}\n", "main.py": SCHEDULED})["main.py"]
    assert after == MARK + SCHEDULED.replace("    schedule.step()\n", "") + "    schedule.step()\n"


def test_only_a_file_that_would_be_misread_is_marked():
    after = fix_twice(PIN | {"a.py": AMBIGUOUS, "b.py": WRAPPED, "c.py": AMBIGUOUS + "print(y.data[0])\n"})
    assert after["a.py"] == MARK + MIGRATED
    assert [name for name in after if "torch-migrate" in after[name]] == ["a.py"]


def test_a_mark_keeps_a_second_run_from_suggesting_the_old_release():
    assert fix_twice({"a.py": AMBIGUOUS})["a.py"] == MARK + MIGRATED
    assert "undecided" not in run("check", "--strict", ".").output


@pytest.mark.parametrize("name", ["a.py", "a.ipynb"])
def test_findings_are_placed_below_the_mark(name):
    code = AMBIGUOUS + "y.reinforce(1)\n"
    write(".", PIN | {name: notebook(code) if name.endswith("nb") else code})
    (file,) = api.migrate_paths([name], write=True).changed
    (left,) = (located.place for located in file.findings if located.is_left)
    assert (left.line, left.end_line, left.code) == (6, 6, "y.reinforce(1)")
    assert "y.reinforce(1)" in file.after.decode().split("\n")[left.file_line - 1]


def test_a_stated_release_is_rehearsed_too():
    assert fix_twice({"a.py": AMBIGUOUS}, "--from", "0.3", ".")["a.py"] == MARK + MIGRATED


@pytest.mark.parametrize(
    "heading",
    ["#!/usr/bin/env python\n", "# coding: latin-1\n", "#!/bin/python\n# coding=utf8\n", "\n# coding: utf-8\n"],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_mark_goes_below_what_must_come_first(heading, ending):
    after = fix_twice(PIN | {"a.py": (heading + AMBIGUOUS).replace("\n", ending)})
    assert after["a.py"] == (heading + MARK + MIGRATED).replace("\n", ending)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([AMBIGUOUS], [MARK + MIGRATED]),
        (["%%bash\nls", "", AMBIGUOUS], ["%%bash\nls", "", MARK + MIGRATED]),
        (["%%time\n" + AMBIGUOUS], ["%%time\n" + MARK + MIGRATED]),
        (["not python at all", AMBIGUOUS], ["not python at all", MARK + MIGRATED]),
    ],
)
def test_a_notebook_is_marked_in_its_first_cell_of_python(cells, expected):
    assert code_cells(fix_twice(PIN | {"a.ipynb": notebook(*cells)})["a.ipynb"]) == expected


def test_one_file_of_a_project():
    after = fix_twice(PIN | {"a.py": AMBIGUOUS, "b.py": AMBIGUOUS}, "a.py")
    assert (after["a.py"], after["b.py"]) == (MARK + MIGRATED, AMBIGUOUS)


def test_standard_input():
    once = run("fix", "--from", "0.3", "-", stdin=AMBIGUOUS).stdout
    assert once == MARK + MIGRATED == run("fix", "--from", "0.3", "-", stdin=once).stdout


def test_diff_shows_the_mark_and_check_spares_itself_the_rehearsal():
    write(".", PIN | {"a.py": AMBIGUOUS})
    assert f"\n+{MARK}" in run("diff", ".").stdout
    checked = run("check", ".")
    assert checked.exit_code == 1
    assert "migrated-mark" not in checked.output


def test_the_editor_marks_a_file_that_it_migrates_whole(tmp_path):
    write(".", PIN | {"a.py": AMBIGUOUS})
    folder = Folder(tmp_path, api.Options())
    folder.buffers["a.py"] = AMBIGUOUS
    folder.refresh()
    assert steps.step(folder, "a.py", None).changes["a.py"][1].decode() == MARK + MIGRATED


def test_the_editor_marks_a_helper_that_its_step_would_expose(tmp_path):
    write(".", PIN | {"helper.py": HELPER, "main.py": HELPED})
    folder = Folder(tmp_path, api.Options())
    folder.buffers["main.py"] = HELPED
    folder.refresh()
    assert steps.step(folder, "main.py", None).changes["helper.py"][1].decode() == MARK + HELPER


def test_the_codemod_marks_too(tmp_path):
    write(".", PIN | {"a.py": AMBIGUOUS})
    result = transform_module(MigrateCommand(CodemodContext(filename=str(tmp_path / "a.py"))), AMBIGUOUS)
    assert isinstance(result, TransformSuccess)
    assert result.code == MARK + MIGRATED


def test_a_selection_does_not_shut_out_the_other_rules():
    files = {"requirements.txt": "torch==1.0.0\n", "main.py": SCHEDULED}
    after = fix_twice(files, "--select", "scheduler-step", ".")["main.py"]
    assert after.startswith("# torch-migrate: report-only[scheduler-step]\n")
    assert api.era_of("main.py").release < (1, 1)
    assert run("fix", ".").exit_code < 2
    assert "_step_from_zero" not in snapshot(".")["main.py"].decode()


def test_a_marked_file_still_has_its_crashes_repaired():
    after = fix_twice(PIN | {"a.py": MARK + MIGRATED + "import numpy as np\nnp.float(1)\n"})
    assert after["a.py"].startswith(MARK + MIGRATED)
    assert "np.float(" not in after["a.py"]


def test_python_2_that_is_left_over_is_reported_and_not_converted_again():
    after = fix_twice({"a.py": "load = execfile\npairs = table.iteritems()\n"})["a.py"]
    assert after == "# torch-migrate: report-only[python2]\nload = execfile\npairs = iter(table.items())\n"
    assert run("check", ".").exit_code == 1


def test_marks_can_be_refused():
    write(".", PIN | {"a.py": AMBIGUOUS})
    run("fix", "--ignore", "migrated-mark", ".")
    assert snapshot(".")["a.py"].decode() == MIGRATED


def test_a_rule_that_would_edit_todays_code_again_may_only_report(meddle):
    write(".", meddle(lambda node: safe(node, "again", append(node, ".again()")), in_old_code_only=False))
    report = api.migrate_paths(["."], write=True)
    (left,) = (located for _, located in report.findings() if located.is_left)
    assert (left.finding.message, left.place.line, left.place.code) == ("again", 3, "use(seen)")
    assert fix_twice({})["main.py"] == "# torch-migrate: report-only[torch-renamed]\nimport torch\nuse(seen)\n"
    assert run("check", ".").exit_code == 1


@pytest.mark.parametrize(
    "report", [lambda node: manual(node, "new", "look"), lambda node: undecided(node, "new", "look", Origin("why"))]
)
def test_migrated_code_raises_no_new_doubt(meddle, report):
    assert fix_twice(meddle(report, in_old_code_only=True))["main.py"].startswith(MARK)
    assert run("check", "--strict", ".").exit_code == 0


def test_a_fault_that_only_the_edits_bring_to_light_is_reported_at_once(meddle):
    write(".", meddle(lambda node: manual(node, "brought to light", "look"), in_old_code_only=False))
    result = run("fix", ".")
    assert result.exit_code == 1
    assert "brought to light" in result.output
    assert b"torch-migrate" not in snapshot(".")["main.py"]
