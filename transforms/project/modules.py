"""A project's modules: what is known of each, and which have to be analysed together."""

from __future__ import annotations

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from functools import cached_property, lru_cache

from torch_migrate.transforms import lexing
from torch_migrate.transforms.model import Dialect, Era, Magics, Options, Parsed, Pin, Source, SourceError
from torch_migrate.transforms.project import dialects, era, idioms, loading, runs
from torch_migrate.transforms.project.bindings import Bindings
from torch_migrate.transforms.project.circle import Circle
from torch_migrate.transforms.project.finder import Finder
from torch_migrate.transforms.project.idioms import Idioms
from torch_migrate.transforms.project.links import Links
from torch_migrate.transforms.project.loaded_files import LoadedFiles

_TRUE_DIVISION = re.compile(r"from\s+__future__\s+import[\s\w,(]*\bdivision\b")
_EXEC = re.compile(r"exec(?:file)?[ (]")
_SAMPLE = 16  # Files. Or one `setup.py` would have every process parse the whole project.


@lru_cache(maxsize=256)
def _words_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


class Module:
    """A file, or a folder that is imported as a package without an `__init__.py`. Such a folder has no `source`.

    One that a notebook's cells write has that notebook as its `writer`, and is imported by its `destination`.
    """

    def __init__(
        self, project: Project, path: str, source: Source | None, writer: Module | None = None, destination: str = ""
    ) -> None:
        self.project = project
        self.path = path
        self.source = source
        self.writer = writer
        self.destination = destination or path
        self.folder = posixpath.dirname(self.destination) if source else path
        without_suffix = posixpath.splitext(self.destination)[0]
        self.is_package = source is None or posixpath.basename(without_suffix) == "__init__"
        self.stem = self.folder if self.is_package else without_suffix  # Its dotted name, with slashes.

    def __repr__(self) -> str:
        return self.path

    @property
    def file_path(self) -> str:
        """That of the file which holds its code: its own, or its writer's."""
        return (self.writer or self).path

    def is_in_line_with(self, other: Module) -> bool:
        """The folder of one of the two is, or holds, the other's."""
        outer, inner = sorted((self.folder, other.folder))
        return not outer or f"{inner}/".startswith(f"{outer}/")

    @property
    def raw(self) -> str:
        """Its text before any repair, which can be searched without parsing it."""
        return self.source.raw if self.source else ""

    @cached_property
    def parsed(self) -> Parsed:
        """Raises SourceError."""
        assert self.source
        return self.source.parse(dialects.why_python2(self))

    @cached_property
    def mentions_torch(self) -> bool:
        """Its values may well be tensors, even those of which nothing is known."""
        return self.imports_torch or self._has_in_code("torch") or self._has_in_code("import *")

    def _has_in_code(self, text: str) -> bool:
        """Outside its comments and strings."""
        return text in self.raw and text in lexing.code_only(self.raw)

    @cached_property
    def imports_torch(self) -> bool:
        """Or else a library that may hand it on."""
        names = (name for name, level in self.imported_names if not level)
        return any(name.startswith(("torch", "fastai")) for name in names)

    @cached_property
    def differentiates_twice(self) -> bool:
        """Its gradients may have a history of their own."""
        return self._has_in_code("create_graph")

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.raw))

    @property
    def magics(self) -> Magics:
        return self.source.magics if self.source else Magics()

    @property
    def hidden_words(self) -> frozenset[str]:
        """Those in its magics, shell lines and cells that are not read as Python. Parsing it may add to them."""
        return _words_in(self.magics.hidden)

    @cached_property
    def floors_division(self) -> bool:
        """It is Python 2, where `/` on integers floored."""
        return self.parsed.python2 and not _TRUE_DIVISION.search(self.raw)

    @cached_property
    def era(self) -> Era:
        project = self.project
        pin = self.magics.pin or project.installed_for(self) or era.nearest_pin(self.path, project.pins)
        return era.decide(self, project.options.release, pin)

    @cached_property
    def mark(self) -> str:
        return idioms.mark_of(self.raw)

    @cached_property
    def may_be_old(self) -> bool:
        """Its text has something that could be an old idiom."""
        return idioms.may_be_old(self.raw)

    @cached_property
    def idioms(self) -> Idioms:
        if not idioms.may_be_new(self.raw) and not self.may_be_old:
            return Idioms()  # It need not be parsed.
        try:
            return idioms.scan(self.raw, self.bindings)
        except RecursionError:  # It is reported when its own turn comes, and must not fail the files around it.
            return Idioms()

    @cached_property
    def bindings(self) -> Bindings | None:
        """None if it does not parse."""

        def find(dotted: str, level: int) -> Bindings | None:
            module = self.project.find(self, dotted, level)
            if module is None:
                return None
            return module.bindings or Bindings("", ast.Module([], []), find, is_own)

        def is_own(dotted: str) -> bool:
            return self.project.find(self, dotted) is not None

        try:
            return Bindings(self.parsed.text, self.parsed.tree, find, is_own) if self.source else None
        except SourceError:
            return None

    @cached_property
    def dialect(self) -> Dialect:
        return self.source.dialect if self.source else Dialect.EITHER

    @cached_property
    def committed(self) -> date | None:
        return self.source.committed if self.source else None

    @property
    def circle(self) -> Circle:
        """The files that it shares its evidence of age with."""
        return self.project.circle_of_group(self.path)

    @property
    def neighbours(self) -> Circle:
        """The files that speak for it if its own circle shows nothing."""
        return self.project.circle_of_folder(self.folder)

    @property
    def nearest_torch(self) -> Circle:
        """The files that speak for it if neither it nor any file around it uses torch."""
        return self.project.torch_code_near(self.folder)

    @property
    def everything(self) -> Circle:
        return self.project.circle_of_all

    @property
    def importers(self) -> list[Module]:
        return self.project.importers[self]

    @cached_property
    def imports(self) -> list[Module]:
        """The project's files that this one may import. A scan of the text, so that nothing need be parsed."""
        project = self.project
        found = [project.find(self, dotted, level) for dotted, level in self.imported_names]
        for start, is_whole in loading.computed_imports(self.path, self.raw):
            certain = start if is_whole else start.rpartition(".")[0]
            found += [project.find(self, dotted) for dotted in loading.with_packages(certain)]
            if not is_whole:
                found += project.find_by_prefix(self, start)
        return [module for module in dict.fromkeys(found) if module and module.source and module is not self]

    @cached_property
    def runs(self) -> list[Module]:
        """The files that it may `%run`."""
        return [module for meant in self._meant_by_runs for module in meant]

    @property
    def runs_unknown(self) -> bool:
        """It has a `%run` of which it is not clear what file it runs."""
        return any(len(meant) != 1 for meant in self._meant_by_runs)

    @cached_property
    def _meant_by_runs(self) -> list[list[Module]]:
        return [self.project.meant_by_run(self, dotted) for dotted, _ in self.imported_names if runs.is_run(dotted)]

    @cached_property
    def executes_text(self) -> bool:
        """It may run another file in its own namespace, as `exec(open(path).read())` does."""
        return "exec" in self.raw and _EXEC.search(self.raw) is not None

    @cached_property
    def loaded_by_name(self) -> list[Module]:
        """The files that its calls of `import_module` and `__import__` may give."""
        found: list[Module | None] = []
        for start, is_whole in loading.computed_imports(self.path, self.raw):
            found += [self.project.find(self, start)] if is_whole else self.project.find_by_prefix(self, start)
        return [module for module in found if module]

    @cached_property
    def imported_names(self) -> list[tuple[str, int]]:
        """What its import statements name, each with the number of dots before it."""
        return list(dict.fromkeys(loading.imported_names(self.raw)))

    @cached_property
    def search_path(self) -> tuple[list[str], list[str]]:
        """The project's folders that it puts on `sys.path`: those before a script's own folder, and those after."""
        front, back = loading.search_path(self.path, self.raw)
        return self.project.first_folders(front), self.project.first_folders(back)

    @cached_property
    def loaded_files(self) -> LoadedFiles | None:
        """None if its project is not on a disk. Raises SourceError."""
        checkpoints = self.source.checkpoints if self.source else None
        if checkpoints is None:
            return None
        others = (other.raw for other in self.project.group(self.path) if other is not self)
        return LoadedFiles(self.path, self.parsed.text, self.parsed.tree, others, checkpoints)

    def release(self) -> None:
        """Free its tree. It is parsed again if another group asks."""
        vars(self).pop("parsed", None)
        vars(self).pop("bindings", None)
        vars(self).pop("loaded_files", None)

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


