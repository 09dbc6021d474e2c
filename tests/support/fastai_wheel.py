"""The source of fastai 0.7.0, from its wheel on PyPI. The download is cached."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

CACHE = Path(__file__).resolve().parents[2] / "build" / "wheels"
WHEEL = "fastai-0.7.0-py3-none-any.whl"


def fastai_source(dest: Path) -> Path:
    """Unpack the wheel into `dest`, and return `dest`: the folder that holds the `fastai` package."""
    if not (CACHE / WHEEL).exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:  # Several test processes may get here at once.
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
            subprocess.run([*pip, "--dest", scratch, "fastai==0.7.0"], check=True)
            os.replace(Path(scratch, WHEEL), CACHE / WHEEL)
    with zipfile.ZipFile(CACHE / WHEEL) as wheel:
        wheel.extractall(dest, [name for name in wheel.namelist() if name.startswith("fastai/")])
    return dest
