"""The quick revision of an analysis after an edit."""

import ast

import pytest

from support.commands import write
from support.legacy_runs import FIXTURES
from torch_migrate.server import steps
from torch_migrate.server.folder import Folder
from torch_migrate.transforms.interpret.incremental import Interrupted
from torch_migrate.transforms.model import Options
from torch_migrate.transforms.project import circle

LIBRARY = "import torch\n\n\ndef report(value):\n    return 0\n"
CALLER = """import torch
from torch.autograd import Variable
from library import report
report(Variable(torch.ones(3, 2)))
"""


def opened(root, name):
    folder = Folder(root, Options(release=(0, 3)))
    folder.buffers[name] = (root / name).read_text()
    folder.refresh()
    return folder


def draft(folder, name, text):
    folder.buffers[name] = text
    return folder.draft(name)


@pytest.mark.parametrize(
    "text",
    [
        LIBRARY.replace("0", "value.sum().data[0], value.data[0]"),
        "import os\n" + LIBRARY.replace("value", "value, extra=1").replace("0", "value.sum().data[0], value.data[0]"),
        LIBRARY.replace("0", "inner(value)") + "def inner(x):\n    return x.sum().data[0], x.data[0]\n",
    ],
)
def test_a_draft_knows_the_arguments_that_other_files_pass(text, tmp_path):
    write(tmp_path, {"library.py": LIBRARY, "caller.py": CALLER})
    folder = opened(tmp_path, "library.py")
    drafted = draft(folder, "library.py", text).findings
    assert drafted and folder.migrator.is_draft
    folder.refresh()
    assert not folder.migrator.is_draft
    assert drafted == folder.findings("library.py").findings


@pytest.mark.parametrize("name", ["core_repackage_hidden", "core_weight_drop", "names_star_imports"])
def test_the_grafted_tree_is_the_new_tree_as_a_file_is_typed_and_deleted(name):
    folder = opened(FIXTURES / "recorded" / name, "main.py")
    lines = folder.buffers["main.py"].splitlines(keepends=True)
    texts = ["".join(lines[:at] + lines[at + 1 :]) for at in range(len(lines))]
    drafts = 0
    for text in [*texts, *("".join(lines[:at]) for at in range(len(lines) + 1))]:
        try:
            want = ast.dump(ast.parse(text), include_attributes=True)
        except SyntaxError:
            assert draft(folder, "main.py", text) is None
        else:
            drafts += draft(folder, "main.py", text) is not None
            assert ast.dump(folder.migrator.project.files["main.py"].parsed.tree, include_attributes=True) == want
    assert drafts > len(lines)


def test_an_interrupted_analysis_leaves_the_facts_that_were_held(tmp_path):
    write(tmp_path, {"library.py": LIBRARY, "caller.py": CALLER})
    folder = opened(tmp_path, "library.py")
    draft(folder, "library.py", LIBRARY + "\n")
    with pytest.raises(Interrupted):
        folder.refresh(lambda: True)
    assert draft(folder, "library.py", LIBRARY.replace("0", "value.sum().data[0]")).findings


def test_a_file_that_is_analysed_by_itself_has_drafts_and_fixes(tmp_path, monkeypatch):
    monkeypatch.setattr(circle, "LARGE_GROUP", 0)
    text = "import numpy as np\nimport torch\nimport other\nnorm = torch.linalg.norm\n"
    write(tmp_path, {"main.py": text, "other.py": "import torch\nsolve = torch.linalg.solve\n"})
    folder = Folder(tmp_path, Options())
    folder.buffers["main.py"] = text
    folder.refresh()
    assert folder.migrator.lone(["main.py"])
    (found,) = draft(folder, "main.py", text + "x = np.float(1)\n").findings
    folder.refresh()
    changes = steps.step(folder, "main.py", [found.finding.key]).changes
    assert list(changes) == ["main.py"] and changes["main.py"][1].endswith(b"x = float(1)\n")
