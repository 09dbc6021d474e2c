"""Between a file's bytes and the plain text that the transforms work on, without losing the file's form."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass

from torch_migrate.sources.align import align
from torch_migrate.transforms.lexing import map_literals
from torch_migrate.transforms.model import SourceError

_CODING = re.compile(rb"(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n|\r|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)

# `str.splitlines` breaks at these and Python does not. In strings and comments, private characters stand in for them.
_FALSE_BREAKS = "\x0b\x0c\x1c\x1d\x1e\x85\u2028\u2029"
_SHIELD = {ord(character): 0x10FF00 + index for index, character in enumerate(_FALSE_BREAKS)}
_UNSHIELD = {stand_in: code for code, stand_in in _SHIELD.items()}
_PAGE_BREAK = re.compile(r"^[ \t\f]*\f", re.MULTILINE)


@dataclass(frozen=True)
class Text:
    """Decoded source. `text` has a line for each line of `body`, ends each with `\\n`, and has no form feeds."""

    mark: bytes
    body: bytes
    encoding: str
    text: str
    guessed: bool = False  # It is not valid in the encoding that it declares or defaults to.

    @classmethod
    def decode(cls, data: bytes) -> Text:
        """Read a Python file as Python would, and guess where Python would give up. Raises SourceError."""
        if data.startswith(_WIDE_MARKS):
            raise SourceError("saved as UTF-16 or UTF-32, which Python cannot run: save it as UTF-8")
        if b"\0" in data:
            raise SourceError("holds a null byte, so it is binary or UTF-16: save it as UTF-8", _line_of(data, b"\0"))
        mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        body = data[len(mark) :]
        coding = None if mark else _CODING.match(body)
        encoding = _codec(coding[1].decode()) if coding else "utf-8"
        try:
            return cls(mark, body, encoding, _plain(body.decode(encoding)))
        except UnicodeError:
            encoding = _guess(body)
            return cls(mark, body, encoding, _plain(body.decode(encoding)), guessed=True)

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
        raw = self.body.splitlines(keepends=True)
        old, new = self.text.split("\n")[:-1], text.removesuffix("\n").split("\n") if text else []
        endings = [line[len(line.rstrip(b"\r\n")) :] for line in raw]
        open_ended = bool(raw) and not endings[-1]
        if open_ended:
            endings[-1] = endings[-2] if len(raw) > 1 else b"\n"
            raw[-1] += endings[-1]
        lines: list[bytes] = []
        for same, a, b, c, d in align(old, new):
            if same:
                lines += raw[a:b]
                continue
            spellings = self._spellings(b"".join(raw[a:b]))
            for k, line in enumerate(new[c:d]):
                page = re.match(rb"[ \t\f]*\f", raw[a + k]) if a + k < b else None
                ending = endings[max(0, min(a + k, b - 1))] if endings else b"\n"
                lines.append((page[0] if page else b"") + self._encode_line(line, spellings) + ending)
        for k in range(1, len(lines)):
            if lines[k] == b"\n" and lines[k - 1].endswith(b"\r"):  # Together they would read as one line end.
                lines[k] = b"\r"
        if open_ended and lines:
            lines[-1] = lines[-1].rstrip(b"\r\n")
        return self.mark + b"".join(lines)

    def _spellings(self, data: bytes) -> dict[str, bytes]:
        """How `data` spells each character. cp932 has two codes for some."""
        if self.encoding == "utf-8" or data.isascii():
            return {}
        spellings, start = {}, 0
        decoder = codecs.getincrementaldecoder(self.encoding)()
        for end in range(1, len(data) + 1):
            if character := decoder.decode(data[end - 1 : end]):
                spellings[character], start = data[start:end], end
        return spellings

    def _encode_line(self, line: str, spellings: dict[str, bytes]) -> bytes:
        line = unshield(line)
        try:
            if spellings:
                return b"".join(spellings.get(character) or character.encode(self.encoding) for character in line)
            return line.encode(self.encoding, "surrogatepass")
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


def _codec(name: str) -> str:
    """Python also takes Emacs's spellings, such as utf-8-unix."""
    name = re.sub(r"(?i)^(utf[-_]8|latin[-_]1|iso[-_]8859[-_]1)[-_].*", r"\1", name)
    try:
        if "#\n".encode(name) == b"#\n":
            return codecs.lookup(name).name
    except (LookupError, UnicodeError):
        pass
    raise SourceError(f"the coding line names an encoding that Python source cannot have: {name}", 1)


def _guess(body: bytes) -> str:
    """Bytes are written back as they were, so a wrong guess shows only in how the report quotes them."""
    runs = re.findall(rb"[\x80-\xff]+", body)
    western = all(len(run) < 3 for run in runs) and not re.search(rb"[\x81-\x90\x98-\x9f]|[\x80-\xff]\\[\"']", body)
    for encoding in ("cp1252",) if western else ("gb2312", "cp932", "gbk", "cp1252"):
        try:
            body.decode(encoding)
        except UnicodeError:
            continue
        return encoding
    return "latin-1"


def _line_of(data: bytes, needle: bytes) -> int:
    return data.count(b"\n", 0, data.index(needle)) + 1
