"""Add what the code imports and a file does not list."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Mapping

from torch_migrate.requirements import distributions, editing, homes, notes, retired
from torch_migrate.requirements.documents import Document
from torch_migrate.requirements.imports import Import
from torch_migrate.requirements.releases import CHANGED_API
from torch_migrate.requirements.retired import Wanted
from torch_migrate.requirements.revising import caution, change_channels, listed
from torch_migrate.requirements.revisions import Code
from torch_migrate.sources.listings.specs import normalised

_NOT_SHIPPED = frozenset("test tests testing doc docs example examples benchmarks scripts".split())


def declared(document: Document, documents: Mapping[str, Document]) -> set[str]:
    """The names in it, and in the files that it includes."""
    reached = [document]
    for each in reached:  # It grows.
        paths = (
            posixpath.normpath(posixpath.join(posixpath.dirname(each.path), path)) for path in each.listing.includes
        )
        reached += [documents[path] for path in paths if path in documents and documents[path] not in reached]
    return {entry.name for each in reached for entry in (*each.listing.entries, *each.listing.mentions)}


def absent(imports: Iterable[Import], names: Collection[str]) -> list[str]:
    """The modules that none of these requirements provides."""
    modules = {each.module for each in imports}
    return sorted((module for module in modules if distributions.names_for(module).isdisjoint(names)), key=str.lower)


def of_the_library(imports: list[Import], sources: Collection[str]) -> list[Import]:
    """Those that the users of an installed package run: not those of its tests, examples or notebooks."""

    def is_shipped(path: str) -> bool:
        return path.endswith(".py") and _NOT_SHIPPED.isdisjoint(path.split("/")) and "test_" not in path

    def is_in_package(path: str) -> bool:
        return any(posixpath.join(folder, "__init__.py") in sources for folder in homes.folders_above(path))

    shipped = [each for each in imports if is_shipped(each.path)]
    return [each for each in shipped if is_in_package(each.path)] or shipped


def add(document: Document, modules: list[str], code: Code) -> None:
    wanted = _packages(modules, code)
    if document.listing.hashes:
        if wanted:
            document.summary.append(f"the code also imports {listed(wanted)}: add them, and lock the file again")
        return
    for_conda = []
    if conda_slot := document.listing.conda_slot:
        for_conda = [each for each in wanted if each.name in distributions.IN_CONDA_FORGE]
        document.edit(editing.addition(document.text, conda_slot, list(map(_in_conda, for_conda))))
    if any(each.name == "torch" for each in for_conda):
        change_channels(document)
    for_pip = [each for each in wanted if each not in for_conda]
    if slot := document.listing.slot:
        document.edit(editing.addition(document.text, slot, for_pip))
    elif for_pip:
        document.summary.append(f"the code also imports {listed(for_pip)}: install them with pip")
        wanted = for_conda
    _report(document, [_in_conda(each) if each in for_conda else each for each in wanted])
    if code.was_old and (changed := [each.name for each in wanted if each.name in CHANGED_API]):
        document.summary.append(caution(changed))


def name_the_rest(document: Document, modules: list[str], dead: Mapping[str, str]) -> None:
    """Those that cannot be added. `dead` has the advice for each module that nothing provides any more."""
    lines = [f"{module} is imported, and has no successor: {dead[module]}" for module in modules if module in dead]
    if unknown := [module for module in modules if module not in dead and not distributions.provider(module)]:
        lines.append(f"also imported, from packages that are not known: {', '.join(unknown)}")
    if homes.is_package_file(document.path) and (known := _packages(set(modules).difference(dead), Code())):
        lines.append(f"not added, as only code outside the package imports them: {listed(known)}")
    document.summary += lines
    if document.is_new and document.is_changed:
        end = len(document.text)
        document.edit(editing.Splice(end, end, f"# {line}\n") for line in lines)


def advice_by_module(modules: Iterable[str]) -> dict[str, str]:
    names = {module: normalised(module) for module in modules}
    return {module: retired.DEAD_ENDS[name] for module, name in names.items() if name in retired.DEAD_ENDS}


def _packages(modules: Iterable[str], code: Code) -> list[Wanted]:
    packages = {code.release_of(each.name) or each for each in map(distributions.provider, modules) if each}
    return sorted(packages, key=lambda each: each.name.lower())


def _in_conda(wanted: Wanted) -> Wanted:
    if wanted.name == "torch":
        return wanted._replace(name="pytorch")
    return wanted


def _report(document: Document, added: list[Wanted]) -> None:
    names = {normalised(each.name) for each in added}
    for entry in document.listing.entries:
        if entry.name in names:
            document.note_edit(notes.span_of(entry), f"the code imports {entry.name}")
    if added:
        document.summary.append(f"added {listed(added)}")
