import pytest

from support.commands import notebook, run
from support.layouts import COMMON, IMPORTS, KEPT, cells, executed, fix, text

USE = "x = Variable(torch.ones(2))\nx.sum().data[0]"


@pytest.mark.parametrize(
    "magic",
    [
        "%run ../common.py",
        "%run -i ../common.py --epochs 3",
        "%run -t -N 2 '../common'",
        "%run -m common",
        "%run ..\\common.py",
        "%cd ..\n%run common.py",
        "%run /content/drive/work/common.py",
        "%load ../common.py",
        "run ../common.py",
        "if True:\n    %run ../common.py",
    ],
)
def test_a_run_is_a_star_import(magic):
    fix({"common.py": COMMON, "books/n.ipynb": notebook(magic, USE)})
    assert cells("books/n.ipynb") == [magic, "x = torch.ones(2)\nx.sum().item()"]
    assert text("common.py") == "import torch\nw = torch.ones(2)\n"


def test_values_come_through_a_chain_of_notebooks_and_scripts():
    books = {
        "a.ipynb": notebook("%run ids.py"),
        "b.ipynb": notebook("ids = 3.0", "%run a.ipynb", "(ids / 2).tolist()", USE),
    }
    fix({"ids.py": COMMON + "ids = torch.LongTensor([7])\n"} | books)
    assert executed("b.ipynb")[2:] == ["[3]", "2.0"]


def test_the_import_stays_for_a_notebook_that_is_not_migrated():
    fix({"common.py": COMMON, "n.ipynb": notebook("%run common.py", USE)}, "common.py")
    assert text("common.py") == IMPORTS + "w = torch.ones(2)\n"


@pytest.mark.parametrize("first", [COMMON, "%run common.py"])
def test_a_script_that_is_run_in_the_notebooks_namespace_keeps_its_names(first):
    step = "print(Variable(w).tolist())\n"
    fix({"common.py": COMMON, "step.py": step, "n.ipynb": notebook(first, "%run -i step.py")})
    assert executed("n.ipynb")[1] == "[1.0, 1.0]\n"


@pytest.mark.parametrize(
    "user",
    [
        {"n.ipynb": notebook("name = 'common.py'\n%run $name", "Variable")},
        {"n.ipynb": notebook("%run common.py", "%pinfo Variable")},
        {"n.ipynb": notebook("%run common.py", "%%timeit x = Variable(w)\nx + 1")},
        {"n.ipynb": notebook("%run common.py", "x = Variable(w) ? 1")},
        {"n.ipynb": notebook("!python -c 'from common import *; print(Variable(w))'")},
        {"n.ipynb": notebook("%%writefile -a common.py\nv = Variable(w)")},
        {"main.py": "exec(open('common.py').read())\nprint(Variable(w))\n"},
    ],
)
def test_an_import_stays_where_its_use_cannot_be_followed(user):
    fix({"common.py": COMMON} | user, "common.py")
    assert text("common.py").endswith(IMPORTS + "w = torch.ones(2)\n")


@pytest.mark.parametrize("use", ["%xtime Variable(w)", "%%timeit x = Variable(w)\nx + 1", "!echo {Variable(w)}"])
def test_old_code_that_a_magic_hides_keeps_its_import_and_is_reported(use):
    report = fix({"n.ipynb": notebook(COMMON, use)})
    assert cells("n.ipynb") == [IMPORTS + "w = torch.ones(2)\n", use]
    assert "n.ipynb:cell 3:1: a magic here holds old code" in report


@pytest.mark.parametrize("use", ["eval('Variable(w)')", "timeit.timeit('Variable(w)', globals=globals())"])
def test_an_import_stays_for_a_string_that_is_run(use):
    fix({"main.py": f"{COMMON}{use}\n", "other.py": f"{COMMON}net.eval()\nprint('a Variable(w)')\n"})
    assert KEPT in text("main.py") and KEPT not in text("other.py")


def test_scripts_that_run_each_other():
    fix({"a.ipynb": notebook(COMMON, "%run b.ipynb", "%run a.ipynb"), "b.ipynb": notebook("%run a.ipynb", USE)})
    assert cells("b.ipynb")[1] == "x = torch.ones(2)\nx.sum().item()"


def test_a_run_is_verified():
    fix({"common.py": COMMON, "n.ipynb": notebook("%run common.py", USE)}, ".", "--run", "n.ipynb")
    assert run("check", ".").exit_code == 0
