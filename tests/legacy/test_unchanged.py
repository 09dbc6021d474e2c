"""Where torch has not changed, today's release is a second opinion on the model."""

import pytest
import torch

from torch_migrate import legacy

old = legacy.old_torch()

LAYERS = [
    ("Linear", (4, 2), (3, 5, 4)),
    ("Conv1d", (2, 4, 3, 2, 1, 1, 2), (2, 2, 7)),
    ("Conv2d", (2, 3, (2, 3), 1, 1, 2), (2, 2, 6, 6)),
    ("ConvTranspose2d", (2, 3, 4, 2, 1, 1), (2, 2, 3, 3)),
    ("BatchNorm2d", (2,), (3, 2, 2, 2)),
    ("InstanceNorm1d", (2, 1e-5, 0.1, True), (3, 2, 4)),
    ("PReLU", (2,), (3, 2)),
    ("MaxPool2d", (3, 2, 1), (1, 2, 5, 5)),
    ("AvgPool2d", (3, 2, 1), (1, 2, 5, 5)),
    ("AvgPool1d", (2,), (1, 2, 5)),
    ("AdaptiveMaxPool2d", (2,), (1, 2, 5, 5)),
    ("LPPool2d", (2, 2), (1, 1, 4, 4)),
    ("ReflectionPad2d", (1,), (1, 1, 3, 3)),
    ("ZeroPad2d", ((1, 0, 2, 0),), (1, 1, 3, 3)),
    ("ConstantPad1d", (1, 2.5), (1, 1, 3)),
    ("UpsamplingBilinear2d", (None, 2), (1, 1, 3, 3)),
    ("PixelShuffle", (2,), (1, 4, 2, 2)),
    ("LSTM", (3, 4, 2, True, True, 0, True), (2, 5, 3)),
    ("GRU", (3, 4, 2, False), (2, 5, 3)),
    ("RNN", (3, 4), (2, 5, 3)),
    *((name, (), (3, 4)) for name in "ReLU ReLU6 ELU SELU GLU LeakyReLU Softplus Softshrink Hardshrink".split()),
    *((name, (), (3, 4)) for name in ("Hardtanh", "LogSigmoid", "Softsign", "Tanhshrink")),
]
OPTIMIZERS = [
    ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True}),
    ("Adam", {"lr": 0.1, "weight_decay": 0.1}),
    ("Adamax", {"lr": 0.1}),
    ("RMSprop", {"momentum": 0.5, "centered": True}),
    ("Adagrad", {"lr": 0.1, "lr_decay": 0.1}),
    ("Adadelta", {}),
    ("ASGD", {"lr": 0.1, "t0": 1}),
    ("Rprop", {"lr": 0.3}),
    ("LBFGS", {"lr": 0.1, "max_iter": 2}),
    ("LBFGS", {"lr": 0.1, "max_iter": 4, "history_size": 2}),
]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_close(ours, theirs):
    torch.testing.assert_close(legacy.unwrap(ours).reshape(theirs.shape), theirs, rtol=1e-4, atol=1e-5)


def twins(name, *args):
    ours, theirs = getattr(old.nn, name)(*args), getattr(torch.nn, name)(*args)
    for key, parameter in ours.named_parameters():
        parameter.data.copy_(legacy.as_tensor(theirs.get_parameter(key)))
    return ours, theirs


def first(result):
    return result[0] if isinstance(result, tuple) else result


@pytest.mark.parametrize(("name", "args", "shape"), LAYERS)
def test_a_layer_has_todays_values_and_gradients(name, args, shape):
    ours, theirs = twins(name, *args)
    x = torch.randn(shape, requires_grad=True)
    wrapped = legacy.as_variable(x, requires_grad=True)
    got, want = first(ours(wrapped)), first(theirs(x))
    weights = torch.randn(want.shape)
    got.backward(legacy.as_tensor(weights))
    want.backward(weights)
    assert got.size() == want.shape
    assert_close(got, want)
    assert_close(wrapped.grad, x.grad)


@pytest.mark.parametrize("name", ["RNNCell", "GRUCell", "LSTMCell"])
def test_a_cell_has_todays_values(name):
    ours, theirs = twins(name, 3, 3)
    x, h = torch.randn(2, 3), torch.randn(2, 3)
    pair = (lambda state: (state, state)) if name == "LSTMCell" else (lambda state: state)
    assert_close(first(ours(legacy.as_variable(x), pair(legacy.as_variable(h)))), first(theirs(x, pair(h))))


def test_a_packed_sequence_has_todays_values():
    x, results = torch.randn(3, 4, 2), []
    for package, layer, data in zip((old, torch), twins("LSTM", 2, 3), (legacy.as_variable(x), x), strict=True):
        packed = package.nn.utils.rnn.pack_padded_sequence(data, [4, 2, 2], batch_first=True)
        results.append(package.nn.utils.rnn.pad_packed_sequence(layer(packed)[0], True, 9.0))
    assert_close(results[0][0], results[1][0])
    assert results[0][1] == [4, 2, 2]


