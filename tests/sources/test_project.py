import subprocess

import pytest

from support.commands import write
from torch_migrate.sources.project import find_projects
from torch_migrate.transforms.model import Options


def project(*paths, exclude=()):
    (found,) = find_projects(paths, Options(), exclude)
    return found


def test_what_is_not_the_users_code_is_left_out(tmp_path):
    root = tmp_path / "repo"
    left_out = ["out/a.py", "sub/gen_1.py", "env/lib/x.py", ".tox/x.py", "nb/.ipynb_checkpoints/a.ipynb", "._a.py"]
    kept = ["a.py", "gen_1.py", "nb/a.ipynb", "sub/gen_keep.py", "venv/not_an_environment.py"]
    write(root, dict.fromkeys([*left_out, *kept, "env/pyvenv.cfg", "../outside/b.py"], ""))
    write(root, {".gitignore": "out/\n[\n!\n", "sub/.gitignore": "gen_*\n!gen_keep.py\n"})
    (root / "linked").symlink_to(tmp_path / "outside")
    (root / "b.py").symlink_to(tmp_path / "outside/b.py")
    (root / "loop").symlink_to(root)
    assert project(root).targets == kept
    assert project(root / "sub/gen_1.py").targets[0].endswith("gen_1.py")
    linked = project(root / "b.py")
    assert not linked.targets and "leaves the project" in linked.warnings["b.py"].message


def test_a_tracked_file_counts_though_a_pattern_ignores_it(tmp_path):
    write(tmp_path, {".gitignore": "data/\n", "data/loader.py": "", "data/scratch.py": ""})
    subprocess.run("git init -q && git add -f data/loader.py", shell=True, cwd=tmp_path, check=True)
    assert project(tmp_path).targets == ["data/loader.py"]


@pytest.mark.parametrize("marker", [".git/HEAD", "setup.py", "requirements.txt"])
def test_one_file_has_its_whole_project_as_context(marker, tmp_path):
    write(tmp_path, {marker: "", "train.py": "", "lib/models/net.py": ""})
    found = project(tmp_path / "lib/models/net.py")
    assert (found.root, found.targets) == (tmp_path, ["lib/models/net.py"])
    assert "train.py" in found.sources


def test_without_a_marker_the_root_is_above_the_package(tmp_path):
    write(tmp_path, {"pkg/__init__.py": "", "pkg/sub/__init__.py": ""})
    assert project(tmp_path / "pkg/sub").root == tmp_path


def test_an_ignored_folder_is_a_project_of_its_own(tmp_path):
    write(tmp_path, {".git/HEAD": "", ".gitignore": "build/\n", "a.py": "", "build/demo/b.py": ""})
    assert list(project(tmp_path / "build/demo").sources) == ["b.py"]


def test_overlapping_paths_give_each_file_once(tmp_path):
    write(tmp_path, {"a.py": "", "sub/.git/HEAD": "", "sub/b.py": ""})
    assert project(tmp_path, tmp_path / "sub", tmp_path / "a.py").targets == ["a.py", "sub/b.py"]


def test_excluded_files_stay_as_context_even_when_named(tmp_path):
    write(tmp_path, {"pyproject.toml": "[tool.torch-migrate]\nexclude = ['vendor']\n"})
    write(tmp_path, dict.fromkeys(["a.py", "a_pb2.py", "vendor/x/b.py"], ""))
    found = project(tmp_path, tmp_path / "vendor/x/b.py", exclude=["*_pb2.py"])
    assert (found.targets, len(found.sources)) == (["a.py"], 3)


def test_pins_are_found_in_every_folder_and_encoding(tmp_path):
    write(tmp_path, {"requirements/base.txt": "torch==0.3.1\r\n".encode("utf-16"), "b/Pipfile": 'torch = "==1.1"'})
    assert {(pin.path, pin.release) for pin in project(tmp_path).pins} == {
        ("requirements", (0, 3)),
        ("b/Pipfile", (1, 1)),
    }
