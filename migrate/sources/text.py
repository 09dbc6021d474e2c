"""Between a file's bytes and the plain text that the transforms work on, without losing the file's form."""

from __future__ import annotations

import codecs
import re
import tokenize
from dataclasses import dataclass

from torch_migrate.sources import stray_bytes
from torch_migrate.sources.align import Block, align
from torch_migrate.transforms.lexing import map_literals
from torch_migrate.transforms.model import SourceError

_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)

# `str.splitlines` breaks at these and Python does not. In strings and comments, private characters stand in for them.
_FALSE_BREAKS = "\x0b\x0c\x1c\x1d\x1e\x85\u2028\u2029"
_SHIELD = {ord(character): 0x10FF00 + index for index, character in enumerate(_FALSE_BREAKS)}
_UNSHIELD = {stand_in: code for code, stand_in in _SHIELD.items()}
_PAGE_BREAK = re.compile(r"^[ \t\f]*\f", re.MULTILINE)
_RAW_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|\Z)")
_RAW_PAGE_BREAK = re.compile(rb"[ \t\f]*\f")


@dataclass(frozen=True)
class Text:
    """Decoded source. `text` has a line for each line of `body`, ends each with `\\n`, and has no form feeds."""

    mark: bytes
    body: bytes
    encoding: str
    text: str
    has_stray_bytes: bool = False  # It is not valid in the encoding that it declares or defaults to.

    @classmethod
    def decode(cls, data: bytes) -> Text:
        """Read a Python file in the encoding that Python would, and keep what is invalid in it. Raises SourceError."""
        if data.startswith(_WIDE_MARKS):
            raise SourceError("saved as UTF-16 or UTF-32, which Python cannot run: save it as UTF-8")
        if b"\0" in data:
            raise SourceError("holds a null byte, so it is binary or UTF-16: save it as UTF-8", _line_of(data, b"\0"))
        mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        body = data.removeprefix(mark)
        # An editor that saves with a mark has written UTF-8, whatever an older coding line says.
        encoding = "utf-8" if mark else _declared_encoding(body)
        try:
            source = body.decode(encoding, "surrogateescape")
        except UnicodeError:  # Only bytes above 127 can be kept, and ISO-2022 and its kin go wrong below that.
            raise SourceError(f"not valid in {encoding}, which its coding line names: save it as UTF-8") from None
        if stray_bytes.are_in(source):
            return cls(mark, body, encoding, stray_bytes.hide(_plain(source)), has_stray_bytes=True)
        return cls(mark, body, encoding, _plain(source))

    @classmethod
    def of(cls, source: str) -> Text:
        """Source that is already decoded, so its coding line no longer applies."""
        mark = codecs.BOM_UTF8 if source.startswith("\ufeff") else b""
        source = source.removeprefix("\ufeff")
        return cls(mark, source.encode("utf-8", "surrogatepass"), "utf-8", _plain(source))

    def encode(self, text: str) -> bytes:
        """The bytes for a new version of the text. Lines that it shares with the old one keep theirs."""
        if text == self.text:
            return self.mark + self.body
        if self.encoding == "utf-8" and self.body.isascii() and self.body.decode() == self.text:
            return self.mark + self._encode_line(text, {})  # No line has a form of its own to keep.
        raw = self.body.splitlines(keepends=True)
        is_open_ended = bool(raw) and not _ending(raw[-1])
        if is_open_ended:  # The last line may no longer be the last, so it gets an ending for now.
            raw[-1] += _ending(raw[-2]) if len(raw) > 1 else b"\n"
        old, new = _split(self.text), _split(text)
        lines: list[bytes] = []
        for block in align(old, new):
            if block.same:
                lines += raw[block.old_start : block.old_end]
            else:
                lines += self._changed_lines(block, raw, new)
        for index in range(1, len(lines)):
            if lines[index] == b"\n" and lines[index - 1].endswith(b"\r"):  # Together they would read as one line end.
                lines[index] = b"\r"
        if is_open_ended and lines:
            lines[-1] = lines[-1].rstrip(b"\r\n")
        return self.mark + b"".join(lines)

    def _changed_lines(self, block: Block, raw: list[bytes], new: list[str]) -> list[bytes]:
        """Each takes the form feed and the ending of the line that it replaces. An extra one ends as the one above."""
        replaced = raw[block.old_start : block.old_end]
        spellings = self._spellings(b"".join(replaced))
        ending = _ending(raw[max(0, block.old_start - 1)]) if raw else b"\n"
        lines = []
        for index, line in enumerate(new[block.new_start : block.new_end]):
            page_break = b""
            if index < len(replaced):
                page_break, ending = _page_break(replaced[index]), _ending(replaced[index])
            lines.append(page_break + self._encode_line(line, spellings) + ending)
        return lines

    def _spellings(self, data: bytes) -> dict[str, bytes]:
        """How `data` spells each character, if encoding them anew would not do: cp932 has two codes for some."""
        if data.isascii() or _round_trips(data, self.encoding):
            return {}
        spellings, start = {}, 0
        decoder = codecs.getincrementaldecoder(self.encoding)("surrogateescape")
        for index in range(len(data)):
            if character := decoder.decode(data[index : index + 1]):
                pending, _ = decoder.getstate()  # After a stray byte, it may hold the start of the next character.
                end = index + 1 - len(pending)
                spellings[character], start = data[start:end], end
        return spellings

    def _encode_line(self, line: str, spellings: dict[str, bytes]) -> bytes:
        line = unshield(line)
        errors = "surrogatepass"  # As in `of`.
        if self.has_stray_bytes:
            line, errors = stray_bytes.restore(line), "surrogateescape"
        try:
            if not spellings:
                return line.encode(self.encoding, errors)
            return b"".join(spellings.get(character) or character.encode(self.encoding, errors) for character in line)
        except UnicodeError:
            raise SourceError(f"the migrated code cannot be written in {self.encoding}: save it as UTF-8") from None


