"""A verdict as text for a terminal, and as JSON."""

from __future__ import annotations

import dataclasses
import enum
import json
import math
import re
from collections.abc import Sequence
from typing import Any

import click

from torch_migrate.verify.model import DeviceVerdict, Divergence, Place, Result, Verdict

DEVICES = {"cpu": "CPU", "cuda": "CUDA", "imitated": "GPU (imitated; CUDA not run)"}
COLOURS = {Result.EQUIVALENT: "green", Result.DIFFERS: "red", Result.REPAIRED: "cyan", Result.UNKNOWN: "yellow"}
FAILURES_SHOWN = 5
NAMED_IN_NOTE = 3  # A note is one line.
COUNTED = {
    "test": ("test", "tests"),
    "loss": ("loss", "losses"),
    "gradient": ("gradient", "gradients"),
    "parameter": ("parameter update", "parameter updates"),
    "output": ("printed line", "printed lines"),
    "result": ("displayed result", "displayed results"),
    "binding": ("variable after its cell", "variables after their cells"),
    "variable": ("final variable", "final variables"),
}
SUBJECTS = {
    "loss": "the value behind backward",
    "gradient": "the gradient of {}",
    "parameter": "parameter {} after the update",
    "output": "a printed line",
    "result": "the displayed result",
    "variable": "the final value of {}",
    "repeat": "a call of repeat",
}


def plain(text: str, width: int = 400) -> str:
    """The user's text, with nothing in it that a terminal would obey."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)  # Some of torch's own messages are coloured.
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)
    return text if len(text) <= width else text[:width] + "..."


def first_few(items: Sequence[object]) -> str:
    return ", ".join(map(str, items[:NAMED_IN_NOTE])) + ", ..." * (len(items) > NAMED_IN_NOTE)


def counted(verdict: DeviceVerdict) -> str:
    parts = []
    for what, (singular, plural) in COUNTED.items():
        if count := verdict.compared.get(what, 0):
            parts.append(f"{count:,} {singular if count == 1 else plural}")
    return ", ".join(parts)


def headline(divergence: Divergence) -> str:
    subject = " ".join(SUBJECTS[divergence.what].format(divergence.name).split())
    when = f"step {divergence.step}: " if divergence.step and divergence.what != "variable" else ""
    if divergence.part:
        when = f"{divergence.part}: {when}"
        subject = subject.replace("the final value of", "the value of")
    return f"{when}{subject}: {divergence.mismatch.reason}"


def largest_error(divergence: Divergence) -> str:
    mismatch = divergence.mismatch
    if mismatch.error is None:
        return ""
    return f"largest error {mismatch.error:.4g}" + (f" at {list(mismatch.index)}" if mismatch.index else "")


def _located(place: Place | None) -> str:
    return plain(f"{place}  {place.source}") if place else ""


def _device_lines(verdict: DeviceVerdict, repeated: bool) -> list[str]:
    detail = verdict.reason
    if not detail and verdict.result is Result.EQUIVALENT:
        detail = counted(verdict)
    result = click.style(verdict.result.value, fg=COLOURS.get(verdict.result), bold=True)
    lines = [f"{DEVICES[verdict.device]}: {result}" + (f" ({detail})" if detail else "")]
    if repeated:
        return [*lines, "  as on the CPU"]
    if found := verdict.divergence:
        lines.append(f"  {plain(headline(found))}")
        sides = (("before", found.before, found.mismatch.before), ("after", found.after, found.mismatch.after))
        for side, place, value in sides:
            rows = filter(None, (_located(place), plain(value)))
            lines += [f"    {'' if number else side:7} {row}" for number, row in enumerate(rows)]
        if error := largest_error(found):
            lines.append(f"    {error}")
    for failure in verdict.failures[:FAILURES_SHOWN]:
        part = f"{plain(failure.part)}: " if failure.part else ""
        lines.append(f"  {part}{failure.side} " + plain(failure.message, 800).replace("\n", "\n    "))
        if failure.place:
            lines.append(f"    {_located(failure.place)}")
    if len(verdict.differing_parts) > 1:
        more = len(verdict.differing_parts) - FAILURES_SHOWN
        parts = ", ".join(verdict.differing_parts[:FAILURES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
        lines.append(f"  differing: {plain(parts, 800)}")
    return lines + [f"  note: {plain(note)}" for note in verdict.notes]


def as_text(verdict: Verdict) -> str:
    """With colour codes, which `click.echo` removes where they are not wanted."""
    lines = [f"before: {plain(verdict.before)}", f"after:  {verdict.after}"]
    if verdict.devices:
        lines.append("")
    findings = [(device.divergence, device.failures) for device in verdict.devices]
    for number, device in enumerate(verdict.devices):
        repeated = number > 0 and any(findings[number]) and findings[number] == findings[0]
        lines += _device_lines(device, repeated)
    lines += ["", *(f"note: {plain(note)}" for note in verdict.notes)]
    lines += ["verdict: " + click.style(verdict.result.value, fg=COLOURS[verdict.result], bold=True)]
    return "\n".join(lines)


def _jsonable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _jsonable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_jsonable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # JSON has no NaN and no infinity.
    return value.value if isinstance(value, enum.Enum) else value


def as_data(verdict: Verdict) -> dict[str, Any]:
    return {name: _jsonable(value) for name, value in dataclasses.asdict(verdict).items()}


def as_json(verdict: Verdict) -> str:
    return json.dumps(as_data(verdict), indent=2, allow_nan=False)
