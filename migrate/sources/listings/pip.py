"""requirements.txt, in pip's syntax or as `conda list --export` writes it."""

from __future__ import annotations

import re

from torch_migrate.sources.listings import specs
from torch_migrate.sources.listings.model import Form, Listing, Slot, Span

# A line with its continuations, and without its comment. In an address, `#egg=` is none.
_LINE = re.compile(r"^[ \t]*(?P<code>[^\s#](?:[ \t]*\\\n|[ \t]+(?![\s#])|\S)*)", re.MULTILINE)
_HASH = re.compile(r"(?:\s|\\\n)+--hash[= ]\S+")
_END_OF_REQUIREMENT = re.compile(r"(?:\s|\\\n)+--|\s*\\\n")
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(\S+)")
_OWN_PACKAGE = re.compile(r"(?:(?:-e|--editable)[\s=]*)?\./?(?:\[.*\])?")
_CONDA_EXPORT = re.compile(r"^(?:[\w.-]+=[\w.]+=[\w.]+$|# \$ conda create)", re.MULTILINE)

CONDA_HEADING = "# $ conda create --name <env> --file <this file>"  # As conda writes it.


def read(text: str) -> Listing:
    listing = Listing(text)
    lines = [Span(*line.span("code")) for line in _LINE.finditer(text)]
    end = len(text.rstrip())
    template = "\n{name}{versions}" if end else "{name}{versions}\n"
    if _CONDA_EXPORT.search(text):
        listing.entries += filter(None, (specs.conda_entry(text, line, line) for line in lines))
        listing.conda_slot = Slot(end, template, Form.CONDA)
        return listing
    for line in lines:
        add_line(listing, line, line)
    listing.slot = Slot(end, template)
    return listing


def add_line(listing: Listing, line: Span, item: Span) -> bool:
    """Whether it is a requirement. `item` is `line` with its quotes, if it has any."""
    text = listing.text
    code = text[line.start : line.end]
    if include := _INCLUDE.fullmatch(code):
        listing.includes.append(include[1])
        return False
    if _OWN_PACKAGE.fullmatch(code):
        listing.includes += ["setup.py", "setup.cfg", "pyproject.toml"]
        return False
    if code.startswith("-") and not code.startswith(("-e", "--editable")):
        listing.options.append((code, item))
        return False
    listing.hashes += [Span(*match.span()) for match in _HASH.finditer(text, *line)]
    options = _END_OF_REQUIREMENT.search(text, *line)
    span = Span(line.start, options.start()) if options else line
    entry = specs.pip_entry(text, span, item)
    if entry:
        listing.entries.append(entry)
    return entry is not None
