"""--state-dict, and safetensors."""

import argparse
import shutil

import pytest
import safetensors.torch
import torch
from torch import nn

from support.checkpoints import FIXTURES, load_safely, old_model, save_old
from support.commands import run


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def weights_of(value):
    result = run("convert", save_old(value, "in.pt"), "--state-dict", "-o", "out.pt")
    assert result.exit_code == 0, result.output
    return torch.load("out.pt"), result.output


@pytest.mark.parametrize(("name", "read"), [("out.pt", torch.load), ("out.safetensors", safetensors.torch.load_file)])
def test_the_weights_are_those_of_the_converted_model(name, read, tmp_path):
    old_model(tmp_path / "model.pt")
    assert run("convert", "model.pt", "--state-dict", "-o", name).exit_code == 0
    assert run("convert", "model.pt").exit_code == 0
    torch.testing.assert_close(dict(read(name)), dict(load_safely("model.pt").state_dict()), rtol=0, atol=0)


def test_ties_stay_in_a_state_dict_and_are_copied_for_safetensors():
    shutil.copyfile(FIXTURES / "programs" / "whole_language_model" / "model.pt", "model.pt")
    assert "`decoder.weight` is a copy of `encoder.weight`" in run("convert", "model.pt", "-o", "x.safetensors").output
    assert run("convert", "model.pt", "--state-dict").exit_code == 0
    weights = torch.load("model.pt")
    assert weights["decoder.weight"].data_ptr() == weights["encoder.weight"].data_ptr()
    assert torch.equal(safetensors.torch.load_file("x.safetensors")["decoder.weight"], weights["encoder.weight"])
    assert "current" in run("convert", "model.pt", "--state-dict").output


def test_a_checkpoint_gives_its_one_model():
    model = nn.DataParallel(nn.Linear(2, 1))
    model.register_buffer("passing", torch.ones(1), persistent=False)
    optimizer = torch.optim.Adagrad(model.parameters())
    others = {"args": argparse.Namespace(), "optimizer": optimizer.state_dict(), "loss": nn.NLLLoss(torch.ones(2))}
    weights, printed = weights_of({"epoch": 3, "best": torch.ones(1), "net": model, **others})
    assert list(weights) == ["module.weight", "module.bias"]
    assert "only the weights of `net`" in printed and "the keys start with `module.`" in printed


def test_several_models_keep_their_names():
    weights, _ = weights_of({"G": nn.Linear(1, 1), "D": nn.PReLU().state_dict(), "step": 5})
    assert {name: list(state) for name, state in weights.items()} == {"G": ["weight", "bias"], "D": ["weight"]}
    assert run("convert", "in.pt", "-o", "x.safetensors").exit_code == 0
    assert sorted(safetensors.torch.load_file("x.safetensors")) == ["D.weight", "G.bias", "G.weight"]


def test_safetensors_gets_views_scalars_and_empty_tensors():
    flat = torch.arange(6.0)
    views = {"t": flat.view(2, 3).t(), "all": flat, "one": flat[4], "none": flat[:0], "wide": flat[1:2].expand(3)}
    views["mask"] = flat > 2
    assert run("convert", save_old(views, "in.pt"), "-o", "x.safetensors").exit_code == 0
    torch.testing.assert_close(safetensors.torch.load_file("x.safetensors"), views, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda: {"epoch": 1}, "holds no model"),
        (lambda: {"w": torch.eye(2).to_sparse()}, "cannot hold `w`"),
        (lambda: {"w": torch.ones(1).expand(2**40)}, "keeps no views"),
    ],
)
def test_what_cannot_be_written_is_an_error(value, message, tmp_path):
    result = run("convert", save_old(value(), "in.pt"), "-o", "x.safetensors")
    assert result.exit_code == 2 and message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.pt"]
