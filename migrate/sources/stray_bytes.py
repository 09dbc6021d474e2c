"""Bytes that a file's encoding cannot read, carried through a migration without knowing what they mean.

Decoding with `surrogateescape` turns each into a lone surrogate, which `ast` and libcst refuse. So a letter stands in
for each. A letter is valid in a name as well as in a string or a comment, and `repr` does not escape it.
"""

from __future__ import annotations

import re

from torch_migrate.transforms.lexing import code_only, position
from torch_migrate.transforms.model import SourceError

CAUSE = "it is not UTF-8 and has no coding line that fits"
REMEDY = "add a coding line or save it as UTF-8"

_SURROGATES = range(0xDC80, 0xDD00)
_LETTERS = range(0x10600, 0x10680)  # Linear A, which nobody writes programs in.

_TO_LETTER = dict(zip(_SURROGATES, _LETTERS, strict=True))
_TO_SURROGATE = dict(zip(_LETTERS, _SURROGATES, strict=True))
_TO_REPLACEMENT = dict.fromkeys(_LETTERS, "\N{REPLACEMENT CHARACTER}")

_SURROGATE = re.compile("[\udc80-\udcff]")
_DOUBTFUL_BACKSLASH = re.compile(r"(?<=[^\x00-\x7f])\\")


def are_in(source: str) -> bool:
    return not source.isascii() and _SURROGATE.search(source) is not None


def hide(text: str) -> str:
    """Put letters in place of the surrogates. Raises SourceError if that could not be undone."""
    hidden = text.translate(_TO_LETTER)
    if restore(hidden) != text:  # The file has some of those letters itself.
        raise SourceError(f"cannot read: {CAUSE}; {REMEDY}")
    return hidden


def restore(text: str) -> str:
    """Undo `hide`, so that `surrogateescape` gives the bytes back."""
    return text.translate(_TO_SURROGATE)


def readable(text: str) -> str:
    """For a report: each stray byte as U+FFFD, which is valid in JSON and keeps the columns."""
    return text.translate(_TO_REPLACEMENT)


def check_backslashes(text: str) -> None:
    """Raise SourceError if only a guess at the encoding could say what the code means."""
    offset = _deciding_backslash(text)
    if offset is not None:
        line, _ = position(text, offset)
        raise SourceError(f"cannot tell a backslash from the second byte of a character: {CAUSE}; {REMEDY}", line)


def _deciding_backslash(text: str) -> int | None:
    """The offset of the first backslash that may be half of a character, where that changes what the code means.

    In cp932, GBK and Big5 a character's second byte can be that of a backslash. In most places that makes no
    difference. It does where it decides how far a string reaches, and before `u`, `U` or `N` in a string, where the
    conversion of Python 2 would double it.
    """
    as_backslashes = code_only(text)
    as_halves = code_only(_DOUBTFUL_BACKSLASH.sub("_", text))
    for match in _DOUBTFUL_BACKSLASH.finditer(text):
        offset = match.start()
        is_in_comment = as_backslashes[offset] == " "
        if not is_in_comment and text.startswith(("u", "U", "N"), match.end()):
            return offset
        line_end = text.index("\n", offset) + 1
        if as_backslashes[offset:line_end] != as_halves[offset:line_end]:
            return offset
    return None
