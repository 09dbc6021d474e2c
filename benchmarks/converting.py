"""Time and peak memory of `convert` on a large checkpoint, which is made in a temporary folder and deleted.

python benchmarks/converting.py [GIGABYTES]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Each is saved in the old format, as if from a GPU. The values are not zeros, which a disk might not store.
MAKE = """
import sys, numpy, torch
count, shape = int(float(sys.argv[2]) * 1e9) // 4, sys.argv[3]
if shape == "one tensor":
    value = {"weight": torch.rand(count)}
elif shape == "200 tensors":
    value = {f"layer{index}.weight": torch.rand(count // 200) for index in range(200)}
else:
    value = {"weight": torch.ones(1), "vectors": torch.rand(count * 2 // 3).numpy()}  # Pickle adds a half.
torch.serialization.location_tag = lambda storage: "cuda:0"
torch.save(value, sys.argv[1], _use_new_zipfile_serialization=False)
"""
RUNS = [
    ("200 tensors", ["--dry-run"]),
    ("200 tensors", ["--output", "new.pt"]),
    ("200 tensors", ["--output", "new.safetensors"]),
    ("one tensor", ["--output", "new.pt"]),
    ("one tensor", ["--output", "new.safetensors"]),
    ("a NumPy array", ["--dry-run"]),
    ("a NumPy array", ["--output", "new.pt"]),
]


def measure(folder, options):
    start = time.monotonic()
    command = [sys.executable, "-m", "torch_migrate", "convert", "old.pt", *options]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) > 1:
        sys.exit("convert failed")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def main():
    gigabytes = sys.argv[1] if len(sys.argv) > 1 else "2"
    print("| file | options | seconds | of CPU | peak memory |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        old, made = Path(folder, "old.pt"), None
        for shape, options in RUNS:
            if shape != made:
                subprocess.run([sys.executable, "-c", MAKE, old, gigabytes, shape], check=True)
                made = shape
            seconds, cpu, memory = measure(folder, options)
            size = old.stat().st_size
            figures = f"{seconds:.1f} | {cpu:.1f} | {memory / 1e9:.2f} GB"
            print(f"| {size / 1e9:.2f} GB, {shape} | `{' '.join(options)}` | {figures} |", flush=True)
            for new in Path(folder).glob("new.*"):
                new.unlink()


if __name__ == "__main__":
    main()
