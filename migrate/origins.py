"""Finds where each undecided place's origin is, which may be in any file of the project."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import cache

from torch_migrate import cell_modules
from torch_migrate.pipeline import Locator
from torch_migrate.results import FileResult, LocatedOrigin
from torch_migrate.sources import files, limits
from torch_migrate.sources.document import quotable
from torch_migrate.sources.project import Project
from torch_migrate.transforms.model import Origin, SourceError


def locate(project: Project, results: Collection[FileResult], *, in_output: bool = False) -> None:
    """Complete the undecided places of these results, once it is settled which of the files are written.

    An origin is placed in its file as that is now, or with `in_output` in the text that its result gives.
    """
    rewritten = {result.path: result for result in results if result.written or in_output}

    @cache
    def locator(path: str) -> Locator:
        source, result = project.sources[path], rewritten.get(project.root / path)
        if result is None or result.before is None or result.after is None:
            return Locator(source.repair().text, source.document())
        original = Project(project.root, project.options).add(path, result.before)
        return Locator(original.repair().text, files.load(path, result.after))

    @cache
    def located(origin: Origin) -> LocatedOrigin:
        if not origin.path:
            return LocatedOrigin(origin.cause)
        writer = project.sources.get(origin.path.rpartition(":")[0])
        if writer and any(module.path == origin.path for module in writer.written):
            result = rewritten.get(writer.location)
            return cell_modules.locate_origin(origin, writer, (result and result.after) or writer.document().data)
        path = project.root / origin.path
        if not origin.line:
            return LocatedOrigin(origin.cause, path)
        if origin.path not in project.sources:  # A requirements file, whose lines are never changed.
            return LocatedOrigin(origin.cause, path, origin.line, origin.line)
        try:
            place = limits.with_deep_stack(lambda: locator(origin.path).place(origin.line, 0, origin.line, 0))
            cause = quotable(project.sources[origin.path].document(), origin.cause)
        except SourceError:  # It has changed on disk since it was analysed.
            return LocatedOrigin(origin.cause, path)
        return LocatedOrigin(cause, path, place.line, place.file_line, place.cell)

    for result in results:
        for index, found in enumerate(result.findings):
            if origin := found.finding.origin:
                result.findings[index] = replace(found, origin=located(origin), strict=project.options.strict)
