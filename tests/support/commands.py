"""Lay out a small project, and run the command line on it in this process."""

import json
from pathlib import Path

from click.testing import CliRunner

from torch_migrate.cli import main

LEGACY = """\
import torch
from torch.autograd import Variable


def total(n):
    x = Variable(torch.ones(n))  # the input
    return x.sum().data[0]
"""


def write(root, files):
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def snapshot(root):
    files = (path for path in Path(root).rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def run(*args, stdin=None, env=None):
    return CliRunner().invoke(main, [str(arg) for arg in args], input=stdin, env=env, catch_exceptions=False)


def notebook(*sources, metadata=None):
    """The JSON of a notebook as Jupyter saves it: a heading, then a code cell for each source."""
    cells = [{"cell_type": "markdown", "metadata": {}, "source": ["# Variable(x).data[0]"]}]
    for source in sources:
        lines = source.splitlines(keepends=True)
        cells.append({"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": [], "source": lines})
    document = {"cells": cells, "metadata": metadata or {}, "nbformat": 4, "nbformat_minor": 2}
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def code_cells(data):
    return ["".join(cell["source"]) for cell in json.loads(data)["cells"] if cell["cell_type"] == "code"]
