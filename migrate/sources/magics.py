"""Hide IPython's own syntax behind plain Python, line for line, and bring it back after the edits.

IPython's transformer is of no use here: it turns the code under `%time` into a string, and cannot be undone.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from torch_migrate.sources.syntax import parse_as_python3, repair
from torch_migrate.transforms.lexing import code_only, logical_line_end, logical_lines
from torch_migrate.transforms.model import FOREIGN_CELL, MAGIC, SourceError

_MASKED = re.compile(rf"{MAGIC}\((\d+)\)")
_MARKED = re.compile(rf" {{0,2}}# {MAGIC} (\d+)")  # Edits keep comments, so one carries the `%time` of its statement.

_CELL_MAGIC = re.compile(r"\s*%%(\w+)")
_PYTHON_CELLS = {"time", "timeit", "capture", "prun", "debug"}
_TARGET = r"(?P<target>[\w.,\[\]() \t]+?=[ \t]*)?"
_ESCAPED = re.compile(rf"(?P<indent>[ \t]*){_TARGET}(?P<magic>(?:%|!(?!=))(?:[^\n\\]|\\\n(?!\Z)|\\)*)")
_HELP = re.compile(r"(?P<indent>[ \t]*)(?P<magic>\?[^\n]*|[^\s#'\"]+\?[ \t]*(?=\n))")
_RUNS_CODE = re.compile(r"%(?:time|timeit|prun)[ \t]+(?:-(?:[nrpls][ \t]*\w+|[tcqo]+)[ \t]+)*")
_AUTOMAGIC = re.compile(r"\s*(?:cd|ls|ll|pwd|cat|cp|mv|rm|mkdir|pip|conda|run|env|matplotlib|load_ext|time)\b.*\s*")


@dataclass
class MaskedCell:
    """A cell as plain Python. `text` ends in a line break, and has the cell's lines unless the cell is `opaque`."""

    original: str
    text: str = ""
    opaque: bool = False
    _indent: str = ""
    _heading: bool = False  # The first hidden piece is a `%%` line.
    _hidden: list[str] = field(default_factory=list)
    _prefixes: list[tuple[str, str]] = field(default_factory=list)

    @classmethod
    def hide_all(cls, code: str) -> MaskedCell:
        return cls(code, f"{FOREIGN_CELL}\n", opaque=True)

    @classmethod
    def of(cls, code: str) -> MaskedCell:
        heading = _CELL_MAGIC.match(code)
        if heading and heading[1] not in _PYTHON_CELLS:
            return cls.hide_all(code)
        if _AUTOMAGIC.fullmatch(code) and not parse_as_python3(code.strip()):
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

    def _mask(self, code: str) -> str:
        pieces, start = [], 0
        while start < len(code):
            if match := _ESCAPED.match(code, start) or _HELP.match(code, start):
                target = match.groupdict().get("target") or ""
                if not target or parse_as_python3(target + "0"):
                    pieces.append(match["indent"] + self._hide(target, match["magic"]))
                    start = match.end() + 1
                    continue
            end = logical_line_end(code, start)
            pieces.append(code[start:end])
            start = end + 1
        return "\n".join(pieces) + "\n"

    def _hide(self, target: str, magic: str) -> str:
        prefix = _RUNS_CODE.match(magic)
        statement = target + magic[prefix.end() :] if prefix else ""
        if prefix and statement != target and _is_code(statement):
            self._prefixes.append((target, prefix[0]))
            return f"{statement}  # {MAGIC} {len(self._prefixes) - 1}"
        self._hidden.append(magic)
        return f"{target}{MAGIC}({len(self._hidden) - 1})" + "".join(f"\n# {MAGIC}" for _ in range(magic.count("\n")))

    def with_calls(self, call: Callable[[str], str]) -> str:
        """`text`, with the expression that `call` makes of each magic or shell line in its place."""
        if self.opaque:
            return call(self.original) + "\n"
        return _MASKED.sub(lambda match: call(self._hidden[int(match[1])]), self.text)

    def unmask(self, text: str) -> str:
        """The cell for a new version of `text`. Raises SourceError if an edit left no place for a magic."""
        if text == self.text:
            return self.original
        if self.opaque:
            raise SourceError("an edit fell in a cell that is not Python")
        if sorted(map(int, _MASKED.findall(text))) != list(range(len(self._hidden))):
            raise SourceError("an edit would lose a magic or a shell line")
        text = re.sub(rf"\n[ \t]*# {MAGIC}(?=\n)", "", self._restore_prefixes(text))
        heading = f"{MAGIC}(0)\n"
        if self._heading and not text.lstrip().startswith(heading):  # An import was put above it.
            text = heading + re.sub(rf"[ \t]*{re.escape(heading)}", "", text)
        text = _MASKED.sub(lambda match: self._hidden[int(match[1])], text)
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
            if waiting and not code_only(statement).rstrip().endswith(":"):  # A new block's header passes it down.
                target, magic = waiting
                code = statement.lstrip(" \t")
                if not code.startswith(target) or "\n" in code.replace("\\\n", ""):
                    raise SourceError(f"the migrated statement does not fit under {magic.strip()}")
                statement = statement[: len(statement) - len(code)] + target + magic + code[len(target) :]
                waiting = None
            statements.append(statement)
        return "\n".join(statements)


def _is_code(statement: str) -> bool:
    try:
        repair(statement, convert=False)
    except SourceError:
        return False
    return True
