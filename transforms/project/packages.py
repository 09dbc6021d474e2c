"""The module in which a package keeps its helpers, and how each of its files can import that.

A folder with an `__init__.py` is not always imported as a package, and a relative import fails in a file that is run as
a script. Where there is doubt, a file has no such module, and defines its helpers itself.
"""

from __future__ import annotations

import ast
import posixpath
from typing import NamedTuple

from torch_migrate.transforms.project import runs
from torch_migrate.transforms.project.modules import Module
from torch_migrate.transforms.project.strings import last_name

# The first line of such a module, by which a later run knows it.
DOCSTRING = '"""What older releases of torch and of the libraries around it did, and this package relies on."""'
NAMES = ("_compat", "_torch_compat")  # The second is for a package that has its own use for the first.

_LOADS_BY_PATH = ("spec_from_file_location", "load_source", "SourceFileLoader", "run_path", "exec(", "execfile(")
_CALLED_BY_SCRIPTS = frozenset({"print", "parse_args", "parse_known_args", "show", "save"})


class Home(NamedTuple):
    path: str
    spelled: str  # As it stands after `from`, in the file that asked.
    text: str  # Empty if it does not exist yet.


def home_of_helpers(module: Module) -> Home | None:
    package = _package_of(module)
    if not package:
        return None
    start = _way_to(package, module)
    if not start:
        return None
    for name in NAMES:
        path = posixpath.join(package, f"{name}.py")
        existing = module.project.at(posixpath.join(package, name))
        if existing is None:
            return Home(path, start + name, "")
        if DOCSTRING in existing.raw and existing is not module:
            return Home(path, start + name, existing.raw)
    return None


def _package_of(module: Module) -> str:
    """The outermost folder around it that is imported as a package, or ''."""
    project = module.project
    if not module.path.endswith(".py"):
        return ""
    package, folder = "", module.folder
    while folder and folder not in project.import_roots:
        if project.has_init(folder):
            package = folder
        elif package:
            break
        folder = posixpath.dirname(folder)
    return package


def _way_to(package: str, module: Module) -> str:
    """What stands before the name of one of the package's modules, such as `..` or `name.`. Empty if none is safe."""
    name = posixpath.basename(package)
    relative = "." * (module.folder.removeprefix(package).count("/") + 1)
    imports = [node for node in module.parsed.tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    if any(isinstance(node, ast.ImportFrom) and node.level and not runs.is_run(node.module or "") for node in imports):
        return relative
    if name in map(_top_name, imports):
        return f"{name}."
    if _is_only_imported(module):
        return relative
    return ""


def _top_name(node: ast.Import | ast.ImportFrom) -> str:
    if isinstance(node, ast.Import):
        return node.names[0].name.partition(".")[0]
    return (node.module or "").partition(".")[0]


def _is_only_imported(module: Module) -> bool:
    """Nothing suggests that it is run as a script, or loaded by its path."""
    project = module.project
    if "__main__" in module.raw or module.raw.startswith("#!"):
        return False
    if any(module in importer.runs for importer in module.importers):
        return False
    if module.importers or module.is_package:
        return True
    if not project.has_init(module.folder) or _does_work(module.parsed.tree):
        return False
    return not any(word in other.raw for other in project.files.values() for word in _LOADS_BY_PATH)


def _does_work(tree: ast.Module) -> bool:
    """Its top level does more than define things and set them up."""
    defined = {node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    others = [node for node in tree.body if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    if not defined or any(isinstance(node, ast.For | ast.While | ast.With) for node in others):
        return True
    calls = (node for statement in others for node in ast.walk(statement) if isinstance(node, ast.Call))
    return any(last_name(call.func) in defined | _CALLED_BY_SCRIPTS for call in calls)
