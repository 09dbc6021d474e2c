"""Make old-looking checkpoints, and load converted ones."""

import pickle
import pkgutil
import shutil
import struct
import warnings
from pathlib import Path

import pytest
import torch

from torch_migrate.checkpoints import archives, files, inventory, upgrading
from torch_migrate.checkpoints.nodes import Global, Object, Storage, Table, Tensor

FIXTURES = Path(__file__).parents[2] / "fixtures" / "checkpoints"


def upgraded(path):
    checkpoint = files.read(Path(path))
    return checkpoint, upgrading.upgrade(checkpoint)


def load_safely(path):
    """With weights_only=True and the names that the tool says it needs, and with no warning."""
    names = inventory.take(files.read(Path(path)).root).safe_globals
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with torch.serialization.safe_globals([pkgutil.resolve_name(name) for name in names]):
            return torch.load(path, weights_only=True)


def load(path, folder, choose=lambda root: root):
    """What today's torch makes of the upgraded file, or of a part of it."""
    checkpoint, _ = upgraded(path)
    checkpoint.root = choose(checkpoint.root)
    with open(folder / "upgraded.pt", "wb") as file:
        archives.write(checkpoint, file, lambda done, total: None)
    return load_safely(folder / "upgraded.pt")


def old_model(path):
    """A Sequential of a convolution, a BatchNorm and so on, that 0.3.1 saved."""
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(FIXTURES / "programs" / "whole_conv_net" / "model.pt", path)
    return path


def save_old(value, path, *, device=None, **options):
    """In the format of 0.2 to 1.5."""
    with pytest.MonkeyPatch.context() as patch:
        if device:
            patch.setattr(torch.serialization, "location_tag", lambda storage: device)
        torch.save(value, path, _use_new_zipfile_serialization=False, **options)
    return path


def save_pickle(body, path, storages=()):
    """A file in that format around a pickle that was made by hand. A storage is a key, a count and bytes."""
    head = b"".join(pickle.dumps(part, 2) for part in (0x1950A86A20F9469CFC6C, 1001, {}))
    data = b"".join(struct.pack("<Q", count) + data for _, count, data in storages)
    path.write_bytes(head + body + pickle.dumps([key for key, _, _ in storages], 2) + data)
    return path


def module(path, *, parameters=(), buffers=(), children=(), **attributes):
    """The node of a module as 0.3 saved it."""
    state = {"training": True, **attributes}
    for name, members in [("_parameters", parameters), ("_buffers", buffers), ("_modules", children)]:
        state[name] = Table()
        state[name].update(members)
    return Object(Global.at(path), is_call=False, state=state)


def vector(*values):
    storage = Storage("Float", len(values), data=struct.pack(f"<{len(values)}f", *values))
    return Tensor(storage, 0, (len(values),), (1,), is_before_0_4=True)


def upgrade_graph(root, sources=()):
    checkpoint = files.Checkpoint(Path(__file__), "pickles", root)
    checkpoint.sources = {Global.at(path): source for path, source in dict(sources).items()}
    return upgrading.upgrade(checkpoint)
