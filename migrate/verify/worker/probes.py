"""What a probe does with the value that passes through it.

In a watched copy of the code, `x + 1` is `__probe__(7, __probe__(6, x) + 1)`, where the numbers name the sites.
`x += 1` is followed by `__probed__(8, x)`, which gives nothing. The settings are:

    sites      how many there are
    values     false: record each form that a site takes, as a "seen" event
               true: record the values themselves, as "value" events
    tests      with values: the tests to record, or none for the whole run
    focus      with values: the sites that are recorded however often they run
    gradients  with values: also record the gradient that reaches each, as a "gradient of value" event
"""

import builtins
from typing import Any, Callable, Dict, List, Set

import torch

from torch_migrate.verify.worker import forms, snapshot, tensors
from torch_migrate.verify.worker.recorder import Recorder

Probe = Callable[[int, Any], Any]

# In a hot loop, a value is looked at only this often, or when its type changes. The stride is a prime, so that it does
# not keep meeting the same one of a few callers.
ALWAYS_SEEN, STRIDE = 200, 17
MOST_FORMS = 32  # Of one site. One with more is reported as showing nothing.

# Past these, a difference is found only in a later value that it leads to.
VALUES_OF_A_SITE = 2000  # In one step.
MOST_VALUES = 300000
SMALL = snapshot.Limits(whole=192, blocks=32, items=16, nodes=64, depth=2)


def _sampling(recorder: Recorder, sites: int) -> Probe:
    hits = [0] * sites
    types: List[Any] = [None] * sites
    known: Dict[int, Set[Any]] = {}

    def probe(site: int, value: Any) -> Any:
        count = hits[site] = hits[site] + 1
        if count > ALWAYS_SEEN and count % STRIDE and type(value) is types[site]:
            return value
        types[site] = type(value)
        form, seen = forms.of(value), known.setdefault(site, set())
        if form not in seen and len(seen) <= MOST_FORMS:
            seen.add(form)
            recorder.emit("seen", place=None, site=site, form=form if len(seen) <= MOST_FORMS else forms.MANY)
        return value

    return probe


class _Values:
    """A value is named by its site and by how often that has run in this step, so that two runs can be paired."""

    def __init__(self, recorder: Recorder, settings: Dict[str, Any]) -> None:
        self._recorder = recorder
        self._focus = set(settings["focus"])
        self._wants_gradients = settings["gradients"]
        self._moment: Any = None
        self._hits: Dict[int, int] = {}
        self._tests = set(settings["tests"])
        self._allowance = MOST_VALUES // max(1, len(self._tests))
        self._ticks: Dict[Any, int] = {}  # By test: how many probes have run.
        self._left: Dict[Any, int] = {}

    def __call__(self, site: int, value: Any) -> Any:
        recorder = self._recorder
        test = recorder.part if self._tests else None
        if self._tests and test not in self._tests:
            return value
        tick = self._ticks[test] = self._ticks.get(test, 0) + 1
        if self._moment != (test, recorder.backwards):
            self._moment, self._hits = (test, recorder.backwards), {}
        hit = self._hits[site] = self._hits.get(site, 0) + 1
        left = self._left.get(test, self._allowance)
        if site not in self._focus and (hit > VALUES_OF_A_SITE or left <= 0):
            return value
        form = forms.of(value)
        if form == forms.OTHER and hit > 1 and site not in self._focus:
            return value
        self._left[test] = left - 1
        taken = snapshot.OPAQUE if form == forms.OTHER else snapshot.take(value, limits=SMALL)
        version = forms.version(value)
        recorder.emit("value", place=None, site=site, hit=hit, tick=tick, form=form, value=taken, version=version)
        if self._wants_gradients and tensors.is_tensor(value) and tensors.requires_grad(value):
            self._watch_gradient(site, hit, tensors.unwrap(value))
        return value

    def _watch_gradient(self, site: int, hit: int, tensor: Any) -> None:
        made_in = self._recorder.backwards

        def record(gradient: Any) -> None:
            handle.remove()  # A parameter would keep it for every later step.
            if self._recorder.backwards == made_in:
                taken = snapshot.take(gradient, limits=SMALL)
                self._recorder.emit("gradient of value", place=None, site=site, hit=hit, value=taken)

        handle = tensor.register_hook(record)


def install(recorder: Recorder, settings: Dict[str, Any]) -> None:
    probe = _Values(recorder, settings) if settings["values"] else _sampling(recorder, settings["sites"])

    def probed(site: int, value: Any) -> None:
        probe(site, value)

    vars(builtins).update(__probe__=probe, __probed__=probed)
    switch = getattr(getattr(torch, "jit", None), "_state", None)
    if switch is not None:  # TorchScript cannot compile a probe, so what is scripted runs as plain Python.
        switch.disable()