@pytest.mark.parametrize(
    "name",
    ["BCELoss", "BCEWithLogitsLoss", "SmoothL1Loss", "SoftMarginLoss", "PoissonNLLLoss", "MultiLabelSoftMarginLoss"],
)
def test_a_criterion_has_todays_value(name):
    ours, theirs = twins(name)
    x, y = torch.rand(3, 4), torch.rand(3, 4)
    assert_close(ours(legacy.as_variable(x), legacy.as_variable(y)), theirs(x, y))


def test_weighted_pixelwise_cross_entropy_has_todays_value():
    x, y, weights = torch.randn(2, 3, 4, 4), torch.randint(3, (2, 4, 4)), torch.rand(3)
    ours = old.nn.CrossEntropyLoss(legacy.as_tensor(weights), ignore_index=1)
    want = torch.nn.functional.cross_entropy(x, y, weights, ignore_index=1)
    assert_close(ours(legacy.as_variable(x), legacy.as_variable(y)), want)


def train(package, parameters, loss, name, options):
    optimizer = getattr(package.optim, name)(parameters, **options)

    def closure():
        optimizer.zero_grad()
        value = loss()
        value.backward()
        return value

    for _ in range(5):
        optimizer.step(closure)
        if package is old:
            optimizer.load_state_dict(optimizer.state_dict())


@pytest.mark.parametrize(("name", "options"), OPTIMIZERS)
def test_an_optimizer_takes_todays_steps(name, options):
    theirs = torch.randn(4, requires_grad=True)
    ours = legacy.as_variable(theirs.clone(), requires_grad=True)
    train(old, [ours], lambda: (ours**2).sum() + ours.sin().sum(), name, options)
    train(torch, [theirs], lambda: (theirs**2).sum() + theirs.sin().sum(), name, options)
    assert_close(ours, theirs)


@pytest.mark.filterwarnings("ignore:Sparse invariant")
@pytest.mark.parametrize("name", ["SparseAdam", "SGD", "Adagrad"])
def test_sparse_gradients_take_todays_steps(name):
    ours, theirs = twins("Embedding", 4, 2, None, None, 2, False, True)
    rows = torch.tensor([0, 2, 2])
    train(old, ours.parameters(), lambda: (ours(legacy.as_variable(rows)) ** 2).sum(), name, {"lr": 0.1})
    train(torch, theirs.parameters(), lambda: (theirs(rows) ** 2).sum(), name, {"lr": 0.1})
    assert_close(ours.weight, theirs.weight)


@pytest.mark.filterwarnings("ignore:Detected call of")
@pytest.mark.parametrize(
    ("name", "args"),
    [("StepLR", (2,)), ("MultiStepLR", ([1, 3],)), ("ExponentialLR", (0.5,)), ("CosineAnnealingLR", (5, 0.1))],
)
def test_a_scheduler_is_one_step_behind_todays(name, args):
    ours = old.optim.SGD([legacy.as_variable(torch.ones(1), requires_grad=True)], lr=1)
    theirs = torch.optim.SGD([torch.ones(1, requires_grad=True)], lr=1)
    behind, ahead = (
        getattr(old.optim.lr_scheduler, name)(ours, *args),
        getattr(torch.optim.lr_scheduler, name)(theirs, *args),
    )
    for _ in range(5):
        behind.step()
        assert ours.param_groups[0]["lr"] == pytest.approx(theirs.param_groups[0]["lr"])
        ahead.step()


def test_the_plateau_scheduler_follows_todays():
    rates = []
    for package, x in ((old, legacy.as_variable(torch.ones(1), True)), (torch, torch.ones(1, requires_grad=True))):
        optimizer = package.optim.SGD([x], lr=1)
        scheduler = package.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=1, cooldown=1, min_lr=0.005)
        rates.append([scheduler.step(loss) or optimizer.param_groups[0]["lr"] for loss in [3, 2, *[2] * 10]])
    assert rates[0] == pytest.approx(rates[1])
    assert rates[0][-1] == 0.005


@pytest.mark.parametrize("shape", [(3, 5), (5, 3), (4, 2, 2)])
@pytest.mark.parametrize("name", ["xavier_uniform", "xavier_normal", "kaiming_uniform", "kaiming_normal", "orthogonal"])
def test_an_initialiser_gives_todays_values(name, shape):
    ours = getattr(old.nn.init, name)(old.zeros(*shape))
    torch.manual_seed(0)
    assert_close(ours, getattr(torch.nn.init, name + "_")(torch.zeros(shape)))
