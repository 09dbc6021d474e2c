import pytest

from support.commands import notebook
from support.layouts import IMPORTS, cells, executed, fix

SETUP = IMPORTS + "m = torch.nn.Linear(2, 2)\nx = torch.ones(1, 2)"
OLD = "m(Variable(x, volatile=True))"
HEADER = "with torch.no_grad():\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (OLD, f"{HEADER}    result = m(x)\nresult"),
        (f"{OLD}  # why\n", f"{HEADER}    result = m(x)  # why\nresult\n"),
        (f"result = 1\n{OLD}", f"result = 1\n{HEADER}    cell_result = m(x)\ncell_result"),
        (f"y = {OLD}\nm(y), y", f"{HEADER}    y = m(x)\n    result = m(y), y\nresult"),
        (f"y = {OLD}\ny", f"{HEADER}    y = m(x)\ny"),
        (f"%%time\n{OLD}", f"%%time\n{HEADER}    result = m(x)\nresult"),
        (f"%time {OLD}", f"{HEADER}    %time result = m(x)\nresult"),
        (f"torch.add({OLD},\n          1)", f"{HEADER}    result = torch.add(m(x),\n                       1)\nresult"),
        (f"{OLD};", f"{HEADER}    m(x);"),
        (f"print({OLD})", f"{HEADER}    print(m(x))"),
        (f"%timeit {OLD}", f"{HEADER}    %timeit m(x)"),
        (f"for i in range(2):\n    {OLD}", "for i in range(2):\n    with torch.no_grad():\n        m(x)"),
    ],
)
def test_a_cell_shows_what_it_did(before, after):
    fix({"n.ipynb": notebook(SETUP, before)})
    assert cells("n.ipynb")[1] == after


def test_in_a_real_kernel():
    fix({"n.ipynb": notebook(SETUP, f"{OLD}.requires_grad", f"%time {OLD}.size(1)", f"%%time\n{OLD}.size(0)")})
    _, plain, timed, cell_timed = executed("n.ipynb")
    assert (plain, timed[-2:], cell_timed[-2:]) == ("False", "\n2", "\n1")
