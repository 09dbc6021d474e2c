"""Find the first point at which two runs diverge.

Each kind of event is paired up on its own, so that a port may print a line before its update rather than after.
The earliest mismatch in the order of "before" is the answer.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from torch_migrate.verify import printed, values
from torch_migrate.verify.model import Divergence, Mismatch, Tolerance
from torch_migrate.verify.trace import Event, Trace

MOST_SLACK = 10  # Rounding errors add up in training, so the default tolerances grow with the step, up to this.

Entry = dict[str, Any]  # A tensor's names and its value.
Found = tuple[str, Mismatch] | None


@dataclass(frozen=True)
class Comparison:
    divergence: Divergence | None
    order: tuple[float, float]  # Of the divergence: its step, then its position within "before".
    compared: dict[str, int]
    loss_divergence: Divergence | None = None  # The first among the losses alone.


def losses(trace: Trace) -> list[float]:
    return [sum(map(values.total, event["values"])) for event in trace.events("backward")]


def _by_name(entries: list[Entry]) -> dict[str, list[Entry]]:
    index = defaultdict(list)
    for entry in entries:
        for name in entry["names"]:
            index[name].append(entry)
    return index


def _namesakes(entry: Entry, index: dict[str, list[Entry]]) -> list[tuple[str, Entry]]:
    return [(name, other) for name in entry["names"] for other in index.get(name, [])]


class _Comparer:
    def __init__(self, before: Trace, after: Trace, tolerance: Tolerance) -> None:
        self.before, self.after, self.tolerance = before, after, tolerance
        self.compared: Counter[str] = Counter()

    def _loss(self, old: Event, new: Event) -> Found:
        if any("float" not in value.get("dtype", "float") for value in old["values"]):
            return None  # Sampled actions: 0.3 ran backward from them, where a port has a loss.
        self.compared["loss"] += 1
        if len(old["values"]) == len(new["values"]):
            pairs = list(zip(old["values"], new["values"], strict=True))
        else:
            pairs = [(sum(map(values.total, old["values"])), sum(map(values.total, new["values"])))]
        found = next(filter(None, (values.difference(a, b, self.tolerance) for a, b in pairs)), None)
        return ("", found) if found else None

    def _gradients(self, old: Event, new: Event) -> Found:
        """`x = Variable(t)` was two objects and is now one, so a tensor need agree with only one of its namesakes."""
        for own, others, flipped in ((old, new, False), (new, old, True)):
            index = _by_name(others["tensors"])
            for entry in own["tensors"]:
                if entry["value"] is None or not (namesakes := _namesakes(entry, index)):
                    continue
                self.compared["gradient"] += not flipped
                mismatches = []
                for name, other in namesakes:
                    a, b = (other, entry) if flipped else (entry, other)
                    if not (found := values.gradient_difference(a["value"], b["value"], self.tolerance)):
                        break
                    mismatches.append((name, found))
                else:
                    return mismatches[0]
        return None

    def _parameters(self, old: Event, new: Event) -> Found:
        """By name where all have one in common, or else by their position in the optimizer."""
        index = _by_name(new["tensors"])
        named = [_namesakes(entry, index)[:1] for entry in old["tensors"]]
        if all(named):
            pairs = [(name, entry, other) for entry, [(name, other)] in zip(old["tensors"], named, strict=True)]
        elif len(old["tensors"]) == len(new["tensors"]):
            names = [next(iter(entry["names"]), f"number {n}") for n, entry in enumerate(old["tensors"], 1)]
            pairs = list(zip(names, old["tensors"], new["tensors"], strict=True))
        else:
            return "", Mismatch("the numbers of parameters differ", str(len(old["tensors"])), str(len(new["tensors"])))
        for name, a, b in pairs:
            self.compared["parameter"] += 1
            if found := values.difference(a["value"], b["value"], self.tolerance):
                return name, found
        return None

    def _line(self, old: Event, new: Event) -> Found:
        self.compared["output"] += 1
        found = printed.difference(
            _unnamed(old["text"], self.before), _unnamed(new["text"], self.after), self.tolerance
        )
        return ("", found) if found else None

    def _variable(self, old: Event, new: Event) -> Found:
        a, b = old["value"], new["value"]
        if isinstance(a, str) and isinstance(b, str):  # Often a line that was formatted to be printed.
            found = printed.difference(_unnamed(a, self.before), _unnamed(b, self.after), self.tolerance)
        else:
            found = values.difference(a, b, self.tolerance)
        if found and self.before.is_release_flag(old["name"]):
            return None
        self.compared["variable"] += values.comparable(a, b)
        return (old["name"], found) if found else None

    def _pairs(self, kind: str) -> Iterator[tuple[Event | None, Event | None]]:
        if kind == "variable":
            final = {event["name"]: event for event in self.after.events(kind)}
            return ((event, final[event["name"]]) for event in self.before.events(kind) if event["name"] in final)
        if kind == "unbuffered":
            late: Event = {"event": "print", "order": math.inf, "step": self.before.count("backward")}
            old, new = ([{**late, "text": text} for text in t.unbuffered_lines()] for t in (self.before, self.after))
            return zip_longest(old, new)
        if kind == "update" and not self.before.count(kind):  # An update by hand may have become an optimizer's.
            return iter(())
        return zip_longest(self.before.events(kind), self.after.events(kind))

    def _unmatched(self, old: Event | None, new: Event | None) -> Found:
        """That one side went on means nothing if the other was cut short."""
        if not (self.before.complete and self.after.complete):
            return None
        side = "before" if old else "after"
        a, b = (event.get("text", "") if event else "nothing" for event in (old, new))
        return "", Mismatch(f"only {side} has it", a, b)

    def run(self) -> Comparison:
        channels: list[tuple[str, str, Callable[[Event, Event], Found]]] = [
            ("backward", "loss", self._loss),
            ("gradients", "gradient", self._gradients),
            ("update", "parameter", self._parameters),
            ("print", "output", self._line),
            ("unbuffered", "output", self._line),
            ("variable", "variable", self._variable),
        ]
        first: Divergence | None = None
        of_losses: Divergence | None = None
        order = (math.inf, math.inf)
        for kind, what, compare in channels:
            for old, new in self._pairs(kind):
                event = old or new
                assert event is not None
                position = (event["step"], old["order"] if old else math.inf)
                if position >= order:
                    break
                self.tolerance = replace(self.tolerance, slack=min(max(event["step"], 1), MOST_SLACK))
                if found := compare(old, new) if old and new else self._unmatched(old, new):
                    name, mismatch = found
                    places = self.before.place_of(old), self.after.place_of(new)
                    first = Divergence(what, event["step"], name + mismatch.path, replace(mismatch, path=""), *places)
                    order = position
                    break
            if what == "loss":  # They go first, so nothing else has cut their comparison short.
                of_losses = first
        return Comparison(first, order, dict(+self.compared), of_losses)


def _unnamed(text: str, trace: Trace) -> str:
    """before.py and after.py may each print their own name."""
    script = trace.job.script
    return text.replace(f"<run>/{trace.job.root.name}/{script.name}", "<script>") if script else text


def compare(before: Trace, after: Trace, tolerance: Tolerance) -> Comparison:
    return _Comparer(before, after, tolerance).run()
