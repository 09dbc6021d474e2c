"""What libraries and their tests used beyond a training script's needs: private names, signatures and checks."""

import inspect
import io
import pickle

import pytest
import torch

from torch_migrate import legacy
from torch_migrate.legacy import gaps, packages

old = legacy.old_torch()
nn, Variable = old.nn, old.autograd.Variable


def leaf(*values):
    return Variable(old.DoubleTensor(values), requires_grad=True)


def cube(backward):
    class Cube(old.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x**3

        @staticmethod
        def backward(ctx, gradient):
            return backward(*ctx.saved_variables, gradient)

    return Cube.apply


def test_gradcheck_passes_a_right_derivative_and_leaves_the_inputs_as_they_were():
    x, y = leaf(1, -2), leaf(3)
    right = cube(lambda x, gradient: 3 * x * x * gradient)
    assert old.autograd.gradcheck(lambda a, pair: (right(a) * pair[0], a.sum() * pair[1]), (x, [y, 2.0]))
    assert (x.data.tolist(), x.grad.data.tolist()) == ([1, -2], [0, 0])


def test_gradcheck_reports_a_wrong_derivative():
    wrong = cube(lambda x, gradient: 2 * x * x * gradient)
    assert old.autograd.gradcheck(wrong, (leaf(1, -2),), raise_exception=False) is False
    with pytest.raises(RuntimeError, match="for output no. 0"):
        old.autograd.gradcheck(wrong, (leaf(1, -2),))


def test_gradcheck_reports_a_backward_that_ignores_its_gradient():
    with pytest.raises(RuntimeError, match="not multiplied by grad_output"):
        old.autograd.gradcheck(cube(lambda x, gradient: 3 * x * x), (leaf(2),))


def test_gradgradcheck_checks_the_second_derivative():
    check = packages.find("torch.autograd.gradcheck").gradgradcheck
    assert check(cube(lambda x, gradient: 3 * x * x * gradient), (leaf(1, -2),))
    with pytest.raises(RuntimeError, match="for output no. 0"):
        check(cube(lambda x, gradient: 3 * x.detach() * x * gradient), (leaf(1, -2),), (leaf(1, 1),))


def test_an_optimizer_names_its_options_in_its_signature():
    assert inspect.getfullargspec(old.optim.Adam.__init__).args == "self params lr betas eps weight_decay".split()


def test_rmsprop_keeps_only_the_state_that_it_uses():
    w = leaf(1)
    optimizer = old.optim.RMSprop([w], centered=True)
    w.sum().backward()
    optimizer.step()
    assert set(optimizer.state[w]) == {"step", "square_avg", "grad_avg"}


def lbfgs_step(size, **options):
    """One step on a bowl whose gradient starts at 1 in each of `size` elements."""
    w = leaf(*[1] * size)
    optimizer = old.optim.LBFGS([w], **options)

    def closure():
        optimizer.zero_grad()
        loss = (w * w).sum() / 2
        loss.backward()
        return loss

    return optimizer.step(closure), w.data.tolist(), optimizer.state["global_state"]["func_evals"]


def test_lbfgs_stops_on_the_sum_of_the_gradient():
    assert lbfgs_step(2, tolerance_grad=2) == (1.0, [1, 1], 1)
    first, weights, evaluations = lbfgs_step(4, tolerance_grad=2)
    assert (first.data[0], weights, evaluations) == (2.0, [0, 0, 0, 0], 3)


def test_lbfgs_stops_at_its_limit_of_evaluations():
    assert lbfgs_step(4, max_eval=2)[1:] == ([0.75] * 4, 2)


def test_a_subclass_of_the_plateau_scheduler_sees_each_reduction():
    epochs = []

    class Recording(old.optim.lr_scheduler.ReduceLROnPlateau):
        def _reduce_lr(self, epoch):
            epochs.append(epoch)

    scheduler = Recording(old.optim.SGD([leaf(1)], lr=1), patience=1)
    for _ in range(5):
        scheduler.step(1.0)
    assert epochs == [2, 4]


def test_a_scheduler_refuses_what_is_no_optimizer():
    with pytest.raises(TypeError, match="list is not an Optimizer"):
        old.optim.lr_scheduler.StepLR([], 1)


def test_default_restore_location_takes_any_value():
    restore, value = old.serialization.default_restore_location, leaf(1)
    assert restore(value, "cpu") is value
    with pytest.raises(RuntimeError, match="tagged with disk"):
        restore(value, "disk")


def test_random_split_deals_out_every_item_once():
    first, second = old.utils.data.dataset.random_split("abcde", [2, 3])
    assert (len(first), sorted([*first, *second])) == (2, list("abcde"))


def test_hardtanh_takes_the_older_names_of_its_bounds():
    layer = pickle.loads(pickle.dumps(nn.Hardtanh(min_value=0, max_value=3)))
    assert layer(leaf(-1, 2, 4)).data.tolist() == [0, 2, 3]


def test_weight_norm_can_be_applied_and_removed_through_its_class():
    layer = nn.Linear(2, 1)
    layer.weight.data.copy_(old.Tensor([[3, 4]]))
    hook = packages.find("torch.nn.utils.weight_norm").WeightNorm.apply(layer, "weight", 0)
    layer.weight_g.data.mul_(2)
    hook.remove(layer)
    assert dict(layer.named_parameters())["weight"].data.tolist() == [[6, 8]]


def test_what_the_model_lacks_is_refused_and_not_missing():
    absent = [getattr(packages.find(module), name) for module, names in gaps.NAMES.items() for name in names.split()]
    for stand_in in (*absent, old.ones(1).spadd, packages.find("torch.cuda.random").seed):
        with pytest.raises(legacy.NotModelled):
            stand_in()


@pytest.mark.parametrize("as_archive", [True, False])
def test_a_whole_module_of_a_later_release_is_refused(tmp_path, as_archive):
    torch.save(torch.nn.LSTM(2, 2), tmp_path / "net.pt", _use_new_zipfile_serialization=as_archive)
    with pytest.raises(legacy.NotModelled, match="later release"):
        old.load(tmp_path / "net.pt")


def test_a_file_may_be_loaded_from_the_middle_of_a_stream():
    stream = io.BytesIO()
    for value in (1.0, 2.0):
        torch.save(torch.tensor([value]), stream, _use_new_zipfile_serialization=False)
    stream.seek(0)
    assert [old.load(stream)[0], old.load(stream)[0]] == [1.0, 2.0]
