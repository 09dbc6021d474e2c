"""Migrating a project step by step, in any order, ends where the one-shot rewrite does."""

import ast
import itertools
import random
import re

import pytest

from support.commands import notebook, snapshot, write
from support.legacy_runs import FIXTURES, legacy_run, same_text
from torch_migrate.api import migrate_paths
from torch_migrate.server import steps, translate
from torch_migrate.server.folder import Folder
from torch_migrate.transforms.model import Options
from torch_migrate.transforms.project import focus

TORCH = "import torch\nimport torch.nn as nn\nimport torch.nn.functional as F\n"
OLD = TORCH + "from torch.autograd import Function, Variable\n"

VOLATILE = {
    "data.py": OLD + "def batch(evaluation):\n    return Variable(torch.ones(2, 3), volatile=evaluation)\n",
    "score.py": TORCH + "from data import batch\ndef score(model):\n    return model(batch(True)).sum()\n",
    "main.py": OLD
    + "from score import score\nloss = score(nn.Linear(3, 1))\nprint(loss.requires_grad, loss.data[0])\n",
}
FUNCTION = {
    "ops.py": OLD
    + """class Scale(Function):
    def __init__(self, by):
        self.by = by
    def forward(self, x):
        return x * 1
    def backward(self, grad):
        return grad * self.by
""",
    "net.py": "from ops import Scale\ndef twice(x):\n    return Scale(2)(x)\n",
    "main.py": OLD
    + """from net import twice
from ops import Scale
x = Variable(torch.ones(2), requires_grad=True)
Scale(3)(twice(x)).sum().backward()
print(x.grad.data[0])
""",
}
# Only main.py shows the project's age, and only the project's age shows that the dropout was off.
DATED_BY_ANOTHER_FILE = {
    "net.py": TORCH + "def thin(x):\n    return F.dropout(x, 0.9)\n",
    "main.py": OLD + "from net import thin\nprint(thin(Variable(torch.ones(50))).sum().data[0])\n",
}
# A sum of a plain tensor was a number, and `wrap` is all that shows that this one is not.
WRAPPED_ELSEWHERE = {
    "util.py": OLD + "def wrap(n):\n    return Variable(torch.ones(n))\n",
    "main.py": TORCH + "from util import wrap\ntotal = wrap(3).sum()\nprint(total.data[0], torch.ones(2).sum())\n",
}
RECORDED = {
    folder.name: {name: data for name, data in snapshot(folder).items() if name.endswith(".py")}
    for folder in sorted((FIXTURES / "recorded").iterdir())
    if len(list(folder.rglob("*.py"))) > 1 and not folder.name.startswith("era_")  # Only a pin dates those.
}
PROJECTS = {
    "volatile": VOLATILE,
    "function": FUNCTION,
    "dated": DATED_BY_ANOTHER_FILE,
    "wrapped": WRAPPED_ELSEWHERE,
    **RECORDED,
}
PINS = {"pinned": {"requirements.txt": "torch==0.3.1\n"}, "no pin": {"setup.py": ""}}


def opened(root, name):
    folder = Folder(root, Options())
    folder.buffers[name] = (root / name).read_text()
    folder.refresh()
    return folder


def take(root, name, keys=None):
    step = steps.step(opened(root, name), name, keys)
    write(root, {path: after for path, (_, after) in step.changes.items()})
    return step


def without_imports(root):
    """A file may keep an import that was still needed when its turn came."""
    code = {name: ast.unparse(ast.parse(data)) for name, data in snapshot(root).items() if name.endswith(".py")}
    return {name: re.sub(r"(?m)^(from|import) .*\n?", "", text).strip() for name, text in code.items()}


_outputs = {}


def printed(root):
    """Many orders end in the same code, which is run once."""
    code = frozenset(file for file in snapshot(root).items() if file[0].endswith(".py"))
    if code not in _outputs:
        run = legacy_run("main.py", cwd=root, under=FIXTURES / "pinned.py")
        assert run.status == 0, run.stderr
        _outputs[code] = run.stdout
    return _outputs[code]


def assert_work_alike(first, *others):
    assert all(same_text(printed(root), printed(first)) for root in others)


