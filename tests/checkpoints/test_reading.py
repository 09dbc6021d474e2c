"""Reading a checkpoint into a graph: it runs nothing, and no file can make it crash or hang."""

import collections
import io
import pickle
import struct
import subprocess
import sys
import tarfile

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from support.checkpoints import FIXTURES, load, save_old, save_pickle, upgraded
from torch_migrate.checkpoints import files, inventory, outline, pickling, upgrading
from torch_migrate.checkpoints.nodes import Unreadable

PROGRAMS = FIXTURES / "programs"


def test_reading_and_upgrading_import_neither_torch_nor_numpy():
    script = """
import sys
from pathlib import Path
from torch_migrate.checkpoints import files, inventory, upgrading
for path in Path(sys.argv[1]).rglob("*.pt"):
    checkpoint = files.read(path)
    upgrading.upgrade(checkpoint)
    inventory.take(checkpoint.root)
print(sorted({"torch", "numpy", "nets"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script, PROGRAMS], text=True) == "[]\n"


@pytest.mark.parametrize("save", [save_old, torch.save])
def test_tensors_and_arrays_are_described(save, tmp_path):
    weight = torch.nn.Parameter(torch.zeros(4, 6, dtype=torch.half))
    save({"a": weight, "b": weight, "view": weight.data[1:, ::2], "array": np.zeros((2, 3), "i4")}, tmp_path / "x.pt")
    root = files.read(tmp_path / "x.pt").root
    assert root["a"] is root["b"]
    assert (root["a"].role, root["a"].dtype, root["a"].requires_grad) == ("parameter", "float16", True)
    assert (root["view"].shape, root["view"].stride, root["view"].offset) == ((3, 3), (6, 2), 6)
    assert root["view"].storage is root["a"].storage
    assert (root["array"].shape, root["array"].dtype) == ((2, 3), "i4")


def test_the_tar_of_the_first_releases(tmp_path):
    def pickled(*values):
        return b"".join(pickle.dumps(value, 2) for value in values)

    storages = pickled(1, (7, "cpu", torch.FloatStorage)) + struct.pack("<q4f", 4, 1, 2, 3, 4) + pickled([(8, 7, 1, 3)])
    members = {
        "sys_info": pickled({}),
        "pickle": b"\x80\x02}X\x01\0\0\0wX\x01\0\0\09Qs.",
        "tensors": pickled(1, (9, 8, torch.FloatTensor)) + struct.pack("<ii3q", 1, 0, 2, 1, 1),
        "storages": storages,
    }
    with tarfile.open(tmp_path / "x.pth", "w", format=tarfile.PAX_FORMAT) as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = len(data), 1.5
            archive.addfile(entry, io.BytesIO(data))
    assert load(tmp_path / "x.pth", tmp_path)["w"].tolist() == [3, 4]


def storage(count, view=b"N"):
    return b"(U\x07storagectorch\nFloatStorage\nU\x01kU\x03cpu" + pickle.dumps(count, 2)[2:-1] + view + b"tQ"


def tensor(storage, length):
    return b"ctorch._utils\n_rebuild_tensor\n(" + storage + b"K\0K" + bytes([length]) + b"\x85K\x01\x85tR"


def test_a_view_of_a_storage_stays_a_view(tmp_path):
    body = b"\x80\x02" + tensor(storage(3), 3) + tensor(storage(3, b"U\x01vK\x01K\x02\x87"), 2) + b"\x86."
    whole, part = load(save_pickle(body, tmp_path / "x.pt", [("k", 3, struct.pack("<3f", 1, 2, 3))]), tmp_path)
    part += 10
    assert whole.tolist() == [1, 12, 13]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"\x80\x02X\xff\xff\xff\xffa.", "truncated"),
        (b"\x80\x05\x96" + struct.pack("<Q", 2**50) + b".", "truncated"),
        (b"\x80\x04\x95" + struct.pack("<Q", 2**50) + b"N.", "truncated"),
        (b"\x80\x02h\x07.", "damaged"),
        (b"\x80\x02K\x01)R.", "cannot be called"),
        (b"\x80\x02ctorch\nTensor\n}b.", "sets the state"),
        (b"\x80\x02\x82\x01.", "by a number"),
        (b"\x80\x02})" + b"\x85" * 200_000 + b"Ns.", "key of more than"),
        (b"\x80\x02})" + b"2\x86" * 80 + b"Ns.", "key of more than"),
        (b"\x80\x02" + tensor(storage(3), 4) + b".", "larger than its storage"),
        (b"\x80\x02" + storage(2**40) + b".", "not of the size"),
        (b"\x80\x02" + storage(-1) + b".", "impossible size"),
        (b"\x80\x02" + storage(3, b"U\x01vK\x02K\x02\x87") + b".", "larger than the whole"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lying_file_gets_a_message(body, message, tmp_path):
    with pytest.raises(Unreadable, match=message):
        files.read(save_pickle(body, tmp_path / "x.pt", [("k", 3, bytes(12))]))


@pytest.mark.parametrize(
    "body",
    [b"Nr\xff\xff\xff\x7f", b"]" * 5000 + b"a" * 4999, b")" + b"2\x86" * 200],
    ids=["a huge memo index", "deep nesting", "a tree that doubles 200 times"],
)
def test_an_extreme_graph_is_read_and_written(body, tmp_path):
    checkpoint, _ = upgraded(save_pickle(b"\x80\x02" + body + b".", tmp_path / "x.pt"))
    written = io.BytesIO()
    pickling.dump(checkpoint.root, written.write)
    assert len(written.getvalue()) < 20 * len(body)
    assert list(outline.lines(checkpoint.root))


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(sorted(PROGRAMS.rglob("*.pt"))), st.lists(st.tuples(st.floats(0, 0.99), st.binary(max_size=2))))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, original, damages):
    data = bytearray(original.read_bytes())
    for where, replacement in damages[:2]:
        start = int(where * len(data))
        data[start : start + 1] = replacement
    path = tmp_path_factory.getbasetemp() / "damaged.pt"
    path.write_bytes(data)
    try:
        checkpoint = files.read(path)
    except Unreadable as error:
        assert "\n" not in str(error)
        return
    upgrading.upgrade(checkpoint)
    assert inventory.take(checkpoint.root).devices <= {"cpu"}


PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary(),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.sets(st.integers())
        | st.dictionaries(st.text(), inner)
        | st.dictionaries(st.integers(), inner).map(collections.OrderedDict)
    ),
    max_leaves=12,
)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(PLAIN, st.integers(1, 5))
def test_plain_data_of_any_protocol_comes_back_from_a_plain_load(tmp_path_factory, value, protocol):
    folder = tmp_path_factory.getbasetemp()
    assert load(save_old(value, folder / "plain.pt", pickle_protocol=protocol), folder) == value
