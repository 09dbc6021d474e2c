"""The calls that the differential search tries. Most are invalid on some release, and are skipped there."""

from collections.abc import Iterator

from calls import layers, tensors, training
from calls.operands import Case


def all_cases() -> Iterator[Case]:
    for module in (tensors, layers, training):
        yield from module.cases()
