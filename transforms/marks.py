"""The comments that tell later runs what to leave alone in a migrated file."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from torch_migrate.transforms import lexing
from torch_migrate.transforms.model import Finding, Kind
from torch_migrate.transforms.project import idioms

RULE = "migrated-mark"
TOP_OF_FILE = (1, 0, 1, 0)
# The help of a finding whose edit is not made because its rule is held.
HELD_HELP = "only the migrated code suggests this, so check it: to take the edit, delete the `report-only` comment"

_HOLD = re.compile(r"#\s*torch-migrate:\s*report-only\[([^\]]*)\]")
# Python looks for a coding line on the first two lines, and the system for a shebang on the first.
_HEADING = re.compile(r"(?:[ \t]*(?:#.*)?\n)??[ \t]*#.*coding[:=].*\n|#!.*\n|")


@dataclass(frozen=True)
class Marks:
    """What one file needs, for the rules that would otherwise edit it again or report something new."""

    misled: frozenset[str] = frozenset()  # These rules leave it alone once it is read as today's torch.
    undeterred: frozenset[str] = frozenset()  # These do not.
    held: frozenset[str] = frozenset()  # Those of them that would edit it, and so may only report.

    def against(self, editing: frozenset[str], reporting: frozenset[str], may_date: bool) -> Marks:
        """The next thing to try, since these rules still have something to say.

        Dating the file comes first, and the date stays only if it stops some rule. At least every other step finds a
        further rule undeterred or holds one, so the steps come to an end.
        """
        rules = editing | reporting
        if may_date and not self.misled and rules - self.undeterred:
            return replace(self, misled=rules - self.undeterred)
        return Marks(self.misled - rules, self.undeterred | rules, self.held | editing)

    def comments(self) -> dict[str, str]:
        """Each with its reason."""
        comments = {}
        if self.misled:
            reason = f"a second run would take this file for old code ({_listed(self.misled)})"
            comments[idioms.MARK] = reason
        if self.held:
            comments[f"# torch-migrate: report-only[{_listed(self.held)}]"] = (
                "a second run would change this file again"
            )
        return comments


def _listed(rules: Iterable[str]) -> str:
    return ", ".join(sorted(rules))


def held_rules(text: str) -> set[str]:
    """The rules that may report on this file, but not edit it."""
    if "report-only" not in text:
        return set()
    holds = filter(None, map(_HOLD.match, lexing.comments(text)))
    return {name.strip() for hold in holds for name in hold[1].split(",")}


def headed(text: str, comments: Iterable[str]) -> str:
    """With these lines at the top, below the shebang and the coding line. A witness takes the place of a plain mark."""
    lines = "".join(f"{comment}\n" for comment in comments)
    if idioms.WITNESS in lines:
        text = text.replace(f"{idioms.MARK}\n", "", 1)
    return _HEADING.sub(lambda heading: heading[0] + lines, text, count=1)


def finding(comment: str, reason: str) -> Finding:
    return Finding(RULE, Kind.SAFE, *TOP_OF_FILE, reason, f"add `{comment}`", fixable=True, applied=True)
