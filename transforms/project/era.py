"""Which releases of torch a file could have been written for. docs/eras.md gives the same steps as a table."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from datetime import timedelta

from torch_migrate.transforms.model import AFTER_LEGACY, LEGACY, MODERN, TODAY, Era, Pin, Release, spelled
from torch_migrate.transforms.project import timeline
from torch_migrate.transforms.project.circle import PLAINLY_CURRENT, Circle, Member

# Code with no old habits is taken to be for a release that was the newest at most this long before its last commit.
_LONGEST_LAG = timedelta(days=548)  # 18 months.


def nearest_pin(path: str, pins: Iterable[Pin]) -> Pin | None:
    """The deepest of those in or above the file's folder."""
    above = [pin for pin in pins if path.startswith(posixpath.join(posixpath.dirname(pin.path), ""))]
    return max(above, key=lambda pin: pin.path.count("/"), default=None)


def decide(file: Member, stated: Release | None, pin: Pin | None) -> Era:
    """`stated` is the user's `--from`. Other files are read only if the file's own evidence leaves a doubt."""
    if file.mark:
        return Era(MODERN, "it is marked as migrated", is_presumed=True)
    if stated:
        return Era(stated, "--from, or `from` in the configuration")
    if file.circle.is_large_and_current and not _may_be_older(file, pin):  # Its own idioms could only agree.
        return _later(file, pin, f"it is joined to much code that needs torch {spelled(file.circle.newest)}")
    own = file.idioms
    if own.new and not own.any_old:
        return _later(file, pin, f"it uses `{own.new}`, which 0.3 lacks")
    if own.only_old and not own.new:
        return _by_dead_idiom(file, pin)
    if pin and pin.release >= AFTER_LEGACY:
        return _later(file, pin, _asks(pin))
    if pin and pin.latest < AFTER_LEGACY:
        return _by_legacy_pin(file, pin)
    return _by_other_files(file, pin)


def _may_be_older(file: Member, pin: Pin | None) -> bool:
    return file.may_be_old or (pin is not None and pin.latest < PLAINLY_CURRENT)


def _by_dead_idiom(file: Member, pin: Pin | None) -> Era:
    """A leftover in a module that later code runs on does not make the rest of that module old."""
    idiom, circle = file.idioms.only_old, file.circle
    is_pinned = pin is not None and pin.latest < AFTER_LEGACY
    if not is_pinned and not circle.witness and (user := circle.later_user(file)) and circle.is_mostly_later:
        return _undated(file, pin, f"it uses `{idiom}`, but {user.path} imports it and {_shows_later(user)}")
    return Era(LEGACY, f"it uses `{idiom}` and nothing that 0.3 lacks")


def _by_legacy_pin(file: Member, pin: Pin) -> Era:
    """Pins outlive ports, so one does not decide for a file that only later code uses."""
    circle = file.circle
    if not circle.witness and not circle.has_old_idioms and (user := circle.later_user(file)):
        return _undated(file, None, f"{_asks(pin)}, but {user.path} imports it and {_shows_later(user)}")
    return Era(pin.release, _asks(pin), latest=pin.latest)


def _by_other_files(file: Member, pin: Pin | None) -> Era:
    own, circle = file.idioms, file.circle
    if circle.witness:
        return Era(LEGACY, f"{circle.witness.path} is marked as migrated from 0.3")
    if circle.last_commit and circle.latest == LEGACY and not circle.is_mostly_later:
        return Era(LEGACY, f"it was last committed by {circle.last_commit}, before 0.4 came out")
    if own.old and not own.new and not own.maybe_new and not circle.runs_with_later(file):
        return Era(LEGACY, f"it uses `{own.old}` and nothing that 0.3 lacks")
    where = "that it is joined to by imports"
    if circle.is_silent:
        circle, where = file.neighbours, "around it"
    if circle.is_silent and not file.circle.uses_torch:
        return _without_torch(file)
    if circle.witness:
        return Era(LEGACY, f"{circle.witness.path} is marked as migrated from 0.3")
    if circle.is_mostly_old:
        return Era(LEGACY, f"most of the files {where} show 0.3, such as {circle.old[0].path}")
    if own.new:
        return _later(file, pin, f"it uses both `{own.any_old}` and `{own.new}`")
    return _by_later_files(file, pin, circle, where)


