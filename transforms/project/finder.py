"""Which of a project's files an import refers to."""

from __future__ import annotations

import posixpath
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from torch_migrate.transforms.model import Source
from torch_migrate.transforms.project import runs
from torch_migrate.transforms.project.links import Links

# A script in some other folder that has one of these names is not what `import torch` means.
_WELL_KNOWN = frozenset({"torch", "torchvision", "numpy", "scipy", "pandas", "sklearn", "matplotlib", "tqdm"})


class Importable(Protocol):
    """What is asked of a module."""

    path: str
    destination: str
    folder: str
    stem: str
    is_package: bool
    source: Source | None

    @property
    def writer(self) -> Importable | None: ...
    @property
    def imported_names(self) -> list[tuple[str, int]]: ...
    @property
    def search_path(self) -> tuple[list[str], list[str]]: ...


M = TypeVar("M", bound=Importable)


class Finder(Generic[M]):
    """`written` are the modules that notebooks' cells write. `package_at` makes one for a folder with no `__init__`."""

    def __init__(self, files: dict[str, M], written: list[M], links: Links, package_at: Callable[[str], M]) -> None:
        self.files = files | {module.path: module for module in written}
        self.written = written
        self._links = links
        # A file on the disk is what the other files import, even if a cell writes it too.
        importable = [*written, *(module for module in self.files.values() if module.path.endswith(".py"))]
        self._by_stem = {module.stem: module for module in importable}
        for folder in list(self._by_stem):
            while folder:
                folder = posixpath.dirname(folder)
                if folder not in self._by_stem:
                    self._by_stem[folder] = package_at(folder)
        self._stems_by_name: defaultdict[str, list[str]] = defaultdict(list)
        for stem in dict.fromkeys([*self._by_stem, *filter(self.at, links.paths)]):
            self._stems_by_name[posixpath.basename(stem)].append(stem)
        self._roots_by_importer: dict[M, list[str]] = {}

    def has_init(self, folder: str) -> bool:
        return self._links.follow(posixpath.join(folder, "__init__.py")) in self.files

    def at(self, stem: str) -> M | None:
        """The file or the folder with this path, less any suffix."""
        return self._by_stem.get(self._links.follow(stem))

    def child(self, package: M, name: str) -> M | None:
        if not package.is_package:
            return None
        return self.at(posixpath.join(package.stem, name))

    def find(self, importer: M, dotted: str, level: int = 0) -> M | None:
        """The module that an import in `importer` refers to, if it is the project's. `level` counts leading dots."""
        if runs.is_run(dotted):
            meant = self.meant_by_run(importer, dotted)
            return meant[0] if len(meant) == 1 else None
        tail = dotted.replace(".", "/")
        if level:
            folder = importer.folder
            for _ in range(level - 1):
                folder = posixpath.dirname(folder)
            return self.at(posixpath.join(folder, tail) if tail else folder)
        top = dotted.partition(".")[0]
        if not top or top in _WELL_KNOWN or top not in self._stems_by_name:
            return None
        for root in self._roots(importer, top):
            module = self.at(posixpath.join(root, tail))
            if module and module is not importer:
                return self._as_written_by(importer, module) if self.written else module
        return None

    def meant_by_run(self, runner: M, dotted: str) -> list[M]:
        """The files that the stand-in for a `%run` may mean."""
        paths = runs.files_meant(dotted, runner.destination, self._by_destination)
        return [self._as_written_by(runner, self._by_destination[path]) for path in paths]

    @cached_property
    def _by_destination(self) -> dict[str, M]:
        return {module.destination: module for module in self.written} | self.files

    def _as_written_by(self, user: M, module: M) -> M:
        """A notebook, and what it writes, get the last version that its own cells write."""
        own = [other for other in self.versions_of(module) if other.writer is (user.writer or user)]
        return own[-1] if own else module

    def versions_of(self, module: M) -> list[M]:
        """Itself, and any other that may come to stand at its path because a cell writes that."""
        others = [other for other in self.written if other.destination == module.destination]
        if others and module.destination in self.files:
            others.append(self.files[module.destination])
        return others or [module]

    def names_of(self, module: M) -> list[str]:
        """The last part of each dotted name by which it can be imported."""
        stems = [module.stem, *(link for link in self._links.paths if self.at(link) is module)]
        return list(map(posixpath.basename, stems))

    def find_by_prefix(self, importer: M, dotted_prefix: str) -> list[M]:
        """The files that `importer` may load by a name which starts so, such as "models." or "models.res".

        Leading dots make it relative to the importer's package. An empty prefix finds nothing.
        """
        package, dot, start = dotted_prefix.rpartition(".")
        if dot:
            name = package.lstrip(".")
            home = self.find(importer, name, len(dotted_prefix) - len(dotted_prefix.lstrip(".")))
            if not home and f"/{importer.stem}".endswith("/" + name.replace(".", "/")):
                home = importer  # A package that loads its own modules.
            folders = [home.stem] if home and home.is_package else []
        else:
            folders = self._own_roots(importer) if start else []
        for folder in folders:
            prefix = posixpath.join(folder, start)
            named = (module for stem, module in self._by_stem.items() if stem.startswith(prefix) and stem != folder)
            if found := [module for module in named if module.source and module is not importer]:
                return found
        return []

    def first_folders(self, entries: Iterable[list[str]]) -> list[str]:
        """Of each list of candidates, the first that is a folder with code in it."""
        existing = (
            [folder for folder in map(self._links.follow, entry) if folder in self._folders] for entry in entries
        )
        return [folders[0] for folders in existing if folders]

    @cached_property
    def _folders(self) -> set[str]:
        return {stem for stem, module in self._by_stem.items() if module.is_package}

    def _roots(self, importer: M, top: str) -> Iterator[str]:
        """Folders that may be on `sys.path`, in the order in which to try them."""
        if top in sys.stdlib_module_names:  # Only these come before the standard library.
            yield from importer.search_path[0]
            if not self.has_init(importer.folder):
                yield importer.folder
            return
        yield from self._own_roots(importer)
        homes = [posixpath.dirname(stem) for stem in self._stems_by_name[top]]
        added = {folder for folder in self._added_by_scripts(importer) if folder in homes}
        if len(added) == 1:
            yield from added
        modules = {folder: self.at(posixpath.join(folder, top)) for folder in homes if not self.has_init(folder)}
        candidates = {module: folder for folder, module in modules.items() if module and module.source}
        if len(candidates) == 1:
            yield from candidates.values()

    def _own_roots(self, importer: M) -> list[str]:
        """Its folder and those above it, with what it adds to `sys.path`, itself or by importing a file beside it."""
        if importer not in self._roots_by_importer:
            stems = (posixpath.join(importer.folder, dotted) for dotted, _ in importer.imported_names)
            setters = [importer, *filter(None, map(self.at, stems))]
            roots = [folder for setter in setters for folder in setter.search_path[0]]
            roots.append(importer.folder)
            roots += [folder for setter in setters for folder in setter.search_path[1]]
            above = importer.folder
            while above:
                above = posixpath.dirname(above)
                roots.append(above)
            self._roots_by_importer[importer] = roots
        return self._roots_by_importer[importer]

    def _added_by_scripts(self, importer: M) -> Iterator[str]:
        """What is put on `sys.path` by the files that could import this one: it stays there for the whole process."""
        for script in self._path_setters:
            added = [*script.search_path[0], *script.search_path[1]]
            if any(importer.path.startswith(posixpath.join(folder, "")) for folder in (script.folder, *added)):
                yield from added

    @cached_property
    def _path_setters(self) -> list[M]:
        return [module for module in self.files.values() if any(module.search_path)]
