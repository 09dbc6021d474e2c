"""The verdict on two runs of a test suite, from the verdicts on its tests."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from torch_migrate.verify.model import Device, DeviceVerdict, Failure, Result
from torch_migrate.verify.trace import Trace

FAILURES_OF_BEFORE = 3  # They are listed only if no test could be compared.


def _counterparts(before: Trace, after: Trace) -> dict[str, str]:
    """By name. A parameter's id may change with its value, as from `Variable` to `Tensor`; those pair up in order."""
    old, new = set(before.parts), set(after.parts)
    renamed = defaultdict(list)
    for test in after.parts:
        if test not in old:
            renamed[test.partition("[")[0]].append(test)
    pairs = {}
    for test in before.parts:
        if test in new:
            pairs[test] = test
        elif others := renamed[test.partition("[")[0]]:
            pairs[test] = others.pop(0)
    return pairs


def _missing(device: Device, test: str, after: Trace) -> DeviceVerdict:
    """The verdict on a test that passes before, and that "after" ran to its end without."""
    errors = (event for event in after.events("uncollected") if test.startswith(event["node"].strip(".")))
    error = next(errors, None)
    failure = after.failure_of(error) if error else Failure("after", "has no such test")
    failures = [replace(failure, part=test)]
    if failure.message in after.limits.values():  # Its module ran out of memory while it was imported.
        return DeviceVerdict(device, Result.UNKNOWN, f"after {failure.message}", failures=failures)
    return DeviceVerdict(device, Result.DIFFERS, failures=failures)


def _why_not_compared(old: Trace, new: Trace | None, for_gpu: bool) -> str:
    if old.how == "skipped":
        return "skipped before"
    if old.out_of_gpu_memory or old.how in old.limits:
        return ""  # That is no fault of the test's, and the verdict must say so.
    if old.how == "not modelled":
        return "not modelled"
    if not old.complete:
        return "failing before, passing after" if new and new.complete else "failing before and after"
    if new and new.how == "skipped":
        return "skipped after"
    return "in need of a GPU" if new and new.needs_cuda and new.job.device == "cpu" and for_gpu else ""


@dataclass
class _Tally:
    verdicts: dict[str, DeviceVerdict] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # Tests, by the reason.

    def having(self, result: Result) -> list[str]:
        return [test for test, verdict in self.verdicts.items() if verdict.result is result]


def _is_repaired(before: Trace, after: Trace, tally: _Tally) -> bool:
    """Nothing could run before, through the code's own fault, and all of it passes now."""
    errors = [*before.events("uncollected"), *before.events("outcome"), before.end]
    endings = {event.get("how") for event in errors} - {"finished", "skipped"}
    now = {after.within(test).how for test in after.parts} - {"skipped"}
    passes = after.complete and not after.count("uncollected") and bool(now) and now <= {"finished", "stopped"}
    return not tally.verdicts and endings == {"error"} and passes


def _result(before: Trace, after: Trace, tally: _Tally, ending: tuple[Result, str]) -> tuple[Result, str]:
    if differing := tally.having(Result.DIFFERS):
        return Result.DIFFERS, f"{len(differing):,} of {len(tally.verdicts):,} tests"
    if _is_repaired(before, after, tally):
        return Result.REPAIRED, "no test passes before, and all pass after"
    passed_before = any(before.within(test).complete for test in before.parts)
    if not (before.complete and after.complete):
        if ending[0] is Result.DIFFERS and passed_before and after.end.get("part", "") is None:  # Outside any test.
            return ending
        return Result.UNKNOWN, ending[1] if ending[0] is Result.UNKNOWN else "the tests did not all run"
    if unknown := tally.having(Result.UNKNOWN):
        return Result.UNKNOWN, f"{unknown[0]}: {tally.verdicts[unknown[0]].reason}"
    if tally.verdicts:
        return ending
    if "in need of a GPU" in tally.left_out:
        return Result.NOT_RUN, "after needs a GPU"
    if not before.parts:
        return Result.UNKNOWN, "no test was collected"
    return Result.UNKNOWN, "no test could be compared" if passed_before else "no test passes before"


def _notes(before: Trace, after: Trace, tally: _Tally) -> list[str]:
    notes = []
    for reason, tests in tally.left_out.items():
        example = tests[0] + ", ..." * (len(tests) > 1)
        notes.append(f"{len(tests):,} of {len(before.parts):,} tests not compared ({reason}): {example}")
    if uncollected := [event["node"] for event in before.events("uncollected")]:
        notes.append(f"before cannot collect {', '.join(uncollected)}, so the tests there were not compared")
    if stopped := sum(before.within(test).how == "stopped" for test in tally.verdicts):
        notes.append(f"--steps stopped {stopped:,} of the tests before their end")
    return notes


def _failures(before: Trace, after: Trace, tally: _Tally) -> list[Failure]:
    failures = [failure for verdict in tally.verdicts.values() for failure in verdict.failures]
    if not tally.verdicts:
        events = [*before.events("uncollected"), *before.events("outcome")]
        failed = [event for event in events if event["how"] in ("error", "not modelled")]
        failures += map(before.failure_of, failed[:FAILURES_OF_BEFORE])
    return failures + [trace.failure for trace in (before, after) if trace.failure and trace.failure not in failures]


def judge(
    device: Device,
    before: Trace,
    after: Trace,
    judge_test: Callable[[str, Trace, Trace], DeviceVerdict],
    ending: tuple[Result, str],
    for_gpu: bool,
) -> DeviceVerdict:
    """`ending` is what the two runs would be called if they were scripts that agreed."""
    tally, counterparts = _Tally(), _counterparts(before, after)
    for test in before.parts:
        old, new = before.within(test), after.within(counterparts[test]) if test in counterparts else None
        if reason := _why_not_compared(old, new, for_gpu):
            tally.left_out[reason].append(test)
        elif new:
            tally.verdicts[test] = judge_test(test, old, new)
        elif after.complete and old.complete:
            tally.verdicts[test] = _missing(device, test, after)
    verdicts = list(tally.verdicts.values())
    result, reason = _result(before, after, tally, ending)
    agreements = {verdict.losses_agree for verdict in verdicts} - {None}
    compared = {counterparts.get(test) for test in tally.verdicts}
    return DeviceVerdict(
        device,
        result,
        reason,
        next((verdict.divergence for verdict in verdicts if verdict.result is result and verdict.divergence), None),
        _failures(before, after, tally),
        dict(sum((Counter(verdict.compared) for verdict in verdicts), Counter[str]())),
        [loss for verdict in verdicts for loss in verdict.losses_before],
        [loss for verdict in verdicts for loss in verdict.losses_after],
        _notes(before, after, tally),
        losses_agree=all(agreements) if agreements else None,
        differing_parts=tally.having(Result.DIFFERS),
        uncompared_parts=[test for test in after.parts if test not in compared],
    )
