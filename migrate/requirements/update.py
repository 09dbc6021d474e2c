"""Bring the requirements of one project up to date, in the results of its migration. Nothing is written."""

from __future__ import annotations

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from torch_migrate.afterwards import Afterwards
from torch_migrate.pipeline import migrator_for
from torch_migrate.requirements import dead_imports, distributions, evidence, homes, imports, missing, revising
from torch_migrate.requirements.documents import Document
from torch_migrate.requirements.imports import Import
from torch_migrate.requirements.revisions import Code
from torch_migrate.requirements.survey import survey
from torch_migrate.results import FileResult
from torch_migrate.sources import pins
from torch_migrate.sources.document import Remark
from torch_migrate.sources.project import Project
from torch_migrate.transforms.model import Pin, SourceError


class Update:
    """`results` are changed in place. `unwritable` are the targets that will stay as they are. It needs a deep stack.

    A home is a folder with requirements, or the root. It speaks for the code below it, down to the next home.
    """

    def __init__(
        self, project: Project, results: dict[str, FileResult], unwritable: Collection[str], place_in_output: bool
    ) -> None:
        self._project, self._results = project, results
        self._place_in_output = place_in_output
        rewritten = {path: results[path] for path in project.targets if not results[path].error}
        rewritten = {path: result for path, result in rewritten.items() if path not in unwritable}
        rewritten |= {path: result for path, result in results.items() if result.is_new}  # Such as shared helpers.
        self._afterwards = Afterwards(project, rewritten, place_in_output)
        self._documents: dict[str, Document] = {}
        self._awaiting_fastai: list[str] = []  # A copy of 0.7 is to join these files, and the pins will date it.
        self._faults: dict[str, SourceError] = {}
        for path in homes.near_the_code(project):
            try:
                migrated = rewritten[path].after if path in rewritten else None
                self._documents[path] = Document.load(project.root, path, migrated)
            except SourceError as error:
                self._faults[path] = error
        listing = [path for path, document in self._documents.items() if homes.lists_something(document)]
        self._homes = {"", *map(pins.folder_of, [*listing, *self._faults])}

    def run(self) -> list[Pin]:
        """Returns the pins that the project will have."""
        project = self._project
        wanted_homes = {self._home(path) for path in (*project.targets, *project.requirements)}
        editable = self._editable()
        for path in editable.intersection(self._faults):
            self._fail(path, self._faults[path])

        by_home = defaultdict(list)
        for each in imports.of(migrator_for(self._afterwards.project, ()).project):
            by_home[self._home(each.path)].append(each)
        for home in sorted(wanted_homes):
            self._update(home, by_home[home], editable)

        documents = [each for path, each in self._documents.items() if path in editable]
        new_pins = evidence.keep(self._afterwards, documents, self._awaiting_fastai)
        for document in documents:
            self._store(document)
        return new_pins

    def _home(self, path: str) -> str:
        return next(folder for folder in homes.folders_above(path) if folder in self._homes)

    def _editable(self) -> set[str]:
        """Those that were asked for, and those that speak for code that was."""
        project = self._project
        with_targets = {self._home(path) for path in project.targets}
        nearby = [path for path in (*self._documents, *self._faults) if pins.folder_of(path) in with_targets]
        possible = [posixpath.join(home, homes.DEFAULT) for home in with_targets]
        return homes.not_excluded(project, [*project.requirements, *nearby, *possible])

    def _update(self, home: str, found: list[Import], editable: set[str]) -> None:
        documents = [each for path, each in self._documents.items() if self._home(path) == home]
        code = self._code(home, found, documents)
        if code.uses_old_fastai:
            self._awaiting_fastai += [each.path for each in found if each.module == "fastai"]
        if code.release_of("gym"):  # Its classic environments import this, which it does not list.
            found = found + [replace(each, module="pygame") for each in found if each.module == "gym"]
        imported = {name for each in found for name in distributions.names_for(each.module)}
        for document in documents:
            if document.path in editable:
                revising.revise(document, code, imported)
        self._complete(home, found, code, editable)

    def _complete(self, home: str, found: list[Import], code: Code, editable: set[str]) -> None:
        """Add what is missing, and say what cannot be."""
        documents = [each for path, each in self._documents.items() if pins.folder_of(path) == home]
        receivers = homes.receivers(documents) or self._new_file(home)
        dead = dead_imports.advice(found, code)
        dead_imports.report(self._afterwards, found, dead)
        aside = {name for each in documents if _is_aside(each, receivers) for name in self._declared(each)}
        receivers = [each for each in receivers if each.path in editable]
        for receiver in receivers:
            needed = found
            if homes.is_package_file(receiver.path):
                needed = missing.of_the_library(found, self._project.sources)
            modules = missing.absent(needed, aside | self._declared(receiver))
            missing.add(receiver, [module for module in modules if module not in dead], code)

        listed = {name for each in (*documents, *receivers) for name in self._declared(each)}
        if receivers:
            main = next((each for each in receivers if not homes.is_package_file(each.path)), receivers[0])
            missing.name_the_rest(main, missing.absent(found, listed), dead)
            dead_imports.settle(self._results_in(home), listed.difference(dead))

    def _declared(self, document: Document) -> set[str]:
        return missing.declared(document, self._documents)

    def _code(self, home: str, found: list[Import], documents: list[Document]) -> Code:
        sources = self._project.sources
        here = [source for path, source in sources.items() if self._home(path) == home]
        has_own_fastai = any(f"/{path}".endswith("/fastai/__init__.py") for path in sources)
        return survey(here, self._results_in(home), found, documents, has_own_fastai)

    def _results_in(self, home: str) -> list[FileResult]:
        return [result for path, result in self._afterwards.results.items() if self._home(path) == home]

    def _new_file(self, home: str) -> list[Document]:
        """None if the folder has a list that could not be read."""
        path = posixpath.join(home, homes.DEFAULT)
        if os.path.lexists(self._project.root / path) or home in map(pins.folder_of, self._faults):
            return []
        self._documents[path] = Document(path, None)
        return [self._documents[path]]

    def _store(self, document: Document) -> None:
        if not document.is_changed and not document.summary:
            return
        try:
            document.store(self._result(document.path), self._place_in_output)
        except SourceError as error:
            self._fail(document.path, error)

    def _fail(self, path: str, error: SourceError) -> None:
        result = self._result(path)
        if not result.is_code:
            result.error = Remark(error.message, error.line)
        elif not result.error:
            result.warnings.append(Remark(error.message, error.line))

    def _result(self, path: str) -> FileResult:
        root = self._project.root
        return self._results.setdefault(path, FileResult(root / path, root, is_code=False))


def _is_aside(document: Document, receivers: list[Document]) -> bool:
    """Such as requirements-dev.txt. What it lists was left out of the main list on purpose."""
    return homes.is_for_pip(document.path) and document not in receivers
