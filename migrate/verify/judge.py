"""Turn the runs on one device into a verdict, and the verdicts of all devices into one."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from dataclasses import replace

from torch_migrate.verify import suites, text
from torch_migrate.verify.compare import Comparison, compare, losses
from torch_migrate.verify.model import Device, DeviceVerdict, Divergence, Mismatch, Result, Tolerance
from torch_migrate.verify.trace import Trace

Again = Callable[[], Trace] | None

MISPLACED = re.compile(r"to be on the same device|device type tensor to numpy|should be the same|indices should be")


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
            found = Divergence("repeat", event["step"], "", Mismatch(reason), where, place, event["part"])
            result = Result.UNKNOWN if old else Result.DIFFERS
            return replace(verdict, result=result, reason="a repeat count reached 0", divergence=found)
    return verdict


def _by_ending(before: Trace, after: Trace, compared: bool) -> tuple[Result, str]:
    """The verdict on two runs that agree as far as both went."""
    if after.job.device == "imitated" and after.needs_cuda:
        return Result.UNKNOWN, "after uses a part of CUDA that is not imitated; try --device cpu"
    if _misplaced(after):
        return Result.DIFFERS, "after mixes devices" + ", as before did" * _misplaced(before)
    if before.complete and after.complete:
        if before.whole is before and before.count("used the gpu") and not after.count("used the gpu"):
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


def _notes(before: Trace, after: Trace) -> list[str]:
    notes = []
    if before.how == after.how == "stopped":
        notes.append(f"stopped after step {before.count('backward')}; final variables were not compared")
    if places := list(dict.fromkeys(str(after.place_of(event)) for event in after.events("not run"))):
        notes.append(f"shell lines and magics were not run: {text.first_few(places)}")
    return notes


def _differing_parts(verdict: DeviceVerdict, comparison: Comparison) -> list[str]:
    if verdict.result is not Result.DIFFERS:
        return []
    parts = [*comparison.differing_parts, verdict.divergence.part if verdict.divergence else None]
    parts += [failure.part for failure in verdict.failures if len(verdict.failures) == 1 and failure.side == "after"]
    return [part for part in dict.fromkeys(parts) if part]


def _judge_run(device: Device, before: Trace, after: Trace, tolerance: Tolerance, again: Again) -> DeviceVerdict:
    """Of a script, a notebook or one test."""
    comparison = compare(before, after, tolerance)
    compared = {**comparison.compared, "test": 1} if before.job.is_suite else comparison.compared
    result, reason = _by_ending(before, after, bool(compared))
    if comparison.divergence:
        result, reason = Result.DIFFERS, ""
    starved = [trace.job.side for trace in (before, after) if trace.out_of_gpu_memory]
    if starved and result is not Result.EQUIVALENT:
        result, reason = Result.UNKNOWN, f"{' and '.join(starved)} ran out of GPU memory; try smaller batches"
    elif comparison.divergence and again:
        own = compare(before, again(), tolerance)
        if own.divergence and own.order <= comparison.order:
            result, reason = Result.UNKNOWN, "two runs of before differ from each other here: seed it, or fix its input"
    verdict = DeviceVerdict(
        device,
        result,
        reason,
        comparison.divergence,
        [trace.failure for trace in (before, after) if trace.failure],
        compared,
        losses(before),
        losses(after),
        _of_losses(comparison) + _notes(before, after),
        _losses_agree(comparison),
    )
    if not starved:
        verdict = _empty_repeat(before, after, verdict)
    return replace(verdict, differing_parts=_differing_parts(verdict, comparison))


def judge(
    device: Device, before: Trace, after: Trace, tolerance: Tolerance, again: Again = None, for_gpu: bool = False
) -> DeviceVerdict:
    """`again` runs "before" once more. It is called on a divergence, to see whether the program agrees with itself.

    `for_gpu` says that the old code was written for one, so that a test which now needs one has not got worse.
    """
    if not before.job.is_suite:
        return _judge_run(device, before, after, tolerance, again)
    rerun = functools.cache(again) if again else None

    def judge_test(test: str, old: Trace, new: Trace) -> DeviceVerdict:
        return _judge_run(device, old, new, tolerance, (lambda: rerun().within(test)) if rerun else None)

    return suites.judge(device, before, after, judge_test, _by_ending(before, after, True), for_gpu)


def overall(verdicts: list[DeviceVerdict]) -> Result:
    """A crash that is cured on one device does not take away from numbers that held on another."""
    results = {verdict.result for verdict in verdicts}
    ranked = (Result.DIFFERS, Result.UNKNOWN, Result.EQUIVALENT, Result.REPAIRED)
    return next((result for result in ranked if result in results), Result.UNKNOWN)
