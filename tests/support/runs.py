"""Read the outcome of a migration with `--run`."""

from pathlib import Path

from torch_migrate.transforms.observed import DIFFERENCE_RULE


def code(name="main.py"):
    return Path(name).read_text()


def differences(run):
    """The kind, the line of code and the message of each finding that a difference between the runs led to."""
    found = (located for _, located in run.report.findings() if located.finding.rule == DIFFERENCE_RULE)
    return [(each.finding.kind.value, each.place.code.strip(), each.finding.message) for each in found]
