"""Modules and tensors that come from a library which runs on today's torch."""

import copy
import importlib.util
import pickle

import pytest
import torch

from torch_migrate import legacy

old = legacy.old_torch()
nn, Variable = old.nn, old.autograd.Variable


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.body = torch.nn.Sequential(torch.nn.Conv2d(2, 2, 3, padding=1), torch.nn.BatchNorm2d(2), torch.nn.ReLU())
        self.scale = torch.nn.Parameter(torch.tensor([2.0]))

    def forward(self, x):
        return torch.flatten(self.body(x) * self.scale + x, 1)


def test_a_librarys_module_becomes_old_when_it_becomes_a_child():
    block = nn.Sequential(Block())[0]
    assert isinstance(block, nn.Module) and isinstance(block, Block) and type(block).__name__ == "Block"
    assert [type(layer) for layer in block.body] == [nn.Conv2d, nn.BatchNorm2d, nn.ReLU]
    assert {type(parameter) for parameter in block.parameters()} == {nn.Parameter}
    assert type(block.body[1].running_mean) is old.FloatTensor
    assert list(block.state_dict())[-2:] == ["body.1.running_mean", "body.1.running_var"]


def test_an_adopted_module_keeps_its_results_and_gradients():
    theirs, x = Block(), torch.randn(3, 2, 4, 4)
    ours = nn.Sequential(copy.deepcopy(theirs))
    result, expected = ours(legacy.as_variable(x)), theirs(x)
    result.sum().backward()
    expected.sum().backward()
    torch.testing.assert_close(legacy.unwrap(result), expected)
    torch.testing.assert_close(
        [legacy.unwrap(p.grad) for p in ours.parameters()], [p.grad for p in theirs.parameters()]
    )


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda module: pickle.loads(pickle.dumps(module))])
def test_an_adopted_module_can_be_copied(duplicate):
    block, x = nn.Sequential(Block())[0], Variable(old.randn(3, 2, 4, 4))
    twin = duplicate(block)
    assert type(twin) is type(block) and twin.scale is not block.scale
    assert twin(x).data.equal(block(x).data)


def test_tied_weights_stay_tied():
    first, second = torch.nn.Linear(2, 2), torch.nn.Linear(2, 2)
    second.weight = first.weight
    assert len(list(nn.Sequential(first, second).parameters())) == 3


@pytest.mark.parametrize(
    "layer",
    [
        torch.nn.LSTM(2, 2),
        torch.nn.Upsample(scale_factor=2, mode="bilinear"),
        torch.nn.Conv2d(1, 1, 3, padding="same"),
        torch.nn.Conv2d(1, 1, 3, padding=1, padding_mode="reflect"),
        torch.nn.BatchNorm2d(2, momentum=None),
        torch.nn.BatchNorm2d(2, track_running_stats=False),
    ],
    ids=str,
)
def test_a_layer_that_the_old_class_would_compute_differently_is_refused(layer):
    with pytest.raises(legacy.NotModelled, match=type(layer).__name__):
        nn.Sequential(layer)


def test_a_layer_that_was_never_adopted_can_be_neither_run_nor_trained():
    layer = torch.nn.Linear(2, 1)
    with pytest.raises(legacy.NotModelled, match="library's layer"):
        layer(Variable(old.ones(1, 2)))
    with pytest.raises(legacy.NotModelled, match="library's layer"):
        old.optim.SGD(layer.parameters(), lr=1)


def test_a_child_decides_which_of_its_parameters_its_parent_sees():
    class Frozen(nn.Linear):
        def named_parameters(self, memo=None, prefix=""):
            return iter(())

    assert list(dict(nn.Sequential(Frozen(1, 1), nn.PReLU()).named_parameters())) == ["1.weight"]


