"""Each probe, migrated for a real release, gives what it gave there, or its rule reports it."""

import json
import runpy

import pytest

from support import releases
from support.rule_fixtures import migrate
from torch_migrate.report import tracebacks
from torch_migrate.transforms.model import MODERN
from torch_migrate.transforms.rules import all_rules

RECORDING = json.loads(releases.RECORDING.read_text())
evaluate = runpy.run_path(str(releases.FOLDER / "evaluate.py"))["evaluate"]


def ends_of_runs(probe):
    """The first and the last release of each run that agrees, where a wrong boundary would show."""
    for run, result in RECORDING[str(probe)]:
        for version in dict.fromkeys([run.split()[0], run.split()[-1]]):
            if result != "raises" and releases.release_of(version) < MODERN:
                yield pytest.param(probe, version, result, id=f"{probe} on {version}")


@pytest.mark.parametrize(
    "probe, version, result", [case for probe in releases.probes() for case in ends_of_runs(probe)]
)
def test_the_result_holds_or_is_reported(probe, version, result):
    outcome = migrate(probe.program, pin=releases.release_of(version))
    holds = releases.agree({"result": result}, evaluate(outcome.text))
    is_reported = any(finding.rule == probe.rule and not finding.applied for finding in outcome.findings)
    if releases.agree({"result": result}, evaluate(probe.program)):
        assert holds and not is_reported, "nothing has changed since this release"
    else:
        assert holds or is_reported, outcome.text


@pytest.mark.parametrize(
    "probe", [probe for probe in releases.probes() if RECORDING[str(probe)][-1][1] == "raises"], ids=str
)
def test_explain_knows_the_error(probe):
    error = evaluate(probe.program)["error"]
    assert probe.rule in [rule.name for rule, _ in tracebacks.causes(error, all_rules().values())], error
