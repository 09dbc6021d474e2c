"""Set UPDATE_FIXTURES=1 to write the .after.py files, then read what was written."""

import os

import pytest

from support.rule_fixtures import CHANGED, KEPT, REPORTED
from torch_migrate.transforms.model import Kind
from torch_migrate.transforms.rules import all_rules


def own(outcome, fixture):
    return [finding for finding in outcome.findings if finding.rule == fixture.rule]


@pytest.mark.parametrize("fixture", CHANGED, ids=str)
def test_rewrites_once(fixture):
    outcome = fixture.migrate()
    if os.environ.get("UPDATE_FIXTURES"):
        fixture.after.write_text(outcome.text)
    assert outcome.text == fixture.after.read_text()
    assert any(finding.applied for finding in own(outcome, fixture))
    assert [finding for finding in outcome.findings if finding.kind is Kind.MANUAL] == []
    assert fixture.migrate(outcome.text).text == outcome.text


@pytest.mark.parametrize("fixture", KEPT, ids=str)
def test_leaves_lookalikes(fixture):
    assert own(fixture.migrate(), fixture) == []


@pytest.mark.parametrize("fixture", REPORTED, ids=str)
def test_reports_what_it_cannot_rewrite(fixture):
    """Each line that ends in `# reported` has a finding, and no other line has."""
    outcome = fixture.migrate()
    marked = {
        number for number, line in enumerate(fixture.path.read_text().split("\n"), 1) if line.endswith("# reported")
    }
    assert marked
    assert {finding.line for finding in own(outcome, fixture) if not finding.fixable} == marked


# A rule that needs a run has its cases and lookalikes in tests/observe; one that needs a file, in test_loaded_files.
STATIC = [
    rule for rule in all_rules().values() if rule.checks and not rule.example.needs_run and not rule.example.loads
]


@pytest.mark.parametrize("rule", STATIC, ids=lambda rule: rule.name)
def test_every_rule_has_fixtures(rule):
    assert any(fixture.rule == rule.name for fixture in CHANGED + REPORTED)
    assert any(fixture.rule == rule.name for fixture in KEPT)
    assert rule.summary and rule.explanation
