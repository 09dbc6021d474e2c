"""python boot.py SCRATCH: start the server in any interpreter, whether or not torch-migrate is installed there."""

import os
import sys
import types


def main() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(here)]
    # The enclosing packages are stood in for, because only the worker promises to be valid on Python 3.6.
    verify = os.path.dirname(here)
    for name, folder in (("torch_migrate", os.path.dirname(verify)), ("torch_migrate.verify", verify)):
        package = sys.modules[name] = types.ModuleType(name)
        package.__path__ = [folder]

    from torch_migrate.verify.worker import server

    server.serve(sys.argv[1])


if __name__ == "__main__":
    main()
