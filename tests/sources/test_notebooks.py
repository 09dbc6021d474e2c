import json
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from support.commands import code_cells, notebook, run, write
from torch_migrate.api import migrate_content
from torch_migrate.sources.magics import MaskedCell
from torch_migrate.sources.notebook import NotebookDocument
from torch_migrate.transforms.model import SourceError

FIXTURES = Path(__file__).parents[2] / "fixtures/notebooks"
OLD, NEW = "x.cuda(async=flag)", "x.cuda(non_blocking=flag)"


def rename(data):
    """Make one edit in every place where the transforms could."""
    document = NotebookDocument(data.encode() if isinstance(data, str) else data)
    return document.render(document.repair(convert=True).text), document.warnings


@pytest.mark.parametrize(
    "cell",
    [
        "%matplotlib inline\n@",
        "!echo it's (async=1\n@\n",
        "files = !ls {PATH} | head\na, b = %sx ls\n@",
        "??Variable\nnn.Linear?\n@  # why?",
        "%time @",
        "%time y = @  # slow",
        "y = %time @",
        "%timeit -n 10 -r3 @",
        "%%time\n@",
        "\n%%capture out\n@",
        "for i in a:\n    !rm {i}\n    %time @",
        "!wget a \\\n  b\n@",
        "y = (a\n  % b)\nz = a \\\n  % b\ns = '''\n%time\n!no'''\n@",
        "    y = 1\n\n    @",
        "y = 1\r\n@\r\n",
        "größe = '\u2028'; @;",
    ],
)
def test_only_the_code_changes(cell):
    data, warnings = rename(notebook("ls -l data/", cell.replace("@", OLD), f"%%bash\n{OLD}", ""))
    assert code_cells(data) == ["ls -l data/", cell.replace("@", NEW), f"%%bash\n{OLD}", ""]
    assert not warnings


@pytest.mark.parametrize(
    ("cell", "edit", "expected"),
    [
        ("%%time\nf()\n", lambda text: "import torch\n" + text, "%%time\nimport torch\nf()\n"),
        ("%time y = f()\n", lambda text: "with g():\n    " + text, "with g():\n    %time y = f()\n"),
        ("%time f()\n", lambda text: text.replace("f()", "with g():") + "    f()\n", "with g():\n    %time f()\n"),
    ],
)
def test_a_magic_follows_its_code(cell, edit, expected):
    masked = MaskedCell.of(cell)
    assert masked.unmask(edit(masked.text)) == expected


def test_an_edit_that_would_lose_a_magic_is_refused():
    with pytest.raises(SourceError, match="lose a magic"):
        MaskedCell.of("!ls\nf()\n").unmask("f()\n")


@pytest.mark.parametrize(
    "dump",
    [
        lambda document: json.dumps(document, indent=1, ensure_ascii=False) + "\n",
        lambda document: json.dumps(document, separators=(",", ":")),
        lambda document: "\ufeff" + json.dumps(document, indent="\t").replace("\n", "\r\n"),
    ],
)
@pytest.mark.parametrize("as_lines", [True, False])
def test_the_json_keeps_every_other_byte(dump, as_lines):
    document = json.loads(notebook(f"é = 1\n{OLD}  # é\nb = 2"))
    cell = document["cells"][1]
    cell |= {"id": "abc", "outputs": [{"text": ["é"], "source": ["async"], "number": 1e-07}]}
    cell["source"] = cell["source"] if as_lines else "".join(cell["source"])
    text = dump(document).replace("1e-07", "0.00000010")
    assert rename(text)[0] == text.replace(OLD, NEW).encode()


def test_nbformat_3():
    cells = [{"cell_type": "code", "input": ["a = 1\n", OLD], "language": "python", "outputs": []}]
    text = json.dumps({"metadata": {}, "nbformat": 3, "nbformat_minor": 0, "worksheets": [{"cells": cells}]}, indent=1)
    assert rename(text)[0] == text.replace(OLD, NEW).encode()


@pytest.mark.parametrize("broken", [["x = a ? b : c"], ["s = '''", "'''"], ["f(", ")"], ["print x"]])
def test_a_cell_that_does_not_parse_does_not_stop_the_rest(broken):
    data, warnings = rename(notebook("s = f'{1}'", *broken, OLD))
    assert code_cells(data) == ["s = f'{1}'", *broken, NEW]
    assert [warning.cell for warning in warnings] == list(range(3, 3 + len(broken)))


def test_python2_is_decided_for_the_whole_notebook():
    data, warnings = rename(notebook("y = map(f, x)", "%time print y", metadata={"kernelspec": {"name": "python2"}}))
    assert code_cells(data) == ["y = list(map(f, x))", "%time print(y)"]
    assert "kernel" in warnings[0].message


def test_another_language_is_left_alone(tmp_path):
    text = notebook(OLD, metadata={"kernelspec": {"language": "R"}})
    result = migrate_content(text, path=tmp_path / "r.ipynb")
    assert (result.changed, result.error) == (False, None)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"cells": [\n<<<<<<< HEAD\n', "invalid JSON"),
        (b"", "invalid JSON"),
        (b'{"nbformat": 2, "worksheets": []}', "nbformat 2"),
        (b'{"cells": [{"cell_type": "code", "source": 3}], "nbformat": 4}', "not text"),
        (b'{"cells": [{"cell_type": "Code", "outputs": []}], "nbformat": 4}', "cell_type"),
        (b'{"nbformat": 4}', 'no "cells"'),
        (b"version https://git-lfs", "LFS"),
    ],
)
def test_what_is_not_a_notebook_is_refused_with_its_cause(data, cause):
    with pytest.raises(SourceError, match=cause):
        NotebookDocument(data)


def test_cells_share_a_namespace_and_findings_name_cell_and_line(tmp_path, monkeypatch):
    cells = [
        "import torch\nfrom torch.autograd import Variable",
        "x = Variable(torch.ones(2))",
        "\n%time x.sum().data[0]",
    ]
    write(tmp_path, {"a.ipynb": notebook(*cells)})
    monkeypatch.chdir(tmp_path)
    assert "a.ipynb:cell 4:2:7: " in run("check", ".").stdout
    assert "+++ b/a.ipynb:cell 4\t\n@@ -1,2 +1,2 @@\n \n-%time x.sum().data[0]\n+%time x" in run("diff", ".").stdout


def test_a_legacy_notebook_runs_in_a_real_kernel_once_migrated(tmp_path):
    path = tmp_path / "lesson.ipynb"
    path.write_bytes((FIXTURES / "lesson.ipynb").read_bytes())
    assert run("fix", path).exit_code == 0
    assert run("diff", path).exit_code == 0
    migrated = nbformat.read(path, 4)
    nbformat.validate(migrated)
    NotebookClient(migrated, timeout=120, kernel_name="python3", resources={"metadata": {"path": tmp_path}}).execute()
    printed = "".join(output.get("text", "") for cell in migrated.cells for output in cell.get("outputs", []))
    # Each step of gradient descent halves the error, so it quarters the loss.
    assert "[4.0, 1.0, 0.25, 0.0625]" in printed and "prediction 1.875" in printed
    assert printed.count("Wall time") == 2 and "Warning" not in printed
