"""Where the program starts, as `torch-migrate` and as `python -m torch_migrate`.

It imports nothing until it is ready for Ctrl-C, so it has its own copy of two of the endings in `cli`.
"""

import gc
import os
import sys

_MIGRATING = (["fix"], ["diff"], ["check"])


def main() -> None:
    try:
        _run()
    except KeyboardInterrupt:
        print("error: interrupted", file=sys.stderr)
        sys.exit(130)
    except (MemoryError, SystemError):  # Python 3.11 raises the second when it has no memory for a call.
        if sys.argv[1:2] == ["legacy-run"] or os.environ.get("TORCH_MIGRATE_DEBUG"):
            raise
        print("error: out of memory", file=sys.stderr)
        sys.exit(2)


def _run() -> None:
    from torch_migrate import cli
    from torch_migrate.collecting import rare_collections

    if sys.argv[1:2] not in _MIGRATING:
        cli.main(prog_name="torch-migrate")
        return
    with rare_collections():
        try:
            cli.main(prog_name="torch-migrate")
        finally:
            gc.freeze()  # Spares the last collections, when the process ends anyway.


if __name__ == "__main__":
    main()
