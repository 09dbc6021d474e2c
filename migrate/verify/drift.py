"""Tell a fault of the migration from rounding errors that training has grown.

Two releases of one optimizer round differently, and training can make that any size. The measure is "before" itself,
run once more with the last bits of its parameters changed after each step.
"""

from __future__ import annotations

from dataclasses import replace

from torch_migrate.verify.bench import Bench, Side
from torch_migrate.verify.compare import compare
from torch_migrate.verify.model import DeviceVerdict, Result, Settings, Tolerance
from torch_migrate.verify.trace import Trace

MARGIN = 10  # The two errors grow from different roundings, so only their order of magnitude can be compared.
EVENTS = {
    "loss": ("backward",),
    "gradient": ("gradients",),
    "parameter": ("update",),
    "output": ("print",),
    "result": ("result",),
    "variable": ("bound", "variable"),
}


def excused(
    verdict: DeviceVerdict, bench: Bench, old: Side, before: Trace, after: Trace, settings: Settings
) -> DeviceVerdict:
    """The verdict, or "could not tell" if rounding explains it. Tolerances that the user chose are not argued with."""
    found = verdict.divergence
    if verdict.result is not Result.DIFFERS or verdict.reason or before.job.is_suite or not before.count("update"):
        return verdict
    if not found or found.step < 2 or found.mismatch.error is None or settings.tolerance != Tolerance():
        return verdict
    if before.complete and after.crashed:
        return verdict
    inexact = compare(before, after, Tolerance(0, 0)).divergence
    if not inexact or inexact.step >= found.step:  # Until then, they agreed to the last bit.
        return verdict
    control = replace(old, is_nudged=True)
    (nudged,) = bench.run([control], verdict.device, replace(settings, steps=found.step))
    views = [trace.at(found.step, EVENTS[found.what]) for trace in (before, nudged)]
    as_large = Tolerance(0, found.mismatch.error / MARGIN)
    is_explained = all(compare(views[0], views[1], limit).divergence for limit in (settings.tolerance, as_large))
    bench.forget(control)
    if not is_explained:
        return verdict
    reason = f"training grows rounding errors to this size, in before alone too; try --steps {found.step - 1}"
    return replace(verdict, result=Result.UNKNOWN, reason=reason, differing_parts=[])
