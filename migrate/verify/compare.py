"""Find the first point at which two runs diverge.

Each kind of event is paired up on its own, so that a port may print a line before its update rather than after.
The earliest mismatch in the order of "before" is the answer. Two notebooks are compared cell by cell.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from torch_migrate.verify import listing, notebooks, printed, shown, values
from torch_migrate.verify.model import Divergence, Mismatch, Tolerance
from torch_migrate.verify.trace import Event, Trace

MOST_SLACK = 10  # Rounding errors add up in training, so the default tolerances grow with the step, up to this.

# The kinds of event that are compared.
TRAINING = ("backward", "gradients", "update")
OF_SCRIPT = (*TRAINING, "print", "unbuffered", "variable")
OF_CELL = (*TRAINING, "print", "result", "bound")

Entry = dict[str, Any]  # A tensor's names and its value.
Found = tuple[str, Mismatch] | None


@dataclass(frozen=True)
class Comparison:
    divergence: Divergence | None
    order: tuple[float, float]  # Of the divergence: its step, then its position within "before".
    compared: dict[str, int]
    loss_divergence: Divergence | None = None  # The first among the losses alone.
    differing_parts: list[str] = field(default_factory=list)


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
    def __init__(self, before: Trace, after: Trace, tolerance: Tolerance, kinds: tuple[str, ...]) -> None:
        self.before, self.after, self.tolerance, self.kinds = before, after, tolerance, kinds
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
        found = self._text(old["text"], new["text"])
        return ("", found) if found else None

    def _text(self, old: str, new: str) -> Mismatch | None:
        """Each side may name its own script, and its own torch."""
        old, new = _unnamed(old, self.before), _unnamed(new, self.after)
        found = printed.difference(old, new, self.tolerance)
        if found and not printed.difference(_undated(old, self.before), _undated(new, self.after), self.tolerance):
            return None
        return found

    def _value(self, old: Any, new: Any) -> Mismatch | None:
        if isinstance(old, str) and isinstance(new, str):  # Often a line that was formatted to be printed.
            return self._text(old, new)
        return values.difference(old, new, self.tolerance)

    def _result(self, old: Event, new: Event) -> Found:
        """By value if there is one to compare, or else by its text, as for a table."""
        texts = (old["text"], new["text"]) if old["text"] and new["text"] else None
        if values.comparable(old["value"], new["value"]):
            found = self._value(old["value"], new["value"])
            if not found and texts and shown.became_tensor(*texts):
                found = Mismatch(shown.BECAME_TENSOR, *texts)
        elif texts:
            found = self._text(*texts)
        else:
            return None
        self.compared["result"] += 1
        return ("", found) if found else None

    def _variable(self, old: Event, new: Event) -> Found:
        a, b = old["value"], new["value"]
        found = self._value(a, b)
        if found and self.before.is_incidental(old["name"]):
            return None
        self.compared["variable" if old["event"] == "variable" else "binding"] += values.comparable(a, b)
        return (old["name"], found) if found else None

    def _pairs(self, kind: str) -> Iterator[tuple[Event | None, Event | None]]:
        if kind in ("variable", "bound"):
            first, last = ({event["name"]: event for event in t.events(kind)} for t in (self.before, self.after))
            return ((event, last[name]) for name, event in first.items() if name in last)
        if kind == "result":  # A call that returned nothing may now return something, as `load_state_dict` does.
            results = zip_longest(self.before.events(kind), self.after.events(kind))
            return (pair for pair in results if pair[0])
        if kind == "unbuffered":
            late: Event = {"event": "print", "order": math.inf, "part": None, "step": self.before.count("backward")}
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
        a, b = ((event.get("text") or "") if event else "nothing" for event in (old, new))
        return "", Mismatch(f"only {side} has it", a, b)

    def run(self) -> Comparison:
        channels: list[tuple[str, str, Callable[[Event, Event], Found]]] = [
            ("backward", "loss", self._loss),
            ("gradients", "gradient", self._gradients),
            ("update", "parameter", self._parameters),
            ("print", "output", self._line),
            ("unbuffered", "output", self._line),
            ("result", "result", self._result),
            ("bound", "variable", self._variable),
            ("variable", "variable", self._variable),
        ]
        first: Divergence | None = None
        of_losses: Divergence | None = None
        order = (math.inf, math.inf)
        for kind, what, compare in channels:
            for old, new in self._pairs(kind) if kind in self.kinds else ():
                event = old or new
                assert event is not None
                position = (event["step"], old["order"] if old else math.inf)
                if position >= order:
                    break
                self.tolerance = replace(self.tolerance, slack=min(max(event["step"], 1), MOST_SLACK))
                if found := compare(old, new) if old and new else self._unmatched(old, new):
                    name, mismatch = found
                    places = self.before.place_of(old), self.after.place_of(new)
                    name, mismatch = name + mismatch.path, replace(mismatch, path="")
                    first = Divergence(what, event["step"], name, mismatch, *places, event["part"])
                    order = position
                    break
            if what == "loss":  # They go first, so nothing else has cut their comparison short.
                of_losses = first
        return Comparison(first, order, dict(+self.compared), of_losses)


def _unnamed(text: str, trace: Trace) -> str:
    """before.py and after.py may each print their own name."""
    script = trace.job.script
    return text.replace(f"<run>/{trace.job.root.name}/{script.name}", "<script>") if script else text


def _undated(text: str, trace: Trace) -> str:
    release = next(trace.whole.events("release"), None)
    return text.replace(release["version"], "<release>") if release else text


def _by_cell(before: Trace, after: Trace, tolerance: Tolerance) -> Comparison:
    found = []
    for old, new in notebooks.paired(*(notebooks.as_script(trace.job.source).cells for trace in (before, after))):
        old_cells = before.within(*(notebooks.label(cell.number) for cell in old))
        new_cells = after.within(*(notebooks.label(cell.number) for cell in new))
        found.append(_Comparer(old_cells, new_cells, tolerance, OF_CELL).run())
    found.append(_Comparer(before, after, tolerance, ("unbuffered", "variable")).run())
    differing = [each for each in found if each.divergence]
    return replace(
        (differing or found)[0],
        compared=dict(sum((Counter(each.compared) for each in found), Counter[str]())),
        loss_divergence=next((each.loss_divergence for each in found if each.loss_divergence), None),
        differing_parts=[each.divergence.part for each in differing if each.divergence and each.divergence.part],
    )


def compare(before: Trace, after: Trace, tolerance: Tolerance) -> Comparison:
    """For a suite, the traces are those of one test. What a test prints is left to its own assertions."""
    if listing.is_notebook(before.job.script) and listing.is_notebook(after.job.script):
        return _by_cell(before, after, tolerance)
    return _Comparer(before, after, tolerance, TRAINING if before.job.is_suite else OF_SCRIPT).run()
