"""Migrate a project in the current folder, and run what comes out."""

import subprocess
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from support.commands import code_cells, run, snapshot, write

IMPORTS = "import torch\nfrom torch.autograd import Variable\n"
COMMON = IMPORTS + "w = Variable(torch.ones(2))\n"
KEPT = "import Variable"


def fix(files, *arguments, status=0):
    """The report. A second run must change nothing."""
    write(".", files)
    result = run("fix", *(arguments or ["."]))
    assert result.exit_code == status, result.output
    after = snapshot(".")
    run("fix", *(arguments or ["."]))
    assert snapshot(".") == after
    return result.output


def text(path):
    return Path(path).read_text()


def cells(path):
    return code_cells(text(path))


def printed(script, *, ipython=False):
    """Warnings are errors, since `volatile=` only warns."""
    python = [sys.executable, "-B", "-W", "error::UserWarning"]
    if ipython:
        python += ["-m", "IPython", "--HistoryManager.enabled=False", "--quick"]
    done = subprocess.run([*python, script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def executed(path):
    """For each cell of code, what it printed and showed in a real kernel."""
    book = nbformat.read(path, 4)
    NotebookClient(
        book, timeout=120, kernel_name="python3", resources={"metadata": {"path": Path(path).parent}}
    ).execute()
    outputs = (cell.outputs for cell in book.cells if cell.cell_type == "code")
    return ["".join(each.get("text") or each.data["text/plain"] for each in shown) for shown in outputs]
