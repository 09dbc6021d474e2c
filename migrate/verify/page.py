"""A verdict as one HTML page, with no script and nothing fetched. All of the user's text passes through `_text`."""

from __future__ import annotations

import html
import math
import re
from collections.abc import Callable, Iterator
from importlib import resources
from string import Template

from torch_migrate.verify import text
from torch_migrate.verify.model import DeviceVerdict, Divergence, Place, Result, Verdict

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 860, 280, 70, 16, 14, 40
POINTS = 2000


def _text(words: str, width: int = 2000) -> str:
    return html.escape(text.plain(words, width))


def _badge(result: Result) -> str:
    return f'<span class="badge {result.name.lower()}">{result.value}</span>'


def _place(place: Place | None) -> str:
    return f'<span class="dim">{_text(str(place))}</span><br><code>{_text(place.source)}</code>' if place else ""


def _divergence(found: Divergence) -> str:
    sides = (("before", found.before, found.mismatch.before), ("after", found.after, found.mismatch.after))
    rows = "".join(
        f"<tr><th>{side}</th><td>{_place(place)}</td><td><code>{_text(value)}</code></td></tr>"
        for side, place, value in sides
    )
    return (
        f"<h3>First divergence</h3><p>{_text(text.headline(found))}</p><table>{rows}</table>"
        f"<p>{text.largest_error(found)}</p>"
    )


def _curve(side: str, losses: list[float], x: Callable[[int], float], y: Callable[[float], float]) -> str:
    """It breaks where the loss is not finite."""
    moves, pen = [], "M"
    for index in range(0, len(losses), len(losses) // POINTS + 1):
        if math.isfinite(losses[index]):
            moves.append(f"{pen}{x(index + 1):.1f} {y(losses[index]):.1f}" + ("h0.1" if pen == "M" else ""))
        pen = "L" if math.isfinite(losses[index]) else "M"
    return f'<path class="{side}" d="{" ".join(moves)}"/>'


def _chart(verdict: DeviceVerdict) -> str:
    finite = [loss for loss in verdict.losses_before + verdict.losses_after if math.isfinite(loss)]
    if not finite:
        return ""
    steps = max(len(verdict.losses_before), len(verdict.losses_after))
    low, high = min(finite), max(finite)
    if low == high:
        low, high = low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10

    def x(step: int) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * ((step - 1) / (steps - 1) if steps > 1 else 0.5)

    def y(loss: float) -> float:
        return TOP + (HEIGHT - TOP - BOTTOM) * (high - loss) / (high - low)

    parts = []
    for loss in (low + (high - low) * n / 4 for n in range(5)):
        parts.append(f'<line x1="{LEFT}" x2="{WIDTH - RIGHT}" y1="{y(loss):.1f}" y2="{y(loss):.1f}"/>')
        parts.append(f'<text x="{LEFT - 8}" y="{y(loss) + 4:.1f}" text-anchor="end">{loss:.4g}</text>')
    for step in range(1, steps + 1, steps // 10 + 1):
        parts.append(f'<text x="{x(step):.1f}" y="{HEIGHT - BOTTOM + 18}" text-anchor="middle">{step}</text>')
    parts.append(f'<text x="{(WIDTH + LEFT - RIGHT) / 2}" y="{HEIGHT - 4}" text-anchor="middle">step</text>')
    legend = '<span class="key before"></span>before <span class="key after"></span>after'
    if verdict.divergence and verdict.divergence.step:
        at = x(verdict.divergence.step)
        parts.append(f'<line class="first" x1="{at:.1f}" x2="{at:.1f}" y1="{TOP}" y2="{HEIGHT - BOTTOM}"/>')
        legend += ' <span class="key first"></span>first divergence'
    parts += [_curve("before", verdict.losses_before, x, y), _curve("after", verdict.losses_after, x, y)]
    picture = f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="Loss by step">{"".join(parts)}</svg>'
    return f'<h3>Loss</h3><p class="dim">{legend}</p>{picture}'


def _device(verdict: DeviceVerdict) -> str:
    parts = [f"<h2>{text.DEVICES[verdict.device]} {_badge(verdict.result)}</h2>"]
    parts += [f"<p>{_text(words)}</p>" for words in (verdict.reason, *verdict.notes) if words]
    if verdict.compared and not verdict.divergence:
        parts.append(f'<p class="dim">Compared: {text.counted(verdict)}</p>')
    if verdict.divergence:
        parts.append(_divergence(verdict.divergence))
    for failure in verdict.failures:
        parts.append(f"<pre>{failure.side} {_text(failure.message)}</pre><p>{_place(failure.place)}</p>")
    return f"<section>{''.join(parts)}{_chart(verdict)}</section>"


def _marks(verdict: Verdict) -> dict[tuple[str, int], str]:
    """For each edit, by the name of its file or cell in the diff, and its line."""
    ran = "verified" if verdict.result is Result.EQUIVALENT else "ran"
    marks = {}
    for edit in verdict.edits:
        section = "after/" + str(edit.place).rpartition(":")[0]
        marks[section, edit.place.line] = ran if edit.reached else "not reached"
    return marks


def _marked(diff: str, marks: dict[tuple[str, int], str]) -> Iterator[tuple[str, str]]:
    """Each line of the diff, with its mark if it has one. That stands at the new line, or else at the removed one."""
    lines = diff.rstrip("\n").split("\n")
    section, number = "", 0
    for line, following in zip(lines, [*lines[1:], " "], strict=True):
        ends_removal = line.startswith("-") and following.startswith((" ", "@@", "--- before/"))
        mark = ""
        if line.startswith("+++ after/"):
            section = line.removeprefix("+++ ")
        elif hunk := re.match(r"@@ -\S+ \+(\d+)(,0)?", line):
            number = int(hunk[1]) + bool(hunk[2])
        elif line.startswith("+") or ends_removal:
            mark = marks.get((section, number), "")
        number += line.startswith((" ", "+"))
        yield line, mark


def _diff(verdict: Verdict) -> str:
    if not verdict.diff:
        return "<p>The two sides have the same code.</p>"
    kinds = {"--- before/": "file", "+++ after/": "file", "@@": "dim", "+": "added", "-": "removed", "": "same"}
    rows = []
    for line, mark in _marked(verdict.diff, _marks(verdict)):
        kind = next(kind for sign, kind in kinds.items() if line.startswith(sign))
        label = f'<b class="mark {mark.replace(" ", "-")}">{mark}</b>' if mark else ""
        rows.append(f'<span class="{kind}">{label}{_text(line)}</span>')
    return f'<pre class="diff">{"".join(rows)}</pre>'


def as_html(verdict: Verdict) -> str:
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return Template(template).substitute(
        result=verdict.result.value,
        badge=_badge(verdict.result),
        before=_text(verdict.before),
        after=_text(verdict.after),
        notes="".join(f"<p>{_text(note)}</p>" for note in verdict.notes),
        devices="".join(map(_device, verdict.devices)),
        diff=_diff(verdict),
    )
