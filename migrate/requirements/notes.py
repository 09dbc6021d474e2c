"""The `stale-pin` notes of a run without `--pins`, and the place of any finding in a requirements file."""

from __future__ import annotations

from torch_migrate.pipeline import Locator
from torch_migrate.requirements import editing
from torch_migrate.requirements.revisions import Action, Code, Reviser, Revision, is_capped
from torch_migrate.results import Located
from torch_migrate.sources import listings
from torch_migrate.sources.document import Script
from torch_migrate.sources.listings.model import Entry, Listing, Span, line_end, line_start
from torch_migrate.sources.pins import STALE_PIN_RULE
from torch_migrate.transforms.model import Finding, Kind, SourceError


def stale(path: str, text: str) -> list[Located]:
    """A note for each pin that shuts out the releases that migrated code is meant for; torch's first."""
    try:
        listing = listings.read(path, text)
    except SourceError:
        return []
    revisions = sorted(Reviser(listing, Code()).revisions(), key=lambda revision: revision.entry.name != "torch")
    notes = [note for revision in revisions if (note := _note(listing, revision))]
    if not notes:
        return []
    return list(map(Locator(listing.text, Script(text)).locate, notes))


def finding(text: str, span: Span, kind: Kind, message: str, help: str = "") -> Finding:
    """It covers the first line of `span`. A safe one stands for an edit that was made."""
    line, start = text.count("\n", 0, span.start) + 1, line_start(text, span.start)
    end = min(span.end, line_end(text, span.start))
    is_edit = kind is Kind.SAFE
    return Finding(STALE_PIN_RULE, kind, line, span.start - start, line, end - start, message, help, is_edit, is_edit)


def span_of(entry: Entry) -> Span:
    return Span(entry.name_span.start, entry.versions_span.end)


def _note(listing: Listing, revision: Revision) -> Finding | None:
    entry, text = revision.entry, listing.text
    if entry.name == "fastai" and revision.action is Action.DEAD:
        return finding(text, span_of(entry), Kind.NOTE, "this fastai needs torch 0.3", f"drop it, {revision.reason}")
    is_about_versions = revision.action is Action.RAISED or entry.name in ("torch", "python")
    if not is_about_versions or not is_capped(entry):
        return None
    message = f"this pin keeps {entry.name} at an old release"
    if revision.wanted is None:
        return finding(text, span_of(entry), Kind.NOTE, message, "drop it")
    splices = editing.carry_out(text, revision) + [editing.Splice(*span) for span in listing.hashes]
    line = editing.applied(text, [splice for splice in splices if splice.start >= entry.name_span.start])
    line = line[line_start(line, entry.name_span.start) :].partition("\n")[0]
    return finding(text, span_of(entry), Kind.NOTE, message, f"use `{line.strip()}`")