@pytest.mark.parametrize("pin", PINS)
@pytest.mark.parametrize("name", PROJECTS)
def test_files_in_any_order(name, pin, tmp_path):
    files = PROJECTS[name] | PINS[pin]
    write(tmp_path / "once", files)
    changed = [
        file.path.relative_to(file.root).as_posix() for file in migrate_paths([tmp_path / "once"], write=True).changed
    ]
    assert changed
    ends = []
    for number, order in enumerate(itertools.permutations(changed)):
        root = tmp_path / str(number)
        write(root, files)
        for path in order:
            assert not take(root, path).hidden
        assert without_imports(root) == without_imports(tmp_path / "once"), order
        ends.append(root)
    assert_work_alike(tmp_path / "once", *ends)


@pytest.mark.parametrize("pin", PINS)
@pytest.mark.parametrize("name", PROJECTS)
def test_quick_fixes_in_a_random_order(name, pin, tmp_path):
    files, root, rng = PROJECTS[name] | PINS[pin], tmp_path / "steps", random.Random(0)
    write(tmp_path / "once", files)
    migrate_paths([tmp_path / "once"], write=True)
    write(root, files)
    for _ in range(60):
        report = migrate_paths([root])
        offered = [(file, found.finding.key) for file, found in report.findings() if found.finding.applied]
        rng.shuffle(offered)
        if not any(take(root, file.path.relative_to(root).as_posix(), [key]).changes for file, key in offered):
            break
    assert without_imports(root) == without_imports(tmp_path / "once")
    assert_work_alike(tmp_path / "once", root)


def test_a_step_that_reaches_another_file_says_so(tmp_path):
    write(tmp_path, DATED_BY_ANOTHER_FILE | PINS["no pin"])
    assert "1 in net.py" in translate.remarks(take(tmp_path, "main.py"))
    assert "training=False" in (tmp_path / "net.py").read_text()


def test_with_a_pin_a_step_leaves_the_files_that_it_does_not_import(tmp_path):
    main = OLD + "print(Variable(torch.ones(50)).sum().data[0])\n"
    write(tmp_path, DATED_BY_ANOTHER_FILE | {"main.py": main} | PINS["pinned"])
    step = take(tmp_path, "main.py")
    assert list(step.changes) == ["main.py"] and translate.remarks(step) == ""


def test_a_step_sends_no_edit_to_a_closed_file_with_stray_bytes(tmp_path):
    net = ("# André\n" + DATED_BY_ANOTHER_FILE["net.py"]).encode("latin-1")
    write(tmp_path, DATED_BY_ANOTHER_FILE | {"net.py": net} | PINS["no pin"])
    step = take(tmp_path, "main.py")
    assert list(step.changes) == ["main.py"]
    assert "nothing fixed them: net.py" in translate.remarks(step)


def test_a_finding_that_a_step_hides_is_named(tmp_path):
    write(tmp_path, {"main.py": OLD + "x = Variable(torch.ones(1))\n", **PINS["no pin"]})
    write(tmp_path, {"look.ipynb": notebook(DATED_BY_ANOTHER_FILE["net.py"])})
    assert "no longer reported, though nothing fixed them: look.ipynb" in translate.remarks(take(tmp_path, "main.py"))


@pytest.mark.parametrize("pin", PINS)
@pytest.mark.parametrize("name", PROJECTS)
def test_safe_edits_on_save_leave_the_rest_possible(name, pin, tmp_path):
    files = PROJECTS[name] | PINS[pin]
    once, root = tmp_path / "once", tmp_path / "steps"
    write(once, files)
    write(root, files)
    for path in PROJECTS[name]:
        changes = steps.safe_step(opened(root, path), path).changes
        assert changes.keys() <= {path}
        write(root, {name: after for name, (_, after) in changes.items()})
    migrate_paths([once], write=True)
    migrate_paths([root], write=True)
    assert without_imports(root) == without_imports(once)


@pytest.mark.parametrize(("use", "changed"), [("[wrap(3).sum()]", {"util.py", "main.py"}), ("wrap(3)", {"util.py"})])
def test_a_quick_fix_in_a_group_that_is_analysed_in_part(use, changed, tmp_path):
    filler = "import main\n" + "# Nothing here can reach the wrapper.\n" * (focus.WORTH_SPARING // 30)
    main = f"from util import wrap\ndef f():\n    x = {use}\n"
    write(tmp_path, WRAPPED_ELSEWHERE | PINS["pinned"] | {"main.py": main, "filler.py": filler})
    folder = opened(tmp_path, "util.py")
    assert folder.outlook.focused("util.py")
    key = folder.outlook.expected("util.py")[-1].key
    assert steps.step(folder, "util.py", [key]).changes.keys() == changed
