"""Puts the migration of the modules that a notebook's cells write into the notebook's own result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from torch_migrate.results import FileResult, Located, LocatedOrigin
from torch_migrate.sources import ipynb, written
from torch_migrate.sources.align import Positions
from torch_migrate.sources.document import Remark
from torch_migrate.sources.files import SourceFile
from torch_migrate.sources.written import WrittenModule
from torch_migrate.transforms.model import Origin, SourceError


def add_to(
    result: FileResult, source: SourceFile, migrate: Callable[[SourceFile], FileResult], place_in_output: bool
) -> None:
    """Raises SourceError if a module parses and yet fails, since other files may count on its migration."""
    data, parts = source.document().data, list(map(migrate, source.written))
    before = written.modules_in(ipynb.read(data).cells)
    notebook = ipynb.read(result.after or data)
    sources: dict[ipynb.Cell, str] = {}
    for module, part in zip(written.modules_in(notebook.cells), parts, strict=True):
        if part.after is not None:
            sources.update(module.sources(part.after.decode("utf-8", "surrogatepass")))
    if sources:
        result.before, result.after = data, notebook.replace(sources)

    shown = written.modules_in(ipynb.read(result.after).cells) if place_in_output and result.after else before
    for script, old, module, part in zip(source.written, before, shown, parts, strict=True):
        result.findings += (_placed(located, module) for located in part.findings)
        if part.error and _parses(script):
            raise SourceError(f"cell {old.pieces[0].cell.number}: {part.error.message}")
        if part.error:
            cell, line = old.locate(part.error.line or 1)
            result.warnings.append(Remark(f"cell left as it is: {part.error.message}", line, cell.number))
    result.findings.sort(key=lambda located: (located.place.cell or 0, located.place.line, located.place.column))


def locate_origin(origin: Origin, source: SourceFile, data: bytes) -> LocatedOrigin:
    """It is in a module that `source` writes. `data` is the version of that notebook to place it in."""
    modules = zip(source.written, written.modules_in(ipynb.read(data).cells), strict=True)
    script, module = next(pair for pair in modules if pair[0].path == origin.path)
    index = Positions(script.repair().text.split("\n"), module.code.split("\n")).line(max(0, origin.line - 1))
    cell, line = module.locate(index + 1)
    return LocatedOrigin(origin.cause, source.location, line, cell.file_line_of(line), cell.number)


def _parses(script: SourceFile) -> bool:
    try:
        script.repair()
    except SourceError:
        return False
    return True


def _placed(located: Located, module: WrittenModule) -> Located:
    place = located.place
    cell, line = module.locate(place.line)
    end_cell, end_line = module.locate(place.end_line)
    if end_cell != cell:
        place, end_line = replace(place, end_column=len(place.code), end_code=place.code), line
    place = replace(place, line=line, end_line=end_line, file_line=cell.file_line_of(line), cell=cell.number)
    return replace(located, place=place)
