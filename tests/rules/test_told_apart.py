"""Tests for Variables whose rewrite sends a Variable without history down the other branch."""

import torch

from support.rule_fixtures import migrate
from torch_migrate.transforms.model import Kind

CODE = """\
import torch
from torch.autograd import Variable

def floats(x):
    return x if isinstance(x, Variable) else Variable(x.float())

pixels = floats(torch.ByteTensor([51]))
"""


def kinds(outcome):
    return [finding.kind for finding in outcome.findings if finding.rule == "type-test"]


def test_plain_tensors_are_still_cast():
    outcome, names = migrate(CODE), {}
    exec(outcome.text, names)
    assert names["pixels"].dtype == torch.float
    assert kinds(outcome) == [Kind.ASSUMED]


def test_labels_that_were_not_cast_are_left_to_the_user_with_their_wrapper():
    outcome = migrate(CODE + "labels = floats(Variable(torch.LongTensor([1])))\n")
    assert set(kinds(outcome)) == {Kind.MANUAL}
    assert "return x if isinstance(x, Variable) else Variable(x.float())" in outcome.text


ONE_HOT = """\
import torch
from torch.autograd import Variable

def one_hot(ids):
    if isinstance(ids, Variable):
        return Variable(one_hot(ids.data))
    return torch.zeros(len(ids), 2).scatter_(1, ids.view(-1, 1), 1)

hot = one_hot(Variable(torch.LongTensor([1])))
"""


def test_a_recursion_on_a_variable_without_history_ends():
    migrated, names = migrate(ONE_HOT).text, {}
    exec(migrated, names)
    assert names["hot"].tolist() == [[0, 1]]
    assert "return one_hot(ids.detach())" in migrated
