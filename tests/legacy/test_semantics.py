"""Behaviour that no recording covers. What is expected here was read from the source of 0.3.1."""

import pytest
import torch

from torch_migrate import legacy

old = legacy.old_torch()
nn, F, Variable = old.nn, old.nn.functional, old.autograd.Variable


def leaf(*values):
    return Variable(old.FloatTensor(values), requires_grad=True)


def test_values_cross_the_interface_on_the_same_memory():
    raw = torch.zeros(2)
    wrapped = legacy.as_variable(raw, requires_grad=True)
    wrapped.data[1] = 3
    (wrapped * wrapped).sum().backward()
    assert raw.tolist() == [0, 3]
    assert type(legacy.unwrap(wrapped)) is torch.Tensor
    assert legacy.unwrap(wrapped).grad.tolist() == [0, 6]
    assert [legacy.is_variable(x) for x in (wrapped, wrapped.data, raw)] == [True, False, False]
    assert legacy.unwrap("text") == "text"
    assert type(legacy.as_tensor(torch.tensor(True))) is old.ByteTensor


def test_a_variable_holds_the_very_tensor_that_it_was_given():
    buffer = old.zeros(2)
    held = Variable(buffer)
    buffer.numpy()
    buffer.resize_(2, 3).fill_(1)
    assert held.data is buffer
    assert held.sum().data[0] == 6


def test_writing_a_volatile_value_makes_the_target_volatile():
    values = Variable(old.zeros(3))
    values[Variable(old.ByteTensor([1, 0, 1]))] = Variable(old.ones(2), volatile=True) * leaf(2, 3)
    assert (values.volatile, values.requires_grad, values.data.tolist()) == (True, False, [2, 0, 3])
    values.volatile = False
    assert (values * leaf(1)).requires_grad


def test_tensors_with_equal_counts_pair_element_by_element():
    column = old.ones(3, 1)
    column += old.arange(3)
    grid = old.zeros(2, 2)
    grid[old.ByteTensor([0, 1, 0, 0])] = 5
    grid[1] = old.ones(2, 1)
    assert (column.tolist(), grid.tolist()) == ([[1], [2], [3]], [[0, 5], [1, 1]])
    assert (old.ones(2, 3) + old.ones(3, 2)).size() == (2, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: old.ones(3, 2)[old.ByteTensor([1, 0, 1])], "inconsistent tensor size"),
        (lambda: old.ones(3, 2)[old.LongTensor([[0]])], "supposed to be a vector"),
        (lambda: old.ones(3, 2).gather(1, old.LongTensor([[0]])), "same size"),
        (lambda: old.ones(3)[: leaf(1)], "slice indices"),
        (lambda: nn.MSELoss()(leaf(1), leaf(1)), "w.r.t. targets"),
        (lambda: nn.Linear(1, 1)(old.ones(1, 1)), "must be Variable"),
        (lambda: nn.Embedding(2, 2)(Variable(old.zeros(1, 1, 1).long())), "one or two dimensions"),
        (lambda: old.optim.SGD([Variable(old.ones(1))], lr=1), "doesn't require gradients"),
        (lambda: leaf(1).multinomial().reinforce(1), "was removed"),
        (lambda: nn.Linear(1, 1).to("cpu"), "no attribute 'to'"),
    ],
)
def test_it_raises_where_the_old_release_raised(call, message):
    with pytest.raises(Exception, match=message):
        call()


def test_the_output_of_relu_may_be_changed_in_place():
    x = leaf(-1, 2)
    y = F.relu(x)
    y *= y
    y.sum().backward()
    assert x.grad.data.tolist() == [0, 4]


def test_no_gradient_passes_at_a_single_bound_of_clamp():
    x = leaf(0, 1)
    x.clamp(min=0).sum().backward()
    assert x.grad.data.tolist() == [0, 1]


