import collections

import numpy as np
import pytest
import torch

from torch_migrate.verify import printed, values
from torch_migrate.verify.model import Tolerance
from torch_migrate.verify.worker import snapshot

T = torch.tensor
NAN, INF = float("nan"), float("inf")
Two, Three = collections.namedtuple("Two", "data sizes"), collections.namedtuple("Three", "data sizes order")


def difference(before, after, **tolerance):
    return values.difference(snapshot.take(before), snapshot.take(after), Tolerance(**tolerance))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (T([2.5]), T(2.5)),
        (T([2.5]), 2.5),
        (T([1, 0], dtype=torch.uint8), T([True, False])),
        (T([3], dtype=torch.int32), T([3])),
        (torch.zeros(0), torch.zeros(0, 3)),
        (T([NAN, INF, -INF]), T([NAN, INF, -INF])),
        ([NAN, 1.0], [NAN, 1.000001]),
        (T([1.0]), T([1.00005])),
        (T([1000.0, 2000.0, 0.0]), T([1000.0, 2000.0, 0.001])),
        (T([1.0], dtype=torch.bfloat16), T([1.01], dtype=torch.bfloat16)),
        ([3, 2], T([3, 2])),
        (np.array([0.1]), np.array([0.1000001])),
        (T([[0.0, 1.0]]).to_sparse(), T([[0.0, 1.0]])),
        (Two(1, 2), Three(1, 2, None)),
        ({"w": 1}, {"w": 1, "bn.num_batches_tracked": 4}),
        ({3, 1}, {1, 3}),
        (torch.FloatTensor, torch.float32),
        (10**40, 10**40),
    ],
)
def test_the_same(before, after):
    assert difference(before, after) is None


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (T([1.0]), T([1.001]), "values differ"),
        (T([1.0]).double(), T([1.00001]).double(), "values differ"),
        (T([-1e9, 0.5, 0.25]), T([-1e9, 0.6, 0.25]), "values differ"),
        (T([1.0]), T([NAN]), "values differ"),
        (T([NAN]), T([1.0]), "values differ"),
        (T([INF]), T([-INF]), "values differ"),
        (T([INF]), T([1.0]), "values differ"),
        (T([2**60]), T([2**60 + 1]), "values differ"),
        (10**40, 10**40 + 1, "values differ"),
        (T([1 + 1j]), T([1 + 2j]), "values differ"),
        (T([2], dtype=torch.uint8), T([True]), "values differ"),
        (torch.ones(3, 1), torch.ones(3), "shapes differ"),
        (torch.arange(3.0), torch.arange(3), "dtypes differ"),
        (torch.ones(2), torch.ones(2).double(), "dtypes differ"),
        (3, 3.0, "dtypes differ"),
        (T([1.5]), T([1]), "values differ, and float32 became int64"),
        ({1: 2}, {T(1): 1, T(1): 1}, "lengths differ"),
        ({"a": 1}, {"b": 1}, "keys differ"),
        (None, T(1.0), "types differ"),
    ],
)
def test_different(before, after, reason):
    assert difference(before, after).reason == reason


def test_the_largest_error_and_the_way_to_it():
    found = difference({"a": [0, torch.zeros(2, 2)]}, {"a": [0, T([[0, 0.5], [2, 0]])]})
    assert (found.path, found.index, found.error) == ("['a'][1]", (1, 0), 2)


def test_tolerances_can_be_set_but_never_loosen_integers():
    assert difference(T([1.0]), T([1.05]), rtol=0.1) is None
    assert difference(T([0.0]), T([0.05]), atol=0.1) is None
    assert difference(T([1.0]), T([1.00001]), rtol=0, atol=0)
    assert difference(T([100]), T([101]), rtol=0.5, atol=5)


def test_one_row_of_a_large_table_is_noticed():
    table = torch.rand(3000, 100, generator=torch.Generator().manual_seed(0))
    frozen = table.clone()
    frozen[-1, 50:] = 0
    assert difference(table, table * 1.000001) is None
    assert difference(table, frozen).index[0] == 2999


def test_a_small_snapshot_still_counts_every_element():
    limits = snapshot.Limits(whole=8, blocks=16, items=2)
    before, after = ([torch.arange(12.0), 1, 2] for _ in range(2))
    after[0][7] = 0
    old, new = (snapshot.take(value, limits=limits) for value in (before, after))
    assert (old["length"], len(old["items"]), old["items"][0]["digest"]) == (3, 2, True)
    assert values.difference(old, new, Tolerance()).index == (7,)


def test_a_value_that_holds_itself():
    ring = [1.0]
    ring.append(ring)
    assert difference(ring, [2.0, []]).path == "[0]"


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ("loss 1.2345", "loss 1.2346", True),
        ("loss 1.2345", "loss 1.2360", False),
        ("lr 0.001", "lr 0.002", False),
        ("accuracy 48.9", "accuracy 49.0", False),
        ("right 100000", "right 100001", False),
        ("half 3", "half 3.0", False),
        ("[ 0.5  1. ]", "[0.5 1.]", True),
        ("[1, 0]", "[True, False]", True),
        ("[0.25]", "[np.float32(0.25)]", True),
        ("2018-03-01 10:00:01 start", "2018-03-01 10:00:02 start", True),
        ("<Net at 0x7f0011223344>", "<Net at 0x7f00aabbccdd>", True),
        ("loss nan", "loss 0.5", False),
        ("1 2", "12", False),
        ("tensor([1, 2]) 3", "[1, 2] 3", True),
        ("tensor(1) 2", "1 tensor(2)", False),
        ("[1, 2]", "tensor([1, 2])", False),
        ("True", "tensor(1)", False),
        ("loss nan", "loss tensor(nan)", False),
    ],
)
def test_printed_lines(before, after, same):
    assert (printed.difference(before, after, Tolerance()) is None) == same
