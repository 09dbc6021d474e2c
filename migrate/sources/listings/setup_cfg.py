"""setup.cfg. `configparser` keeps no places, so its options are found by their indentation."""

from __future__ import annotations

import re

from torch_migrate.sources.listings import specs
from torch_migrate.sources.listings.model import Listing, Slot, Span, line_end, line_start

_PART = re.compile(
    r"^\[(?P<section>[^]\n]+)\]|^(?P<key>[\w.-]+)[ \t]*[=:][ \t]*(?P<value>.*(?:\n(?:[ \t#;].*|$))*)", re.MULTILINE
)
_LINE = re.compile(r"[ \t]*(?:[#;].*|(?P<code>\S+(?:[ \t]+[^\s#]\S*)*).*)")
_LISTS = ("install_requires", "tests_require", "setup_requires")


def read(text: str) -> Listing:
    listing = Listing(text)
    section = ""
    for part in _PART.finditer(text):
        if part["section"]:
            section = part["section"]
            continue
        key = part["key"].replace("-", "_")
        lines = [Span(*line.span("code")) for line in _LINE.finditer(text, *part.span("value")) if line["code"]]
        if section == "options" and key == "python_requires" and lines:
            listing.entries.append(specs.table_entry(text, "python", Span(lines[0].start, lines[0].start), lines[0]))
        elif section == "options.extras_require" or (section == "options" and key in _LISTS):
            _read_list(listing, lines, is_main=key == "install_requires")
    return listing


def _read_list(listing: Listing, lines: list[Span], is_main: bool) -> None:
    text = listing.text
    entries = [entry for line in lines if (entry := specs.pip_entry(text, line, line))]
    listing.entries += entries
    if is_main and entries:
        last = lines[-1]
        indent = text[line_start(text, last.start) : last.start]
        if indent.strip():
            indent = "    "
        listing.slot = Slot(line_end(text, last.end), f"\n{indent}{{name}}{{versions}}")