def _without_torch(file: Member) -> Era:
    """Such code could never show a release of torch. Its age matters only for NumPy and pandas."""
    if file.everything.witness or file.nearest_torch.is_mostly_old:
        return Era(LEGACY, "it does not use torch, and the nearest code that does shows 0.3")
    return Era(MODERN, "no pin or idiom shows its age; pass --from 0.3 if it is that old", is_presumed=True)


def _by_later_files(file: Member, pin: Pin | None, circle: Circle, where: str) -> Era:
    later = file.circle.later_user(file) or circle.first_later
    if later is None and circle.unused_import and not file.everything.first_later:
        return Era(LEGACY, f"{circle.unused_import.path} imports `Variable`, and no file uses what 0.3 lacks")
    if later is None:
        faint = file.idioms.faint
        return _undated(file, pin, f"only `{faint}` hints at its age" if faint else "no pin or idiom shows its age")
    is_proved = later.mark or later.idioms.new or circle.newest >= AFTER_LEGACY
    if circle.is_mostly_later and (is_proved or not circle.has_old_idioms):
        subject = "it" if later is file else later.path
        return _later(file, pin, f"{subject} {_shows_later(later)}")
    if later is file and file.idioms.old:
        return _undated(file, pin, f"it uses `{file.idioms.old}`, and `.item()` of what may be a tensor")
    return _undated(file, pin, f"the files {where} show both 0.3 and later releases")


def _undated(file: Member, pin: Pin | None, reason: str) -> Era:
    """It may be 0.3 code, or later. It is treated as later, since 0.3's defaults would damage that."""
    latest = min(file.circle.latest, pin.latest if pin else TODAY)
    release = max(AFTER_LEGACY, min(latest, MODERN))
    evidence = f"{reason}; pass --from 0.3 if it is that old"
    return Era(release, evidence, earliest=LEGACY, latest=max(latest, release))


def _later(file: Member, pin: Pin | None, reason: str) -> Era:
    """It is for 0.4 or later. Unless something suggests an older release, that means today's."""
    circle = file.circle
    if pin and pin.release >= MODERN:
        return Era(pin.release, _asks(pin), latest=pin.latest)
    if pin and (pin.latest < AFTER_LEGACY or pin.latest < circle.newest):
        pin = None  # The code has outgrown it.
    if pin and pin.release >= AFTER_LEGACY and pin.latest < TODAY:
        return Era(pin.release, _asks(pin), latest=pin.latest)
    floor = pin.release if pin and pin.release >= AFTER_LEGACY else None
    if not (pin or file.committed) and (circle.is_plainly_current or not circle.has_old_idioms):
        return Era(MODERN, reason, latest=TODAY, is_presumed=True)

    proved = max(AFTER_LEGACY, circle.newest, floor or AFTER_LEGACY)
    latest = max(proved, min(circle.latest, pin.latest if pin else TODAY))
    earliest = proved
    if file.committed and not circle.has_old_idioms and not floor:
        earliest = max(proved, timeline.newest_on(file.committed - _LONGEST_LAG))
    if circle.latest < TODAY:
        reason += f"; it was last committed by {circle.last_commit}"
    release = min(latest, MODERN)
    if proved == floor or (file.idioms.any_old and not circle.is_plainly_current):
        release = proved
    return Era(release, reason, earliest=min(earliest, release), latest=latest)


def _asks(pin: Pin) -> str:
    more = " or later" if pin.latest == TODAY else ""
    return f"{pin.path}:{pin.line} asks for torch {spelled(pin.release)}{more}"


def _shows_later(file: Member) -> str:
    if file.mark:
        return "is marked as migrated"
    return f"uses `{file.idioms.new or file.idioms.maybe_new}`"
