"""What the recordings of real releases cannot show: files from a GPU, classes without source, and what is left."""

import pytest
import torch

from support.checkpoints import load, module, save_old, upgrade_graph, vector
from torch_migrate.checkpoints.nodes import Global, Object

CONV = {
    **dict.fromkeys(["in_channels", "out_channels", "groups"], 1),
    **dict.fromkeys(["kernel_size", "stride", "output_padding"], (1, 1)),
    "padding": (1, 2),
    "transposed": False,
}


def backend():
    return Object(Global.at("torch.nn.backends.thnn._get_thnn_function_backend"))


def norm(path, **attributes):
    statistics = {"running_mean": vector(0), "running_var": vector(1)}
    return module(path, buffers=statistics, num_features=1, eps=1e-5, momentum=0.1, affine=False, **attributes)


@pytest.mark.parametrize(
    ("source", "is_upgraded"),
    [
        (None, True),
        ("class Mine(Elsewhere):\n    pass", True),
        ("    @wrapped\n    class Mine(Mixin,\n  torch.nn.Conv2d):\n        print 'Python 2'", True),
        ("class Mine(nn.Module):\n    pass", False),
    ],
)
def test_a_subclass_is_told_by_its_source_or_else_by_its_state(source, is_upgraded):
    node = module("__main__.Mine", **CONV)
    upgrade_graph(node, {"__main__.Mine": source} if source else {})
    assert node.state.get("_reversed_padding_repeated_twice") == ((2, 2, 1, 1) if is_upgraded else None)
    assert node.path == "__main__.Mine"


def test_an_attribute_of_the_users_is_kept_and_reported():
    node = module("nets.Same", padding_mode="SAME", _backend=backend(), **CONV)
    log = upgrade_graph(module("nets.Net", children={"first": node}))
    assert node.state["padding_mode"] == "SAME"
    assert log.left[0].startswith("first: Same has its own `padding_mode`")


def test_what_only_looks_like_a_batch_norm_gains_no_key():
    node = norm("nets.Mine")
    upgrade_graph(node)
    assert node.state["_buffers"]["num_batches_tracked"] is None


def test_an_instance_norm_that_used_its_statistics_keeps_them():
    node = norm("torch.nn.modules.instancenorm.InstanceNorm2d", use_running_stats=True)
    assert "only after eval()" in upgrade_graph(node).left[0]
    assert node.state["track_running_stats"] and node.state["_buffers"]["running_mean"] is not None


@pytest.mark.parametrize("path", ["data_parallel.DataParallel", "distributed.DistributedDataParallel"])
def test_a_parallel_wrapper_needs_no_gpu(path):
    inner = module("nets.Net")
    node = module(f"torch.nn.parallel.{path}", children={"module": inner}, device_ids=[0, 1], output_device=0, dim=0)
    assert "calls its module directly" in upgrade_graph(node).notes[0]
    assert node.path == "torch.nn.parallel.data_parallel.DataParallel"
    assert node.state["device_ids"] == [] and node.state["_modules"] == {"module": inner}


def test_a_module_that_names_its_gpu_is_reported():
    weight = vector(1)
    weight.storage.device = "cuda:0"
    node = module("nets.Net", parameters={"weight": weight}, dtype=Global("torch.cuda", "FloatTensor"))
    assert "still names a GPU in `dtype`" in upgrade_graph(node).left[0]


def test_a_softmax_after_a_linear_layer_keeps_its_implicit_dim():
    softmax = module("torch.nn.modules.activation.Softmax", dim=None)
    children = {"0": module("torch.nn.modules.linear.Linear"), "1": softmax}
    log = upgrade_graph(module("torch.nn.modules.container.Sequential", children=children))
    assert softmax.state["dim"] is None and log.notes[0].startswith("1: Softmax has no `dim`")


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (Global("torch.nn.functional", "dropout"), "pass training=False"),
        (Object(Global("torch.legacy.nn.Linear", "Linear"), is_call=False), "is gone from torch"),
        (module("torchvision.models.mnasnet.MNASNet"), "may have changed"),
        (Object(Global("dill._dill", "_create_function")), "only the same Python"),
    ],
)
def test_what_cannot_be_kept_is_left(value, words):
    (left,) = upgrade_graph(module("nets.Net", value=value)).left
    assert words in left


def test_torchvisions_models_gain_what_their_forward_reads():
    vgg = module("torchvision.models.vgg.VGG")
    dense = module("torchvision.models.densenet._DenseLayer", children={"norm.1": module("nets.Net")})
    assert upgrade_graph([vgg, dense]).left == []
    assert vgg.state["_modules"]["avgpool"].path.endswith(".Identity")
    assert list(dense.state["_modules"]) == ["norm1"] and dense.state["memory_efficient"] is False


def test_the_state_of_a_scheduler_of_the_users_keeps_its_list():
    state = {"milestones": [2, 4], "gamma": 0.1, "base_lrs": [0.1], "last_epoch": 3, "warmup": 5}
    assert upgrade_graph(state).changes == [] and state["milestones"] == [2, 4]


def test_a_spectral_norm_without_v_keeps_its_weight(tmp_path):
    """As 0.4.1 saved it: with the normalised weight as a buffer, and no `v`."""
    torch.manual_seed(0)
    layer = torch.nn.utils.spectral_norm(torch.nn.ConvTranspose1d(2, 3, 2))
    signal = torch.randn(1, 2, 4)
    expected = layer(signal)
    layer._buffers["weight"] = vars(layer).pop("weight").detach()
    del layer._buffers["weight_v"]
    loaded = load(save_old(layer, tmp_path / "x.pt"), tmp_path)
    torch.testing.assert_close(loaded.eval()(signal), expected)
    assert sorted(loaded.state_dict()) == ["bias", "weight_orig", "weight_u", "weight_v"]


def test_a_subclass_whose_own_beta_torch_would_now_use_is_reported():
    node = module("nets.Huber", size_average=True, beta=0.1)
    log = upgrade_graph(node, {"nets.Huber": "class Huber(nn.SmoothL1Loss): pass"})
    assert node.state["beta"] == 0.1 and "has its own `beta`" in log.left[0]


def test_a_later_module_with_only_the_old_signs_is_a_lookalike():
    node = module("nets.Resize", size=None, scale_factor=2, mode="bilinear", _state_dict_hooks={})
    assert upgrade_graph(node).changes == []
