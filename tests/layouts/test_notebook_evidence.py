"""What a notebook's kernel and its shell lines show of its age."""

import pytest

from support.commands import notebook, write
from support.layouts import cells, executed, fix, text
from torch_migrate.api import era_of

HALF = "import torch\nprint((torch.LongTensor([7]) / 2).tolist())"
PYTHON2 = {"kernelspec": {"name": "python2", "display_name": "Python 2"}}
WHEEL = "http://download.pytorch.org/whl/{accelerator}/torch-0.3.0.post4-{platform}-linux_x86_64.whl"


@pytest.mark.parametrize(
    ("metadata", "sign"),
    [
        (PYTHON2, "//"),
        ({"kernelspec": {"name": "conda-env-work-py"}, "language_info": {"name": "python", "version": "2.7.12"}}, "//"),
        (PYTHON2 | {"language_info": {"name": "python", "version": "3.6.1"}}, "/"),
        ({}, "/"),
    ],
)
def test_a_python_2_kernel_is_proof(metadata, sign):
    book = notebook("import helper\nn = 7 / 2", "n, helper.n", metadata=metadata)
    report = fix({"n.ipynb": book, "helper.py": "n = 9 / 2\n"})
    assert (cells("n.ipynb")[0], text("helper.py")) == (f"import helper\nn = 7 {sign} 2", f"n = 9 {sign} 2\n")
    assert report.count("choose a Python 3 kernel") == (sign == "//")


def test_a_notebook_of_python_2_gives_its_old_results():
    fix({"n.ipynb": notebook("7 / 2, map(abs, [-1]), {1: 2}.keys()[0]", metadata=PYTHON2)})
    assert executed("n.ipynb") == ["(3, [1], 1)"]


@pytest.mark.parametrize("first", ["from __future__ import division", "print(f'{1}')"])
def test_the_code_outweighs_the_kernel(first):
    fix({"n.ipynb": notebook(first, "n = 7 / 2", metadata=PYTHON2)})
    assert cells("n.ipynb")[1] == "n = 7 / 2"


@pytest.mark.parametrize(
    ("line", "span"),
    [
        (f"!pip3 install -q {WHEEL} torchvision", "0.3"),
        ("!conda install -y pytorch=0.3 cuda80 -c soumith", "0.3"),
        ("%pip install numpy 'torch==1.4.0+cu92' torchvision==0.5.0", "1.4"),
        ("!{sys.executable} -m pip install \\\n  torch==1.1", "1.1"),
        ("%%bash\ncd /tmp\npip install torch==1.2.0", "1.2"),
        ("pip install fastai==0.7.0", "0.3"),
        ("!pip install torch==0.3.1\n!pip install torch==1.0.1", "1.0"),
        ("get_ipython().system('pip install torch==1.3')", "1.3"),
        ("# !pip install torch==0.3.1", None),
        ("!pip uninstall torch==0.3.1", None),
        ("!pip install torch torchtext==0.2.3 efficientnet-pytorch==0.3.0", None),
    ],
)
def test_an_install_is_a_pin(line, span):
    path = "m.py" if "get_ipython" in line else "n.ipynb"
    write(".", {"n.ipynb": notebook(line, HALF), "m.py": f"{line}\n{HALF}\n"})
    era = era_of(path)
    assert (era.span if "asks for" in era.evidence else None) == span


def test_the_pin_holds_for_what_the_notebook_imports_and_writes_and_for_nothing_else():
    book = notebook("a = 1", f"b = 2\n!pip3 install {WHEEL}", "import used", f"%%writefile made.py\n{HALF}", HALF)
    report = fix({"n.ipynb": book, "used.py": HALF, "other.py": HALF})
    assert all("torch.div" in code for code in (*cells("n.ipynb")[3:], text("used.py")))
    assert text("other.py") == HALF
    assert "n.ipynb:cell 3:2:1: note[stale-pin]" in report


def test_a_division_by_a_norm_is_no_work_for_the_user():
    cosine = "import numpy as np\ndef cosine(u, v):\n    return np.dot(u, v) / (np.linalg.norm(u) * np.linalg.norm(v))"
    assert "python2-division" not in fix({"n.ipynb": notebook(cosine, metadata=PYTHON2)})


def test_a_current_torch_is_not_stale():
    assert "stale-pin" not in fix({"n.ipynb": notebook("!pip install torch==2.7.0", HALF)})