def test_a_static_function_can_be_differentiated_twice():
    class Cube(old.autograd.Function):
        @staticmethod
        def forward(ctx, x, factor):
            assert old.is_tensor(x)
            ctx.save_for_backward(x)
            ctx.factor = factor
            return x**3 * factor

        @staticmethod
        def backward(ctx, grad):
            return 3 * ctx.factor * ctx.saved_variables[0] ** 2 * grad, None

    x = leaf(2)
    (slope,) = old.autograd.grad(Cube.apply(x, 2), x, create_graph=True)
    slope.backward()
    assert (slope.data[0], x.grad.data[0]) == (24, 24)


def test_an_instance_function_may_write_in_place_and_have_several_outputs():
    class Double(old.autograd.Function):
        def forward(self, x):
            signs = x.sign()
            self.mark_dirty(x)
            self.mark_non_differentiable(signs)
            return x.mul_(2), signs

        def backward(self, grad, _):
            assert old.is_tensor(grad)
            return grad * 2

    x = leaf(-3)
    doubled, signs = Double()(x + 0)
    doubled.backward()
    assert (doubled.data[0], signs.requires_grad, x.grad.data[0]) == (-6, False, 2)


def test_hooks_see_variables_and_may_replace_gradients():
    x, layer, seen = leaf(1, 2), nn.Tanh(), []
    x.register_hook(lambda grad: grad * 0 + 7)
    layer.register_backward_hook(lambda module, inputs, outputs: seen.append(outputs[0].data.tolist()))
    layer(x).sum().backward()
    assert (x.grad.data.tolist(), seen) == ([7, 7], [[1, 1]])


def test_a_negative_padding_index_zeroes_a_row_that_still_learns():
    table = nn.Embedding(3, 1, padding_idx=-1)
    table(Variable(old.LongTensor([2]))).sum().backward()
    assert (table.weight.data[2, 0], table.weight.grad.data[2, 0]) == (0, 1)


def test_a_transposed_convolution_starts_from_its_input_channels():
    assert nn.ConvTranspose2d(100, 1, 1).weight.data.abs().max() <= 0.1


def test_weight_decay_is_left_in_the_gradient():
    x = leaf(2)
    x.backward()
    old.optim.SGD([x], lr=1, weight_decay=0.5).step()
    assert (x.data[0], x.grad.data[0]) == (0, 2)


def test_elements_of_a_float_tensor_collate_as_doubles():
    _, labels = next(iter(old.utils.data.DataLoader(old.utils.data.TensorDataset(old.ones(2, 2), old.ones(2)), 2)))
    assert type(labels) is old.DoubleTensor


def test_tensors_print_as_they_did():
    assert str(leaf(0.5, -1)) == "Variable containing:\n 0.5000\n-1.0000\n[torch.FloatTensor of size 2]\n"
    assert str(old.LongTensor([[1, 20]])) == "\n  1  20\n[torch.LongTensor of size 1x2]\n"
    assert str(old.Tensor()) == "[torch.FloatTensor with no dimension]\n"


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_moves_data():
    layer = nn.Linear(2, 1).cuda()
    result = layer(Variable(old.cuda.FloatTensor([[1, 2]])))
    assert legacy.unwrap(result).is_cuda
    assert type(result.data.cpu()) is old.FloatTensor


def test_unpooling_takes_the_output_size_by_position():
    image = Variable(old.arange(9).view(1, 1, 3, 3))
    restored = nn.MaxUnpool2d(2)(*nn.MaxPool2d(2, return_indices=True)(image), image.size())
    assert restored.data[0, 0].tolist() == [[0, 0, 0], [0, 4, 0], [0, 0, 0]]


def test_a_distribution_scores_its_own_samples():
    probs = leaf(0.0, 2.0).view(1, 2)
    choice = old.distributions.Categorical(probs)
    action = choice.sample()
    assert (action.data.tolist(), choice.log_prob(action).data.tolist()) == ([1], [0])
