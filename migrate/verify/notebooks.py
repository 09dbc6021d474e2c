"""A notebook as one script, which worker/cells.py runs, and the way back from its lines to the cells.

As one script it is Python 2 or 3 as a whole, as it was under its kernel.
"""

from __future__ import annotations
import __future__

import ast
import difflib
import functools
import re
from dataclasses import dataclass

from torch_migrate.sources import ipynb, syntax
from torch_migrate.sources.document import Row
from torch_migrate.sources.magics import MaskedCell
from torch_migrate.transforms.lexing import code_only, logical_lines
from torch_migrate.transforms.model import SourceError
from torch_migrate.verify import bindings

KERNEL = "__kernel__"  # The script's name for the worker's `Kernel`.
FUTURE = re.compile(r"from\s+__future__\s+import\b")
PYTHON2 = "if 0: xrange\n"  # Proof of Python 2 for the old semantics, and nothing to any other run.

Cells = list[ipynb.Cell]


@dataclass(frozen=True)
class Script:
    cells: Cells
    text: str
    rows: dict[int, Row]  # For each line of the text that stands for a line of a cell.

    def lines_of(self, part: str) -> set[int]:
        return {number for number, row in self.rows.items() if row.cell and label(row.cell) == part}

    def is_code(self, line: int) -> bool:
        """Whether the line holds Python of the user's."""
        return line in self.rows and not self.text.split("\n")[line - 1].lstrip().startswith(f"{KERNEL}.magic(")


def label(number: int) -> str:
    return f"cell {number}"


def _python(source: str) -> str:
    """The cell with a call in place of each magic and shell line. What `%time` and its like measure stays code."""
    return MaskedCell.of(source).with_calls(lambda magic: f"{KERNEL}.magic({magic!r})")


def _showing(statement: str) -> str:
    """Hand a cell's last line to the kernel if it ends with an expression."""
    code = code_only(statement).rstrip()
    tree = syntax.parse_as_python3(statement)
    if not tree or code.endswith(";") or re.match(rf"print\b|{KERNEL}\.magic", code):
        return statement
    if not isinstance(tree.body[-1], ast.Expr):
        return statement
    start = code.rfind(";") + 1
    return f"{statement[:start]}{KERNEL}.result = {statement[start:]}"


def _cell(source: str) -> tuple[str, list[str], set[str]]:
    """Its code, line for line; the names that it binds; and what it imports from `__future__`."""
    text = _python(source)
    try:
        tree = syntax.repair(text, convert=False).tree
    except SourceError as error:  # As in Jupyter, the cells above it still run.
        return "\n" * ((error.line or 1) - 1) + f"raise SyntaxError({error.message!r})", [], set()
    statements, futures = list(logical_lines(text.removesuffix("\n"))), set()
    for index, statement in enumerate(statements):
        if FUTURE.match(statement):
            futures |= set(re.findall(r"\w+", code_only(statement))) & set(__future__.all_feature_names)
            statements[index] = "\n" * statement.count("\n")
    last = max((index for index, statement in enumerate(statements) if code_only(statement).strip()), default=None)
    if last is not None:
        statements[last] = _showing(statements[last])
    return "\n".join(statements), bindings.names(tree), futures


@functools.lru_cache(8)
def as_script(content: bytes) -> Script:
    """Raises SourceError if it is not a notebook."""
    notebook = ipynb.read(content)
    lines, rows, futures = [""], {}, set()
    for cell in notebook.cells:
        source = re.sub(r"\r\n?", "\n", cell.source).removesuffix("\n")
        code, names, imported = _cell(source + "\n")
        futures |= imported
        lines.append(f"{KERNEL}.begin({label(cell.number)!r}, {names!r})")
        for index, written in enumerate(source.split("\n")[: code.count("\n") + 1]):
            rows[len(lines) + index + 1] = Row(cell.number, index + 1, written, cell.file_line)
        lines += code.split("\n")
    if futures:
        lines[0] = f"from __future__ import {', '.join(sorted(futures))}"
    text = "\n".join(lines) + "\n"
    if syntax.ALREADY_CONVERTED.strip() in text:
        text += syntax.ALREADY_CONVERTED
    elif notebook.python2_kernel:
        text += PYTHON2
    return Script(notebook.cells, text, rows)


def paired(before: Cells, after: Cells) -> list[tuple[Cells, Cells]]:
    """Cell for cell. Where a port has added, dropped or split some, each stretch that changed is one pair."""
    stretches = [(before, after)]
    if len(before) != len(after):
        sources = ([cell.source for cell in cells] for cells in (before, after))
        blocks = difflib.SequenceMatcher(None, next(sources), next(sources), autojunk=False).get_opcodes()
        stretches = [(before[start:end], after[first:last]) for _, start, end, first, last in blocks]
    pairs: list[tuple[Cells, Cells]] = []
    for old, new in stretches:
        pairs += [([a], [b]) for a, b in zip(old, new, strict=True)] if len(old) == len(new) else [(old, new)]
    return pairs
