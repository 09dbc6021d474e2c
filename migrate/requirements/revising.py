"""Carry out the revisions of one file, with what they entail for its hashes, indexes and channels."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection

from torch_migrate.requirements import editing, notes, retired
from torch_migrate.requirements.documents import Document
from torch_migrate.requirements.editing import Splice
from torch_migrate.requirements.releases import CHANGED_API, FLOORS, STACK
from torch_migrate.requirements.retired import Wanted
from torch_migrate.requirements.revisions import Action, Code, Reviser, Revision, is_capped
from torch_migrate.sources.listings.model import Form, Listing
from torch_migrate.sources.listings.pip import CONDA_HEADING

_OLD_INDEX = re.compile(r"(?:-i|--index-url)[\s=]*\S*download\.pytorch\.org/whl/(?:\w+/)?cu(?:\d\d|1[01]\d)/?")
_GIT_PROTOCOL = re.compile(r"(?:git\+)?git://(?=github\.com/)")
_NAMES_SHOWN = 12  # The diff has them all.


def revise(document: Document, code: Code, imported: Collection[str]) -> None:
    """`imported` are the normalised names of the packages that the code imports."""
    _close_tuples(document, Reviser(document.listing, code).revisions())
    listing = document.listing
    reviser = Reviser(listing, code)
    revisions = reviser.revisions()
    for revision in revisions:
        document.note_edit(notes.span_of(revision.entry), _describe(listing, revision))
    document.summary += _summary(revisions)
    document.summary += _cautions(reviser, revisions, imported)
    if revisions:
        _carry_out(document, revisions)
    if reviser.is_old:
        _drop_old_index(document)
        change_channels(document)
    _use_https(document)
    if document.is_changed and posixpath.basename(document.path) == "Pipfile":
        document.summary.append("run `pipenv lock` again")


def _carry_out(document: Document, revisions: list[Revision]) -> None:
    before = document.listing
    moved = [each for each in revisions if _moves_to_pip(before, each)]
    splices = [splice for each in revisions if each not in moved for splice in editing.carry_out(before.text, each)]
    splices += [editing.removal(before.text, each.entry.item) for each in moved if each.entry.item]
    document.edit(splices)
    _drop_hashes(document)
    _drop_empty_pip_section(document, before)
    if slot := document.listing.slot:
        document.edit(editing.addition(document.text, slot, [each.wanted for each in moved if each.wanted]))
    if document.path.endswith(".txt") and before.conda_slot and not document.listing.conda_slot:
        document.edit([Splice(0, 0, f"{CONDA_HEADING}\n")])  # Only its build strings showed that it is for conda.


def _close_tuples(document: Document, revisions: list[Revision]) -> None:
    """A tuple that is left with one item needs a comma to stay a tuple."""
    removed = [each.entry.name_span.start for each in revisions if not each.wanted]
    shrinking = (items for items in document.listing.open_tuples if any(items.start < at < items.end for at in removed))
    document.edit(Splice(items.end, items.end, ",") for items in set(shrinking))


def listed(names: Collection[object]) -> str:
    shown = ", ".join(map(str, list(names)[:_NAMES_SHOWN]))
    if len(names) > _NAMES_SHOWN:
        shown += f" and {len(names) - _NAMES_SHOWN} more"
    return shown


def caution(names: Collection[str]) -> str:
    return f"check the code that uses {listed(names)}: it was written for an older release, and no rule rewrites it"


def _moves_to_pip(listing: Listing, revision: Revision) -> bool:
    """A successor is known by its name on PyPI."""
    is_replaced_in_conda = revision.action is Action.REPLACED and revision.entry.form is Form.CONDA
    return is_replaced_in_conda and listing.slot is not None and revision.entry.name in ("bcolz", "torchtext", "gym")


def _describe(listing: Listing, revision: Revision) -> str:
    start, end = notes.span_of(revision.entry)
    old = listing.text[start:end]
    if revision.wanted:
        return f"`{old}` becomes `{revision.wanted}`"
    return f"`{old}` goes: {revision.reason}"


def _summary(revisions: list[Revision]) -> list[str]:
    groups: defaultdict[str, list[str]] = defaultdict(list)
    by_importance = sorted(revisions, key=lambda each: (list(Action).index(each.action), each.entry.name not in STACK))
    for revision in by_importance:
        name, action = revision.entry.written, revision.action
        if action is Action.RAISED:
            groups["raised {}"].append(str(revision.wanted))
        elif action is Action.LOOSENED:
            groups["loosened {}"].append(name)
        elif action is Action.REPLACED:
            groups["replaced {}"].append(f"{name} with {revision.wanted}")
        elif action is Action.REMOVED:
            groups[f"removed {{}}: {revision.reason}"].append(name)
        else:
            groups["removed {}: dead"].append(name)
    return [template.replace("{}", listed(dict.fromkeys(names)), 1) for template, names in groups.items()]


def _cautions(reviser: Reviser, revisions: list[Revision], imported: Collection[str]) -> list[str]:
    lines = []
    risky = (each.entry for each in revisions if each.action is Action.LOOSENED or each.entry.name in CHANGED_API)
    if used := [entry.written for entry in risky if entry.name in imported]:
        lines.append(caution(used))
    revised = [each.entry for each in revisions]
    kept = (entry for entry in reviser.entries if entry not in revised and entry.name not in FLOORS)
    unknown = [entry.written for entry in kept if is_capped(entry) and entry.name not in (*retired.SUCCESSORS, "gym")]
    if reviser.is_old and unknown:
        lines.append(f"kept the pins of {listed(unknown)}: loosen one if it does not install")
    return lines


def _drop_hashes(document: Document) -> None:
    """pip wants hashes for all requirements or for none, and only for exact ones."""
    listing = document.listing
    splices = [Splice(*span) for span in listing.hashes]
    splices += [editing.removal(listing.text, span) for option, span in listing.options if option == "--require-hashes"]
    if splices:
        document.edit(splices)
        document.summary.append("removed the hashes, which were those of the old releases: lock the file again")


def _drop_empty_pip_section(document: Document, before: Listing) -> None:
    if not before.pip_section or any(entry.form is Form.PIP for entry in document.listing.entries):
        return
    if key := re.search(r"^[ \t]*-[ \t]+pip:.*\n", document.text, re.MULTILINE):
        document.edit([Splice(*key.span())])


def _drop_old_index(document: Document) -> None:
    for option, span in document.listing.options:
        if _OLD_INDEX.fullmatch(option):
            document.note_edit(span, "this index has no build of today's torch")
            document.summary.append(f"removed `{option}`, which has no build of today's torch")
            document.edit([editing.removal(document.text, span)])
            return


def change_channels(document: Document) -> None:
    listing = document.listing
    if listing.channel_slot is None:
        return
    dead = {name: span for name, span in listing.channels if name in retired.DEAD_CHANNELS}
    splices = [editing.removal(listing.text, span) for span in dead.values()]
    has_torch = any(entry.name == "torch" and entry.form is Form.CONDA for entry in listing.entries)
    if (dead or has_torch) and retired.LIVE_CHANNEL not in dict(listing.channels):
        splices = editing.addition(listing.text, listing.channel_slot, [Wanted(retired.LIVE_CHANNEL)]) + splices
    if not splices:
        return
    message = f"takes torch from {retired.LIVE_CHANNEL}"
    if dead:
        message += f", and no longer from {listed(dead)}, where no new releases come"
    document.note_edit(splices[-1].span, message)
    document.summary.append(message)
    document.edit(splices)


def _use_https(document: Document) -> None:
    spans = (notes.span_of(entry) for entry in document.listing.entries)
    found = (_GIT_PROTOCOL.search(document.text, *span) for span in spans)
    splices = [Splice(*match.span(), "git+https://") for match in found if match]
    if not splices:
        return
    for splice in splices:
        document.note_edit(splice.span, "GitHub no longer serves git://")
    document.summary.append("changed git:// to https://, since GitHub no longer serves it")
    document.edit(splices)
