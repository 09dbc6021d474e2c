"""Notebooks are run and compared cell by cell."""

import click
import nbformat
import pytest

from torch_migrate.verify.model import Result, Settings, VerifyError
from torch_migrate.verify.text import as_text

IMPORTS = "%matplotlib inline\nimport torch\nfrom torch.autograd import Variable"
OLD = Settings(release=(0, 3))


def write(path, cells, **metadata):
    """Cell 1 is a heading and cell 2 has the imports, so the first one given is cell 3."""
    made = [nbformat.v4.new_markdown_cell("# Lesson"), *map(nbformat.v4.new_code_cell, [IMPORTS, *cells])]
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(nbformat.v4.new_notebook(cells=made, metadata=metadata), path)
    return path


@pytest.fixture
def notebooks(verifier, tmp_path):
    """Without `after`, the notebook is migrated."""

    def run(before, after=None, **metadata):
        old = write(tmp_path / "old.ipynb", before, **metadata)
        return verifier.scripts(old, after and write(tmp_path / "new.ipynb", after), OLD)

    return run


def test_a_migrated_notebook(notebooks):
    cells = [
        "w = Variable(torch.ones(2), requires_grad=True)",
        "%%time\nloss = (w * w).sum()\n%time loss.backward()\nprint(loss.data[0], end='')",
        "def unused(x):\n    return Variable(x).sum().data[0]",
        "loss.data[0], torch.LongTensor([7]) / 2",
    ]
    verdict = notebooks(cells)
    assert verdict.result is Result.EQUIVALENT, as_text(verdict)
    counts = {"loss": 1, "gradient": 1, "output": 1, "result": 1, "binding": 2, "variable": 2}
    assert verdict.devices[0].compared == counts
    assert [str(place) for place in verdict.not_reached] == ["old.ipynb:cell 5:2"]
    assert "--- before/old.ipynb:cell 4\n+++ after/old.ipynb:cell 4\n@@ -1,4 +1,4 @@\n %%time\n" in verdict.diff


def test_a_variable_is_compared_after_its_own_cell(notebooks):
    cells = ["n = 3", "y = 0\nx = torch.LongTensor([7]) / 2", "x = None", "n = {}", "n = 0"]
    verdict = notebooks([cell.format(3) for cell in cells], [cell.format(4) for cell in cells])
    found = verdict.divergence
    assert (found.part, found.name, found.after.cell, found.after.line) == ("cell 4", "x", 4, 2)
    assert verdict.devices[0].differing_parts == ["cell 4", "cell 6"]
    assert "new.ipynb:cell 4:2  x = torch" in click.unstyle(as_text(verdict))


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ("x = 1; (x +\n 1)  # two", "x = 1; 3", "values differ"),
        ("torch.ones(2).sum()", "torch.ones(2).sum()", "a number became a tensor"),
        ("torch.ones(2)", "with torch.no_grad():\n    torch.ones(2)", "only before has it"),
        ("range(2)", "range(3)", "numbers differ"),
        ("print(1)", "print(2)", "numbers differ"),
        ("Variable(torch.ones(2)).sum()", "torch.ones(2).sum()", None),
        ("1;", "2;", None),
        ("type(Variable(torch.ones(2)))", "type(torch.ones(2))", None),
        ("torch.__version__", "torch.__version__ ", None),
        ("m = torch.nn.ReLU()\nm.load_state_dict({})", "m = torch.nn.ReLU()\nm.load_state_dict(dict())", None),
    ],
)
def test_what_a_cell_shows(notebooks, before, after, reason):
    verdict = notebooks([before, "done = True"], [after, "done = True"])
    assert verdict.result is (Result.DIFFERS if reason else Result.EQUIVALENT), as_text(verdict)
    assert reason is None or (verdict.divergence.mismatch.reason, verdict.divergence.part) == (reason, "cell 3")


