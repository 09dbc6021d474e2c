"""The semantics of torch 0.4 to 1.13: today's torch, with the changes since then reversed."""

from __future__ import annotations


def install(release: tuple[int, int], *, exact: bool) -> None:
    """Reverse, in this process, each change that was made after `release`."""
