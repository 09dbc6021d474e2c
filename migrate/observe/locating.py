"""Turn two watched runs that disagree into the place at fault in the old code, with the evidence there."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from torch_migrate.observe.departures import Departures
from torch_migrate.observe.probing import Probed
from torch_migrate.observe.records import Record, Records
from torch_migrate.observe.sites import Node, Sites
from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.observed import Fault, Operand, Span, span_of
from torch_migrate.verify import text
from torch_migrate.verify.compare import compare
from torch_migrate.verify.model import Divergence, Failure, Mismatch, Place, Tolerance
from torch_migrate.verify.trace import Trace

_LONGEST_CODE = 50  # Characters of an expression in a message.
_LONGEST_ERROR = 200
_STALE = re.compile(r"inplace operation: \[[\w.]+ \[(?P<shape>[\d, ]*)\]\].* is at version (?P<version>\d+)")

Where = tuple[Path, Span]


class Located(NamedTuple):
    path: Path
    node: Node
    fault: Fault
    progress: float  # How far the old run had got there. A rewrite helps if the next fault is further on.

    @property
    def where(self) -> Where:
        return self.path, span_of(self.node)


class Watched:
    """A run whose values were recorded, or one test of it."""

    def __init__(self, probed: Probed, trace: Trace) -> None:
        self.probed, self.trace, self.records = probed, trace, Records(trace)


def of_old_crash(sites: Sites, old: Watched) -> Located | None:
    failure = old.trace.failure
    found = _crashed(sites, old, failure.place) if failure else None
    if failure is None or found is None:
        return None
    path, node, last = found
    operands = tuple(
        Operand(span_of(sites.all[site].node), record.form, None, record.is_whole)
        for site in sites.inside(node)
        if (record := old.records.latest(site))
    )
    description = f"the old code itself {_raising(failure)}"
    return Located(
        path, node, Fault(description, failure.message, None, operands, is_old=True), last.tick if last else 0
    )


def of_import(migrated: Probed, trace: Trace, test: str) -> Located | None:
    """For a test that is missing, since its module no longer loads."""
    errors = [event for event in trace.events("uncollected") if test.startswith(event["node"].strip("."))]
    failure = trace.failure_of(errors[0]) if errors else trace.failure
    found = migrated.statement_at(failure.place) if failure else None
    if failure is None or found is None:
        return None
    return Located(*found, Fault(f"this ran, and now {_raising(failure)}", failure.message), 0)


class Locator:
    def __init__(self, sites: Sites, old: Watched, new: Watched, tolerance: Tolerance) -> None:
        self._sites, self._old, self._new, self._tolerance = sites, old, new, tolerance
        self._departures = Departures(sites, new.probed, old.records, new.records, tolerance)

    def fault(self, passed_over: Container[int]) -> Located | None:
        comparison = compare(self._old.trace, self._new.trace, self._tolerance)
        divergence, (_, until), failure = comparison.divergence, comparison.order, self._new.trace.failure
        if self._old.trace.crashed and not divergence:  # There is no old value to get back to.
            return None
        if found := self._departures.first(until, passed_over):
            return self._of_value(*found)
        if divergence and divergence.what == "gradient" and (found := self._departures.first_derivative()):
            return self._of_derivative(*found)
        if divergence:
            return self._of_event(divergence, until)
        return self._of_crash(failure) if failure and self._new.trace.crashed else None

    def _of_value(self, old: Record, new: Record, mismatch: Mismatch) -> Located:
        path, node = self._sites.all[old.site]
        description = f"{_subject(node)} {_change(old, new, mismatch)}"
        if syntax.attribute_name(node) == "grad" and (step := self._optimizer_step(self._old, old.order)):
            return Located(*step, Fault(f"after this, {description}"), old.tick)  # It agreed after `backward`.
        operands = tuple(self._operand(*pair) for pair in self._departures.operands(old))
        result = self._operand(old, new) if old.size != new.size else None  # No change of form mends its numbers.
        return Located(path, node, Fault(description, "", result, operands), old.tick)

    def _of_derivative(self, operation: Record, operand: Record, mismatch: Mismatch) -> Located:
        path, node = self._sites.all[operation.site]
        receiver = _subject(self._sites.all[operand.site].node)
        description = f"the gradient that this passes to {receiver} {_change(None, None, mismatch)}"
        operands = tuple(self._operand(*pair) for pair in self._departures.operands(operation))
        return Located(path, node, Fault(description, operands=operands), self._progress(operation.key[0]))

    def _of_event(self, divergence: Divergence, until: float) -> Located | None:
        """No expression differs on the way to it, so it is the statement's own doing."""
        found = self._old.probed.statement_at(divergence.before) or self._new.probed.statement_at(divergence.after)
        if found is None:
            return None
        path, statement = found
        node = statement.value if isinstance(statement, ast.Expr) else statement
        olds = filter(None, (self._old.records.latest(site, until) for site in self._sites.inside(node)))
        operands = tuple(self._operand(old, self._new.records.by_key.get(old.key)) for old in olds)
        subject = text.SUBJECTS[divergence.what].format(f"`{divergence.name}`")
        description = f"{subject} {_change(None, None, divergence.mismatch)}"
        earlier = [record.tick for record in self._old.records.in_order if record.order <= until]
        return Located(path, node, Fault(text.plain(description), operands=operands), max(earlier, default=0) + 0.5)

    def _of_crash(self, failure: Failure) -> Located | None:
        found = _crashed(self._sites, self._new, failure.place)
        if found is None:
            return None
        path, node, last = found
        old = self._old.records.by_key.get(last.key) if last else None
        progress = old.tick + 0.5 if old else self._matched_so_far()
        if writer := self._writer(failure.message):
            description = f"this writes into what a later backward pass needs, which now {_raising(failure)}"
            return Located(*writer, Fault(description, failure.message), progress)
        news = filter(None, map(self._new.records.latest, self._sites.inside(node)))
        operands = tuple(self._operand(self._old.records.by_key.get(new.key), new) for new in news)
        results = self._old.records.by_site[self._sites.numbers[node]] if node in self._sites.numbers else []
        result = next((record for record in results if record.tick > progress), None)
        past = f"was {result}" if result and result.size else "ran"
        description = f"{_subject(node)} {past}, and now {_raising(failure)}"
        return Located(path, node, Fault(description, failure.message, None, operands), progress)

    def _writer(self, error: str) -> tuple[Path, Node] | None:
        """Autograd complains in `backward` of a write that was made before. The error has its count of writes."""
        stale = _STALE.search(error)
        if stale is None:
            return None
        size, version = math.prod(map(int, re.findall(r"\d+", stale["shape"]))), int(stale["version"])
        records = self._new.records
        for record in reversed(records.in_order):
            if (record.size, record.version) != (size, version):
                continue
            site = self._sites.all[record.site]
            earlier = (records.latest(operand, record.order) for operand in self._sites.inside(site.node))
            is_written = any(each and each.size == size and (each.version or 0) < version for each in earlier)
            if isinstance(site.node, ast.stmt) or (isinstance(site.node, ast.Call) and is_written):
                return site
        return self._optimizer_step(self._new, math.inf)

    def _optimizer_step(self, side: Watched, until: float) -> tuple[Path, Node] | None:
        """If one has been taken since the last backward pass."""
        events = [
            event for kind in ("backward", "update") for event in side.trace.events(kind) if event["order"] < until
        ]
        last = max(events, key=lambda event: event["order"], default=None)
        return side.probed.statement_at(side.trace.place_of(last)) if last and last["event"] == "update" else None

    def _operand(self, old: Record | None, new: Record | None) -> Operand:
        either = new or old
        assert either
        span = span_of(self._sites.all[either.site].node)
        return Operand(span, old.form if old else None, new.form if new else None, either.is_whole)

    def _progress(self, step: int) -> float:
        """At the backward pass that ends this step."""
        return max(record.tick for record in self._old.records.in_order if record.key[0] <= step) + 0.5

    def _matched_so_far(self) -> float:
        olds = (self._old.records.by_key.get(new.key) for new in reversed(self._new.records.in_order))
        return next((old.tick for old in olds if old), 0) + 0.5


