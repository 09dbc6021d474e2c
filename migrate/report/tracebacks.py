"""Read a pasted traceback, from Python or IPython: which rules cure it, and where the user's own code was."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import click

if TYPE_CHECKING:
    from torch_migrate.transforms.ruleset.rule import Rule

_PYTHON_FRAME = re.compile(r'File "(?P<path>[^"]+)", line (?P<line>\d+)')
_IPYTHON_FRAME = re.compile(
    r"(?:File )?(?P<path>\S.*?\.py)(?::\d+|(?= in ))|(?P<cell>Cell In ?\[\d*\]|<ipython-input-[^>]*>|Input In \[\d*\])"
)
_ARROW = re.compile(r"-*> *(?P<line>\d+) (?P<code>.*)")
_WARNING = re.compile(r"(?P<path>\S.*?):(?P<line>\d+): \w*Warning: ")
_START = re.compile(rf"^(?:.*Traceback \(most recent call last\)|{_WARNING.pattern})", re.MULTILINE)
_LIBRARY = re.compile(r"[/\\](?:site|dist)-packages[/\\]|[/\\]lib[/\\]python[\d.]*[/\\]|^<frozen|[/\\]torch[/\\]")
_MAX_LINES, _MAX_LINE = 2000, 2000  # A whole training log may be piped in.


class Frame(NamedTuple):
    path: str
    line: int
    code: str


def clean(text: str) -> str:
    lines = text.splitlines()[-_MAX_LINES:]
    return "\n".join(click.unstyle(line[:_MAX_LINE]) for line in lines)


def split(text: str) -> list[str]:
    """Each traceback and each warning, with whatever follows it."""
    starts = sorted({0, *(match.start() for match in _START.finditer(text))})
    return [text[start:end] for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]


def causes(text: str, rules: Iterable[Rule]) -> list[tuple[Rule, str]]:
    """The rules that know a message in `text`, each with that line. The latest message comes first."""
    found = []
    for rule in rules:
        patterns = (*rule.errors, *rule.errors_by_hand)
        matches = [match for pattern in patterns for match in re.finditer(pattern, text, re.MULTILINE)]
        if best := max(matches, key=lambda match: match.end(), default=None):
            number = text.count("\n", 0, max(best.start(), best.end() - 1))
            found.append((number, len(best[0]), rule, text.split("\n")[number].strip()))
    return [(rule, line) for *_, rule, line in sorted(found, key=lambda item: item[:2], reverse=True)]


def user_frames(text: str) -> list[Frame]:
    """Innermost first. If every frame is in an installed package, those that are not torch's."""
    frames, path = [], None
    lines = [line.strip() for line in text.split("\n")]
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if match := _PYTHON_FRAME.search(line):
            is_code = not re.match(r'File "|[\w.]+(?:Error|Exception)\b', following)
            frames.append(Frame(match["path"], int(match["line"]), following if is_code else ""))
        elif match := _WARNING.match(line):
            frames.append(Frame(match["path"], int(match["line"]), ""))
        elif path and (match := _ARROW.match(line)):
            frames.append(Frame(path, int(match["line"]), match["code"].strip()))
        elif not line[:1].isdigit() and (match := _IPYTHON_FRAME.match(line)):
            path = match["path"] or match["cell"]
    frames.reverse()
    own = [frame for frame in frames if not _LIBRARY.search(frame.path)]
    return own or [frame for frame in frames if not re.search(r"[/\\]torch[/\\]|^<frozen", frame.path)]


def installed_package(text: str) -> str | None:
    """The installed package, other than torch, whose code made the last call into torch or raised."""
    names = re.findall(r"(?:site|dist)-packages[/\\](\w+)", text)
    return next((name for name in reversed(names) if name not in ("torch", "numpy")), None)