# A stand-in with torchvision's layout. Like the real one, it picks the layers to initialise by today's classes.
MODELS = """
    import torch
    __all__ = ["Net", "net"]

    class Net(torch.nn.Module):
        def __init__(self, block=torch.nn.Linear):
            super().__init__()
            self.fc = block(2, 1)
            for layer in self.modules():
                if isinstance(layer, torch.nn.Linear):
                    torch.nn.init.constant_(layer.weight, 3)

        def forward(self, x):
            return self.fc(torch.flatten(x, 1))

    def net():
        model = Net()
        torch.nn.init.zeros_(model.fc.bias)
        return model
"""
FUNCTIONS = """
    import torch
    def to_tensor(rows): return torch.tensor(rows)
    def normalize(tensor): return tensor.to(torch.float32) / 2
    def to_pil_image(tensor): return tensor.detach().tolist()
    def make_grid(tensors): return torch.cat(tensors)
    def save_image(tensors): print(make_grid(tensors).reshape(-1).tolist())
"""
VISION = {
    "__init__": "from . import models, transforms, utils",
    "models/__init__": "from . import alexnet, densenet, inception, squeezenet, vgg\nfrom .resnet import *",
    **{f"models/{name}": "__all__ = []" for name in ("alexnet", "densenet", "inception", "squeezenet", "vgg")},
    "models/resnet": MODELS,
    "transforms/__init__": "from . import functional",
    "transforms/functional": FUNCTIONS,
    "utils": FUNCTIONS,
}
FILES = {f"site-packages/torchvision/{name}.py": text for name, text in VISION.items()}
FIRST_ON_PATH = "import sys; sys.path.insert(0, 'site-packages')"


def test_torchvisions_models_and_images_are_old_values(printed):
    script = f"""
        {FIRST_ON_PATH}
        import torch
        from torchvision.models import Net, net
        from torchvision.transforms.functional import normalize, to_tensor
        from torchvision.utils import save_image

        class Mine(Net):
            def __init__(self):
                super(Mine, self).__init__()
                self.extra = torch.nn.Parameter(torch.ones(1))

        image = normalize(to_tensor([[2, 4]]))
        print(image[0, 1], net()(torch.autograd.Variable(image)).data[0, 0])
        print(isinstance(net().fc, torch.nn.Linear), list(Mine().state_dict()))
        save_image([image, image])
    """
    expected = ["2.0 9.0", "True ['extra', 'fc.weight', 'fc.bias']", "[1.0, 2.0, 1.0, 2.0]"]
    assert printed(script, files=FILES) == expected


def test_torchvision_cannot_initialise_a_programs_own_layers(run):
    result = run(f"{FIRST_ON_PATH}\nimport torch, torchvision\ntorchvision.models.Net(torch.nn.Linear)", files=FILES)
    assert result.status == 2 and "Net around a program's own layers" in result.stderr


@pytest.mark.skipif(importlib.util.find_spec("torchvision") is None, reason="it needs torchvision")
@pytest.mark.parametrize("name", ["resnet18", "densenet121", "squeezenet1_1", "alexnet"])
def test_a_real_model_trains_as_it_does_today(printed, tmp_path, name):
    script = f"""
        import torch, torchvision
        torch.manual_seed(0)
        model = torchvision.models.{name}(num_classes=3).eval()
        print(sum(isinstance(layer, torch.nn.Conv2d) for layer in model.modules()))
        x = torch.autograd.Variable(torch.randn(2, 3, 64, 64))
        optimizer = torch.optim.SGD(model.parameters(), lr=1e-5)
        for _ in range(2):
            optimizer.zero_grad()
            loss = (model(x) - 1).pow(2).mean()
            loss.backward()
            optimizer.step()
            print(float(loss.data))
    """
    ours, todays = printed(script), printed(script, under=tmp_path / "main.py")
    assert list(map(float, ours)) == pytest.approx(list(map(float, todays)), rel=1e-4)


def test_the_average_of_a_list_of_losses_converts_to_a_number(printed):
    script = """
        import numpy as np, torch
        losses = [torch.Tensor([1]).numpy(), torch.Tensor([4]).numpy()]
        print(float(np.average(losses, 0, weights=[2, 1])), type(np.array([1.5])) is np.ndarray)
    """
    assert printed(script) == ["2.0 True"]
