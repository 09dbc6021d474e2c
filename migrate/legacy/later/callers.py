"""Whose call is this? Old code gets the old behaviour; torch itself and installed libraries keep today's."""

from __future__ import annotations

import enum
import sysconfig
from pathlib import Path
from types import FrameType

import torch

from torch_migrate.legacy import compiler

_TORCH = Path(torch.__file__).resolve().parent
_OWN = Path(__file__).resolve().parents[2]
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()


class _Author(enum.Enum):
    OLD_CODE = enum.auto()
    RELAY = enum.auto()  # torch, the standard library and this tool, which act for whoever called them.
    LIBRARY = enum.auto()


def _author_of(filename: str) -> _Author:
    # The compiler's helpers stand for operators of the user's own.
    if filename in compiler.compiled_files or filename == compiler.__file__:
        return _Author.OLD_CODE
    if filename.startswith("<"):
        return _Author.RELAY if filename.startswith("<frozen") else _Author.OLD_CODE
    path = Path(filename).resolve()
    if path == _TORCH / "overrides.py":  # It repeats, for a mode or a subclass, a call that was reversed already.
        return _Author.LIBRARY
    if path.is_relative_to(_TORCH) or path.is_relative_to(_OWN):
        return _Author.RELAY
    if not {"site-packages", "dist-packages"}.isdisjoint(path.parts):
        return _Author.LIBRARY
    return _Author.RELAY if path.is_relative_to(_STANDARD_LIBRARY) else _Author.OLD_CODE


class _Authors(dict[str, _Author]):
    def __missing__(self, filename: str) -> _Author:
        author = self[filename] = _author_of(filename)
        return author


_authors = _Authors()
_OLD_CODE, _RELAY = _Author.OLD_CODE, _Author.RELAY  # Looking up an enum's member is slow, and these paths are hot.


def directly(caller: FrameType) -> bool:
    """Old code makes the call itself. torch's own use of `/` does not count, whoever it works for."""
    return _authors[caller.f_code.co_filename] is _OLD_CODE


def through_torch(caller: FrameType | None) -> bool:
    """Old code makes the call, or has torch make it, as `nn.BCELoss` calls `F.binary_cross_entropy`."""
    while caller is not None:
        author = _authors[caller.f_code.co_filename]
        if author is not _RELAY:
            return author is _OLD_CODE
        caller = caller.f_back
    return False


def anyone(caller: FrameType) -> bool:
    """For a reversal that acts only on objects which old code has made."""
    return True
