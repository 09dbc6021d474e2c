"""One module's new text: first the edits to its code, and then the imports and helpers that those call for."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import libcst as cst

from torch_migrate.transforms.apply import alignment, comments, excerpts, helpers
from torch_migrate.transforms.apply.changes import Change
from torch_migrate.transforms.apply.imports import ImportPlanner
from torch_migrate.transforms.apply.names import names_used
from torch_migrate.transforms.apply.spelling import Speller
from torch_migrate.transforms.apply.text import Text
from torch_migrate.transforms.apply.transformer import EditTransformer
from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.model import SourceError
from torch_migrate.transforms.ruleset.edits import DropImport, Edit, MoveImport


class Rewritten(NamedTuple):
    text: str
    made: set[Change]  # An edit is missing if one around it, or an import that is still needed, made it needless.


class Rewrite:
    """Raises SourceError."""

    def __init__(self, facts: Facts, text: Text, edits: Iterable[Edit]) -> None:
        self._facts = facts
        self._text = text
        self._edits = list(edits)
        self._to_code = [edit for edit in self._edits if not isinstance(edit, DropImport | MoveImport)]
        self._speller = Speller(facts)
        with _as_source_error():
            transformer = EditTransformer(facts, text, self._speller, self._to_code)
            self._new = {excerpt.span: transformer.render(excerpt) for excerpt in transformer.excerpts}
            transformer.check_complete()
            self._helpers = helpers.definitions(facts, self._speller, transformer.templates)
        transformer.close()
        self._made, self._written = transformer.made, transformer.written
        self.names_used = names_used(excerpts.spliced(text.code, self._new))  # By its own code, helpers apart.

    def code_of(self, node: ast.AST) -> str | None:
        """What a node became, if it has an edit or is carried over by one."""
        if node not in self._written:
            return None
        return comments.code_of(*self._written[node]).replace(alignment.MARK, " ")

    def finish(self, is_exported: Callable[[str], bool]) -> Rewritten:
        """`is_exported` tells whether another file needs a name of this one."""
        used = self.names_used | names_used(comments.code_of(*(line for each in self._helpers for line in each.lines)))
        planner = ImportPlanner(self._facts)
        planner.drop_and_move(self._edits, lambda name: name in used or is_exported(name))
        for need in sorted(self._speller.needs, key=str, reverse=True):
            planner.add(need, self._speller.needs[need])
        changes = [*planner.changes(), *helpers.placed(self._helpers, self._facts, self._text)]
        with _as_source_error():
            new = self._with(changes) if changes else self._new
        return Rewritten(excerpts.spliced(self._text.code, new), self._made | planner.made)

    def _with(self, changes: list[Change]) -> dict[excerpts.Span, str]:
        """The new text of each excerpt. Only those that these further changes touch go through libcst again."""
        transformer = EditTransformer(self._facts, self._text, self._speller, [*self._to_code, *changes])
        touched = [self._text.start(self._facts.statement(change.node)) for change in changes]
        new = {}
        for excerpt in transformer.excerpts:
            is_as_before = excerpt.span in self._new and not any(map(excerpt.holds, touched))
            new[excerpt.span] = self._new[excerpt.span] if is_as_before else transformer.render(excerpt)
        transformer.close()
        return new


@contextmanager
def _as_source_error() -> Iterator[None]:
    """libcst refuses a few things that Python accepts, such as a block that is indented with tabs inside spaces."""
    try:
        yield
    except (cst.ParserSyntaxError, cst.CSTValidationError) as error:
        reason = str(getattr(error, "message", error)).partition("\n")[0]
        raise SourceError(f"libcst cannot rewrite one of its statements ({reason}), so it is left as it was") from error
