"""Ties, bounds and unusual targets. What is expected here was read from the source of 0.3.1."""

import pytest

from torch_migrate import legacy

old = legacy.old_torch()
nn, F, Variable = old.nn, old.nn.functional, old.autograd.Variable


def leaf(values):
    return Variable(old.FloatTensor(values), requires_grad=True)


def constant(values):
    return Variable(old.FloatTensor(values))


@pytest.mark.parametrize(
    ("name", "value", "gradient"),
    [("max", 5, [0, 0, 0, 0, 2, 2]), ("min", 1, [2, 2, 0, 0, 0, 0]), ("median", 3, [0, 0, 2, 2, 0, 0])],
)
def test_every_element_at_a_tie_gets_the_whole_gradient(name, value, gradient):
    x = leaf([1, 1, 3, 3, 5, 5])
    chosen = getattr(x, name)()
    (chosen * 2).backward()
    assert chosen.data.tolist() == [value]
    assert x.grad.data.tolist() == gradient


def test_a_cosine_with_a_target_of_0_counts_and_has_a_gradient_only_if_positive():
    x = leaf([[3, 4], [-3, 4]])
    loss = F.cosine_embedding_loss(x, constant([[1, 0], [1, 0]]), constant([0, 0]), size_average=False)
    loss.backward()
    assert loss.data[0] == pytest.approx(0.6 - 0.6)
    assert x.grad.data.view(-1).tolist() == pytest.approx([0.128, -0.096, 0, 0])


def test_the_gradient_of_the_hinge_loss_is_its_target():
    x = leaf([2, 2, 1, 2, 2])
    F.hinge_embedding_loss(x, constant([1, 0, -1, -1, 0.5]), size_average=False).backward()
    assert x.grad.data.tolist() == [1, 0, -1, 0, 0.5]


def test_a_certain_and_right_probability_has_no_gradient():
    p = leaf([0, 1, 0.5])
    F.binary_cross_entropy(p, constant([0, 1, 1]), size_average=False).backward()
    assert p.grad.data.tolist() == [0, 0, -2]


def test_rounding_brings_the_end_into_a_fractional_arange():
    assert old.arange(0, 1, 0.1).tolist() == pytest.approx([i / 10 for i in range(11)])
    assert old.arange(0, 1, 0.25).tolist() == [0, 0.25, 0.5, 0.75]
    assert old.arange(3, 0, -1.5).tolist() == [3, 1.5]


@pytest.mark.parametrize("args", [(0,), (2, 2), (0, -0.5), (0, 1, 0)])
def test_a_range_cannot_be_empty(args):
    with pytest.raises(RuntimeError, match="step"):
        old.arange(*args)


def test_linspace_needs_two_points_for_two_ends():
    assert old.linspace(0, 1, 3).tolist() == [0, 0.5, 1]
    assert old.linspace(2, 2, 1).tolist() == [2]
    with pytest.raises(RuntimeError, match="number of points"):
        old.linspace(0, 1, 1)


@pytest.mark.parametrize("upper", [True, False])
def test_the_gradient_of_a_cholesky_factor_is_lower_triangular(upper):
    x = leaf([[4, 2], [2, 5]])
    factor = x.potrf(upper)
    factor.diag().log().sum().backward()  # Half the log of the determinant, whose gradient is half the inverse.
    assert (factor.t() if upper else factor).data.tolist() == [[2, 0], [1, 2]]
    assert x.grad.data.view(-1).tolist() == pytest.approx([5 / 32, 0, -4 / 32, 4 / 32])
