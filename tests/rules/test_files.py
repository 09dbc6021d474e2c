"""Each rule is one file, which needs no other rule."""

import ast
import importlib

import pytest

from support.rule_fixtures import ROOT
from torch_migrate.transforms.ruleset.rule import Rule

TRANSFORMS = "torch_migrate.transforms"
FILES = [path for path in sorted((ROOT / "transforms" / "rules").glob("*/*.py")) if path.stem != "__init__"]


def short(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.parametrize("path", FILES, ids=short)
def test_holds_one_rule_unless_it_is_private(path):
    module = importlib.import_module(f"{TRANSFORMS}.rules.{path.parent.name}.{path.stem}")
    rules = [value for value in vars(module).values() if isinstance(value, Rule)]
    assert len(rules) == (0 if path.stem.startswith("_") else 1)


@pytest.mark.parametrize("path", FILES, ids=short)
def test_imports_only_facts_domain_ruleset_and_its_topics_private_modules(path):
    allowed = ("facts.", "domain.", "ruleset.", f"rules.{path.parent.name}._")
    imported = []
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0
            imported += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
    own = [name.removeprefix(f"{TRANSFORMS}.") for name in imported if name.startswith("torch_migrate")]
    assert [name for name in own if not name.startswith(allowed)] == []
