"""Dead packages and moved names across files, and scripts whose fastai is not in the tree."""

import subprocess
import sys

import pytest

from support.rule_fixtures import migrate, migrator
from torch_migrate.transforms.model import Kind

LIBRARY = {
    "hub.py": "import os, bcolz, torchtext\nfrom collections import Counter, Iterable\n",
    "text.py": (
        "from hub import *\n\n\nclass Reviews(torchtext.data.Dataset):\n    pass\n\n\n"
        "def load(path):\n    return bcolz.open(path)[:]\n\n\ndef is_iter(x):\n    return isinstance(x, Iterable)\n"
    ),
}


@pytest.fixture
def python(tmp_path):
    project = migrator(LIBRARY)
    for path in LIBRARY:
        (tmp_path / path).write_text(project.migrate(path).text)
    (tmp_path / "bcolz.py").write_text("raise ImportError")
    (tmp_path / "torchtext.py").write_text("raise OSError('libtorchtext.so: undefined symbol')")
    return lambda code: subprocess.run([sys.executable, "-Bc", code], cwd=tmp_path, capture_output=True, text=True)


def test_what_does_not_need_the_package_works(python):
    assert python("import text; print(text.is_iter([]), text.Reviews.__name__)").stdout == "True Reviews\n"


@pytest.mark.parametrize(
    ("call", "package"), [("load('a')", "bcolz"), ("Reviews([])", "torchtext"), ("Reviews.splits('a')", "torchtext")]
)
def test_using_it_says_what_to_install(python, call, package):
    last = python(f"import text; text.{call}").stderr.splitlines()[-1]
    assert last.startswith(f"ImportError: this needs {package}, which could not be imported: install")


def test_an_installed_package_is_used(python, tmp_path):
    (tmp_path / "bcolz.py").write_text("def open(path):\n    return [path]")
    assert python("import text; print(text.load('a'))").stdout == "['a']\n"


def test_a_script_that_reaches_the_package_has_work_left():
    project = migrator({**LIBRARY, "main.py": "from text import *\n\nload('a')\n"})
    findings = [finding for finding in project.migrate("text.py").findings if finding.rule == "dead-package"]
    assert [(finding.line, finding.kind) for finding in findings] == [(9, Kind.MANUAL)]


def test_a_name_from_a_star_import_is_repaired_where_it_is_imported():
    project = migrator(LIBRARY)
    assert "from collections.abc import Iterable" in project.migrate("hub.py").text
    assert project.migrate("text.py").text == LIBRARY["text.py"]


def test_a_script_for_fastai_is_understood_without_it():
    script = (
        "from fastai.conv_learner import *\n\nloss = F.mse_loss(V(T([1.0])), Variable(T([2.0])))\nprint(loss.data[0])\n"
    )
    outcome = migrate(script, pin=None)
    assert "print(loss.item())" in outcome.text and "Variable" not in outcome.text
    assert [finding.line for finding in outcome.findings if finding.rule == "fastai-outside"] == [1]


def test_no_note_when_fastai_is_in_the_tree():
    files = {"fastai/__init__.py": "", "fastai/conv_learner.py": "", "main.py": "from fastai.conv_learner import *\n"}
    assert migrator(files).migrate("main.py").findings == []


def test_a_package_keeps_the_names_that_it_hands_on():
    files = {
        "lib/__init__.py": "",
        "lib/imports.py": "import torch\nfrom torch.autograd import Variable\n",
        "lib/core.py": "from .imports import *\n\nx = Variable(torch.ones(1))\n",
    }
    outcome = migrator(files).migrate("lib/imports.py")
    assert outcome.text == files["lib/imports.py"]
    assert [(finding.rule, finding.kind) for finding in outcome.findings] == [("variable", Kind.NOTE)]


def test_a_builder_that_is_passed_in_keeps_its_argument():
    script = "from torchvision import models\n\n\ndef body(f):\n    return f(True)\n\n\nbody(models.resnet18)\n"
    assert migrate(script).text == script