def unshield(text: str) -> str:
    """Put back the characters that stand-ins replaced."""
    return text if text.isascii() else text.translate(_UNSHIELD)


def _plain(source: str) -> str:
    if "\r" in source:
        source = source.replace("\r\n", "\n").replace("\r", "\n")
    if source and not source.endswith("\n"):
        source += "\n"
    if any(character in source for character in _FALSE_BREAKS):
        source = map_literals(source, lambda literal: literal.translate(_SHIELD))
        source = _PAGE_BREAK.sub("", source).replace("\f", " ")
    return source


def _declared_encoding(body: bytes) -> str:
    """That of the coding line, or else UTF-8. Raises SourceError."""
    # `detect_encoding` refuses a line that is not UTF-8, such as an author's name above the coding line.
    lines = (line[0].decode("ascii", "replace").encode() for line in _RAW_LINE.finditer(body))
    try:
        name, _ = tokenize.detect_encoding(lines.__next__)
    except SyntaxError as error:
        raise _unusable(error.msg.removeprefix("unknown encoding: ")) from None
    if not _extends_ascii(name):
        raise _unusable(name)
    return codecs.lookup(name).name


def _extends_ascii(encoding: str) -> bool:
    """Python also has codecs such as UTF-16 and hex, in which the coding line itself could not be written."""
    try:
        return "#\n".encode(encoding) == b"#\n"
    except (LookupError, UnicodeError):
        return False


def _unusable(encoding: str) -> SourceError:
    return SourceError(f"the coding line names an encoding that Python source cannot have: {encoding}", 1)


def _round_trips(data: bytes, encoding: str) -> bool:
    try:
        return data.decode(encoding, "surrogateescape").encode(encoding, "surrogateescape") == data
    except UnicodeError:
        return False


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _ending(line: bytes) -> bytes:
    return line.removeprefix(line.rstrip(b"\r\n"))


def _page_break(line: bytes) -> bytes:
    match = _RAW_PAGE_BREAK.match(line)
    return match[0] if match else b""


def _line_of(data: bytes, needle: bytes) -> int:
    return data.count(b"\n", 0, data.index(needle)) + 1
