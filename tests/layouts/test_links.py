import os
from pathlib import Path

import pytest

from support.commands import snapshot, write
from support.layouts import IMPORTS, KEPT, fix, printed, text
from torch_migrate.api import Options
from torch_migrate.server.folder import Folder
from torch_migrate.sources.project import find_projects

CORE = IMPORTS + "def V(x): return Variable(x, volatile=False)\ndef ids(): return torch.LongTensor([7, 3])\n"
USE = "x = Variable(torch.ones(2))\nprint(V(x.data).sum().data[0], (ids() / 2).tolist())\n"
LIBRARY = {"old/kit/__init__.py": "", "old/kit/core.py": CORE}
NAMESAKE = {"kit/__init__.py": "", "kit/core.py": "import torch\ndef ids(): return torch.tensor([7., 3.])\n"}


def link(path, target):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    os.symlink(target, path)


@pytest.mark.parametrize(
    ("links", "imports"),
    [
        ({"course/kit": "../old/kit"}, "from kit.core import *"),
        ({"course/tools": "../old/kit"}, "from tools.core import *"),
        ({"course/base.py": "../old/kit/core.py"}, "from base import *"),
        ({"course/kit": "../first", "first": "old/kit"}, "from kit.core import *"),
        ({"course/lib": "../old"}, "import sys; sys.path.insert(0, 'course/lib')\nfrom kit.core import *"),
    ],
)
def test_imports_follow_links(links, imports):
    for path, target in links.items():
        link(path, target)
    fix(LIBRARY | NAMESAKE | {".gitignore": "course/kit\n", "course/lesson.py": f"{imports}\n{USE}"})
    assert "Variable" not in text("course/lesson.py") + text("old/kit/core.py")
    assert all(map(os.path.islink, links))
    assert printed("course/lesson.py") == "2.0 [3, 1]\n"


@pytest.mark.parametrize(
    "use", ["from base import *\nVariable(x)", "from base import Variable", "import base\nbase.Variable"]
)
def test_an_import_stays_for_a_file_that_takes_it_through_a_link(use):
    link("course/base.py", "../old/kit/core.py")
    fix(LIBRARY | {"course/lesson.py": use, "setup.cfg": ""}, "old")
    assert KEPT in text("old/kit/core.py") and "return x" in text("old/kit/core.py")


@pytest.mark.parametrize(
    ("name", "target", "module"), [("kit", "old/kit", "kit.core"), ("base.py", "old/kit/core.py", "base")]
)
def test_code_outside_the_project_is_read_and_never_written(name, target, module):
    write("../elsewhere", LIBRARY)
    before = snapshot("../elsewhere")
    link(f"a/{name}", f"../../elsewhere/{target}")
    link(f"b/{name}", f"../../elsewhere/{target}")
    fix(dict.fromkeys(["a/lesson.py", "b/lesson.py"], f"from {module} import *\n{USE}"))
    assert snapshot("../elsewhere") == before
    assert printed("a/lesson.py") == printed("b/lesson.py") == "2.0 [3, 1]\n"


def test_the_editor_does_not_write_outside_the_project_either():
    write("..", LIBRARY | {"project/lesson.py": f"from kit.core import *\n{USE}"})
    link("kit", "../old/kit")
    folder = Folder(Path.cwd(), Options())
    folder.refresh()
    assert "kit/core.py" in folder.project.sources and folder.targets == {"lesson.py"}


def test_cycles_broken_links_and_data_are_harmless():
    write("..", LIBRARY | {"images/cats/1.jpg": "", "images/deep/er/still/tool.py": ""})
    links = {"me": ".", "up": "..", "a": "b", "b": "a", "gone.py": "none.py", "data": "../images", "kit": "../old/kit"}
    links |= {"../old/kit/again": ".", "../old/kit/back": "../../project"}
    for path, target in links.items():
        link(path, target)
    fix({"lesson.py": f"import a, b.c, gone\nfrom me.me.kit.again.back.kit.core import *\n{USE}"})
    assert "torch.div(ids()" in text("lesson.py")
    (project,) = find_projects(["."], Options())
    assert list(project.sources) == ["kit/__init__.py", "kit/core.py", "lesson.py"]
