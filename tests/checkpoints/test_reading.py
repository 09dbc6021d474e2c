"""Reading a checkpoint into a graph."""

import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(__file__).parents[2] / "fixtures" / "checkpoints" / "programs"


def test_reading_and_upgrading_import_neither_torch_nor_numpy():
    script = """
import sys
from pathlib import Path
from torch_migrate.checkpoints import files, inventory, upgrading
for path in Path(sys.argv[1]).rglob("*.pt"):
    checkpoint = files.read(path)
    upgrading.upgrade(checkpoint)
    inventory.take(checkpoint.root)
print(sorted({"torch", "numpy", "nets"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script, PROGRAMS], text=True) == "[]\n"
