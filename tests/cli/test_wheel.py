import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

from support.commands import LEGACY, write

CHECKOUT = Path(__file__).parents[2]


def test_the_wheel_works_in_a_repository_with_its_own_transforms_and_migrate(tmp_path):
    source, environment, repository = tmp_path / "source", tmp_path / "environment", tmp_path / "repository"
    for folder in ("migrate", "transforms"):
        shutil.copytree(CHECKOUT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    (wheel,) = (source / "dist").glob("*.whl")

    names = set(zipfile.ZipFile(wheel).namelist())
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"torch_migrate"}
    for folder, installed in (("migrate", "torch_migrate"), ("transforms", "torch_migrate/transforms")):
        files = [path.relative_to(source / folder) for path in (source / folder).rglob("*") if path.is_file()]
        assert not {f"{installed}/{path.as_posix()}" for path in files} - names

    # The dependencies are borrowed through a path file, which does not bring the checkout's editable install along.
    venv.create(environment, symlinks=True)
    python = environment / "bin/python"
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
        "--no-compile",
        wheel,
    ]
    subprocess.run(install, check=True, capture_output=True)
    (packages,) = environment.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    own = "raise SystemExit('imported')\n"
    write(repository, {"transforms.py": own + LEGACY, "migrate.py": own + "print 'old'\n"})
    settings = {"cwd": repository, "env": os.environ | {"PYTHONPATH": "."}, "capture_output": True, "text": True}
    origin = subprocess.run([python, "-c", "import torch_migrate.transforms as t; print(t.__file__)"], **settings)
    assert origin.stdout.startswith(str(packages))
    done = subprocess.run([environment / "bin/torch-migrate", "fix", "."], **settings)
    assert (done.returncode, done.stderr) == (0, "")
    assert ".item()" in (repository / "transforms.py").read_text()
    assert (repository / "migrate.py").read_text() == own + "print('old')\n"
