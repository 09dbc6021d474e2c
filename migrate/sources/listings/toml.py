"""pyproject.toml and Pipfile. A TOML parser keeps no places, so the tables of requirements are scanned for."""

from __future__ import annotations

import dataclasses
import re

from torch_migrate.sources.listings import specs
from torch_migrate.sources.listings.model import Form, Listing, Slot, Span, line_end, slot_in_brackets

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*')"""
_PART = re.compile(
    rf"""
      ^[ \t]* \[\[? (?P<table>[\w."' -]+) \]
    | ^[ \t]* (?P<item> ["']?(?P<key>[\w.-]+)["']? [ \t]*=[ \t]*
        (?P<value> \"\"\"[\s\S]*?\"\"\" | {_STRING} | \{{[^}}\n]*\}} | \[(?:{_STRING}|\#.*\n|[^]"'\#])*\] ))
    """,
    re.MULTILINE | re.VERBOSE,
)
_ITEM = re.compile(rf"#.*|\{{[^}}]*\}}|(?P<string>{_STRING})")
_VERSION = re.compile(rf"\bversion\s*=\s*(?P<string>{_STRING})")

_MAIN_TABLES = ("", "packages", "tool.poetry.dependencies")
_OTHER_TABLES = re.compile(r"dev-packages|tool\.poetry\.(?:dev-|group\.[^.]+\.)dependencies")
_TABLES_OF_LISTS = ("project.optional-dependencies", "dependency-groups")


def read(text: str) -> Listing:
    listing = Listing(text)
    table = ""
    for part in _PART.finditer(text):
        if part["table"]:
            table = part["table"].strip()
        elif table in _MAIN_TABLES or _OTHER_TABLES.fullmatch(table):
            _read_key(listing, part, is_main=table in _MAIN_TABLES)
        elif table in _TABLES_OF_LISTS or (table, part["key"]) == ("project", "dependencies"):
            _read_list(listing, Span(*part.span("value")), is_main=table == "project")
        elif (table, part["key"]) == ("project", "requires-python"):
            _read_python(listing, part, Form.TABLE)
        elif table == "requires" and part["key"] in ("python_version", "python_full_version"):
            _read_python(listing, part, Form.ONE_RELEASE)
    return listing


def _read_key(listing: Listing, part: re.Match[str], is_main: bool) -> None:
    """`torch = "==0.3.1"`, or the same in an inline table."""
    text, item = listing.text, Span(*part.span("item"))
    if is_main:
        listing.slot = Slot(line_end(text, item.end), '\n{name} = "{versions}"', Form.TABLE)
    if part["value"][0] in "\"'":
        versions = _unquoted(Span(*part.span("value")))
    elif part["value"][0] == "{" and (version := _VERSION.search(text, *part.span("value"))):
        versions = _unquoted(Span(*version.span("string")))
    else:  # An address, or several constraints.
        versions = Span(item.end, item.end)
    entry = specs.table_entry(text, part["key"], Span(*part.span("key")), versions, item)
    if versions.start == item.end:
        listing.mentions.append(entry)
    else:
        listing.entries.append(entry)


def _read_list(listing: Listing, array: Span, is_main: bool) -> None:
    text = listing.text
    items = [Span(*item.span("string")) for item in _ITEM.finditer(text, *array) if item["string"]]
    for item in items:
        if entry := specs.pip_entry(text, _unquoted(item), item):
            listing.entries.append(entry)
    if is_main:
        listing.slot = slot_in_brackets(text, array.start, items)


def _read_python(listing: Listing, part: re.Match[str], form: Form) -> None:
    versions = _unquoted(Span(*part.span("value")))
    no_name = Span(versions.start, versions.start)
    entry = specs.table_entry(listing.text, "python", no_name, versions, Span(*part.span("item")))
    listing.entries.append(dataclasses.replace(entry, form=form))


def _unquoted(string: Span) -> Span:
    return Span(string.start + 1, string.end - 1)
