"""Any mix of requirements, in any layout, comes out valid and settled; and no text makes a reader fail."""

import ast
import contextlib

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement

from torch_migrate.requirements import missing, notes, revising
from torch_migrate.requirements.documents import Document
from torch_migrate.requirements.revisions import Code
from torch_migrate.sources import pins
from torch_migrate.transforms.model import SourceError

QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)

NAMES = "torch numpy Pillow enum34 futures bcolz sklearn torchtext obscure theano tqdm visdom".split()
VERSIONS = ["", "==0.3.1", ">=0.2", "<1", "~=1.4", "==1.*", "==2.5"]
requirements = st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(VERSIONS)).map("".join), max_size=12)

PIECES = [
    *["torch", "fastai", "python", "numpy", "enum34", "0.3.1", "1", "==", ">=", "~=", "::", ".whl", "-r", "-e"],
    *"*=^<,;@[](){}#\\'\"-:/+",
    *["\n", " ", "\n  - ", "\0", "\f", "é", "git+https://a/b/c", " --hash=a:b", "python_version", "pip:"],
]
OPENINGS = {
    "requirements.txt": "",
    "environment.yml": "dependencies:\n  - ",
    "setup.py": "install_requires = ",
    "setup.cfg": "[options]\ninstall_requires =\n  ",
    "pyproject.toml": "[project]\ndependencies = ",
    "Pipfile": "[packages]\ntorch = ",
}


def updated(path, text):
    document = Document(path, text.encode())
    revising.revise(document, Code(), ())
    names = missing.declared(document, {})
    missing.add(document, [module for module in ("h5py", "fire") if module not in names], Code())
    return document.text


def settled(path, text):
    once = updated(path, text)
    assert updated(path, once) == once
    assert not notes.stale(path, once)
    return once


def check(before, after):
    names = [Requirement(line).name for line in after]
    assert {"enum34", "futures", "bcolz", "sklearn", "theano"}.isdisjoint(names)
    for name in ("torch", "numpy", "obscure"):
        assert names.count(name) == [Requirement(line).name for line in before].count(name)


@QUICK
@given(
    requirements, st.sampled_from(["[{}]", "[\n    {}\n]", "({})"]), st.sampled_from([", ", ",\n    "]), st.booleans()
)
def test_a_list_in_setup_py(lines, brackets, separator, has_last_comma):
    items = separator.join(map(repr, ["six", *lines][::-1] + lines[:2])) + "," * (has_last_comma or not lines)
    text = settled("setup.py", f"setup(install_requires={brackets.format(items)})\n")
    after = ast.literal_eval(ast.parse(text).body[0].value.keywords[0].value)
    check(lines + lines[:2], after)
    assert "fire" in after


@QUICK
@given(requirements, requirements, st.booleans())
def test_an_environment(conda, pip, is_flow):
    environment = {"dependencies": ["six", *conda, {"pip": pip}] if pip else ["six", *conda]}
    text = settled("environment.yml", yaml.dump(environment, default_flow_style=None if is_flow else False))
    after = yaml.safe_load(text)["dependencies"]
    nested = [line for item in after if isinstance(item, dict) for line in item["pip"]]
    listed = [item.replace("pytorch", "torch") for item in after if isinstance(item, str)]
    check(conda + pip, listed + nested)


@QUICK
@given(st.sampled_from(list(OPENINGS)), st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_text_makes_a_reader_fail(path, text):
    text = OPENINGS[path] + text + "\n"
    assert len(pins.pins(path, text)) <= 1
    assert all(note.place.line >= 1 for note in notes.stale(path, text))
    with contextlib.suppress(SourceError):
        updated(path, text)
