"""The three formats that torch.save has had: a tar until 0.1.9, a run of pickles until 1.5, and a zip since."""

from __future__ import annotations

import contextlib
import io
import os
import pickle
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Literal

from torch_migrate.checkpoints import folding
from torch_migrate.checkpoints.nodes import Global, Storage, Tensor, Unreadable
from torch_migrate.checkpoints.sniffing import Format, identify
from torch_migrate.checkpoints.unpickling import TRUNCATED, Unpickler

_CHUNK = 1 << 22  # Bytes.
_MAX_INFLATION = 100  # torch does not compress. A pickle that grows more than this, in a zip made by hand, is a bomb.
_ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, struct.error, ValueError)

Chunks = Callable[[Storage], Iterator[bytes]]


@dataclass
class Checkpoint:
    path: Path
    format: Format
    root: Any = None
    sources: dict[Global, str] = field(default_factory=dict)  # Of its modules' classes. "" where saving found none.
    names: set[str] = field(default_factory=set)  # Of all that it refers to, some of which the graph spells otherwise.
    is_python2: bool = False
    protocol: int = 2
    has_other_instructions: bool = False  # Ones that torch.load refuses by default.
    has_storage_views: bool = False
    has_more: bool = False  # Something follows it in the file, such as a second checkpoint.
    is_from_torch_2: bool = False
    byte_order: Literal["little", "big"] = "little"
    folder: str = ""  # The one that holds everything in a zip.

    @contextlib.contextmanager
    def opened(self) -> Iterator[Chunks]:
        """Gives the function that reads a storage's bytes, a few megabytes at a time."""
        with open(self.path, "rb") as file, contextlib.ExitStack() as stack:
            archive = stack.enter_context(zipfile.ZipFile(file)) if self.format == "zip" else None

            def chunks(storage: Storage) -> Iterator[bytes]:
                if storage.data is not None:
                    yield storage.data
                elif archive is None:
                    file.seek((storage.base or storage).position + storage.start * storage.item_size)
                    yield from _chunks(file, storage.size)
                elif storage.size:
                    with _zip_errors(), archive.open(f"{self.folder}/data/{storage.key}") as member:
                        yield from _chunks(member, storage.size)

            yield chunks


def read(path: Path) -> Checkpoint:
    checkpoint = Checkpoint(path, identify(path))
    with open(path, "rb") as file:
        reader = _Reader(checkpoint, file)
        {"pickles": reader.read_pickles, "zip": reader.read_zip, "tar": reader.read_tar}[checkpoint.format]()
    return checkpoint


def _chunks(file: IO[bytes], size: int) -> Iterator[bytes]:
    while size:
        chunk = file.read(min(size, _CHUNK))
        if not chunk:
            raise Unreadable(TRUNCATED)
        size -= len(chunk)
        yield chunk


@contextlib.contextmanager
def _zip_errors() -> Iterator[None]:
    try:
        yield
    except _ZIP_DAMAGE as error:
        raise Unreadable(f"truncated or damaged: {error}") from error


