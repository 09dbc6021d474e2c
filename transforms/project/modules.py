"""A project's modules: what an import refers to, and which files have to be analysed together."""

from __future__ import annotations

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property

from torch_migrate.transforms.model import Era, Options, Parsed, Pin, Source
from torch_migrate.transforms.project import era, idioms
from torch_migrate.transforms.project.idioms import Idioms

_IMPORT = re.compile(
    r"""
      from[ \t]+ (?P<dots>\.*) [ \t]* (?P<base>[\w.]*) [ \t]+import[ \t]* (?P<taken>\([^)]*\)|(?:\\\n|[^\n#;])*)
    | import[ \t]+ (?P<plain>(?:\\\n|[^\n#;])*)
    """,
    re.VERBOSE,
)
_NOT_AN_ALIAS = re.compile(r"(?:^|,)[\s\\(]*([\w.]+)")
_TRUE_DIVISION = re.compile(r"from\s+__future__\s+import[\s\w,(]*\bdivision\b")
# A script in some other folder that has one of these names is not what `import torch` means.
_WELL_KNOWN = frozenset({"torch", "torchvision", "numpy", "scipy", "pandas", "sklearn", "matplotlib", "tqdm"})


class Module:
    """A file, or a folder that is imported as a package without an `__init__.py`. Such a folder has no `source`."""

    def __init__(self, project: Project, path: str, source: Source | None) -> None:
        self.project = project
        self.path = path
        self.source = source
        self.folder = posixpath.dirname(path) if source else path
        without_suffix = posixpath.splitext(path)[0]
        self.is_package = source is None or posixpath.basename(without_suffix) == "__init__"
        self.stem = self.folder if self.is_package else without_suffix  # Its dotted name, with slashes.

    def __repr__(self) -> str:
        return self.path

    @property
    def raw(self) -> str:
        """Its text before any repair, which can be searched without parsing it."""
        return self.source.raw if self.source else ""

    @cached_property
    def parsed(self) -> Parsed:
        """Raises SourceError."""
        assert self.source
        return self.source.parse()

    @cached_property
    def mentions_torch(self) -> bool:
        """Its values may well be tensors, even those of which nothing is known."""
        return "torch" in self.raw or "import *" in self.raw

    @cached_property
    def differentiates_twice(self) -> bool:
        """Its gradients may have a history of their own."""
        return "create_graph" in self.raw

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.raw))

    @cached_property
    def floors_division(self) -> bool:
        """It is Python 2, where `/` on integers floored."""
        return self.parsed.python2 and not _TRUE_DIVISION.search(self.raw)

    @cached_property
    def idioms(self) -> Idioms:
        return idioms.scan(self.raw)

    @cached_property
    def era(self) -> Era:
        return self.era_given(self.idioms, lambda: self.project.era_by_idioms)

    def era_given(self, own: Idioms, of_project: Callable[[], Era]) -> Era:
        """How it would be read if it had these idioms, in a project of that age."""
        return era.decide(own, self.project.options.release, era.nearest_pin(self.path, self.project.pins), of_project)

    @cached_property
    def imports(self) -> list[Module]:
        """The project's files that this one may import. A scan of the text, so that nothing need be parsed."""
        found = dict.fromkeys(self.project.find(self, dotted, level) for dotted, level in _imported_names(self.raw))
        return [module for module in found if module and module.source and module is not self]

    def reaches(self, others: Collection[Module]) -> bool:
        """It is one of these, or imports one, directly or not."""
        seen, waiting = {self}, [self]
        while waiting:
            module = waiting.pop()
            if module in others:
                return True
            new = set(module.imports) - seen
            seen |= new
            waiting += new
        return False


def _imported_names(text: str) -> Iterator[tuple[str, int]]:
    """Each dotted name that an import may load, with the number of dots before it. `a.b` loads `a` too."""
    for statement in _IMPORT.finditer(text):
        listed = _NOT_AN_ALIAS.findall(re.sub("#.*", "", statement["taken"] or statement["plain"] or ""))
        if statement["plain"] is None:  # What is taken from a package may be a module of it.
            base = statement["base"]
            listed = [base, *(f"{base}.{name}".lstrip(".") for name in listed)]
        for dotted in listed:
            parts = dotted.split(".")
            for length in range(1, len(parts) + 1):
                yield ".".join(parts[:length]), len(statement["dots"] or "")


class Project:
    """`targets` are the paths that are rewritten in this run, or None for all. The other files are only context."""

    def __init__(
        self, sources: Iterable[Source], pins: Sequence[Pin], options: Options, targets: Collection[str] | None
    ) -> None:
        self.targets = targets
        self.pins = pins
        self.options = options
        self.files = {source.path: Module(self, source.path, source) for source in sources}
        self._by_stem = {module.stem: module for module in self.files.values() if module.path.endswith(".py")}
        for folder in list(self._by_stem):
            while folder:
                folder = posixpath.dirname(folder)
                if folder not in self._by_stem:
                    self._by_stem[folder] = Module(self, folder, None)
        self._stems_by_name: defaultdict[str, list[str]] = defaultdict(list)
        for stem in self._by_stem:
            self._stems_by_name[posixpath.basename(stem)].append(stem)

    @cached_property
    def era_by_idioms(self) -> Era:
        return era.vote([module.idioms for module in self.files.values()])

    def is_target(self, path: str) -> bool:
        return self.targets is None or path in self.targets

    def has_init(self, folder: str) -> bool:
        return posixpath.join(folder, "__init__.py") in self.files

    def child(self, package: Module, name: str) -> Module | None:
        if not package.is_package:
            return None
        return self._by_stem.get(posixpath.join(package.stem, name))

    def find(self, importer: Module, dotted: str, level: int = 0) -> Module | None:
        """The module that an import in `importer` refers to, if it is the project's. `level` counts leading dots."""
        tail = dotted.replace(".", "/")
        if level:
            folder = importer.folder
            for _ in range(level - 1):
                folder = posixpath.dirname(folder)
            return self._by_stem.get(posixpath.join(folder, tail) if tail else folder)
        top = dotted.partition(".")[0]
        if not top or top in _WELL_KNOWN or top not in self._stems_by_name:
            return None
        for root in self._roots(importer, top):
            module = self._by_stem.get(posixpath.join(root, tail))
            if module and module is not importer:
                return module
        return None

    def _roots(self, importer: Module, top: str) -> list[str]:
        """Folders that may be on `sys.path`: the importer's and those above it, then the one other candidate."""
        if top in sys.stdlib_module_names:  # Only a script's own folder comes before the standard library.
            return [] if self.has_init(importer.folder) else [importer.folder]
        roots = [importer.folder]
        while roots[-1]:
            roots.append(posixpath.dirname(roots[-1]))
        homes = [posixpath.dirname(stem) for stem in self._stems_by_name[top] if self._by_stem[stem].source]
        candidates = [folder for folder in homes if not self.has_init(folder)]
        if len(candidates) == 1:
            roots += candidates
        return roots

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
