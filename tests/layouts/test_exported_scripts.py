from pathlib import Path

import pytest

from support.commands import run, write
from support.layouts import COMMON, IMPORTS, KEPT, fix, printed, text

LINE, CELL, OLD = (f"get_ipython().{name}" for name in ("run_line_magic", "run_cell_magic", "magic"))
MIGRATED = "import torch\nw = torch.ones(2)\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{LINE}('time', 'y = Variable(w)')", f"{LINE}('time', 'y = w')"),
        (f'y = {LINE}("timeit", "-o -n 2 Variable(w)")  # é', f'y = {LINE}("timeit", "-o -n 2 w")  # é'),
        (f"{OLD}(u'time y = Variable(w)')", f"{OLD}(u'time y = w')"),
        (f"{OLD}('%time y = Variable(w)')", f"{OLD}('%time y = w')"),
        (f"{LINE}(\n    'time', 'y = Variable(w)'\n)", f"{LINE}(\n    'time', 'y = w'\n)"),
        (f"if w is not None:\n\t{LINE}('time', 'Variable(w)')", f"if w is not None:\n\t{LINE}('time', 'w')"),
        (
            f"{CELL}('time', '', \"!ls\\nprint('é', Variable(w))\\n\")",
            f"{CELL}('time', '', \"!ls\\nprint('é', w)\\n\")",
        ),
        (f"{CELL}(u'capture', u'out', u'y = Variable(w)')", f"{CELL}(u'capture', u'out', u'y = w')"),
        (f"{CELL}('bash', '', 'echo a\\necho b')", None),
        (f"{LINE}('time', \"y = 1\")\n{CELL}('time', '', '''a = 1\nb = 2''')", None),
        ("!pip install tqdm\n%matplotlib inline", None),
        (
            "for i in range(2):\n    !rm it's{i}\n    %time Variable(w)",
            "for i in range(2):\n    !rm it's{i}\n    %time w",
        ),
        ("names = !ls\ntorch.ones?", None),
        ("!wget a \\\n  b", None),
        ("s = '''\n!pip install torch==1.4\n%run x'''\nt = (s\n     %w)", None),
    ],
)
def test_only_the_code_changes(before, after):
    fix({"m.py": f"{COMMON}{before}\n".encode()})
    assert Path("m.py").read_bytes().decode() == f"{MIGRATED}{after or before}\n"


def test_an_export_of_nbconvert_runs_once_migrated():
    script = f"""\
{LINE}('run', 'common.py')
net = torch.nn.Linear(2, 1)
{LINE}('time', 'y = net(Variable(w, volatile=True))')
{CELL}('time', '', 'z = Variable(w).sum()\\nv = net(Variable(w, volatile=True))\\nprint("sum", z.data[0])')
print(y.requires_grad, v.requires_grad, net(Variable(w)).requires_grad)
"""
    fix({"common.py": COMMON, "m.py": script})
    assert "Variable" not in text("m.py") + text("common.py")
    output = printed("m.py", ipython=True)
    assert "sum 2.0" in output and "False False True" in output and output.count("Wall time") == 2


def test_an_export_of_colab_runs_once_migrated():
    fix({"m.py": f"{COMMON}said = !echo hello\nfor i in range(1):\n    !echo {{i}}\nprint(said, w.sum().data[0])\n"})
    Path("m.py").rename("m.ipy")
    assert printed("m.ipy", ipython=True).split() == ["0", "['hello']", "2.0"]


def test_the_form_of_the_file_is_kept():
    before = f"# coding: latin-1\n{COMMON}!echo é\n{CELL}('time', '', 'Variable(w)  # é')"
    fix({"m.py": before.replace("\n", "\r\n").encode("latin-1")})
    after = f"# coding: latin-1\n{MIGRATED}!echo é\n{CELL}('time', '', 'w  # é')"
    assert Path("m.py").read_bytes() == after.replace("\n", "\r\n").encode("latin-1")


def test_python_2_is_converted_inside_the_strings_too():
    fix({"m.py": f"{CELL}(u'time', u'', u'n = 7 / 2\\nprint n')\n"})
    assert text("m.py") == f"{CELL}(u'time', u'', u'n = 7 // 2\\nprint(n)')\n"


@pytest.mark.parametrize(
    "use",
    [
        f"{CELL}('mine', '', 'Variable(w)')",
        f"{LINE}(name, 'Variable(w)')",
        "shell.run_line_magic('time', 'Variable(w)')",
    ],
)
def test_an_import_stays_for_a_magic_that_is_not_understood(use):
    fix({"m.py": f"{COMMON}{use}\n"})
    assert KEPT in text("m.py") and use in text("m.py")


def test_a_magic_goes_with_a_statement_that_is_removed():
    fix({"m.py": f"{COMMON}{LINE}('time', 'w = Variable(w)')\n%time w = Variable(w)\nprint(w)\n"})
    assert text("m.py") == f"{MIGRATED}print(w)\n"


def test_a_bracket_that_is_never_closed_is_a_fault_of_the_file():
    assert "m.py:2: cannot parse" in fix({"m.py": "!ls\nx = [1,\n"}, status=2)


def test_places_are_those_of_the_file():
    write(".", {"m.py": f"{IMPORTS}{CELL}('time', '', 'a = 1\\nb = 2\\nc = Variable(a)')\nd = Variable(b)\n"})
    report = run("check", ".").stdout
    assert "m.py:3:" in report and "m.py:4:5: " in report


def test_a_fault_below_a_magic_is_reported_at_its_line():
    assert "m.py:3: cannot parse" in fix({"m.py": f"!ls\n{CELL}('time', '', 'a = 1\\nb = 2')\nx = = 1\n"}, status=2)
