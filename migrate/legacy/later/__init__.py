"""The semantics of torch 0.4 to 1.13: today's torch, with the changes since then reversed.

Its authority is the recordings of real releases in fixtures/releases. docs/later-semantics.md says what it covers.
"""

from __future__ import annotations

import importlib

from torch_migrate.legacy.later import patching, table

# Where two topics change one target, the later one sees the call first.
TOPICS = """
strides ties results creation arithmetic masks in_place data_alias autograd scripts losses distances resampling
convolutions layers attention optimizers optimizer_state schedulers loading checks linalg fourier names unmodelled
""".split()


def reversals() -> list[table.Reversal]:
    for topic in TOPICS:
        importlib.import_module(f"{__name__}.{topic}")
    return table.REVERSALS


def install(release: table.Release, *, exact: bool) -> None:
    """Reverse, in this process, each change that was made after `release`."""
    patching.apply([reversal for reversal in reversals() if reversal.holds(release, exact)])
