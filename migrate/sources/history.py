"""By when a file's text existed, from Git.

A date belongs to a file's content, and not to its path. So a file that has been edited since has none, whether or not
the edit is saved or committed, and one that was only moved keeps its own. A shallow clone gives the date of the commit
at which it was cut, which is later than the truth and so still an upper bound.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
from datetime import date, datetime, timezone
from pathlib import Path

from torch_migrate.transforms.project import timeline

# Git takes about a second for this many. A file that was last changed before all of them has no date.
_MOST_COMMITS = 2000
_MOST_SECONDS = 30
_LOG = (
    *("git", "log", "--first-parent", "-m", "--root", "--raw", "--no-abbrev", "--no-renames", "--no-color"),
    *("--no-show-signature", "--format=%at %ct", f"--max-count={_MOST_COMMITS}"),
    f"--until={timeline.LAST_DAY}T00:00:00Z",
    *("HEAD", "--", "."),
)


class History:
    """`dates` holds the day on which each of Git's objects was first committed, by its name."""

    def __init__(self, dates: dict[str, date] | None = None) -> None:
        self.dates = dates or {}

    @classmethod
    def read(cls, root: Path) -> History:
        """Empty if Git is missing or fails."""
        for folder in (root, *root.parents):
            with contextlib.suppress(OSError):
                return cls(_dates(root, os.stat(folder / ".git").st_mtime_ns))
        return cls()

    def date_of(self, data: bytes) -> date | None:
        for stored in (data, data.replace(b"\r\n", b"\n")):  # Git may convert line ends as it checks a file out.
            name = hashlib.sha1(b"blob %d\0%b" % (len(stored), stored), usedforsecurity=False).hexdigest()
            if name in self.dates:
                return self.dates[name]
        return None


@functools.lru_cache(maxsize=8)
def _dates(root: Path, _stamp: int) -> dict[str, date]:
    """Kept until the repository changes, because an editor loads its project at each pause in the typing."""
    dates, day = {}, None
    for line in _log(root).splitlines():  # The newest commit comes first.
        if line[:1].isdigit():
            day = _day(line)
        elif line.startswith(":") and day:
            dates[line.split()[3]] = day
    return dates


def _day(times: str) -> date | None:
    """The later of the author's and the committer's, or None if the clock was wrong."""
    try:
        day = datetime.fromtimestamp(max(map(int, times.split())), timezone.utc).date()
    except (ValueError, OverflowError, OSError):
        return None
    return day if timeline.FIRST_DAY <= day < timeline.LAST_DAY else None


def _log(root: Path) -> str:
    import subprocess

    offline = os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}  # A partial clone would download.
    try:
        done = subprocess.run(
            _LOG, cwd=root, env=offline, stdin=subprocess.DEVNULL, capture_output=True, timeout=_MOST_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode("ascii", "replace")
