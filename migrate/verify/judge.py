"""Turn the runs on one device into a verdict, and the verdicts of all devices into one."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from torch_migrate.verify.compare import Comparison, compare, losses
from torch_migrate.verify.model import Device, DeviceVerdict, Divergence, Mismatch, Result, Tolerance
from torch_migrate.verify.trace import Trace

NO_CUDA = re.compile(
    r"not compiled with CUDA|No CUDA GPUs|no NVIDIA driver|no CUDA-capable|without ATen_cuda|'CUDA' backend"
    r"|no attribute '_cuda_|dummy base class|type torch\.cuda\.\w+ not available|on a CUDA device but"
    r"|not linked with support for cuda|CUDA driver version is insufficient|requires CUDA support"
)
MISPLACED = re.compile(r"to be on the same device|device type tensor to numpy|should be the same|indices should be")


def needs_cuda(trace: Trace) -> bool:
    return trace.how == "error" and bool(NO_CUDA.search(trace.end["message"]))


def _misplaced(trace: Trace) -> bool:
    return trace.job.device != "cpu" and trace.how == "error" and bool(MISPLACED.search(trace.end["message"]))


def _empty_repeat(before: Trace, after: Trace, verdict: DeviceVerdict) -> DeviceVerdict:
    """Today's torch is silent about a repeat count of 0, so even two runs that agree may both be wrong."""
    old = next(before.events("empty repeat"), None) if before.complete else None
    for event in after.events("empty repeat"):
        place, counts = after.place_of(event), tuple(event["counts"])
        reason = f"repeat{counts} has a count of 0, which used to raise; it now gives an empty tensor and no gradient"
        if old and not event["trained"]:
            verdict = replace(verdict, notes=[*verdict.notes, f"{place}: {reason}"])
        elif not old or verdict.result is Result.EQUIVALENT:
            where = before.place_of(old or before.end)
            found = Divergence("repeat", event["step"], "", Mismatch(reason), where, place)
            result = Result.UNKNOWN if old else Result.DIFFERS
            return replace(verdict, result=result, reason="a repeat count reached 0", divergence=found)
    return verdict


def _by_ending(before: Trace, after: Trace, compared: bool) -> tuple[Result, str]:
    """The verdict on two runs that agree as far as both went."""
    if after.job.device == "imitated" and needs_cuda(after):
        return Result.UNKNOWN, "after uses a part of CUDA that is not imitated; try --device cpu"
    if _misplaced(after):
        return Result.DIFFERS, "after mixes devices" + ", as before did" * _misplaced(before)
    if before.complete and after.complete:
        if before.count("used the gpu") and not after.count("used the gpu"):
            return Result.DIFFERS, "before computes on the GPU, and after leaves it idle"
        if before.count("forked backward") or after.count("forked backward"):
            return Result.UNKNOWN, "it trains in a child process, which is not recorded"
        if not compared:
            return Result.UNKNOWN, "nothing was compared: no output, no backward call and no variable in common"
        return Result.EQUIVALENT, ""
    if before.complete and after.crashed:
        return Result.DIFFERS, "before runs and after crashes"
    if before.crashed and after.complete:
        return Result.REPAIRED, "before crashes and after runs"
    if before.crashed and after.crashed:
        return Result.UNKNOWN, "both sides crash"
    unfinished = [trace.job.side for trace in (before, after) if not trace.complete]
    return Result.UNKNOWN, "neither side finished" if len(unfinished) == 2 else f"{unfinished[0]} did not finish"


def _losses_agree(comparison: Comparison) -> bool | None:
    if comparison.loss_divergence:
        return False
    return True if comparison.compared.get("loss") else None


def _of_losses(comparison: Comparison) -> list[str]:
    """A difference in a printed line or a variable leaves open whether training went as before."""
    if not comparison.divergence or comparison.divergence.what in ("loss", "gradient", "parameter"):
        return []
    if comparison.loss_divergence:
        return [f"the losses differ too, from step {comparison.loss_divergence.step}"]
    count = comparison.compared.get("loss", 0)
    return [f"the losses agree ({count:,} compared)"] if count else []


def judge(
    device: Device, before: Trace, after: Trace, tolerance: Tolerance, again: Callable[[], Trace] | None = None
) -> DeviceVerdict:
    """`again` runs "before" once more. It is called on a divergence, to see whether the program agrees with itself."""
    comparison = compare(before, after, tolerance)
    result, reason = _by_ending(before, after, bool(comparison.compared))
    if comparison.divergence:
        result, reason = Result.DIFFERS, ""
        if again and (own := compare(before, again(), tolerance)).divergence and own.order <= comparison.order:
            result, reason = Result.UNKNOWN, "two runs of before differ from each other here: seed it, or fix its input"
    notes = _of_losses(comparison)
    if before.how == after.how == "stopped":
        notes.append(f"stopped after step {before.count('backward')}; final variables were not compared")
    failures = [trace.failure for trace in (before, after) if trace.failure]
    verdict = DeviceVerdict(
        device,
        result,
        reason,
        comparison.divergence,
        failures,
        comparison.compared,
        losses(before),
        losses(after),
        notes,
        _losses_agree(comparison),
    )
    return _empty_repeat(before, after, verdict)


def overall(verdicts: list[DeviceVerdict]) -> Result:
    """A crash that is cured on one device does not take away from numbers that held on another."""
    results = {verdict.result for verdict in verdicts}
    ranked = (Result.DIFFERS, Result.UNKNOWN, Result.EQUIVALENT, Result.REPAIRED)
    return next((result for result in ranked if result in results), Result.UNKNOWN)
