"""Tensors in text. Both sides write one as `tensor(1)` or `tensor([1, 2])`: see worker/output.py.

A port may print a tensor's plain numbers instead. It may not print a tensor where plain numbers were.
"""

from __future__ import annotations

import re

BECAME_TENSOR = "a number became a tensor"
TENSOR = re.compile(r"tensor\(([^()]*)\)")
ELEMENT = re.compile(r"\d+\.?\d*(?:[eE][-+]?\d+)?|\b(?:nan|inf|True|False)\b")


def as_numbers(text: str) -> str:
    return TENSOR.sub(r"\1", text)


def _in_tensor(text: str) -> list[bool]:
    """For each number in the text, whether it is an element of a tensor."""
    pieces = TENSOR.split(text)  # Every second one is the inside of a tensor.
    return [bool(index % 2) for index, piece in enumerate(pieces) for _ in ELEMENT.findall(piece)]


def became_tensor(before: str, after: str) -> bool:
    """Of two texts that have the same numbers."""
    if "tensor(" not in after:
        return False
    return any(new and not old for old, new in zip(_in_tensor(before), _in_tensor(after), strict=False))
