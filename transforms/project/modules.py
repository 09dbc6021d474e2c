"""A project's modules: what an import refers to, and which files have to be analysed together."""

from __future__ import annotations

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from torch_migrate.transforms.model import Era, Options, Parsed, Pin, Source
from torch_migrate.transforms.project import era as eras

_IMPORT = re.compile(
    r"(?:from[ \t]+(\.*)[ \t]*([\w.]*)[ \t]+import[ \t]*(\([^)]*\)|(?:\\\n|[^\n#;])*)|import[ \t]+((?:\\\n|[^\n#;])*))"
)
_NOT_AN_ALIAS = re.compile(r"(?:^|,)[\s\\(]*([\w.]+)")
# A script in some other folder that has one of these names is not what `import torch` means.
_WELL_KNOWN = frozenset({"torch", "torchvision", "numpy", "scipy", "pandas", "sklearn", "matplotlib", "tqdm"})


class Module:
    """A file, or a folder that is imported as a package without an `__init__.py`."""

    def __init__(self, project: Project, path: str, source: Source | None) -> None:
        self.project = project
        self.path = path
        self.source = source
        stem = posixpath.splitext(path)[0] if source else path
        self.is_package = source is None or posixpath.basename(stem) == "__init__"
        self.stem = posixpath.dirname(stem) if source and self.is_package else stem
        self.folder = posixpath.dirname(path) if source else path

    def __repr__(self) -> str:
        return self.path

    @property
    def size(self) -> int:
        return len(self.source.raw) if self.source else 0

    @cached_property
    def parsed(self) -> Parsed:
        assert self.source
        return self.source.parse()

    @cached_property
    def mentions_torch(self) -> bool:
        """Its values may well be tensors, even those of which nothing is known."""
        return self.source is not None and ("torch" in self.source.raw or "import *" in self.source.raw)

    @cached_property
    def differentiates_twice(self) -> bool:
        """Its gradients may have a history of their own."""
        return self.source is not None and "create_graph" in self.source.raw

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.source.raw if self.source else ""))

    @cached_property
    def floors_division(self) -> bool:
        """It is Python 2, where `/` on integers floored."""
        future = re.search(r"from\s+__future__\s+import[\s\w,(]*\bdivision\b", self.source.raw if self.source else "")
        return self.parsed.python2 and not future

    @cached_property
    def idioms(self) -> eras.Idioms:
        return eras.scan(self.source.raw if self.source else "")

    @cached_property
    def era(self) -> Era:
        return eras.decide(self, self.idioms)

    @cached_property
    def imports(self) -> list[Module]:
        """The project's files that this one may import. A scan of the text, so that nothing need be parsed."""
        found: list[Module | None] = []
        for dots, base, names, plain in _IMPORT.findall(self.source.raw if self.source else ""):
            listed = _NOT_AN_ALIAS.findall(re.sub("#.*", "", names or plain))
            for dotted in listed if plain else [base, *(f"{base}.{name}".lstrip(".") for name in listed)]:
                parts = dotted.split(".")
                found += (self.project.find(self, ".".join(parts[: n + 1]), len(dots)) for n in range(len(parts)))
        return [module for module in dict.fromkeys(found) if module and module.source and module is not self]


class Project:
    def __init__(
        self, sources: Iterable[Source], pins: Sequence[Pin], options: Options, targets: Collection[str] | None
    ) -> None:
        self.targets = targets
        self.pins = pins
        self.options = options
        self.files = {source.path: Module(self, source.path, source) for source in sources}
        self._stems: dict[str, Module] = {}
        self._tails: defaultdict[str, list[str]] = defaultdict(list)
        for module in self.files.values():
            if module.path.endswith(".py"):
                self._stems[module.stem] = module
        for module in list(self._stems.values()):
            folder = module.stem
            while folder:
                folder = posixpath.dirname(folder)
                if folder not in self._stems:
                    self._stems[folder] = Module(self, folder, None)
        for stem in self._stems:
            self._tails[posixpath.basename(stem)].append(stem)

    @cached_property
    def era_by_idioms(self) -> Era:
        return eras.vote([module.idioms for module in self.files.values()])

    def is_target(self, path: str) -> bool:
        """It is rewritten in this run, not just read as context."""
        return self.targets is None or path in self.targets

    def child(self, package: Module, name: str) -> Module | None:
        return self._stems.get(posixpath.join(package.stem, name)) if package.is_package else None

    def find(self, importer: Module, dotted: str, level: int = 0) -> Module | None:
        """The module that an import in `importer` refers to, if it is the project's."""
        folder, tail = importer.folder, dotted.replace(".", "/")
        if level:
            for _ in range(level - 1):
                folder = posixpath.dirname(folder)
            return self._stems.get(posixpath.join(folder, tail) if tail else folder)
        top = dotted.partition(".")[0]
        if not top or top in _WELL_KNOWN or top not in self._tails:
            return None
        for root in self._roots(importer, top):
            module = self._stems.get(posixpath.join(root, tail))
            if module and module is not importer:
                return module
        return None

    def _roots(self, importer: Module, top: str) -> list[str]:
        """Folders that may be on `sys.path`: the importer's and those above it, then the one other candidate."""
        inside_package = posixpath.join(importer.folder, "__init__.py") in self.files
        if top in sys.stdlib_module_names:
            return [] if inside_package else [importer.folder]
        roots = [importer.folder]
        while roots[-1]:
            roots.append(posixpath.dirname(roots[-1]))
        others = [posixpath.dirname(stem) for stem in self._tails[top] if self._stems[stem].source]
        others = [root for root in others if posixpath.join(root, "__init__.py") not in self.files]
        return roots + others if len(others) == 1 else roots

    def group(self, path: str) -> list[Module]:
        """The files that are joined to this one by imports, in either direction."""
        return self._groups[path]

    @cached_property
    def _groups(self) -> dict[str, list[Module]]:
        groups = {path: [module] for path, module in self.files.items()}
        for module in self.files.values():
            for other in module.imports:
                large, small = sorted((groups[module.path], groups[other.path]), key=len, reverse=True)
                if large is not small:
                    large += small
                    groups.update((member.path, large) for member in small)
        return groups
