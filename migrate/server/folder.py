"""One project as an editor sees it: the files on disk, with unsaved buffers in place of some."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from torch_migrate import origins
from torch_migrate.pipeline import migrate_file
from torch_migrate.results import FileResult
from torch_migrate.server.outlook import Outlook
from torch_migrate.sources import syntax
from torch_migrate.sources.files import SourceFile, is_notebook
from torch_migrate.sources.project import Project, load_project
from torch_migrate.transforms.live import LiveMigrator
from torch_migrate.transforms.model import Options, SourceError


class Folder:
    """Paths are relative to `root`. A folder that is not `on_disk` holds one buffer that was never saved."""

    def __init__(self, root: Path, options: Options, on_disk: bool = True) -> None:
        self.root = root
        self.project = Project(root, options)
        self.migrator = LiveMigrator([], [], options)
        self.buffers: dict[str, str] = {}
        self.errors: dict[str, SourceError] = {}  # Buffers that do not parse. Their last good text is the context.
        self.targets: set[str] = set()  # What `fix` would rewrite: every file that is not excluded.
        self.outlook = Outlook(self.project, self.migrator, self.targets)  # As of the last `refresh`.
        self._options = options
        self._on_disk = on_disk
        self._parsed: dict[str, SourceFile] = {}  # The last text of each buffer that parsed.
        self._saved: dict[str, tuple[object, SourceFile]] = {}

    def close(self, path: str) -> None:
        for kept in (self.buffers, self.errors, self._parsed):
            kept.pop(path, None)

    def draft(self, path: str) -> FileResult | None:
        """The findings of a buffer from the facts already held, or None if they have to wait for `refresh`."""
        text, last = self.buffers[path], self._parsed.get(path)
        module = self.migrator.project.files.get(path)
        if last is None or module is None or path not in self.targets:
            return None
        # Half-typed code must not go through the slow attempt to read it as Python 2.
        if not last.repair().python2 and syntax.parse_as_python3(text) is None:
            return None
        source = self._source(path, text)
        try:
            source.repair()
            self._parsed[path] = self.project.sources[path] = source
            self.migrator.update(source)
        except SourceError:
            return None
        self.errors.pop(path, None)
        result = self.findings(path)
        return None if result.error else result

    def refresh(self, interrupted: Callable[[], bool] = bool) -> None:
        """Read what changed on disk, and analyse from scratch if anything did. Raises ConfigError and Interrupted."""
        project = self._load()
        held = self.project
        same = (project.sources, project.pins, project.options) == (held.sources, held.pins, held.options)
        migrator = self.migrator
        if migrator.is_draft or not same:
            migrator = LiveMigrator(project.sources.values(), project.pins, project.options)
        migrator.interrupted = interrupted
        try:
            for path in self.targets.intersection(self._parsed):
                try:
                    migrator.plan(path)
                except SourceError:
                    continue  # `findings` gives it as the file's error.
        finally:
            migrator.interrupted = bool
        if migrator is not self.migrator:
            for path in self._parsed.keys() & self.migrator.project.files.keys():
                self.migrator.forget(path)
        self.project, self.migrator = project, migrator
        if (migrator, self.targets) != (self.outlook.exact.migrator, self.outlook.exact.everything):
            self.outlook = Outlook(project, migrator, self.targets)

    def findings(self, path: str) -> FileResult:
        """What `fix` on this file alone would find."""
        if path not in self.targets:
            return FileResult(self.root / path, self.root)
        source = self._source(path, self.buffers[path]) if path in self.errors else self.project.sources[path]
        self.migrator.aim({path})
        result = migrate_file(self.migrator, source, self.project.options)
        origins.locate(self.project, [result])
        return result

    def is_editable(self, path: str) -> bool:
        """Text edits to it can be sent to the editor."""
        if path not in self.targets or path in self.errors or is_notebook(path):
            return False
        return not self._has_stray_bytes(path)

    def _has_stray_bytes(self, path: str) -> bool:
        """There is no telling what text an editor would make of them, so no place in that text can be named."""
        try:
            return self.project.sources[path].document().has_stray_bytes
        except SourceError:
            return False

    def _source(self, path: str, content: bytes | str) -> SourceFile:
        return Project(self.root, self.project.options, history=self.project.history).add(path, content)

    def _load(self) -> Project:
        named = [self.root / path for path in self.buffers]
        project = load_project(self.root, named, self._options) if self._on_disk else Project(self.root, self._options)
        if project.options != self.project.options:
            self._saved.clear()
            self._parsed.clear()
        self._saved = {
            path: self._unless_changed(source) for path, source in project.sources.items() if path not in self.buffers
        }
        project.sources.update({path: source for path, (_, source) in self._saved.items()})
        self.errors.clear()
        for path, text in self.buffers.items():
            if path not in self._parsed or self._parsed[path].content != text:
                source = project.add(path, text)
                try:
                    source.repair()
                except SourceError as error:
                    self.errors[path] = error
                else:
                    self._parsed[path] = source
            project.sources[path] = self._parsed.get(path) or project.sources[path]
        self.targets = {path for path in project.sources if not project.is_excluded(path)}
        return project

    def _unless_changed(self, source: SourceFile) -> tuple[object, SourceFile]:
        """The source that is already parsed, if the file is as it was then."""
        try:
            status = os.stat(source.location)
        except OSError:
            return None, source
        stamp = status.st_mtime_ns, status.st_size, status.st_ino
        known = self._saved.get(source.path)
        return known if known and known[0] == stamp else (stamp, source)
