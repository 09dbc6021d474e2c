"""A helper stands once in a package, and in a notebook's first cell of Python."""

import re
import subprocess
import sys

import pytest

from support.commands import code_cells, notebook, run, snapshot, write

PIN = {"requirements.txt": "torch==0.3.1\n"}
# Old torch rounded halves away from zero, which takes a helper.
ROUNDS = "import torch\n{imports}\n\ndef rounded():\n    return torch.Tensor([0.5, 2.5]).round().tolist()\n"
PLAIN = ROUNDS.format(imports="")
MAIN = "from pkg import a, b\nprint(a.rounded(), b.rounded())\n"
PACKAGE = PIN | {"pkg/__init__.py": "", "pkg/a.py": PLAIN, "pkg/b.py": PLAIN, "main.py": MAIN}
TWICE = "[1.0, 3.0] [1.0, 3.0]\n"
AS_SCRIPT = '\n\nif __name__ == "__main__":\n    print(rounded(), rounded())\n'


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fix(files, *paths):
    write(".", files)
    result = run("fix", *(paths or ["."]))
    assert result.exit_code == 0, result.output
    migrated = snapshot(".")
    assert run("fix", *(paths or ["."])).exit_code == 0 and snapshot(".") == migrated
    return result.output


def defining():
    return sorted(name for name, data in snapshot(".").items() if re.search(rb"def _round\w*\(", data))


