"""What is not a layer: tensors keep their bits and their ties, and other values their meaning."""

import argparse
import collections
import datetime
import shutil

import numpy as np
import pytest
import torch

from support.checkpoints import FIXTURES, load, load_safely, save_old, save_pickle, upgraded
from support.commands import run
from torch_migrate.checkpoints import files, inventory


def bits(tensor):
    return tensor.contiguous().view(torch.uint8).tolist()


@pytest.mark.parametrize("dtype", "float16 bfloat16 float32 float64 uint8 int8 int16 int32 int64 complex64".split())
def test_every_bit_is_kept(dtype, tmp_path):
    patterns = torch.tensor([1, 0, 0x80, 0x7F, 0xFF, 0xFF, 0xF1, 0xFF] * 4, dtype=torch.uint8)  # Signalling NaNs too.
    tensor = patterns.view(getattr(torch, dtype))
    loaded = load(save_old(tensor, tmp_path / "x.pt", device="cuda:0"), tmp_path)
    assert (loaded.dtype, bits(loaded)) == (tensor.dtype, patterns.tolist())


def test_views_and_ties_and_cycles_are_kept(tmp_path):
    flat = torch.arange(12.0)
    weight = torch.nn.Parameter(flat[2:8].view(2, 3).t(), requires_grad=False)
    value = {"flat": flat, "a": weight, "b": weight, "wide": flat[:1].expand(5), "mask": flat > 3, "none": flat[:0]}
    value["self"] = (value,)
    loaded = load(save_old(value, tmp_path / "x.pt"), tmp_path)
    assert loaded["a"] is loaded["b"] and loaded["self"][0] is loaded
    assert (type(loaded["a"]), loaded["a"].requires_grad, loaded["a"].stride()) == (torch.nn.Parameter, False, (1, 3))
    loaded["flat"] += 100
    assert loaded["a"][0].tolist() == [102, 105] and loaded["wide"].tolist() == [100] * 5
    assert torch.equal(loaded["mask"], flat > 3) and loaded["none"].shape == (0,)


def test_a_sparse_tensor_and_the_metadata_of_a_state_dict(tmp_path):
    state = torch.nn.BatchNorm1d(2).state_dict()
    path = save_old([torch.eye(2).to_sparse(), state], tmp_path / "x.pt", device="cuda:0")
    assert run("convert", path).exit_code == 0
    sparse, loaded = torch.load(path)
    assert sparse.to_dense().tolist() == [[1, 0], [0, 1]]
    assert loaded._metadata == state._metadata


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_arrays_and_namespaces_load_with_safe_globals(protocol, tmp_path):
    arrays = [np.arange(6, dtype="f4").reshape(2, 3).T, np.array(["a", "é"]), np.array([True]), np.float64(0.5)]
    counts = collections.defaultdict(int, a=2)
    value = [arrays, argparse.Namespace(lr=0.1), counts]
    loaded = load(save_old(value, tmp_path / "x.pt", pickle_protocol=protocol), tmp_path)
    assert [repr(array) for array in loaded[0]] == [repr(array) for array in arrays]
    assert loaded[1].lr == 0.1 and (loaded[2]["a"], loaded[2]["b"]) == (2, 0)


def test_a_large_array_is_read_in_pieces(tmp_path):
    array = np.random.default_rng(0).random(300_000)
    assert np.array_equal(load(save_old(array, tmp_path / "x.pt"), tmp_path), array)


def test_a_defaultdict_that_holds_itself_needs_a_full_load(tmp_path):
    table = collections.defaultdict(list)
    table["self"] = [table]
    path = save_old(table, tmp_path / "x.pt", pickle_protocol=4)
    assert "weights_only=False, because of the items of a collections.defaultdict" in run("convert", path).output
    loaded = torch.load(path, weights_only=False)
    assert loaded["self"][0] is loaded


def test_an_empty_tensor_of_0_3_does_not_become_a_scalar(tmp_path):
    body = b"\x80\x02ctorch._utils\n_rebuild_tensor\n((U\x07storagectorch\nLongStorage\nU\x01kU\x03cpuK\0NtQK\0))tR."
    assert load(save_pickle(body, tmp_path / "x.pt", [("k", 0, b"")]), tmp_path).shape == (0,)


def test_a_file_of_python_2(tmp_path):
    path = shutil.copyfile(FIXTURES / "python2.pt", tmp_path / "x.pt")
    result = run("convert", path)
    assert result.exit_code == 1
    assert "left    latin: a string of Python 2 is not UTF-8" in result.output
    loaded = torch.load(path, weights_only=False)
    assert loaded["words"] == {"café": 0, "naïve": 1, "x" * 300: 2}
    assert loaded["latin"] == [b"caf\xe9"]
    assert loaded["ascii_array"].tolist() == [65, 66] and loaded["utf8_array"].tolist() == [0xC3, 0xA9]
    assert loaded["floats"].tolist() == [-1.5, 2.0] and loaded["zero"] == 0.0
    assert loaded["when"] == datetime.datetime(2018, 3, 4, 5, 6, 7)
    assert (loaded["options"].name, loaded["tags"], loaded["long"]) == ("rnn", {"a"}, 2**70)
    output, _ = loaded["model"](torch.ones(1, 1, 2))
    assert output.flatten().tolist() == pytest.approx(loaded["output"], abs=1e-6)
    assert upgraded(path)[1].changes == []


class Command:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


def test_a_call_is_neither_made_nor_hidden(tmp_path):
    witness = tmp_path / "ran"
    value = {"weights": {"w": torch.ones(1)}, "extra": Command(open, (str(witness), "w"))}
    path = save_old(value, tmp_path / "x.pt", device="cuda:0")
    for _ in ("converted", "current"):
        result = run("convert", path)
        assert result.exit_code == 1 and "open, which was not run and is still there" in result.output
    with pytest.raises(Exception, match="Unsupported global"):
        torch.load(path)
    result = run("convert", path, "--state-dict", "-o", tmp_path / "weights.pt")
    assert result.exit_code == 0 and "the weights call nothing" in result.output
    assert load_safely(tmp_path / "weights.pt") == {"w": 1}
    assert not witness.exists()


@pytest.mark.parametrize(
    ("body", "call"),
    [
        (b"cposix\nsystem\nU\x04true\x85R", "posix.system"),
        (b"(U\x04trueiposix\nsystem\n", "posix.system"),
        (b"c__builtin__\neval\n", "builtins.eval"),
        (b"c__builtin__\nmap\ncnets\nrun\n]\x86\x81", "builtins.map"),
        (b"c__builtin__\nbytearray\nJ\0\0\0\x7f\x85R", "builtins.bytearray"),
        (b"cdill._dill\n_get_attr\ncdill._dill\n_import_module\nU\x02os\x85RU\x06system\x86R", "os.system"),
        (b"c__builtin__\ngetattr\ncnets\nNet\nU\x03run\x86R)R", "a function that it computes"),
        (b"c__builtin__\ngetattr\ncnets\nNet\nU\x08__init__\x86R", "builtins.getattr"),
    ],
)
def test_what_may_run_is_listed(body, call, tmp_path):
    checkpoint = files.read(save_pickle(b"\x80\x02" + body + b".", tmp_path / "x.pt"))
    assert inventory.take(checkpoint.root).unknown_calls == {call}


def test_the_trusted_names_are_those_that_torch_trusts():
    trusted = torch._weights_only_unpickler._get_allowed_globals()
    rare = ("torch.storage.TypedStorage", "torch.bits", "torch.bcomplex")
    assert [name for name in trusted if not inventory.is_trusted(name) and not name.startswith(rare)] == []
