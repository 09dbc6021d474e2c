"""What is believed where facts conflict, where a limit is reached, and where nothing is known."""

import textwrap

import pytest

from support.beliefs import HEADER, belief
from support.rule_fixtures import migrate
from torch_migrate.transforms.interpret.loops import MOST_ROUNDS
from torch_migrate.transforms.interpret.solver import DEEPEST_RUN, MOST_RUNS


def findings(code):
    return migrate(HEADER + textwrap.dedent(code)).findings


def result_of(code):
    names = {}
    exec(migrate(HEADER + code).text, names)
    return names["result"]


def test_conflicting_dtypes_stay_conflicting():
    code = "it = torch.LongTensor([1]) if input() else torch.FloatTensor([1])"
    assert belief(code) == "plain tensor, shape (1), cpu, fresh, maybe_integer"


@pytest.mark.parametrize("other", ["'text'", "3.5", "[1]", "np.ones(2)", "len"])
def test_a_tensor_is_not_forgotten_beside_another_sort(other):
    assert "maybe_tensor, maybe_integer" in belief(f"it = torch.LongTensor([1]) if input() else {other}")


@pytest.mark.parametrize("delay", [1, MOST_ROUNDS, 3 * MOST_ROUNDS])
@pytest.mark.parametrize(("first", "later", "expected"), [("Long", "Float", 3.5), ("Float", "Long", 3)])
def test_a_dtype_that_changes_in_any_round_of_a_loop(delay, first, later, expected):
    names = [f"x{number}" for number in range(delay + 1)]
    shifts = "".join(f"    {name} = {following}\n" for name, following in zip(names, names[1:], strict=False))
    code = (
        f"{' = '.join(names[:-1])} = torch.{first}Tensor([7])\n{names[-1]} = torch.{later}Tensor([7])\n"
        f"for _ in range({delay + 1}):\n    result = (x0 / 2).tolist()\n{shifts}"
    )
    assert result_of(code) == [expected]


def test_a_call_chain_of_any_depth_is_followed():
    depth = 3 * DEEPEST_RUN
    chain = "".join(f"def f{number}(x): return f{number + 1}(x)\n" for number in range(depth))
    code = f"{chain}def f{depth}(x): return x / 2\nf{depth}(1.0)\nresult = f0(torch.LongTensor([7])).tolist()"
    assert result_of(code) == [3]


def test_a_function_that_never_settles_proves_nothing():
    steps = range(2 * MOST_RUNS)
    shifts = "".join(f"    box[{f'k{step}'!r}] = box[{f'k{step + 1}'!r}]\n" for step in steps)
    start = f"box = {{'k{len(steps)}': torch.ones(1)}}\n"
    assert belief(f"{start}def shift():\n{shifts}    it = torch.LongTensor([1])\nshift()").startswith("possibly")


def test_a_function_sees_a_global_as_it_is_when_it_is_called():
    code = "def use():\n    it = ids\nids = [1]\nids = np.array(ids)\nids = torch.from_numpy(ids)\nuse()"
    assert belief(code).startswith("plain tensor, shape (1), long")


def test_a_function_sees_a_global_as_it_is_at_each_call():
    code = """
def half():
    return (x / 2).tolist()
result = []
x = torch.LongTensor([7])
result += half()
x = x.float()
result += half()
"""
    assert result_of(code) == [3, 3.5]


def test_a_layer_that_seems_to_wrap_itself_ends():
    code = """
        class Net(nn.Module):
            def __init__(self):
                self.parts = nn.ModuleList([nn.Linear(2, 2)])
                self.parts = nn.ModuleList(self.parts)
                self.body = nn.Sequential(self.parts[0])
                self.body = nn.Sequential(self.body, self.body)
        it = Net().body(Variable(torch.ones(1, 2)))
    """
    assert "Variable" in belief(code)


@pytest.mark.parametrize(
    ("code", "cause", "line"),
    [
        ("def f(batch):\n    ids = batch.ids[1:]\n    return ids / 2", "what is passed as `batch`", 3),
        ("import store\ndef half(x): return x / 2\nhalf(store.read().ids)", "what `store.read()` gives", 5),
        ("class A:\n    def f(self):\n        return self.ids / 2", "what `self.ids` holds", 5),
    ],
)
def test_an_undecided_place_names_where_knowledge_ran_out(code, cause, line):
    (origin,) = [finding.origin for finding in findings(code) if finding.origin]
    assert (origin.cause, origin.line) == (cause, line)


@pytest.mark.parametrize(("name", "is_loss"), [("errD_real", True), ("val_loss", True), ("terrain", False)])
def test_a_name_counts_only_by_its_whole_words(name, is_loss):
    text = migrate(f"{HEADER}def f({name}):\n    return {name}.data[0]\n").text
    assert (".item()" in text) is is_loss
