"""Colour, and text from the user's files made safe to show."""

from __future__ import annotations

import os
import re
import unicodedata
from typing import TextIO

import click

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def printable(text: str) -> str:
    """One line, without the control characters that would act on a terminal."""
    return _CONTROL.sub(" ", text)


def width(text: str) -> int:
    """In terminal columns."""
    if text.isascii():
        return len(text)
    return sum(map(_character_width, text))


def _character_width(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    is_wide = unicodedata.east_asian_width(character) in ("W", "F")
    return 2 if is_wide else 1


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def where(name: str, cell: int | None, line: int | None, column: int | None = None) -> str:
    parts = [name]
    if cell:
        parts.append(f"cell {cell}")
    if line:
        parts.append(str(line))
    if column is not None:
        parts.append(str(column + 1))
    return ":".join(parts)


class Console:
    """A stream that is coloured only if it is a terminal."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.colour = wants_colour(stream)

    def paint(self, text: str, *, fg: str | None = None, bold: bool | None = None, dim: bool | None = None) -> str:
        """The text made printable, in these styles of `click.style`."""
        text = printable(text)
        if not self.colour:
            return text
        return click.style(text, fg=fg, bold=bold, dim=dim)

    def line(self, text: str = "") -> None:
        self.stream.write(text + "\n")