class _Reader:
    def __init__(self, checkpoint: Checkpoint, file: IO[bytes]) -> None:
        self.checkpoint, self.file = checkpoint, file
        self.size = os.fstat(file.fileno()).st_size
        self.storages: dict[str, Storage] = {}
        self.parts: dict[str, Storage | Tensor] = {}  # Views of storages; in a tar, also what is outside its pickle.

    def read_pickles(self) -> None:
        for _ in ("magic number", "version", "sizes of C types"):
            self._next()
        self._read_root(self.file, self.size)
        keys = self._next()
        if not isinstance(keys, list) or not all(isinstance(key, str) for key in keys):
            raise Unreadable("damaged: it has no list of storages")
        if sorted(keys) != sorted(self.storages):
            raise Unreadable("damaged: its storages are not those that its tensors use")
        for key in keys:
            if self._skip_storage(self.storages[key]) != self.storages[key].count:
                raise Unreadable("damaged: a storage is not of the size that its tensors expect")
        self.checkpoint.has_more = self.file.tell() < self.size

    def read_zip(self) -> None:
        with _zip_errors(), zipfile.ZipFile(self.file) as archive:
            folder = self.checkpoint.folder = archive.namelist()[0].partition("/")[0]
            sizes = {entry.filename.removeprefix(folder + "/"): entry.file_size for entry in archive.infolist()}
            if not 0 < sizes.get("data.pkl", 0) <= self.size * _MAX_INFLATION:
                raise Unreadable("damaged: its data.pkl is missing, or of an impossible size")
            with archive.open(f"{folder}/data.pkl") as member:
                self._read_root(io.BufferedReader(member), sizes["data.pkl"])  # type: ignore[type-var]
            self.checkpoint.is_from_torch_2 = "byteorder" in sizes
            if sizes.get("byteorder") == 3 and archive.read(f"{folder}/byteorder") == b"big":
                self.checkpoint.byte_order = "big"
        if any(sizes.get(f"data/{key}", 0) < storage.size for key, storage in self.storages.items()):
            raise Unreadable("damaged: a storage is not of the size that its tensors expect")

    def read_tar(self) -> None:
        try:
            with tarfile.open(fileobj=self.file, mode="r:") as archive:
                starts = {entry.name: entry.offset_data for entry in archive}
            self.file.seek(starts["storages"])
            self._read_tar_storages()
            self.file.seek(starts["tensors"])
            self._read_tar_tensors()
            self.file.seek(starts["pickle"])
        except (tarfile.TarError, KeyError, TypeError, ValueError) as error:
            raise Unreadable("truncated or damaged: its tar cannot be read") from error
        self._read_root(self.file, self.size)

    def _read_tar_storages(self) -> None:
        for _ in range(self._next()):
            key, device, cls = self._next()
            storage = self._storage(cls, str(int(key)), device, 0)
            storage.count = self._skip_storage(storage)
            self.parts[storage.key] = storage
        for key, base, start, count in self._next():
            self._part(self.storages[str(int(base))], str(int(key)), start, count)

    def _read_tar_tensors(self) -> None:
        for _ in range(self._next()):
            key, storage_key, _ = self._next()
            rank, _ = self._unpack("<ii")
            *layout, offset = self._unpack(f"<{2 * min(max(rank, 0), 1000) + 1}q")
            storage = self.parts.get(str(int(storage_key or 0)), Storage("Float", 0))
            if not isinstance(storage, Storage):
                raise Unreadable("damaged: a tensor has no storage")
            tensor = self.parts[str(int(key))] = folding.view(storage, offset, layout[:rank], layout[rank:])
            tensor.is_before_0_4 = True

    def _next(self) -> Any:
        return Unpickler(self.file, self.size).graph()

    def _unpack(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, b"".join(_chunks(self.file, struct.calcsize(layout))))

    def _skip_storage(self, storage: Storage) -> int:
        """Notes where its bytes are, and gives the number of elements that the file has for it."""
        (count,) = self._unpack("<Q")
        storage.position = self.file.tell()
        end = storage.position + count * storage.item_size
        if end > self.size:
            raise Unreadable(TRUNCATED)
        self.file.seek(end)
        return count

    def _read_root(self, file: IO[bytes], size: int) -> None:
        unpickler = Unpickler(file, size, self._persistent)
        self.checkpoint.root = unpickler.graph()
        self.checkpoint.names = unpickler.names
        self.checkpoint.is_python2 = unpickler.is_python2
        self.checkpoint.protocol = unpickler.proto
        self.checkpoint.has_other_instructions = unpickler.has_other_instructions

    def _persistent(self, pid: Any) -> Any:
        match pid:
            case ("module", Global() as cls, _, source) | (Global() as cls, _, source):
                self.checkpoint.sources[cls] = source if isinstance(source, str) else ""
                return cls
            case ("storage", cls, str(key), device, count) | ("storage", cls, str(key), device, count, None):
                return self._storage(cls, key, device, count)
            case ("storage", cls, str(key), device, count, (str(part_key), start, length)):
                return self._part(self._storage(cls, key, device, count), part_key, start, length)
            case str() | int() if str(pid) in self.parts:
                return self.parts[str(pid)]
        raise pickle.UnpicklingError

    def _storage(self, cls: Any, key: str, device: Any, count: Any) -> Storage:
        if not folding.is_size(count) or not isinstance(device, str):
            raise Unreadable("damaged: a storage has an impossible size or device")
        storage = Storage(folding.storage_kind(cls), count, device, key)
        if not count and self.checkpoint.format == "zip":  # Empty ones of different types may share a key.
            return storage
        return self.storages.setdefault(key, storage)

    def _part(self, base: Storage, key: str, start: Any, count: Any) -> Storage | Tensor:
        if not (folding.is_size(start) and folding.is_size(count) and start + count <= base.count):
            raise Unreadable("damaged: a part of a storage is larger than the whole")
        self.checkpoint.has_storage_views = True
        return self.parts.setdefault(key, Storage(base.kind, count, base.device, base=base, start=start))
