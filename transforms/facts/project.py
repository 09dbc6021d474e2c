"""What is known of the files around a module."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from torch_migrate.transforms.domain.objects import Class
from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.model import Parsed, SourceError
from torch_migrate.transforms.models.torch.factories import TYPED_BY_DATA
from torch_migrate.transforms.project.loaded_files import Loaded
from torch_migrate.transforms.project.modules import Module
from torch_migrate.transforms.stored import Stored

# A name that more files than this call is shared by many functions, so a call of it says nothing of any one of them.
_MOST_CALLERS = 12


class ProjectFacts:
    """Its classes are those of the files that the module is joined to by imports."""

    def __init__(self, analysis: Analysis, module: Module) -> None:
        self._analysis = analysis
        self._module = module
        self.awaited: set[str] = set()  # The files that a rule wanted rewritten with this one, and that are not.
        self.is_rough = False  # What code outside the analysis's focus could do is supposed, and not looked into.

    def is_rewritten(self, path: str) -> bool:
        """The file is migrated in this run, not just read as context."""
        if self._module.project.is_target(path):
            return True
        self.awaited.add(path)
        return False

    def sees_callers(self) -> bool:
        """The other files that use its functions and classes are analysed with it."""
        return self._analysis.sees_callers

    def is_only_run(self) -> bool:
        """The module is a notebook or a script: it is in no package, and no file imports it or `%run`s it."""
        module = self._module
        if module.importers or (module.path.endswith(".py") and module.project.has_init(module.folder)):
            return False
        name = posixpath.basename(module.path)
        return not any(name in other.raw for other in module.project.files.values() if other is not module)

    def has_file(self, test: Callable[[str], bool]) -> bool:
        """The text of some file passes this test, whether or not it is joined to the module."""
        return any(test(other.raw) for other in self._module.project.files.values())

    def defines_method(self, name: str) -> bool:
        """So a method of this name on an unknown object need not be a library's."""
        return self._analysis.defines_method(name)

    def classes_with_method(self, name: str) -> list[Class]:
        return self._analysis.methods.get(name, [])

    def subclasses(self, base: Class) -> list[Class]:
        """At any depth, itself included."""
        return [cls for cls in self._analysis.classes.values() if base in cls.lineage]

    @cached_property
    def heirs(self) -> set[str]:
        """The names of the classes that have no `__init__` but that of a class from outside the project."""
        classes = self._analysis.classes.values()
        return {cls.node.name for cls in classes if cls.outside_bases and not cls.member("__init__")}

    def types_tensors_by_data(self) -> bool:
        """Somewhere it makes a Variable that is long or float, as a NumPy array happens to be."""
        if self.is_rough or not self._analysis.by_name[TYPED_BY_DATA].value.is_nothing:
            return True
        return not self._analysis.unfocused.by_name[TYPED_BY_DATA].value.is_nothing

    def sets_attribute(self, name: str) -> bool:
        """It is set on an instance of some class of the project."""
        attributes = (self._analysis.contents[cls.cell].by_key for cls in self._analysis.classes.values())
        return any(name in own and not own[name].value.is_nothing for own in attributes)

    @property
    def parsed(self) -> Parsed:
        """The module itself."""
        return self._module.parsed

    def loaded(self, file: ast.expr | None) -> Loaded:
        """The checkpoints on the disk that a load of this path, or of this open file, reads."""
        if file is None or self._module.loaded_files is None:
            return Loaded()
        return self._module.loaded_files.of(file)

    def outdated_checkpoints(self) -> list[Stored]:
        return self._module.loaded_files.outdated() if self._module.loaded_files else []

    def can_import_class(self, module_name: str, name: str) -> bool:
        """The project defines it in that module, and this one can import that at its top."""
        module = self._module
        home = module.project.find(module, module_name)
        if home is None or not _defines_class(home, name) or home.reaches({module}):
            return False
        return home in module.imports or not any(module.search_path)

    def is_own_class(self, module_name: str, name: str) -> bool:
        """This module defines it, and runs under that name."""
        module = self._module
        if module_name == "__main__":
            return not module.importers and _defines_class(module, name)
        is_named_so = f"/{module.stem}".endswith("/" + module_name.replace(".", "/"))
        return is_named_so and "__main__" not in module.raw and bool(module.importers) and _defines_class(module, name)

    def files_that_may_save(self) -> Iterator[tuple[str, Parsed]]:
        """Each file nearby that may call `torch.save`, this one first."""
        modules = sorted(self._near, key=lambda other: other is not self._module)
        return _parsed(other for other in modules if "save(" in other.raw and other.mentions_torch)

    def files_near_with(self, name: str) -> Iterator[tuple[str, Parsed]]:
        """Each file nearby that may hold this name."""
        return _parsed(other for other in self._near if name in other.raw)

    def files_that_may_call(self, name: str, home: str) -> Iterator[tuple[str, Parsed]]:
        """For a function of the file at `home`."""
        project = self._module.project
        if not self.sees_callers():
            return _parsed([project.files[home]])
        others = [other for other in project.group(home) if f"{name}(" in other.raw]
        if len(others) > _MOST_CALLERS:
            return _parsed([project.files[home]])
        return _parsed(other for other in others if other.reaches({project.files[home]}))

    @cached_property
    def _near(self) -> list[Module]:
        """The files in a folder above or below this module's, and those that are joined to it by imports.

        A file that is analysed alone is joined to too many: it looks only beside itself and into those that it imports.
        """
        module, files = self._module, self._module.project.files.values()
        if not self.sees_callers():
            return [other for other in files if other.folder == module.folder or other in module.imports]
        joined = set(module.project.group(module.path))
        return [other for other in files if other in joined or module.is_in_line_with(other)]


def _defines_class(module: Module, name: str) -> bool:
    """At its top level."""
    return re.search(rf"(?m)^class[ \t]+{re.escape(name)}\b", module.raw) is not None


def _parsed(modules: Iterable[Module]) -> Iterator[tuple[str, Parsed]]:
    for module in modules:
        try:
            yield module.path, module.parsed
        except SourceError:
            continue  # It is reported when its own turn comes.
