"""Give the user's modules the old syntax and the old `torch`, and leave installed libraries alone."""

from __future__ import annotations

import builtins
import importlib.machinery
import importlib.util
import os
import runpy
import sys
import sysconfig
import types
from pathlib import Path
from typing import Any

import numpy as np

from torch_migrate.legacy import old_numpy, old_vision, packages
from torch_migrate.legacy.compiler import Classic, compile_source, compiled_files

_OWN = Path(__file__).resolve().parents[1]
_LIBRARIES = [_OWN, _OWN.parent / "transforms", Path(sysconfig.get_path("stdlib")).resolve()]
_IMPORT_BY_NAME = ("pkgutil", "unittest.mock", "mock.mock", "_pytest.monkeypatch")


def _is_users(filename: str) -> bool:
    path = Path(filename).resolve()
    return {"site-packages", "dist-packages"}.isdisjoint(path.parts) and not any(map(path.is_relative_to, _LIBRARIES))


def _compile_file(path: str) -> types.CodeType:
    content = Path(path).read_bytes()
    try:
        text = importlib.util.decode_source(content)
    except (SyntaxError, UnicodeDecodeError) as error:
        raise SyntaxError(f"cannot decode: {error}", (path, 1, 1, None)) from None
    return compile_source(text, path)


def _compile_users_modules() -> None:
    """In the loader and not in a finder, since programs also load files by path, as `imp.load_source` does."""
    loader: Any = importlib.machinery.SourceFileLoader
    real_get_code = loader.get_code

    def get_code(self: Any, fullname: str) -> Any:
        """Never through __pycache__, which a native run of the same files shares."""
        has_own_compiler = type(self).source_to_code is not loader.source_to_code
        if has_own_compiler or not _is_users(self.path):
            return real_get_code(self, fullname)
        return _compile_file(self.path)

    loader.get_code = get_code


def _is_old(caller: types.FrameType) -> bool:
    return caller.f_code.co_filename in compiled_files or caller.f_globals.get("__file__") in compiled_files


def _means_old_torch(caller: types.FrameType) -> bool:
    """A name in a string, as in `mock.patch("torch.save")`, is imported by a tool on behalf of whoever wrote it."""
    if _module_name(caller) not in _IMPORT_BY_NAME:
        return _is_old(caller)
    while caller.f_back and _module_name(caller) in (*_IMPORT_BY_NAME, "contextlib"):
        caller = caller.f_back
    # A patch that decorates a test is entered by the test runner, so old code need not be on the stack.
    return _is_old(caller) or _module_name(caller).partition(".")[0] not in ("torch", "torch_migrate")


def _module_name(frame: types.FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_sibling(name: str, caller: types.FrameType) -> bool:
    """Python 2 found a module of the importer's own package by its bare name."""
    package = caller.f_globals.get("__package__")
    return bool(package) and importlib.util.find_spec(f"{package}.{name}") is not None


def run_path(path: str, init_globals: dict[str, Any] | None = None, run_name: str = "__main__") -> dict[str, object]:
    """Run a script as `__main__`, and return its globals. It stays in sys.modules, so its classes can be pickled."""
    code = _compile_file(os.fspath(path))
    script = sys.modules[run_name] = types.ModuleType(run_name)
    vars(script).update(init_globals or {}, __file__=code.co_filename, __builtins__=builtins)
    exec(code, vars(script))
    return vars(script)


def install(has_own_torch: bool) -> None:
    """Code for 0.3 gets a `torch` of its own. Later code gets today's."""
    real_import, real_import_module, real_run_path = builtins.__import__, importlib.import_module, runpy.run_path

    def __import__(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        caller, top = sys._getframe(1), name.partition(".")[0]
        # C code, such as pickle, passes a list, and means the real module even when old code called it.
        if level or type(fromlist) is list:
            return real_import(name, globals, locals, fromlist, level)
        if top == "torch" and has_own_torch and _means_old_torch(caller):
            found = packages.find(name)
            return found if fromlist else packages.old_torch()
        if not _is_old(caller):
            return real_import(name, globals, locals, fromlist, level)
        try:
            found = real_import(name, globals, locals, fromlist, 0)
        except ModuleNotFoundError as error:
            if error.name != top or not _is_sibling(top, caller):
                raise
            found = real_import(name, caller.f_globals, locals, fromlist, 1)
        if top == "torchvision" and has_own_torch:
            old_vision.install()
        return old_numpy.PACKAGE if found is np else found

    def import_module(name: str, package: str | None = None) -> Any:
        old = has_own_torch and name.partition(".")[0] == "torch" and _means_old_torch(sys._getframe(1))
        return packages.find(name) if old else real_import_module(name, package)

    def run_script(path_name: Any, init_globals: Any = None, run_name: str | None = None) -> Any:
        if os.path.isfile(path_name) and _is_users(os.fspath(path_name)):
            return run_path(path_name, init_globals, run_name or "<run_path>")
        return real_run_path(path_name, init_globals, run_name)

    vars(builtins).update({"__import__": __import__, Classic.NAME: Classic})
    importlib.import_module, runpy.run_path = import_module, run_script
    _compile_users_modules()
