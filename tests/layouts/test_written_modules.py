import json

import pytest

from support.commands import notebook, run, write
from support.layouts import COMMON, IMPORTS, KEPT, cells, executed, fix, text

MODEL = IMPORTS + "import torch.nn.functional as F\ndef f(x):\n    return F.dropout(Variable(x))"
MIGRATED = "import torch\nimport torch.nn.functional as F\ndef f(x):\n    return F.dropout(x, training=False)"


@pytest.mark.parametrize("heading", ["%%writefile model.py", "%%file 'lib/my model.py'", "\n%%writefile /content/m.py"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_module_is_migrated(heading, ending):
    fix({"n.ipynb": notebook(f"{heading}\n{MODEL}".replace("\n", ending))})
    assert cells("n.ipynb") == [f"{heading}\n{MIGRATED}".replace("\n", ending)]


def test_a_later_cell_imports_it():
    ids = "\ndef ids():\n    return torch.LongTensor([7])"
    use = "f(Variable(torch.ones(99)).data).sum().data[0], (ids() / 2).tolist()"
    fix({"n.ipynb": notebook(f"%%writefile model.py\n{MODEL}{ids}", "from model import *", use)})
    assert "Variable" not in "".join(cells("n.ipynb"))
    assert executed("n.ipynb")[2] == "(99.0, [3])"


def test_it_has_a_namespace_of_its_own():
    module = "%%writefile half.py\nfrom torch import LongTensor\nx = LongTensor([7])\nprint((x / 2).tolist())"
    fix({"requirements.txt": "torch==0.3.1", "n.ipynb": notebook("import torch\nx = 7", module, "import half\nx / 2")})
    assert executed("n.ipynb")[2] == "[3]\n3.5"


def test_cells_that_append_make_one_module():
    parts = [
        f"%%writefile net.py\n{IMPORTS}layer = torch.nn.Linear(2, 1)\nclass Net:\n    size = 2",
        "%%writefile -a net.py\n    def total(self):\n        return Variable(torch.ones(self.size)).sum().data[0]\n",
        "%%writefile net.py --append\ny = layer(Variable(torch.ones(2), volatile=True))",
    ]
    fix({"n.ipynb": notebook(*parts, "import net\nnet.Net().total(), net.y.requires_grad")})
    assert cells("n.ipynb")[1:3] == [
        "%%writefile -a net.py\n    def total(self):\n        return torch.ones(self.size).sum().item()\n",
        "%%writefile net.py --append\nwith torch.no_grad():\n    y = layer(torch.ones(2))",
    ]
    assert executed("n.ipynb")[3] == "(2.0, False)"


def test_the_cell_keeps_what_the_users_of_the_file_on_disk_need():
    files = {"common.py": COMMON, "main.py": "from common import *\nVariable(w)\n"}
    fix(files | {"n.ipynb": notebook(f"%%writefile common.py\n{COMMON}")}, "n.ipynb", "common.py")
    assert KEPT in text("common.py")
    assert cells("n.ipynb") == ["%%writefile common.py\n" + text("common.py")]


@pytest.mark.parametrize(
    ("cell", "warning"),
    [
        (f"%%writefile -a other.py\n{MODEL}", "cell 2:1: a magic here holds old code"),
        (f"%%writefile notes.txt\n{MODEL}", "cell 2:1: a magic here holds old code"),
        ("%%writefile m.py\nx = 1\nx = = Variable(x)", "cell 2:3: cell left as it is: cannot parse"),
    ],
)
def test_what_is_not_a_whole_module_is_left_with_a_warning(cell, warning):
    assert warning in fix({"n.ipynb": notebook(cell, COMMON)})
    assert cells("n.ipynb")[0] == cell and "w = torch.ones(2)" in cells("n.ipynb")[1]


def test_findings_name_the_cell_and_its_line():
    write(".", {"n.ipynb": notebook(f"%%writefile m.py\n{IMPORTS}", "%%writefile -a m.py\n\nx = Variable(y)")})
    findings = json.loads(run("check", "--format", "json", ".").stdout)["findings"]
    places = [(each["path"], each["cell"], each["line"], each["column"]) for each in findings]
    assert places == [("n.ipynb", 2, 3, 28), ("n.ipynb", 3, 3, 5)]


def test_an_undecided_place_has_its_origin_in_the_cell():
    module = "%%writefile m.py\nimport pickle, torch\nx = pickle.load(open('x', 'rb'))\ny = torch.ones(3)[x / 2]"
    write(".", {"n.ipynb": notebook(module + "\nz = torch.cat([x, y]) / x")})
    findings = json.loads(run("check", "--from", "0.3", "--format", "json", ".").stdout)["findings"]
    origins = {
        (each["origin"]["path"], each["origin"]["cell"], each["origin"]["line"]) for each in findings if each["origin"]
    }
    assert origins == {("n.ipynb", 2, 3)}


def test_a_mark_goes_into_the_module_too():
    module = f"%%writefile m.py\n{IMPORTS}total = Variable(torch.ones(2)).sum()\nprint([total])"
    fix({"n.ipynb": notebook(module)}, ".", "--from", "0.3")
    assert cells("n.ipynb")[0].startswith("%%writefile m.py\n# torch-migrate: migrated\n")


@pytest.mark.parametrize("option", [["--verify"], ["--run", "n.ipynb"], ["--pins"]])
def test_with_the_other_ways_to_fix(option):
    book = notebook(f"%%writefile model.py\n{MODEL}", "import model, torch\nmodel.f(torch.ones(9)).data.tolist()")
    fix({"n.ipynb": book, "requirements.txt": "torch==0.3.1\n"}, ".", *option)
    assert cells("n.ipynb")[0].endswith(MIGRATED)
    assert "model" not in text("requirements.txt")
