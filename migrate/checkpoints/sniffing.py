"""Tells a checkpoint by its first bytes, and says what a file is that is none."""

from __future__ import annotations

import pickle
import re
import struct
import zipfile
from pathlib import Path
from typing import Literal

from torch_migrate.checkpoints.nodes import Unreadable

Format = Literal["tar", "pickles", "zip"]

_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
_MAGIC_PICKLES = tuple(pickle.dumps(_MAGIC_NUMBER, protocol) for protocol in range(1, 6))
_HEAD = 2048  # Bytes: enough for a tar's extended header and the first name after it.
_TAR_MEMBER = re.compile(rb"(?:.{512})*?(?:sys_info|pickle|tensors|storages)\0{90}", re.DOTALL)
_ZIP_MEMBER = re.compile(r"[^/]+/(?:data\.pkl|version|data/\d+)")
_LUA_OBJECT = re.compile(rb"\x04\0\0\0\x01\0\0\0.\0\0\0(?:V \d|torch\.|nn\.)|4\n1\n\d\nV \d", re.DOTALL)
_LUA_TABLE = b"\x03\0\0\0\x01\0\0\0"


class Foreign(Unreadable):
    """Some other kind of file, which a search passes over."""


class Lookalike(Foreign):
    """What stands where a checkpoint was expected: an empty file, a Git LFS pointer or a model of Lua Torch."""


def identify(path: Path) -> Format:
    with open(path, "rb") as file:
        head = file.read(_HEAD)
    if head.startswith(_MAGIC_PICKLES):
        return "pickles"
    if head.startswith(b"PK\x03\x04") and len(head) > 30:
        _check_zip(path, head)
        return "zip"
    if head[257:262] == b"ustar" and _TAR_MEMBER.match(head):
        return "tar"
    raise _what_it_is(head)


def _check_zip(path: Path, head: bytes) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            names = {name.partition("/")[2] for name in archive.namelist()}
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        (length,) = struct.unpack_from("<H", head, 26)
        if _ZIP_MEMBER.fullmatch(head[30 : 30 + length].decode(errors="replace")):
            return  # Reading it will say what is wrong.
        raise Foreign("a damaged zip archive, and not a checkpoint") from None
    if names & {"constants.pkl", "model.json"}:
        raise Foreign("a TorchScript archive, which is for torch.jit.load")
    if "data.pkl" not in names:
        raise Foreign("a zip archive, and not a checkpoint")


def _what_it_is(head: bytes) -> Foreign:
    if not head:
        return Lookalike("truncated: the file is empty")
    if any(magic.startswith(head) for magic in _MAGIC_PICKLES) or head.startswith(b"PK\x03\x04"):
        return Lookalike("truncated: the file ends too early")
    if head.startswith(b"version https://git-lfs"):
        return Lookalike("a Git LFS pointer, and not the file itself: run `git lfs pull`")
    if _LUA_OBJECT.match(head) or head.startswith(_LUA_TABLE):
        return Lookalike("a Lua Torch file, which only load_lua of torch 0.4.1 or earlier reads")
    if head.startswith(b"\x89HDF"):
        return Foreign("an HDF5 file, and not a torch checkpoint")
    if head[8:10] == b'{"':
        return Foreign("a safetensors file, which needs no converting")
    if head.startswith((b"\x1f\x8b", b"BZh", b"\xfd7zXZ")):
        return Foreign("a compressed file: unpack it first")
    if head.startswith(b"\x80"):
        return Foreign("an ordinary pickle, which torch.save did not write")
    if head.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return Lookalike("a web page, and not a checkpoint: its download failed")
    return Foreign("not a torch checkpoint")
