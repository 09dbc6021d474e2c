"""Read back what the probes of a run recorded."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from torch_migrate.transforms.observed import Form, Seen
from torch_migrate.verify import values
from torch_migrate.verify.trace import Event, Trace

_SHOWN = 6  # Elements of an array in a message.
_LONGEST_TEXT = 60

Key = tuple[int, int, int]  # A step, a site, and how often that had run in the step.


@dataclass(frozen=True)
class Record:
    """One value that passed a probe."""

    site: int
    key: Key
    tick: int  # How many probes had run. It is the same in every run of the same code, whatever is recorded.
    order: int  # Its position among all the events of its trace.
    form: Form
    snapshot: Any
    version: int | None  # How often autograd had seen it written to.

    @property
    def size(self) -> int:
        numbers = values.numbers_of(self.snapshot)
        return math.prod(numbers.shape) if numbers else 0

    @property
    def is_whole(self) -> bool:
        """As far as its snapshot shows, its elements are whole numbers."""
        numbers = values.numbers_of(self.snapshot)
        if numbers is None:
            return False
        elements = numbers.data.reshape(3, -1)[0] if numbers.digest else numbers.data
        return bool(np.isfinite(elements).all() and (np.floor(elements.astype("float64")) == elements).all())

    @property
    def is_short(self) -> bool:
        """All of it fits in a message."""
        if self.form.kind is Seen.TEXT:
            return len(self.snapshot) <= _LONGEST_TEXT
        numbers = values.numbers_of(self.snapshot)
        return numbers is not None and self.size <= _SHOWN and len(numbers.shape) <= 1

    def __str__(self) -> str:
        """Its value if that is short, or else its form."""
        numbers = values.numbers_of(self.snapshot)
        if self.form.kind is Seen.TEXT:
            return repr(self.snapshot[:_LONGEST_TEXT])
        if numbers is None or not self.is_short:
            return f"{self.form}"
        elements = ", ".join(f"{element:.7g}" for element in numbers.data.tolist())
        text = f"[{elements}]" if numbers.shape else elements
        return f"{self.form.kind.value}({text})" if self.form.shape is not None else text


class Records:
    """The values of a run, or of one of its tests."""

    def __init__(self, trace: Trace) -> None:
        self.is_complete = trace.complete
        self.in_order = list(map(_record, trace.events("value")))
        self.by_key = {record.key: record for record in self.in_order}
        self.by_site: defaultdict[int, list[Record]] = defaultdict(list)
        for record in self.in_order:
            self.by_site[record.site].append(record)
        # The snapshot of the gradient that reached a value, in order of arrival.
        self.gradients = {_key(event): event["value"] for event in trace.events("gradient of value")}

    def latest(self, site: int, until: float = math.inf) -> Record | None:
        """`until` is an `order`."""
        return next((record for record in reversed(self.by_site[site]) if record.order <= until), None)


def _key(event: Event) -> Key:
    return event["step"], event["site"], event["hit"]


def _record(event: Event) -> Record:
    form = _form(event["form"])
    return Record(event["site"], _key(event), event["tick"], event["order"], form, event["value"], event["version"])


def _form(fields: list[Any]) -> Form:
    form = Form(Seen(fields[0]), *fields[1:])
    shape = None if form.shape is None else tuple(form.shape)
    return form._replace(shape=shape, items=tuple(_form(list(item)) for item in form.items))


def forms_by_site(trace: Trace) -> dict[int, list[Form]]:
    found = defaultdict(list)
    for event in trace.events("seen"):
        found[event["site"]].append(_form(event["form"]))
    return found
