"""Colour, and text from the user's files made safe to show."""

from __future__ import annotations

import os
import re
import unicodedata
from typing import TextIO

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def escape(*styles: str) -> str:
    """With no styles, the sequence that ends them."""
    return f"\x1b[{';'.join(str(_CODES[style]) for style in styles) or 0}m"


def printable(text: str) -> str:
    """One line, without the control characters that would act on a terminal."""
    return _CONTROL.sub(" ", text)


def width(text: str) -> int:
    """In terminal columns."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


class Console:
    """A stream that is coloured only if it is a terminal."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.colour = wants_colour(stream)

    def paint(self, text: str, *styles: str) -> str:
        text = printable(text)
        return escape(*styles) + text + escape() if self.colour and styles else text

    def line(self, text: str = "") -> None:
        self.stream.write(text + "\n")
