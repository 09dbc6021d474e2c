"""The open documents and their projects. Everything here runs on the worker's thread."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from pygls import uris

from torch_migrate.config import ConfigError
from torch_migrate.results import FileResult
from torch_migrate.server import steps
from torch_migrate.server.folder import Folder
from torch_migrate.server.garbage import without_collection
from torch_migrate.sources.document import Remark
from torch_migrate.sources.project import root_of
from torch_migrate.sources.text import Text
from torch_migrate.transforms.interpret.incremental import Interrupted
from torch_migrate.transforms.model import Key, Options, SourceError


@dataclass(frozen=True)
class Buffer:
    uri: str
    version: int
    text: str


@dataclass(frozen=True)
class Rewrite:
    """A new text for one file. A file that is not open has no version."""

    uri: str
    version: int | None
    before: str
    after: str


class Session:
    def __init__(self, options: Options, publish: Callable[[Buffer, FileResult], None]) -> None:
        self._options = options
        self._publish = publish
        self._folders: dict[Path | str, Folder] = {}
        self._open: dict[str, tuple[Buffer, Folder, str]] = {}
        self._unsettled: set[Folder] = set()  # What was last published for these may be a draft, or out of date.

    def edit(self, buffer: Buffer, interrupted: Callable[[], bool]) -> None:
        """A document was opened or changed."""
        is_new = buffer.uri not in self._open
        folder, path = self._locate(buffer.uri) if is_new else self._open[buffer.uri][1:]
        self._open[buffer.uri] = buffer, folder, path
        folder.buffers[path] = buffer.text
        self._unsettled.add(folder)
        if is_new:
            self.settle(interrupted)
        elif result := folder.draft(path):
            self._publish(buffer, result)

    def close(self, uri: str) -> None:
        if uri in self._open:
            _, folder, path = self._open.pop(uri)
            folder.close(path)
            self._unsettled.add(folder)
            self._folders = {root: folder for root, folder in self._folders.items() if folder.buffers}

    def touch(self) -> None:
        """Files may have changed on disk."""
        self._unsettled.update(self._folders.values())

    def settle(self, interrupted: Callable[[], bool] = bool) -> None:
        """Analyse in full whatever changed, and publish the findings of all its open files."""
        self._unsettled.intersection_update(self._folders.values())
        for folder in list(self._unsettled):
            try:
                with without_collection():
                    folder.refresh(interrupted)
                    results = {path: folder.findings(path) for path in folder.buffers}
            except Interrupted:
                return
            except Exception as error:
                failed = FileResult(folder.root, folder.root, error=Remark(describe(error)))
                results = dict.fromkeys(folder.buffers, failed)
            self._unsettled.discard(folder)
            for buffer, owner, path in self._open.values():
                if owner is folder:
                    self._publish(buffer, results[path])

    def prepare(self, interrupted: Callable[[], bool]) -> None:
        """With time to spare, do the part of a fix's trial that is the same for every fix."""
        for folder in self._folders.values():
            if folder not in self._unsettled and not folder.migrator.is_draft:
                with without_collection():
                    paths = folder.outlook.project.sources.keys() & folder.targets & folder.buffers.keys()
                    folder.outlook.prepare(sorted(paths), interrupted)

    def fix(
        self, uri: str, version: int, keys: Collection[Key] | None, *, safe_only: bool = False
    ) -> tuple[list[Rewrite], steps.Step]:
        """Edits always come from a full analysis. Raises SourceError and ConfigError.

        With `safe_only` it is `steps.safe_step`, which takes no keys.
        """
        if uri not in self._open or self._open[uri][0].version != version:
            raise SourceError("the file has changed since this fix was offered")
        _, folder, path = self._open[uri]
        self._unsettled.add(folder)
        with without_collection():
            folder.refresh()
            if path in folder.errors:
                raise folder.errors[path]
            step = steps.Step()
            if path in folder.targets:
                step = steps.safe_step(folder, path) if safe_only else steps.step(folder, path, keys)
        if keys and not step.changes:
            raise SourceError("a closer look shows that there is nothing to fix here")
        buffers = {name: buffer for buffer, owner, name in self._open.values() if owner is folder}
        rewrites = []
        for name, contents in step.changes.items():
            if buffer := buffers.get(name):
                rewrites.append(Rewrite(buffer.uri, buffer.version, buffer.text, _decoded(contents[1], "utf-8")))
            else:
                before, after = (_decoded(text.body, text.encoding) for text in map(Text.decode, contents))
                rewrites.append(Rewrite((folder.root / name).as_uri(), None, before, after))
        return rewrites, step

    def _locate(self, uri: str) -> tuple[Folder, str]:
        if not uri.startswith("file:"):
            self._folders[uri] = Folder(Path.cwd(), self._options, on_disk=False)
            return self._folders[uri], "untitled.py"
        location = Path(os.path.realpath(uris.to_fs_path(uri) or ""))
        root = root_of(location)
        if root not in self._folders:
            self._folders[root] = Folder(root, self._options)
        return self._folders[root], location.relative_to(root).as_posix()


def describe(error: Exception) -> str:
    if isinstance(error, SourceError):
        return error.message
    if isinstance(error, ConfigError):
        return str(error)
    return f"internal error, which is a bug in torch-migrate: {type(error).__name__}: {error}"


def _decoded(data: bytes, encoding: str) -> str:
    return data.decode(encoding, "surrogatepass")
