"""fastai 0.7.0 from its wheel, migrated, with today's real libraries and nothing mocked.

The scripts in fixtures/fastai are migrated apart from it, as those of a user whose fastai is installed elsewhere.
"""

import ast
import os
import shutil
import subprocess
import sys

import pytest

from support.fastai_wheel import fastai_source
from support.real_stack import IS_INSTALLED
from support.rule_fixtures import ROOT

pytestmark = pytest.mark.skipif(not IS_INSTALLED, reason="see `make test-fastai`")


def fix(folder):
    command = [os.path.join(os.path.dirname(sys.executable), "torch-migrate"), "fix", "."]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = fastai_source(tmp_path_factory.mktemp("library"))
    fix(folder)
    return folder


@pytest.fixture
def python(library, tmp_path):
    def run(*arguments):
        env = {**os.environ, "PYTHONPATH": str(library), "MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1"}
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    return run


def imported_names(path):
    aliases = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.alias))
    return {alias.asname or alias.name.partition(".")[0] for alias in aliases} - {"*"}


def test_imports_and_still_exports_every_name(python, tmp_path):
    old = fastai_source(tmp_path / "old") / "fastai"
    before = imported_names(old / "imports.py") | imported_names(old / "torch_imports.py")
    modules = "fastai.text, fastai.conv_learner, fastai.column_data, fastai.structured, fastai.nlp, fastai.plots"
    after = python("-c", f"import {modules}; from fastai.conv_learner import *; print(*dir())").split()
    assert before - set(after) == set()


@pytest.mark.parametrize(
    ("script", "models"),
    [("language_model", ["language", "classifier"]), ("tabular", ["tabular"]), ("conv_net", ["conv"])],
)
def test_trains(script, models, python, tmp_path):
    shutil.copy(ROOT / "fixtures" / "fastai" / f"{script}.py", tmp_path)
    assert "pip install --no-deps --target . fastai==0.7.0" in " ".join(fix(tmp_path).split())
    output = python(f"{script}.py")
    results = [line.split()[1:] for line in output.splitlines() if line.startswith("RESULT")]
    print(*results)
    assert [name for name, _, _ in results] == models
    assert all(float(last) < float(first) / 2 for _, first, last in results)
