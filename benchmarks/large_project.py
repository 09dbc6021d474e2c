"""Time `diff` on the installed torch package, copied under another name so that it is one connected project.

    python benchmarks/large_project.py [--beside PYTHON]

`--beside` also times the torch-migrate that another interpreter has, such as an earlier release.
"""

import argparse
import importlib.util
import re
import tempfile
from pathlib import Path

from timing import TOOL, measure

NAME = "flame"
OWN_IMPORT = re.compile(rb"^([ \t]*(?:from (?=torch\b)|import (?=torch\.)))torch", re.MULTILINE)


def copy_torch(dest: Path) -> int:
    """Returns the number of lines. A plain `import torch` stays, so that the code still uses torch."""
    package = Path(importlib.util.find_spec("torch").origin).parent
    lines = 0
    for file in package.rglob("*.py"):
        code = OWN_IMPORT.sub(rb"\1" + NAME.encode(), file.read_bytes())
        copy = dest / NAME / file.relative_to(package)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(code)
        lines += code.count(b"\n")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--beside", metavar="PYTHON")
    args = parser.parse_args()
    commands = {"this one": [*TOOL, "diff", "."], "this one, in one process": [*TOOL, "diff", "--jobs", "1", "."]}
    if args.beside:
        commands["the other"] = [args.beside, *TOOL[1:], "diff", "."]
    with tempfile.TemporaryDirectory() as scratch:
        lines = copy_torch(Path(scratch))
        print(f"{lines:,} lines")
        for title, command in commands.items():
            cost = measure(command, Path(scratch), 1, statuses=(0, 1, 2))  # One of its files needs Python 3.12.
            memory = f"{cost.mebibytes:,.0f} MiB in the largest process, {cost.mebibytes * 1024 / lines:.2f} KiB a line"
            print(f"{title}: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} s of CPU; {memory}", flush=True)


if __name__ == "__main__":
    main()