def printed(*arguments):
    done = subprocess.run([sys.executable, "-B", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_files_of_a_package_share_one_definition():
    assert "Created pkg/_compat.py." in fix(PACKAGE)
    assert defining() == ["pkg/_compat.py"]
    assert re.search(rb"(?m)^from \._compat import _round\w*$", snapshot(".")["pkg/a.py"])
    assert printed("main.py") == TWICE


def test_subpackages_and_plain_folders_reach_the_same_module():
    inner = {"pkg/sub/__init__.py": "", "pkg/sub/a.py": PLAIN, "pkg/loose/b.py": PLAIN}
    main = "from pkg.sub import a\nfrom pkg.loose import b\nprint(a.rounded(), b.rounded())\n"
    fix(PIN | inner | {"pkg/__init__.py": "", "main.py": main})
    assert defining() == ["pkg/_compat.py"]
    assert printed("main.py") == TWICE


def test_a_helper_that_one_file_needs_stays_in_it():
    fix(PACKAGE | {"pkg/b.py": "from .a import rounded\n"})
    assert defining() == ["pkg/a.py"]


@pytest.mark.parametrize("ending", [AS_SCRIPT, "\n\nprint(rounded(), rounded())\n"], ids=["guarded", "bare"])
def test_a_script_in_a_package_can_still_be_run(ending):
    fix(PACKAGE | {"pkg/tool.py": PLAIN + ending})
    assert defining() == ["pkg/_compat.py", "pkg/tool.py"]
    assert printed("pkg/tool.py") == TWICE


def test_a_script_that_imports_its_package_by_name_does_so_for_the_helper():
    fix(PACKAGE | {"pkg/tool.py": ROUNDS.format(imports="import pkg.a\n") + AS_SCRIPT})
    assert defining() == ["pkg/_compat.py"]
    assert b"from pkg._compat import" in snapshot(".")["pkg/tool.py"]
    assert printed("-m", "pkg.tool") == TWICE


def test_a_folder_that_is_only_on_the_path_is_no_package():
    fix(PACKAGE | {"main.py": "", "pkg/main.py": "import a, b\nprint(a.rounded(), b.rounded())\n"})
    assert defining() == ["pkg/a.py", "pkg/b.py"]
    assert printed("pkg/main.py") == TWICE


def test_files_that_may_be_loaded_by_their_path_keep_their_own():
    loads = "import runpy\nprint(*(runpy.run_path('pkg/%s.py' % name)['rounded']() for name in 'ab'))\n"
    fix(PACKAGE | {"main.py": loads})
    assert printed("main.py") == TWICE


def test_the_packages_own_module_of_that_name_is_left_alone():
    fix(PACKAGE | {"pkg/_compat.py": "text = str\n"})
    assert defining() == ["pkg/_torch_compat.py"] and snapshot(".")["pkg/_compat.py"] == b"text = str\n"


def test_an_ignored_file_of_that_name_is_not_overwritten():
    fix(PACKAGE | {"pkg/_compat.py": "text = str\n", ".gitignore": "_compat.py\n"})
    assert snapshot(".")["pkg/_compat.py"] == b"text = str\n"
    assert printed("main.py") == TWICE


def test_a_later_run_uses_the_module_and_adds_to_it():
    fix(PACKAGE)
    before = snapshot(".")["pkg/_compat.py"]
    images = "from scipy.misc import imread\n\n\ndef load(path):\n    return imread(path)\n"
    fix({"pkg/c.py": PLAIN, "pkg/d.py": images})
    after = snapshot(".")["pkg/_compat.py"]
    assert defining() == ["pkg/_compat.py"] and after.startswith(before) and b"def _imread" in after
    assert printed("-c", "from pkg import c, d; print(c.rounded(), c.rounded())") == TWICE


def test_a_library_that_one_file_needs_is_not_imported_for_the_others():
    table = (
        "import pandas\nfrom sklearn_pandas import DataFrameMapper\n\n\ndef mapper():\n    return DataFrameMapper([])\n"
    )
    fix(PACKAGE | {"pkg/table.py": table})
    module = snapshot(".")["pkg/_compat.py"]
    assert b"class _DataFrameMapper" in module and b"    import pandas" in module and b"\nimport pandas" not in module


def test_a_name_that_is_rebuilt_still_hides_that_of_an_earlier_star_import():
    user = "from .b import rounded\nfrom images import *\nfrom scipy.misc import imread\n"
    fix(PACKAGE | {"images.py": "imread = None\n", "pkg/c.py": user + "\n\ndef reader():\n    return imread\n"})
    assert printed("-c", "from pkg import c; print(c.reader().__module__)") == "pkg._compat\n"


def test_standard_input_creates_nothing_but_uses_what_is_there():
    write(".", PACKAGE)
    assert "def _round" in run("fix", "-", "--stdin-filename", "pkg/a.py", stdin=PLAIN).stdout
    assert defining() == []
    fix({})
    assert run("fix", "-", "--stdin-filename", "pkg/a.py", stdin=PLAIN).stdout_bytes == snapshot(".")["pkg/a.py"]


def test_the_diff_applies_and_gives_what_fix_does():
    write("patched", PACKAGE)
    write("fixed", PACKAGE)
    run("fix", "fixed")
    subprocess.run(["git", "apply"], input=run("diff", "patched").stdout_bytes, check=True)
    assert snapshot("patched") == snapshot("fixed")


def test_the_codemod_writes_the_module_too():
    write("by_libcst", PACKAGE)
    write("fixed", PACKAGE)
    run("fix", "fixed")
    printed("-m", "libcst.tool", "codemod", "-x", "torch_migrate.codemod.MigrateCommand", "--no-format", "by_libcst")
    assert snapshot("by_libcst") == snapshot("fixed")


def test_a_run_is_verified_with_the_new_module():
    write(".", PACKAGE)
    result = run("fix", ".", "--run", "main.py", "--device", "cpu")
    assert result.exit_code == 0 and defining() == ["pkg/_compat.py"], result.output


def test_windows_line_ends_carry_over_to_the_module():
    fix({name: text.replace("\n", "\r\n") for name, text in PACKAGE.items()})
    module = snapshot(".")["pkg/_compat.py"]
    assert module.count(b"\n") == module.count(b"\r\n") > 0


USE = "print(torch.Tensor([0.5]).round().tolist())"


@pytest.mark.parametrize(
    ("cells", "holder", "start"),
    [
        (["import torch", "x = 1", "import os", USE], 0, "import torch\n\n\ndef _round"),
        (["%matplotlib inline", "import torch", USE], 0, "%matplotlib inline\n\n\ndef _round"),
        (["%%bash\nls", "# nothing", "import torch", "import os", USE], 2, "import torch\n\n\ndef _round"),
        (["1 + 1", "import torch", USE], 0, "def _round"),
    ],
    ids=["imports", "magics", "other cells first", "a cell that shows a value"],
)
def test_a_notebooks_helper_goes_in_its_first_cell_of_python(cells, holder, start):
    fix(PIN | {"look.ipynb": notebook(*cells)})
    after = code_cells(snapshot(".")["look.ipynb"])
    assert re.sub(r"# torch-migrate.*\n", "", after[holder]).startswith(start)
    assert [cell for index, cell in enumerate(after[:-1]) if index != holder] == cells[:holder] + cells[holder + 1 : -1]


def test_a_class_in_the_first_cell_has_its_base_imported_there():
    use = "def head(x):\n    return nn.Sequential(nn.Softmax())(x)"
    fix(PIN | {"look.ipynb": notebook("import os", "import torch\nfrom torch import nn", use)})
    first, *rest = code_cells(snapshot(".")["look.ipynb"])
    assert "\nclass " in first
    assert printed("-c", "\n".join([first, *rest, "print(head(torch.ones(2)).tolist())"])) == "[0.5, 0.5]\n"


def test_a_helper_does_not_come_between_imports():
    script = '"""Doc."""\nfrom __future__ import annotations\nimport os\nimport bcolz\nimport torch\n'
    fix(PIN | {"load.py": script + "\n\ndef load():\n    return bcolz\n"})
    text = snapshot(".")["load.py"].decode()
    assert text.index("__future__") < text.index("def _") < text.index("import os")
    assert printed("load.py") == ""
