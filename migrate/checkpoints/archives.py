"""Writes a graph in today's format, and reads it back. Storages pass through a few megabytes at a time."""

from __future__ import annotations

import hashlib
import io
import struct
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO

from torch_migrate.checkpoints import arrays, files, pickling
from torch_migrate.checkpoints.files import Checkpoint
from torch_migrate.checkpoints.nodes import Storage, Unreadable, walk

_FOLDER = "archive"
_ALIGNMENT = 64  # Of each record's first byte, which torch.load(mmap=True) relies on.
_HEADER = 30  # Bytes in an entry's header, before its name.
_ZIP64_FIELD = 20
_PADDING_FIELD = struct.Struct("<2sH")

Progress = Callable[[int, int], None]  # Bytes done, and bytes in all.


def write(checkpoint: Checkpoint, file: IO[bytes], progress: Progress) -> str:
    """Gives a digest of the pickle, for `check`."""
    digest = hashlib.sha256()
    total = sum(node.size for node in walk(checkpoint.root) if isinstance(node, Storage))
    done = 0
    with zipfile.ZipFile(file, "w") as archive, checkpoint.opened() as chunks:
        with io.BufferedWriter(_record(archive, "data.pkl")) as record:

            def put(data: bytes) -> None:
                digest.update(data)
                record.write(data)

            storages = pickling.dump(checkpoint.root, put)
        for name, text in [("byteorder", checkpoint.byte_order), ("version", "3\n")]:
            with _record(archive, name) as small:
                small.write(text.encode())
        for key, storage in enumerate(storages):
            with _record(archive, f"data/{key}") as data:
                for chunk in arrays.content(storage, chunks):
                    done += data.write(chunk)
                    progress(done, 2 * total)
    return digest.hexdigest()


def check(path: Path, expected: str, progress: Progress) -> Checkpoint:
    """Reads all of it again. The zip's checksums, made from the old file's bytes, vouch for the storages."""
    written = files.read(path)
    digest = hashlib.sha256()
    storages = pickling.dump(written.root, digest.update)
    if digest.hexdigest() != expected:
        raise Unreadable("it holds something else than was written")
    done = total = sum(storage.size for storage in storages)
    with written.opened() as chunks:
        for storage in storages:
            for chunk in chunks(storage):
                done += len(chunk)
                progress(done, 2 * total)
    return written


def _record(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    entry = zipfile.ZipInfo(f"{_FOLDER}/{name}")
    start = archive.start_dir + _HEADER + len(entry.filename) + _ZIP64_FIELD + _PADDING_FIELD.size
    padding = -start % _ALIGNMENT
    entry.extra = _PADDING_FIELD.pack(b"FB", padding) + bytes(padding)
    return archive.open(entry, "w", force_zip64=True)
