"""One module's new text: first the edits to its code, and then the imports and helpers that those call for."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import libcst as cst

from torch_migrate.transforms.apply import alignment, comments, excerpts, helpers, top_level
from torch_migrate.transforms.apply.changes import Change
from torch_migrate.transforms.apply.helpers import Definition
from torch_migrate.transforms.apply.imports import ImportPlanner
from torch_migrate.transforms.apply.names import names_used
from torch_migrate.transforms.apply.spelling import Need, Speller
from torch_migrate.transforms.apply.text import Placed, Text
from torch_migrate.transforms.apply.transformer import EditTransformer
from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.model import SourceError
from torch_migrate.transforms.ruleset.edits import DropImport, Edit, Helper, MoveImport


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
        for edit in self._edits:
            if isinstance(edit, DropImport) and edit.instead:
                self._speller.helpers[edit.instead] = edit.node.name, top_level.end_of_imports(edit.node, facts)
        with _as_source_error():
            transformer = EditTransformer(facts, text, self._speller, self._to_code)
            self._new = {excerpt.span: transformer.render(excerpt) for excerpt in transformer.excerpts}
            transformer.check_complete()
        transformer.close()
        self._made, self._written = transformer.made, transformer.written

    @cached_property
    def names_used(self) -> set[str]:
        """By its own code, helpers apart."""
        return names_used(excerpts.spliced(self._text.code, self._new))

    def code_of(self, node: ast.AST) -> str | None:
        """What a node became, if it has an edit or is carried over by one."""
        if node not in self._written:
            return None
        return comments.code_of(*self._written[node]).replace(alignment.MARK, " ")

    @property
    def helpers(self) -> list[Helper]:
        """Those that the edits use, and that the file does not have yet."""
        return list(self._speller.helpers)

    def finish(
        self, is_exported: Callable[[str], bool], imported: Collection[Helper] = (), home: str = ""
    ) -> Rewritten:
        """`is_exported` tells whether another file needs a name of this one.

        The helpers in `imported` are taken from the module that is spelled `home`, and the others are defined.
        """
        definitions, needs = self._definitions([helper for helper in self.helpers if helper not in imported])
        if imported:
            needs |= self._import_of(imported, home)
        by_helpers = names_used(comments.code_of(*(line for each in definitions for line in each.lines)))
        planner = ImportPlanner(self._facts)
        planner.drop_and_move(
            self._edits, lambda name: name in by_helpers or name in self.names_used or is_exported(name)
        )
        for need in sorted(needs, key=str, reverse=True):
            planner.add(need, needs[need])
        to_imports = list(planner.changes())
        changes = [*to_imports, *helpers.placed(definitions, self._facts, self._text, to_imports)]
        with _as_source_error():
            new = self._with(changes) if changes else self._new
        return Rewritten(excerpts.spliced(self._text.code, new), self._made | planner.made)

    def _definitions(self, wanted: list[Helper]) -> tuple[list[Definition], dict[Need, Placed]]:
        """With the imports that they and the edits need."""
        if not wanted:
            return [], dict(self._speller.needs)
        speller = Speller(self._facts)
        speller.needs |= self._speller.needs
        transformer = EditTransformer(self._facts, self._text, speller, [])
        found = []
        for helper in wanted:
            name, first_use = self._speller.helpers[helper]
            found.append(helpers.definition(helper, name, first_use, self._facts, transformer.templates))
        transformer.close()
        return found, speller.needs

    def _import_of(self, imported: Collection[Helper], home: str) -> dict[Need, Placed]:
        """One statement for them all."""
        uses = {helper.name: self._speller.helpers[helper] for helper in imported}
        names = [own if own == name else f"{name} as {own}" for name, (own, _) in sorted(uses.items())]
        first_use = min((place for _, place in uses.values()), key=lambda place: place.lineno)
        return {Need(home, ", ".join(names)): first_use}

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