@pytest.mark.parametrize(("broken", "message"), [("\n1 / 0", "ZeroDivisionError"), ("\nx = = 1", "SyntaxError")])
def test_a_crash_names_its_cell(notebooks, broken, message):
    cpu = notebooks(["print(1)", "x = 1"], ["print(1)", broken]).devices[0]
    [failure] = cpu.failures
    assert (cpu.result, cpu.compared, cpu.differing_parts) == (Result.DIFFERS, {"output": 1}, ["cell 4"])
    assert (failure.part, str(failure.place), message in failure.message) == ("cell 4", "new.ipynb:cell 4:2", True)


def test_a_port_with_other_cells(notebooks):
    before = ["x = 1\nprint(x)\nx + 1", "x * 5"]
    assert notebooks(before, ["device = 'cpu'", "x = 1", "print(x)\nx + 1", "x * 5"]).result is Result.EQUIVALENT
    assert notebooks(before, ["x = 1", "print(x)\nx + 2", "x * 5"]).divergence.what == "result"


def test_a_port_to_a_script(verifier, tmp_path):
    (tmp_path / "new.py").write_text("x = 2\nprint(x)\n")
    verdict = verifier.scripts(write(tmp_path / "old.ipynb", ["x = 2\nx", "print(x)"]), tmp_path / "new.py", OLD)
    assert (verdict.result, verdict.devices[0].compared) == (Result.EQUIVALENT, {"output": 1, "variable": 1})


@pytest.mark.parametrize(
    ("first", "metadata", "half"),
    [
        ("print 'old'", {}, "3"),
        ("print('old')", {"kernelspec": {"name": "python2", "display_name": "Python 2"}}, "3"),
        ("from __future__ import division\nprint 'old'", {}, "3.5"),
    ],
)
def test_python_2_holds_for_the_whole_notebook(notebooks, first, metadata, half):
    verdict = notebooks([first, "7 / 2"], ["print('old')", half], **metadata)
    assert (verdict.result, verdict.devices[0].compared["result"]) == (Result.EQUIVALENT, 1), as_text(verdict)


def test_magics_that_code_depends_on_run_and_shell_lines_do_not(notebooks, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "n.txt").write_text("4")
    (tmp_path / "common.py").write_text(
        "import sys, torch\nhalf = (torch.LongTensor([int(sys.argv[1])]) / 2).tolist()\n"
    )
    cells = [
        "%run common.py 7",
        "%%writefile made.py\nFIVE = 5",
        "%env SIX=6\nimport made, os\ntorch.ones?",
        f"!touch {tmp_path}/touched\nlisted = !ls",
        "cd data",
        "print(half, open('n.txt').read(), made.FIVE, os.environ['SIX'], listed)",
    ]
    verdict = notebooks(cells)
    assert verdict.result is Result.EQUIVALENT, as_text(verdict)
    assert "after/common.py" in verdict.diff and not (tmp_path / "touched").exists()
    assert verdict.devices[0].notes == ["shell lines and magics were not run: old.ipynb:cell 6:1, old.ipynb:cell 6:2"]
    assert notebooks(cells, [*cells[:-1], "print([3], 4, 5, 6, [])"]).divergence.name == "half[0]"


def test_in_a_folder_it_runs_beside_its_own_files(verifier, tmp_path):
    write(tmp_path / "course" / "lesson.ipynb", ["import near, far", "far.half(int(open('n.txt').read()))"])
    (tmp_path / "course" / "n.txt").write_text("7")
    (tmp_path / "course" / "near.py").write_text("")
    (tmp_path / "far.py").write_text("import torch\ndef half(n):\n    return torch.LongTensor([n]) / 2\n")
    assert verifier.runs(tmp_path, None, "course/lesson.ipynb", OLD).result is Result.EQUIVALENT
    assert str(verifier.runs(tmp_path, tmp_path, "course/lesson.ipynb", OLD).divergence.after) == (
        "course/lesson.ipynb:cell 4:1"
    )


@pytest.mark.parametrize(("content", "message"), [("{", "invalid JSON"), ('{"nbformat": 4, "cells": []}', "no cell")])
def test_what_is_no_notebook(verifier, tmp_path, content, message):
    (tmp_path / "old.ipynb").write_text(content)
    with pytest.raises(VerifyError, match=message):
        verifier.scripts(tmp_path / "old.ipynb")
