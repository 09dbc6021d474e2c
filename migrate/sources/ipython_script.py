"""A Python file that was exported from a notebook: Colab keeps its shell lines, and nbconvert makes calls of magics."""

from __future__ import annotations

from dataclasses import dataclass

from torch_migrate.sources import exported
from torch_migrate.sources.magics import BETWEEN_CELLS, PYTHON_CELLS, MaskedCell
from torch_migrate.sources.syntax import repair
from torch_migrate.transforms.lexing import logical_lines
from torch_migrate.transforms.model import CELL_BREAK, SourceError


@dataclass(frozen=True)
class _Part:
    """A run of the script's own lines; or, with a `call`, the code of a cell that stands in that call's string."""

    masked: MaskedCell
    line: int  # Where it starts in the file.
    call: exported.Call | None = None


class MaskedScript:
    """`text` is plain Python. In it, the code of a `%%time` and its like stands between two breaks, as a cell does."""

    def __init__(self, code: str) -> None:
        self._parts: list[_Part] = []
        start = line = 1
        waiting: list[str] = []
        for statement in logical_lines(code.removesuffix("\n")):
            end = line + statement.count("\n") + 1
            if cell := _quoted_cell(statement, line):
                self._parts += [_Part(MaskedCell.of_lines("".join(waiting)), start), cell]
                start, waiting = end, []
            else:
                waiting.append(statement + "\n")
            line = end
        self._parts.append(_Part(MaskedCell.of_lines("".join(waiting)), start))
        self.text = f"{CELL_BREAK}\n".join(part.masked.text for part in self._parts)

    @property
    def hidden(self) -> list[str]:
        """What `text` has only stand-ins for, and the `%%` lines."""
        headings = [part.call.lead for part in self._parts if part.call]
        return [*headings, *(piece for part in self._parts for piece in part.masked.hidden)]

    def file_lines(self) -> list[int]:
        """For each line of `text`, and for its end."""
        lines: list[int] = []
        for part in self._parts:
            count = part.masked.text.count("\n") + 1
            lines += [part.line] * count if part.call else range(part.line, part.line + count)
        return lines

    def unmask(self, text: str) -> str:
        """The script for a new version of `text`. Raises SourceError."""
        pieces = BETWEEN_CELLS.split(text)
        if len(pieces) != len(self._parts):
            raise SourceError("an edit would cross into the code of a cell magic, which is a bug in torch-migrate")
        return "".join(map(_unmasked, self._parts, pieces))


def _quoted_cell(statement: str, line: int) -> _Part | None:
    call = exported.read(statement) if "run_cell_magic" in statement else None
    if call is None or call.indent or call.target or call.lead.split()[0].removeprefix("%%") not in PYTHON_CELLS:
        return None
    masked = MaskedCell.of(call.magic.removeprefix(call.lead).removesuffix("\n") + "\n")
    try:
        repair(masked.text, convert=False)
    except SourceError:
        return None  # It stays a string, as it would if it were another language.
    return _Part(masked, line, call)


def _unmasked(part: _Part, text: str) -> str:
    code = part.masked.unmask(text)
    if part.call is None:
        return code
    if not part.call.magic.endswith("\n"):
        code = code.removesuffix("\n")
    return part.call.spell(part.call.lead + code) + "\n"
