"""Decide what runs on which device."""

from __future__ import annotations

from dataclasses import replace

from torch_migrate.verify import drift
from torch_migrate.verify.bench import Bench, Side
from torch_migrate.verify.judge import Again, judge
from torch_migrate.verify.model import Device, DeviceVerdict, Result, Settings
from torch_migrate.verify.trace import Trace


def _again(bench: Bench, old: Side, device: Device, settings: Settings) -> Again:
    return lambda: bench.run([replace(old)], device, settings)[0]


def _on_gpu(bench: Bench, old: Side, new: Side, settings: Settings, on_cpu: Trace | None) -> DeviceVerdict:
    """Where "before" cannot run on this device, its run on the CPU stands in."""
    device: Device = "cuda" if new.server.cuda else "imitated"
    able = old.server.cuda if device == "cuda" else old.server.modern
    *ran, after = bench.run([old, new] if able else [new], device, settings)
    if ran and not ran[0].is_unsupported:
        verdict = judge(device, ran[0], after, settings.tolerance, _again(bench, old, device, settings))
        if verdict.result is Result.REPAIRED and on_cpu and on_cpu.complete:
            held = judge(device, on_cpu, after, settings.tolerance).result is Result.EQUIVALENT
            note = f"after {'gives' if held else 'does not give'} the numbers that before gives on the CPU"
            verdict = replace(verdict, notes=[*verdict.notes, note])
        return drift.excused(verdict, bench, old, ran[0], after, settings)
    verdict = judge(device, on_cpu or bench.run([old], "cpu", settings)[0], after, settings.tolerance)
    if verdict.result is Result.DIFFERS and not verdict.reason:
        verdict = replace(verdict, result=Result.UNKNOWN, reason="the difference may come from the device")
    return replace(verdict, notes=[*verdict.notes, "before cannot run on this device, so its CPU run stood in"])


def verify_on_devices(bench: Bench, old: Side, new: Side, settings: Settings) -> list[DeviceVerdict]:
    if settings.device == "cuda":
        return [_on_gpu(bench, old, new, settings, None)]
    before, after = bench.run([old, new], "cpu", settings)
    written_for_gpu = old.program.mentions(b"cuda")
    if after.needs_cuda and written_for_gpu and after.failure:
        cpu = DeviceVerdict("cpu", Result.NOT_RUN, "after needs a GPU", failures=[after.failure])
    else:
        cpu = judge("cpu", before, after, settings.tolerance, _again(bench, old, "cpu", settings), written_for_gpu)
        cpu = drift.excused(cpu, bench, old, before, after, settings)
    if settings.device == "cpu":
        return [cpu]
    if not (before.complete or before.crashed or before.how == "not modelled") or not (after.complete or after.crashed):
        skipped = "the run on the CPU was cut short"
    elif not (written_for_gpu or after.needs_cuda or after.count("asked for a gpu")):
        skipped = "the code never asks for a GPU"
    elif not (new.server.cuda or new.server.modern):
        skipped = "the imitation needs torch 2.6 and Python 3.10"
    else:
        return [cpu, _on_gpu(bench, old, new, settings, before)]
    return [cpu, DeviceVerdict("cuda" if new.server.cuda else "imitated", Result.NOT_RUN, skipped)]
