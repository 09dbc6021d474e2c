"""Hide IPython's own syntax behind plain Python, line for line, and bring it back after the edits.

IPython's transformer is of no use here: it turns the code under `%time` into a string, and cannot be undone.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from torch_migrate.sources import exported
from torch_migrate.sources.syntax import parse_as_python3, repair
from torch_migrate.transforms.lexing import code_only, logical_line_end, logical_lines
from torch_migrate.transforms.model import CELL_BREAK, FOREIGN_CELL, MAGIC, SourceError
from torch_migrate.transforms.project import runs

NOT_MIGRATED = "a magic here holds old code that is not read as Python, so it is left as it is: port it by hand"
BETWEEN_CELLS = re.compile(rf"^{CELL_BREAK}\n", re.MULTILINE)

_MASKED = re.compile(rf"{MAGIC}\((\d+)\)|{runs.STAND_IN.pattern}")
_MARKED = re.compile(rf" {{0,2}}# {MAGIC} (\d+)")  # Edits keep comments, so one carries the `%time` of its statement.

_CELL_MAGIC = re.compile(r"\s*%%(\w+)")
PYTHON_CELLS = {"time", "timeit", "capture", "prun", "debug"}
_TARGET = r"(?P<target>[\w.,\[\]() \t]+?=[ \t]*)?"
_ESCAPED = re.compile(rf"(?P<indent>[ \t]*){_TARGET}(?P<magic>(?:%|!(?!=))(?:[^\n\\]|\\\n(?!\Z)|\\)*)")
_HELP = re.compile(r"(?P<indent>[ \t]*)(?P<magic>\?[^\n]*|[^\s#'\"]+\?[ \t]*(?=\n))")
_RUNS_CODE = re.compile(
    r"%(?:time|timeit|prun|debug|memit|lprun|mprun)[ \t]+(?:-(?:[nrplsf][ \t]*[\w.]+|[tcqo]+)[ \t]+)*"
)
_DISCARDS_RESULT = re.compile(r"\s*%%?(?:timeit|prun|debug|memit|lprun|mprun)\b")
_OLD_CODE = re.compile(r"\bVariable\(|\.data\[0\]|\bvolatile=")
_RUNS_FILE = re.compile(r"\s*%?(?:run|load)[ \t]+(.*)", re.DOTALL)
_RUN_OPTIONS_WITH_VALUE = {"-N", "-b", "-l", "-s", "-T", "-D"}
_AUTOMAGIC = re.compile(r"\s*(?:cd|ls|ll|pwd|cat|cp|mv|rm|mkdir|pip|conda|run|env|matplotlib|load_ext|time)\b.*\s*")


class Around(NamedTuple):
    """A line magic such as `%time`, without the statement that it runs."""

    target: str  # What is assigned its result, with the `=`.
    magic: str  # With its options.
    spell: Callable[[str], str] = str  # From the magic with its statement to what stands in the file.


@dataclass
class MaskedCell:
    """A cell as plain Python. `text` ends in a line break, and has the cell's lines unless the cell is `opaque`."""

    original: str
    text: str = ""
    opaque: bool = False
    _indent: str = ""
    _heading: bool = False  # The first hidden piece is a `%%` line.
    _hidden: list[str] = field(default_factory=list)
    _prefixes: list[Around] = field(default_factory=list)

    @property
    def hidden(self) -> list[str]:
        """The parts of `original` that `text` has only stand-ins for."""
        return [self.original] if self.opaque else self._hidden

    @property
    def passes_result_on(self) -> bool:
        """No magic keeps the value of its last line from being shown."""
        last_line = self.original.rstrip().rpartition("\n")[2]
        return not _DISCARDS_RESULT.match(last_line) and not (self._heading and _DISCARDS_RESULT.match(self.original))

    @classmethod
    def hide_all(cls, code: str) -> MaskedCell:
        return cls(code, f"{FOREIGN_CELL}\n", opaque=True)

    @classmethod
    def of(cls, code: str) -> MaskedCell:
        heading = _CELL_MAGIC.match(code)
        if heading and heading[1] not in PYTHON_CELLS:
            return cls.hide_all(code)
        if _AUTOMAGIC.fullmatch(code) and not parse_as_python3(code.strip()):
            if file := _file_run_by(code):  # It needs its `%` if an edit adds a line to the cell.
                return cls(code, runs.stand_in(0, file) + "\n", _hidden=["%" + code.strip()])
            return cls.hide_all(code)
        cell = cls(code, _heading=bool(heading))
        lines = code.split("\n")
        first = next((line for line in lines if line.strip()), "")
        indent = first[: len(first) - len(first.lstrip())]
        if indent and all(line.startswith(indent) for line in lines if line.strip()):  # IPython strips it.
            cell._indent = indent
            code = "\n".join(line.removeprefix(indent) if line.strip() else line for line in lines)
        cell.text = cell._mask(code) if re.search(r"[%!?]", code) else code
        return cell

    @classmethod
    def of_lines(cls, code: str) -> MaskedCell:
        """For a part of a script, where only single lines can be IPython's."""
        cell = cls(code)
        cell.text = cell._mask(code, in_script=True) if code else ""
        return cell

    def _mask(self, code: str, in_script: bool = False) -> str:
        pieces, start = [], 0
        while start < len(code):
            if match := _ESCAPED.match(code, start) or _HELP.match(code, start):
                target = match.groupdict().get("target") or ""
                if not target or parse_as_python3(target + "0"):
                    pieces.append(match["indent"] + self._hide(target, match["magic"]))
                    start = match.end() + 1
                    continue
            end = min(logical_line_end(code, start), len(code) - 1)  # A bracket may never be closed.
            pieces.append(self._mask_exported(code[start:end]) if in_script else code[start:end])
            start = end + 1
        return "\n".join(pieces) + "\n"

    def _mask_exported(self, statement: str) -> str:
        """It is Python, which may be the form that nbconvert gives to a magic."""
        call = exported.read(statement)
        if call is None:
            return statement
        return call.indent + self._hide(call.target, call.magic, call.code, call.spell)

    def _hide(self, target: str, magic: str, written: str = "", spell: Callable[[str], str] = str) -> str:
        """`written` is what stands in the file, if that is not the magic itself."""
        prefix = _RUNS_CODE.match(magic)
        statement = target + magic[prefix.end() :] if prefix else ""
        if prefix and statement != target and "\n" not in magic.replace("\\\n", "") and _is_code(statement):
            self._prefixes.append(Around(target, prefix[0], spell))
            return f"{statement}  # {MAGIC} {len(self._prefixes) - 1}"
        number, written = len(self._hidden), written or magic
        self._hidden.append(written)
        file = "" if target else _file_run_by(magic)
        stand_in = runs.stand_in(number, file) if file else f"{target}{MAGIC}({number})"
        return stand_in + f"\n# {MAGIC}" * written.count("\n")

    def with_calls(self, call: Callable[[str], str]) -> str:
        """`text`, with the expression that `call` makes of each magic or shell line in its place."""
        if self.opaque:
            return call(self.original) + "\n"
        return _MASKED.sub(lambda match: call(self._hidden[_number(match)]), self.text)

    def unmask(self, text: str) -> str:
        """The cell for a new version of `text`. Raises SourceError if an edit left no place for a magic."""
        if text == self.text:
            return self.original
        if self.opaque:
            raise SourceError("an edit fell in a cell that is not Python")
        if sorted(map(_number, _MASKED.finditer(text))) != list(range(len(self._hidden))):
            raise SourceError("an edit would lose a magic or a shell line")
        text = re.sub(rf"\n[ \t]*# {MAGIC}(?=\n)", "", self._restore_prefixes(text))
        heading = f"{MAGIC}(0)\n"
        if self._heading and not text.lstrip().startswith(heading):  # An import was put above it.
            text = heading + re.sub(rf"[ \t]*{re.escape(heading)}", "", text)
        text = _MASKED.sub(lambda match: self._hidden[_number(match)], text)
        return "\n".join(self._indent + line if line.strip() else line for line in text.split("\n"))

    def _restore_prefixes(self, text: str) -> str:
        if not self._prefixes:
            return text
        statements, waiting = [], None
        for statement in logical_lines(text):
            if marked := _MARKED.search(statement):
                waiting = self._prefixes[int(marked[1])]
                statement = statement[: marked.start()] + statement[marked.end() :]
                if not code_only(statement).strip():  # The statement was dropped, and there is nothing to time.
                    waiting = None
                    if not statement.strip():
                        continue
            if waiting and not code_only(statement).rstrip().endswith(":"):  # A new block's header passes it down.
                target, magic, spell = waiting
                code = statement.lstrip(" \t")
                if not code.startswith(target) or "\n" in code.replace("\\\n", ""):
                    raise SourceError(f"the migrated statement does not fit under {magic.strip()}")
                statement = statement[: len(statement) - len(code)] + target + spell(magic + code[len(target) :])
                waiting = None
            statements.append(statement)
        return "\n".join(statements)


def _file_run_by(magic: str) -> str:
    """The path that a `%run` or a `%load` names, or ''."""
    found = _RUNS_FILE.fullmatch(magic)
    words = arguments(found[1]) if found else []
    for before, word in zip(["", *words], words, strict=False):
        if before == "-m":
            return word.replace(".", "/")
        if not word.startswith("-") and before not in _RUN_OPTIONS_WITH_VALUE:
            return word
    return ""


def holds_old_code(hidden: str) -> bool:
    """It is a magic or a shell line with a plain sign of torch 0.3 in it."""
    return hidden.lstrip().startswith(("%", "!", exported.SIGN)) and _OLD_CODE.search(hidden) is not None


def arguments(line: str) -> list[str]:
    """Of a magic. A backslash is taken for Windows' separator."""
    line = line.replace("\\\n", " ").replace("\\", "/")
    try:
        return shlex.split(line)
    except ValueError:
        return line.split()


def _number(masked: re.Match[str]) -> int:
    return int(masked[1] or masked[2])


def _is_code(statement: str) -> bool:
    try:
        repair(statement, convert=False)
    except SourceError:
        return False
    return True
