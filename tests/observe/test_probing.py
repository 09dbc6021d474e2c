"""Probes change nothing of a program but that they are there, and those of two versions pair up."""

import ast
from pathlib import Path

import pytest

from support.commands import write
from support.rule_fixtures import RULES
from torch_migrate.api import Options
from torch_migrate.observe.pairing import twins_of
from torch_migrate.observe.probing import Probed
from torch_migrate.observe.sites import Sites
from torch_migrate.sources.project import find_projects
from torch_migrate.verify import workspace

AWKWARD = '''\
"""A docstring."""
import torch
class A(torch.nn.Module, metaclass=type):
    size: int = len("é"); half = size / 2
    @staticmethod
    def f(x, *rest, y=-size, **named) -> int:
        if x: x += 1; return-x
        del rest[0], x.a
        x[1:2, ...], y = named.get(*rest, **named), (yield x)
        x.a[y] = sum(n * 2 for n in rest if(n))
        print(f"{x + 1}", [n for n in x][::-1], lambda n=y: n.b, \\
              not(x)and y)
        with open(x) as x.b, y: assert x, y  # A comment.
        match x:
            case A.size: pass
'''


class WithoutProbes(ast.NodeTransformer):
    def visit_Call(self, node):
        self.generic_visit(node)
        return node.args[1] if getattr(node.func, "id", "") == "__probe__" else node

    def visit_Expr(self, node):
        return None if ast.unparse(node).startswith("__probed__(") else self.generic_visit(node)


def lines_of_statements(tree):
    return [node.lineno for node in ast.walk(tree) if isinstance(node, ast.stmt)]


def check_probes(texts):
    write(".", texts)
    (project,) = find_projects(["."], Options(release=(0, 3)), [])
    program = workspace.of_folder(Path(), "-m main")
    sites = Sites(project, program)
    probed = Probed(sites, program)
    assert probed.present == set(range(len(sites.all))) != set()
    for name, text in texts.items():
        original, stripped = ast.parse(text), WithoutProbes().visit(ast.parse(probed.program.read(Path(name))))
        assert ast.dump(stripped) == ast.dump(original), name
        assert lines_of_statements(stripped) == lines_of_statements(original), name


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_awkward_syntax(ending):
    check_probes({"main.py": AWKWARD.replace("\n", ending)})


def test_the_output_of_every_rule():
    check_probes({f"file_{number}.py": path.read_text() for number, path in enumerate(RULES.glob("*/*.after.py"))})


@pytest.mark.parametrize(
    ("old", "new", "part", "twin"),
    [
        ("y = x.sum()", "y = x.sum().item()", "x.sum()", "x.sum().item()"),
        ("y = f(Variable(x))", "y = f(x)", "Variable(x)", "x"),
        ("y = a.b / 2", "y = torch.div(a.b, 2, rounding_mode='trunc')", "a.b", "a.b"),
        ("y = F.softmax(g(x))", "y = F.softmax(g(x), dim=1)", "g(x)", "g(x)"),
        ("x = V(x)\ny = net(x).data", "with torch.no_grad():\n    y = net(x).detach()", "net(x)", "net(x)"),
        ("x = Variable(x)\ny = 1", "y = 1", "Variable(x)", None),
    ],
)
def test_twins_have_the_same_role(old, new, part, twin):
    tree = ast.parse(old)
    node = next(node for node in ast.walk(tree) if isinstance(node, ast.expr) and ast.unparse(node) == part)
    found = twins_of(tree, ast.parse(new)).get(node)
    assert (found and ast.unparse(found)) == twin