class Project(Finder[Module]):
    """`targets` are the paths that are rewritten in this run, or None for all. The other files are only context."""

    def __init__(
        self, sources: Iterable[Source], pins: Sequence[Pin], options: Options, targets: Collection[str] | None
    ) -> None:
        self.targets = targets
        self.pins = pins
        self.options = options
        files = {source.path: Module(self, source.path, source) for source in sources}
        links = next((file.source.links for file in files.values() if file.source and file.source.links), {})
        written = [
            Module(self, source.path, source, writer, destination)
            for writer in files.values()
            if writer.path.lower().endswith(".ipynb")
            for destination, source in writer.magics.written
        ]
        super().__init__(files, written, Links(links), lambda folder: Module(self, folder, None))
        self._circles: dict[Module | str, Circle] = {}  # By a group's first module, or by a folder.
        self._torch_code: dict[str, Circle] = {}  # By folder.

    def circle_of_group(self, path: str) -> Circle:
        group = self.group(path)
        if group[0] not in self._circles:
            self._circles[group[0]] = Circle(group)
        return self._circles[group[0]]

    def circle_of_folder(self, folder: str) -> Circle:
        """The files in it, or in all of the package that it is part of, with those that they are joined to."""
        while folder and self.has_init(folder) and self.has_init(posixpath.dirname(folder)):
            folder = posixpath.dirname(folder)
        if folder not in self._circles:
            if self.has_init(folder):
                inside = [path for path in self.files if path.startswith(posixpath.join(folder, ""))]
            else:
                inside = [path for path, module in self.files.items() if module.folder == folder]
            groups = {self.group(path)[0]: self.group(path) for path in inside}
            self._circles[folder] = Circle(module for group in groups.values() for module in group)
        return self._circles[folder]

    def torch_code_near(self, folder: str) -> Circle:
        """A sample of the files that import torch, from under the nearest folder at or above this one that has any."""
        if folder not in self._torch_code:
            prefix = posixpath.join(folder, "")
            users = [module for path, module in self.files.items() if path.startswith(prefix) and module.imports_torch]
            if users or not folder:
                self._torch_code[folder] = Circle(users[:: 1 + len(users) // _SAMPLE])
            else:
                self._torch_code[folder] = self.torch_code_near(posixpath.dirname(folder))
        return self._torch_code[folder]

    @cached_property
    def circle_of_all(self) -> Circle:
        return Circle(self.files.values())

    @cached_property
    def importers(self) -> defaultdict[Module, list[Module]]:
        found = defaultdict(list)
        for module in self.files.values():
            for other in module.imports:
                found[other].append(module)
        return found

    def is_target(self, path: str) -> bool:
        if self.targets is None or path in self.targets:
            return True
        return any(module.path == path and module.file_path in self.targets for module in self.written)

    @cached_property
    def runners(self) -> list[Module]:
        return [module for module in self.files.values() if module.runs]

    @cached_property
    def unclear_users(self) -> list[Module]:
        """The files that may take names from others in ways that no import shows."""
        return [module for module in self.files.values() if module.magics.hidden or module.executes_text]

    def installed_for(self, module: Module) -> Pin | None:
        """The torch that is installed by the notebooks that write or import it, if they agree."""
        if module.writer and module.writer.magics.pin:
            return module.writer.magics.pin
        pins = [pin for user, pin in self._installers if user.reaches({module})]
        return pins[0] if len({(pin.release, pin.latest) for pin in pins}) == 1 else None

    @cached_property
    def _installers(self) -> list[tuple[Module, Pin]]:
        return [(module, pin) for module in self.files.values() if (pin := module.magics.pin)]

    @cached_property
    def import_roots(self) -> set[str]:
        """The folders in which the project's absolute imports find their first name."""
        found = set()
        for module in self.files.values():
            tops = (dotted for dotted, level in module.imported_names if not level and "." not in dotted)
            found |= {posixpath.dirname(other.stem) for top in tops if (other := self.find(module, top))}
        return found

    def group(self, path: str) -> list[Module]:
        """The files that are joined to this one by imports, in either direction."""
        return self._groups[path]

    @cached_property
    def _groups(self) -> dict[str, list[Module]]:
        groups = {path: [module] for path, module in self.files.items()}
        for module in self.files.values():
            versions = [module.writer, *self.versions_of(module)] if module.writer else []
            for other in (*module.imports, *versions):
                large, small = sorted((groups[module.path], groups[other.path]), key=len, reverse=True)
                if large is not small:
                    large += small
                    groups.update((member.path, large) for member in small)
        return groups