def _crashed(sites: Sites, side: Watched, place: Place | None) -> tuple[Path, Node, Record | None] | None:
    """The expression that raised, which is the one around the last that did not; and the value of that last one."""
    records = side.records.in_order
    found = side.probed.statement_at(place)
    if found:
        own = set(sites.within(found[1]))
        records = [record for record in records if record.site in own]
    if not records:
        return (*found, None) if found else None
    path, last = sites.all[records[-1].site]
    for outer in sites.around(records[-1].site):
        if isinstance(outer, ast.stmt) or sites.numbers[outer] in side.probed.present:
            return path, outer.value if isinstance(outer, ast.Expr) else outer, records[-1]
    return path, last, records[-1]


def _subject(node: Node) -> str:
    if isinstance(node, ast.stmt):
        return "what this writes" if isinstance(node, ast.Assign | ast.AugAssign) else "this"
    code = ast.unparse(node)
    return f"`{code}`" if len(code) <= _LONGEST_CODE else "this"


def _change(old: Record | None, new: Record | None, mismatch: Mismatch) -> str:
    if old and new and (mismatch.reason == "types differ" or (old.is_short and new.is_short and not mismatch.path)):
        return f"was {old}, and is now {new}"
    if mismatch.reason == "shapes differ":
        return f"had the shape {mismatch.before}, and now has {mismatch.after}"
    if not mismatch.before and not mismatch.after:
        return f"differs: {mismatch.reason}"
    where = mismatch.path + (str(list(mismatch.index)) if mismatch.index else "")
    return f"was {mismatch.before}{f' at {where}' * bool(where)}, and is now {mismatch.after}"


def _raising(failure: Failure) -> str:
    first_line = failure.message.strip().partition("\n")[0]
    return text.plain(re.sub(r"^raised\b", "raises", first_line), _LONGEST_ERROR)
