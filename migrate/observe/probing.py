"""A copy of a program with a probe at each site. verify/worker/probes.py says what the probes do.

They are put into the text, so that they work in any interpreter and under any loader, and no line moves.
"""

from __future__ import annotations

import ast
from dataclasses import replace
from pathlib import Path

from torch_migrate.observe import pairing
from torch_migrate.observe.sites import File, Node, Sites, values_in, written_by
from torch_migrate.sources import files, syntax
from torch_migrate.transforms.apply.text import Text
from torch_migrate.transforms.facts.tree import Tree
from torch_migrate.transforms.model import Parsed, SourceError
from torch_migrate.verify.model import Place
from torch_migrate.verify.workspace import Program


class Probed:
    """`program` is the old code, or a version of it with some files replaced. It needs a deep stack."""

    def __init__(self, sites: Sites, program: Program) -> None:
        self._sites = sites
        self._files: dict[Path, File] = {}
        self._originals: dict[ast.AST, ast.stmt] = {}  # For each statement of this version.
        self.present: set[int] = set()  # An edit may have removed a site.
        self.edited: set[int] = set()  # Another operation stands at these.
        replaced = dict(program.replaced)
        for path, original in sites.files.items():
            try:
                file = self._files[path] = _version(original, program.replaced.get(path))
                replaced[path] = _rendered(file, self._with_probes(original, file))
            except SourceError:
                continue  # It runs as it is.
        self.program = replace(program, replaced=replaced)

    def statement_at(self, place: Place | None) -> tuple[Path, ast.stmt] | None:
        """The old code's statement for a line of this version. None for one that an edit added."""
        file = self._files.get(Path(place.path)) if place else None
        if place is None or file is None:
            return None
        line = place.line
        if place.cell is not None:
            rows = [(row.cell, row.line) for row in file.document.rows()]
            line = rows.index((place.cell, line)) + 1 if (place.cell, line) in rows else 0
        statements = (node for node in file.tree.nodes if isinstance(node, ast.stmt))
        around = [node for node in statements if node.lineno <= line <= (node.end_lineno or 0)]
        original = self._originals.get(around[-1]) if around else None
        return (Path(place.path), original) if original else None

    def _with_probes(self, original: File, file: File) -> str:
        if file is original:
            twins: pairing.Twins = {node: node for node in file.tree.nodes}
        else:
            twins = pairing.twins_of(original.tree.tree, file.tree.tree)
        self._originals.update((new, old) for old, new in twins.items() if isinstance(old, ast.stmt))
        text, can_be_passed = Text(file.parsed.text), set(values_in(file.tree.tree))
        insertions: list[tuple[int, int, int, str]] = []
        for old in original.tree.nodes:
            number, new = self._sites.numbers.get(old), twins.get(old)
            if number is None or not isinstance(new, ast.expr | ast.stmt):
                continue
            if new in can_be_passed:
                insertions += _around(new, number, text)
            elif (target := written_by(old)) and not hasattr(new, "body"):
                insertions.append((text.end(new), 1, 0, f"; __probed__({number}, {ast.unparse(target)})"))
            else:
                continue
            self.present.add(number)
            if not pairing.is_alike(old, new):
                self.edited.add(number)
        return _inserted(text.code, insertions)


def _version(original: File, content: bytes | None) -> File:
    if content is None:
        return original
    document = files.load(original.name, content)
    repair = document.repair(convert=True)
    return File(original.name, document, Parsed(repair.text, repair.tree, repair.python2), Tree(repair.tree))


def _around(node: Node, number: int, text: Text) -> list[tuple[int, int, int, str]]:
    """At one offset, brackets close before others open, and the longer expression opens first."""
    start, end = text.start(node), text.end(node)
    space = " " * text.code[start - 1 : start].isalnum()  # As in `return-x`.
    return [(start, 2, start - end, f"{space}__probe__({number}, ("), (end, 0, 0, "))")]


def _inserted(code: str, insertions: list[tuple[int, int, int, str]]) -> str:
    pieces, done = [], 0
    for offset, *_, piece in sorted(insertions, key=lambda insertion: insertion[:3]):
        pieces += [code[done:offset], piece]
        done = offset
    return "".join(pieces) + code[done:]


def _rendered(file: File, text: str) -> bytes:
    """As the file was written: a real 0.3 knows `async=` and not `non_blocking=`."""
    data = file.document.render(syntax.restore_async(file.document.text, text) or text)
    is_converted = file.parsed.python2 and not files.is_notebook(file.name)
    return data + syntax.ALREADY_CONVERTED.encode() if is_converted else data
