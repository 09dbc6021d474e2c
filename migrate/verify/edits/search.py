"""Find operands on which an edit's old code runs, and judge the new code by them.

A reading is one guess for each operand; each is tried on every case. A safe edit must agree on every reading that is
tried. An assumed edit claims only what its evidence implies, so it must agree on one.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from torch_migrate.legacy import NotModelled
from torch_migrate.verify.edits import execution
from torch_migrate.verify.edits.data import Guess, Snippet, Trial
from torch_migrate.verify.edits.inputs import Case, describe
from torch_migrate.verify.edits.model import EditVerdict, Status, not_exercised

MOST_ATTEMPTS = 150  # Readings of one snippet.
ENOUGH = 6  # Readings on which the old code runs.
_TYPOS = (AttributeError, NameError, TypeError)

Reading = tuple[Guess, ...]
Today = Callable[[], AbstractContextManager[None]]


@dataclass
class Attempt:
    """One reading, on all the cases."""

    compared: bool = False
    reached: set[int] = field(default_factory=set)
    fault: EditVerdict | None = None
    error: Exception | None = None  # The new code's.
    in_values: bool = False  # The fault is in the numbers of the whole result, so no consumer may excuse it.


def readings(snippet: Snippet) -> Iterator[Reading]:
    """The likeliest first. Operands mostly have to fit one another, so like guesses for all of them come early."""
    lists = [operand.guesses for operand in snippet.operands]

    def alike() -> Iterator[tuple[int, ...]]:
        for guess in max(lists, key=len, default=()):
            shaped = ([at for at, g in enumerate(each) if _is_like(g, guess)] for each in lists)
            yield tuple(places[0] if places else 0 for places in shaped)

    def nearest() -> Iterator[tuple[int, ...]]:
        start = (0,) * len(lists)
        heap, queued = [(0, start)], {start}
        while heap:
            cost, places = heapq.heappop(heap)
            yield places
            for at in range(len(lists)):
                following = (*places[:at], places[at] + 1, *places[at + 1 :])
                if following[at] < len(lists[at]) and following not in queued:
                    queued.add(following)
                    heapq.heappush(heap, (cost + 1, following))

    seen = set()
    for places in itertools.chain.from_iterable(itertools.zip_longest(nearest(), alike())):
        if places is not None and places not in seen:
            seen.add(places)
            yield tuple(each[at] for each, at in zip(lists, places, strict=True))


def _is_like(a: Guess, b: Guess) -> bool:
    return (a.kind, a.shape, a.dtype, a.variable) == (b.kind, b.shape, b.dtype, b.variable)


class Judge:
    """`today` takes away, for a while, the old names of Python and NumPy that the 0.3 semantics put back."""

    def __init__(self, trial: Trial, today: Today) -> None:
        self.trial, self.today = trial, today

    def verdict(self) -> EditVerdict:
        fault, reason = None, "its old code ran on no generated input"
        for snippet in self.trial.ladder:
            attempts = list(itertools.islice(self._attempts(snippet), ENOUGH * (1 + 3 * self.trial.assumed)))
            found = self._fault(attempts)
            if found and found.in_values:
                return fault or found.fault or not_exercised(reason)
            agreed = [attempt for _, attempt in attempts if attempt.compared and not attempt.fault]
            if found:
                fault = fault or found.fault
            elif agreed and snippet.marks <= set().union(*(attempt.reached for attempt in agreed)):
                return EditVerdict(Status.VERIFIED)
            elif attempts:
                reason = "it gave nothing to compare"
                if any(attempt.fault for _, attempt in attempts):
                    reason = "no generated input fitted its evidence"
        return fault or not_exercised(reason)

    def _fault(self, attempts: Sequence[tuple[Reading, Attempt]]) -> Attempt | None:
        faults = [attempt for reading, attempt in attempts if attempt.fault and not any(g.foreign for g in reading)]
        if not self.trial.assumed or not faults:
            return next(iter(faults), None)
        agreed = [reading for reading, attempt in attempts if attempt.compared and not attempt.fault]
        silent = [attempt for attempt in faults if attempt.error is None]
        if any(not any(guess.weak for guess in reading) for reading in agreed):
            return None
        if agreed:  # Only on a single element, say: that cannot outweigh wrong numbers.
            return next((attempt for attempt in silent if attempt.in_values), None)
        # Code that refuses a guess may be refusing what the evidence rules out.
        is_guessed = len(attempts) > 1
        refusals = [attempt for attempt in faults if not is_guessed or isinstance(attempt.error, _TYPOS)]
        return next(iter(silent + refusals), None)

    def _attempts(self, snippet: Snippet) -> Iterator[tuple[Reading, Attempt]]:
        for reading in itertools.islice(readings(snippet), MOST_ATTEMPTS):
            if attempt := self._attempt(snippet, reading):
                yield reading, attempt
                is_proof = attempt.compared and not attempt.fault and not any(guess.weak for guess in reading)
                if self.trial.assumed and is_proof and not snippet.marks:
                    return

    def _before(self, snippet: Snippet, reading: Reading, case: Case, old: bool) -> execution.Run | None:
        try:
            return execution.run(snippet, snippet.before, reading, case, old, self.trial.python2)
        except (Exception, NotModelled):
            return None

    def _fails_anyway(self, snippet: Snippet, reading: Reading, case: Case, error: Exception) -> bool:
        """Today's torch refuses this input with the edit or without, so the edit is not what differs."""
        try:
            with self.today():
                execution.run(snippet, snippet.before, reading, case, False)
        except Exception as unedited:
            return repr(unedited) == repr(error)
        return False

    def _attempt(self, snippet: Snippet, reading: Reading) -> Attempt | None:
        """None if the old code does not run on it.

        Code of a later release has today's meaning or else, where an edit restores an older one, that of 0.3.
        """
        attempt, is_legacy = Attempt(), self.trial.release < (0, 4)
        for case in Case:
            before = self._before(snippet, reading, case, is_legacy)
            if before is None and not is_legacy:
                before = self._before(snippet, reading, case, True)
            if before is None:
                if case is Case.ORDINARY:
                    return None
                continue
            try:
                with self.today():
                    after = execution.run(snippet, f"{snippet.prelude}\n{snippet.after}", reading, case, False)
            except Exception as error:
                is_refusal = isinstance(error, RuntimeError) and any(guess.unlikely for guess in reading)
                if is_refusal or self._fails_anyway(snippet, reading, case, error):
                    return None
                attempt.error = error
                how = f"the new code raises {type(error).__name__}: {str(error).strip().partition(chr(10))[0][:160]}"
            else:
                differs = execution.difference(before, after, self.trial.graphless)
                if differs and not is_legacy:
                    before = self._before(snippet, reading, case, True)
                    if before is None:
                        return None
                    differs = execution.difference(before, after, self.trial.graphless)
                if not differs:
                    attempt.compared |= execution.compared(before, after, self.trial.graphless)
                    attempt.reached |= before.reached & after.reached
                    continue
                how = differs
                attempt.in_values = "values differ" in how and " became " not in how and "the result[" not in how
            attempt.fault = EditVerdict(Status.DIFFERS, how, _details(snippet, reading, case))
            break
        return attempt


def _details(snippet: Snippet, reading: Reading, case: Case) -> str:
    given = [
        f"`{operand.source}` as {describe(guess, case)}"
        for operand, guess in zip(snippet.operands, reading, strict=True)
        if guess.kind != "named"
    ]
    return f"tried with {case.value}" + (f": {'; '.join(given)}" if given else "")
