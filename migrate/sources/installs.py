"""A shell line that installs torch is a pin: on Colab, it is the only one that a notebook has."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from torch_migrate.sources import pins
from torch_migrate.sources.align import Positions
from torch_migrate.sources.document import Document, Row
from torch_migrate.sources.syntax import Repair
from torch_migrate.transforms.model import OLDEST_SUPPORTED, Finding, Kind, Pin, spelled

_INSTALL = re.compile(r"^[^#\n]*\b(?:pip[\d.]*|conda|mamba)\b[^#\n]*?\binstall\b(?P<wanted>[^#\n]*)", re.MULTILINE)
_WHEEL = re.compile(r"\btorch-(\d+(?:\.\d+)+)")
_REQUIREMENT = re.compile(r"(?<![\w./-])(?:py)?(torch|fastai)((?:[=<>~]=?\d[\w.*+]*,?)+)")


class Install(NamedTuple):
    pin: Pin  # It is not yet placed in a file.
    row: Row


def find(document: Document) -> Install | None:
    """The last one, which replaces any other."""
    found = None
    for piece in document.hidden:
        for command in _INSTALL.finditer(piece.replace("\\\n", " ")) if "install" in piece else ():
            wanted = {wheel[0]: f"torch=={wheel[1]}" for wheel in _WHEEL.finditer(command["wanted"])}
            for each in _REQUIREMENT.finditer(command["wanted"]):
                wanted[each[0]] = each[1] + re.sub(r"^=(?!=)", "==", each[2])  # conda writes one sign.
            for pin in pins.pins("requirements.txt", "\n".join(wanted.values())):
                found = pin, list(wanted)[pin.line - 1]
    if found is None:
        return None
    pin, quoted = found
    rows = document.rows()
    uncommented = (row for row in rows if quoted in row.code.partition("#")[0])
    # Of a cell that is not Python, only the first line has a row.
    return Install(pin, next(uncommented, None) or next((row for row in rows if row.code.startswith("%%")), rows[0]))


def with_note(repair: Repair, document: Document) -> Repair:
    """The pin is evidence, so it stays."""
    install = find(document)
    if install is None or install.pin.latest >= OLDEST_SUPPORTED:
        return repair
    lines = repair.text.split("\n")
    index = Positions(document.text.split("\n"), lines).line(document.rows().index(install.row))
    message = "this installs an old torch, which the migrated code does not run on"
    help = f'install `"torch>={spelled(OLDEST_SUPPORTED)}"`, or delete the line'
    note = Finding(pins.STALE_PIN_RULE, Kind.NOTE, index + 1, 0, index + 1, len(lines[index]), message, help)
    return replace(repair, findings=(*repair.findings, note))
