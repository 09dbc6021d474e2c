"""python boot.py SCRATCH [PACKAGE=FOLDER...]: start the server in any interpreter that has torch and NumPy.

torch-migrate need not be installed there. Each PACKAGE is plain Python, and is lent from its FOLDER if it is missing.
"""

import importlib.machinery
import os
import sys
import types
from typing import Any, Dict


class Lender:
    def __init__(self, folders: Dict[str, str]) -> None:
        self.folders = folders

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        return importlib.machinery.PathFinder.find_spec(name, [self.folders[name]]) if name in self.folders else None


def main() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(here)]
    # The enclosing packages are stood in for, because only the worker promises to be valid on Python 3.6.
    verify = os.path.dirname(here)
    for name, folder in (("torch_migrate", os.path.dirname(verify)), ("torch_migrate.verify", verify)):
        package = sys.modules[name] = types.ModuleType(name)
        package.__path__ = [folder]
    sys.meta_path.append(Lender(dict(word.split("=", 1) for word in sys.argv[2:])))

    from torch_migrate.verify.worker import server

    server.serve(sys.argv[1])


if __name__ == "__main__":
    main()
