"""Lets a run on some of the files go ahead only if the rest can still be migrated as one run would migrate them."""

from __future__ import annotations

from torch_migrate import partial, refusal, rehearsal, waiting
from torch_migrate.afterwards import Afterwards
from torch_migrate.results import FileResult
from torch_migrate.sources import limits


def conclude(afterwards: Afterwards, results: dict[str, FileResult], run: rehearsal.Run) -> None:
    """Add the marks and notes that later runs call for, or take back every edit if other files must go with these.

    `results` has all the files that were named, even those that failed.
    """
    left = waiting.files(afterwards.before, results)
    _mark(afterwards, run)
    if left and afterwards.results:
        from torch_migrate.together import Search

        causes, needed = limits.with_deep_stack(Search(afterwards, left, _mark).run)
        if needed:
            limits.with_deep_stack(lambda: refusal.refuse(afterwards, results, causes, needed))
            return
    limits.with_deep_stack(lambda: partial.add_notes(afterwards))


def _mark(afterwards: Afterwards, run: rehearsal.Run) -> None:
    def adds_witnesses() -> bool:
        return limits.with_deep_stack(lambda: partial.add_witnesses(afterwards))

    adds_witnesses()
    # Either kind of mark can call for the other. A witness is added only if fewer files are then exposed, so this ends.
    while rehearsal.make_final(afterwards, run) and adds_witnesses():
        pass
