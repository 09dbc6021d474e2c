"""What became of the trial of one edit."""

from __future__ import annotations

import enum
from dataclasses import dataclass

TRIALS, VERDICTS = "trials.pickle", "verdicts.jsonl"  # In the folder of a job.
SECONDS_EACH = 5  # Of processor time, for one trial.


class Status(str, enum.Enum):
    VERIFIED = "verified"
    DIFFERS = "differing"
    NOT_EXERCISED = "not exercised"


@dataclass(frozen=True)
class EditVerdict:
    status: Status
    reason: str = ""  # How it differs, or why it was not exercised.
    details: str = ""  # The code and the inputs on which it differs.


def not_exercised(reason: str) -> EditVerdict:
    return EditVerdict(Status.NOT_EXERCISED, reason)
