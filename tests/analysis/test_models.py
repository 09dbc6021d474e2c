"""What the tables of `models` must hold to, whoever adds to them."""

import ast
import re

import pytest

from support.beliefs import HEADER, belief
from support.rule_fixtures import migrator
from torch_migrate.transforms.domain.dtypes import CASTS
from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.facts import operations
from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.models import names, registry
from torch_migrate.transforms.models.torch.operations import OPERATIONS

FUNCTIONS = [name for library in registry.LIBRARIES for name in library.functions]


def test_every_entry_can_be_reached():
    for library in registry.LIBRARIES:
        for name in [*library.functions, *library.constants]:
            assert registry.library_of(name) is library, name
            assert names.outside(name).refs == (name,), f"{name} is not spelled canonically"
        for pattern in library.families:
            assert re.compile(pattern).groups, pattern


def test_no_two_libraries_claim_a_package_or_a_sort():
    claimed = [each for library in registry.LIBRARIES for each in (*library.packages, *library.sorts)]
    assert len(claimed) == len(set(claimed))


def test_the_traits_of_operations_fit_together():
    assert all(operations.having(trait) for trait in Trait)
    assert operations.having(Trait.CASTS) == set(CASTS)
    assert operations.having(Trait.RESHAPES_IN_PLACE) <= operations.having(Trait.IN_PLACE)
    assert all(name.endswith("_") for name in operations.having(Trait.IN_PLACE))
    assert all(map(operations.is_modelled, operations.having(Trait.REDUCES)))


@pytest.mark.parametrize("arguments", ["", "*rest", "x", "9, -9, x, dim='a', dtype=x", "[], None, **more"])
def test_no_model_fails_on_arguments_that_make_no_sense(arguments):
    packages = {name.partition(".")[0] for name in FUNCTIONS}
    lines = [f"import {', '.join(sorted(packages))}"]
    for made in ("torch.ones(2, 3)", "Variable(torch.ones(2)).sum()", "torch.from_numpy(mystery)"):
        lines += [f"x = {made}; x.{name}; x.{name}({arguments})" for name in OPERATIONS]
        lines += [f"x = {made}; {name}({arguments})" for name in FUNCTIONS]
    module = migrator({"main.py": HEADER + "\n".join(lines)}).project.files["main.py"]
    values = Analysis([module]).module_frame(module).values
    assert all(node in values for node in ast.walk(module.parsed.tree) if isinstance(node, ast.Call))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("it = torch.topk(torch.ones(4, 9), 2)[1]", "plain tensor, shape (4, 2), long"),
        ("it = Variable(torch.ones(2)).sum().unsqueeze(0)", "Variable, shape (1, 1)"),
        ("it = torch.ones(3)\nit.unsqueeze_(0)\nit", "plain tensor, shape (1, 3)"),
        ("it = mystery()\nit.contiguous()\nit", "probably tensor"),
        ("it = nn.modules.linear.Linear(3, 5).weight", "Variable, shape (?, ?), float, has history, parameter"),
        ("it, _ = nn.LSTM(3, 5)(mystery())", "Variable, shape (?, ?, ?)"),
        ("for it, in torch.utils.data.DataLoader([(1,)]): pass", "plain tensor, shape (?), long, cpu, loader"),
        ("it = np.stack([np.zeros(3, 'int32')]).T", "array, shape (?, ?), int"),
        ("from numpy import *\nit = zeros(3)", "array, shape (3), double"),
        ("import tqdm\nfor it in tqdm.tqdm([1.5]): pass", "number, float"),
        ("import torchvision\nit = torchvision.models.vgg16()(mystery())", "Variable, shape (?, ?)"),
        ("from fastai.learner import *\nit = VV(np.zeros(3))", "Variable, shape (3), float, volatile (always)"),
        ("from fastai.structured import *\nit = VV(np.zeros(3))", "unknown"),
    ],
)
def test_what_libraries_give(code, expected):
    assert belief(code).startswith(expected)


def test_an_option_has_the_type_that_it_was_declared_with():
    code = """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument_group("training").add_argument("-b", "--batch-size", type=int)
        it = parser.parse_args().batch_size
    """
    assert belief(code) == "number, long"
