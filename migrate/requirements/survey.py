"""What the code that a folder's requirements speak for shows of the releases that it needs."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from packaging.version import Version

from torch_migrate.requirements import retired
from torch_migrate.requirements.documents import Document
from torch_migrate.requirements.imports import Import
from torch_migrate.requirements.revisions import Code
from torch_migrate.results import FileResult
from torch_migrate.sources import pins
from torch_migrate.sources.files import SourceFile
from torch_migrate.transforms import marks
from torch_migrate.transforms.rules.stack import _torchtext

_FASTAI_NOTE = "fastai-outside"
_OLD_FASTAI = re.compile(r"fastai\.(conv_learner|column_data|structured|lm_rnn|nlp|sgdr|dataset|model|transforms)\b")
_LATER_TORCHTEXT = re.compile(r"torchtext\.(legacy|transforms|functional|models|nn|vocab\.vocab)\b")
_FOUR_FROM_STEP = re.compile(r"^[ \t]*(?:[\w.]+ *, *){3}[\w.]+ *= *[\w.]+\.step\(", re.MULTILINE)


def survey(
    sources: Iterable[SourceFile],
    results: Collection[FileResult],
    imports: list[Import],
    documents: list[Document],
    has_own_fastai: bool,
) -> Code:
    findings = [each.finding for result in results for each in result.findings]
    modules = {each.module for each in imports}
    is_noted = any(finding.rule == _FASTAI_NOTE for finding in findings)
    return Code(
        was_old=any(finding.applied and finding.rule != marks.RULE for finding in findings),
        has_own_fastai=has_own_fastai,
        uses_old_fastai="fastai" in modules and (is_noted or _shows_old_fastai(imports, documents)),
        uses_later_torchtext=_shows_later_torchtext(imports, documents),
        held_back=tuple(_held_back([source.raw for source in sources], modules)),
    )


def _held_back(texts: list[str], modules: set[str]) -> Iterator[retired.Wanted]:
    if "gym" in modules and any(map(_FOUR_FROM_STEP.search, texts)):
        yield retired.OLD_GYM
    if any(map(_torchtext.needs_0_2, texts)):
        yield retired.OLD_TORCHTEXT


def _shows_old_fastai(imports: list[Import], documents: list[Document]) -> bool:
    if any(_OLD_FASTAI.match(each.dotted) for each in imports):
        return True
    if listed := [entry for each in documents for entry in each.listing.entries if entry.name == "fastai"]:
        return any(not entry.admits_since("1.0") for entry in listed)
    return any(pin.latest < (1, 0) for each in documents for pin in pins.pins(each.path, each.text))


def _shows_later_torchtext(imports: list[Import], documents: list[Document]) -> bool:
    if any(_LATER_TORCHTEXT.match(each.dotted) for each in imports):
        return True
    listed = (entry for each in documents for entry in each.listing.entries if entry.name == "torchtext")
    return any(entry.lowest and entry.lowest >= Version(retired.LATER_TORCHTEXT) for entry in listed)
