"""Patterns in the form of .gitignore, which both the settings and the search for files use.

pathspec is imported only when there is a pattern, so that starting is quick.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

Matcher = Callable[[str], bool | None]  # True: matched. False: matched by a `!` pattern. None: no pattern applies.


def matcher(patterns: Iterable[str]) -> Matcher:
    """Match paths against lines of a .gitignore. Git passes over a line that is malformed, and so does this."""
    from pathspec import GitIgnoreSpec

    lines = list(patterns)
    try:
        spec = GitIgnoreSpec.from_lines(lines)
    except Exception:
        spec = GitIgnoreSpec.from_lines(filter(is_pattern, lines))
    return lambda path: spec.check_file(path).include


def is_pattern(line: str) -> bool:
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except Exception:  # pathspec's own error, or that of `re`.
        return False
    return True
