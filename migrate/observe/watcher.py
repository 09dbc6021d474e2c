"""Run versions of the code with probes in them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch_migrate.observe import locating, records
from torch_migrate.observe.locating import Located, Locator, Watched, Where
from torch_migrate.observe.probing import Probed
from torch_migrate.observe.sites import Sites
from torch_migrate.sources.limits import with_deep_stack
from torch_migrate.transforms.observed import Form, Span, span_of
from torch_migrate.verify.baseline import Baseline
from torch_migrate.verify.bench import Side
from torch_migrate.verify.model import DeviceVerdict, Failure, Place
from torch_migrate.verify.trace import Trace

Forms = dict[Path, dict[Span, tuple[Form, ...]]]


class Watcher:
    def __init__(self, baseline: Baseline, sites: Sites) -> None:
        self._baseline, self._bench, self._sites = baseline, baseline.bench, sites
        self.forms: Forms = defaultdict(dict)  # All that has been seen of the old code.

    def side(self) -> Side:
        """The old code, with probes that record the forms of its values."""
        return self._watched(self._baseline.side, self._probed(self._baseline.side), values=False)

    def watch(self) -> Failure | None:
        """Add to `forms`. The old code also runs unwatched, at the same time. Returns how watching cut it short."""
        side = self.side()
        plain = self._baseline.run(side)
        (trace,) = self._bench.traces_of(side).values()
        for number, forms in records.forms_by_site(trace).items():
            path, node = self._sites.all[number]
            known = self.forms[path].get(span_of(node), ())
            self.forms[path][span_of(node)] = tuple(dict.fromkeys([*known, *forms]))
        self._bench.forget(side)
        return trace.failure if plain.complete else None

    def old_crash(self, old: Side) -> Located | None:
        """Where this version of the old code crashes, and on what."""
        baseline = self._baseline
        (plain,) = self._bench.run([old], baseline.device, baseline.settings)
        if not (plain.crashed and plain.failure):
            return None
        probed = self._probed(old)
        side = self._watched(old, probed, focus=self._sites_at(probed, [plain.failure.place]))
        (trace,) = self._bench.run([side], baseline.device, baseline.settings)
        located = with_deep_stack(lambda: locating.of_old_crash(self._sites, Watched(probed, trace)))
        self._bench.forget(side)
        return located

    def faults(self, migrated: Side, verdict: DeviceVerdict, excused: set[Where]) -> dict[str | None, Located]:
        """The first fault of the run, or of each of its tests that differs. No value that is `excused` is one."""
        passed_over = {
            number for number, (path, node) in enumerate(self._sites.all) if (path, span_of(node)) in excused
        }
        old, new = self._probed(self._baseline.side), self._probed(migrated)
        divergence, tests = verdict.divergence, verdict.differing_parts if self._baseline.run().job.is_suite else []
        places = [failure.place for failure in verdict.failures if failure.side == "after"]
        settings: dict[str, Any] = {
            "tests": tests,
            "focus": self._sites_at(new, [*places, divergence.after if divergence else None]),
            "gradients": bool(tests or (divergence and divergence.what == "gradient")),
        }
        sides = self._watched(self._baseline.side, old, **settings), self._watched(migrated, new, **settings)
        before, after = self._run_until(verdict, *sides)

        def locate(test: str | None) -> Located | None:
            traces = (before.within(test), after.within(test)) if test else (before, after)
            if test and test not in after.parts:
                return locating.of_import(new, after, test)
            watched = Watched(old, traces[0]), Watched(new, traces[1])
            return Locator(self._sites, *watched, self._baseline.settings.tolerance).fault(passed_over)

        parts: list[str | None] = [*tests] or [None]
        found = with_deep_stack(lambda: {part: locate(part) for part in parts})
        for side in sides:
            self._bench.forget(side)
        return {test: located for test, located in found.items() if located}

    def _run_until(self, verdict: DeviceVerdict, old: Side, new: Side) -> list[Trace]:
        """No step after the one that is known to differ is needed."""
        settings, divergence = self._baseline.settings, verdict.divergence
        if divergence and divergence.what != "variable" and not self._baseline.run().job.is_suite:
            settings = replace(settings, steps=max(divergence.step, 1))
        plain = self._bench.traces_of(self._baseline.side).get(verdict.device)
        if plain and not plain.is_unsupported:
            return self._bench.run([old, new], verdict.device, settings)
        on_cpu = self._bench.run([old], "cpu", settings)  # It stood in for the verdict too.
        return on_cpu + self._bench.run([new], verdict.device, settings)

    def _probed(self, side: Side) -> Probed:
        return with_deep_stack(lambda: Probed(self._sites, side.program))

    def _watched(self, side: Side, probed: Probed, values: bool = True, **settings: Any) -> Side:
        defaults = {"sites": len(self._sites.all), "values": values, "tests": [], "focus": [], "gradients": False}
        return replace(side, program=probed.program, changes=[], probes=defaults | settings)

    def _sites_at(self, probed: Probed, places: list[Place | None]) -> list[int]:
        statements = filter(None, map(probed.statement_at, places))
        return [site for _, statement in statements for site in self._sites.within(statement)]
