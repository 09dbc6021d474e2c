"""The example on each rule's page is what the tool really does."""

import re
import shlex
import textwrap

import pytest

from support.commands import write
from support.rule_fixtures import ROOT
from torch_migrate import api
from torch_migrate.observe.api import migrate_with_run
from torch_migrate.transforms.rules import all_rules
from torch_migrate.transforms.ruleset.rule import COMMAND_LINE
from torch_migrate.verify.api import Verifier

CHECKPOINTS = ROOT / "fixtures/checkpoints/programs"
RULES = list(all_rules().values())
REWRITING = [rule for rule in RULES if rule.example.after is not None and not rule.example.by_hand]
REPORTING = [rule for rule in RULES if rule not in REWRITING]
BY_HAND = [rule for rule in RULES if rule.example.by_hand]

# These comments stand around an example in its set-up code, so that it can be found again once that is migrated.
START, END = "# example: start\n", "# example: end\n"


def in_setup(code, setup):
    """The whole file."""
    if not setup:
        return f"{code}\n"
    setup = textwrap.dedent(setup).strip() + "\n"
    gap = re.search(r"^( *)\.\.\.\n", setup, re.MULTILINE)
    if gap is None:
        return f"{setup}{START}{code}\n{END}"
    return setup.replace(gap[0], textwrap.indent(f"{START}{code}\n{END}", gap[1]))


def without_setup(text):
    if START not in text:
        return text.removesuffix("\n")
    return textwrap.dedent(text.partition(START)[2].partition(END)[0]).removesuffix("\n")


def migrate(rule, code, folder):
    """What becomes of this code in the place of the rule's example, and the rule's findings in it."""
    example = rule.example
    options = api.Options(release=example.release, exact=example.exact)
    write(folder, {"pyproject.toml": "", **example.other_files})
    if example.loads:
        write(folder, {path.name: path.read_bytes() for path in (CHECKPOINTS / example.loads).glob("*.pt")})
    if example.place == COMMAND_LINE:
        _program, _command, *paths = shlex.split(code)
        report = api.migrate_paths([folder / path for path in paths], options, jobs=1)
        assert report.errors == []
        return code, [located.finding for _, located in report.findings() if located.finding.rule == rule.name]

    text = in_setup(code, example.setup)
    write(folder, {example.place: text})
    if example.needs_run:
        with Verifier() as verifier:
            report = migrate_with_run(verifier, [folder], example.place, options, most_runs=30, start=folder).report
    else:
        report = api.migrate_paths([folder], options, jobs=1)
    assert report.errors == []
    findings = [
        located.finding
        for file, located in report.findings()
        if located.finding.rule == rule.name and file.path.name == example.place and located.place.code.strip() in code
    ]
    migrated = {file.path.name: file.after.decode() for file in report.changed}
    return without_setup(migrated.get(example.place, text)), findings


@pytest.mark.parametrize("rule", REWRITING, ids=lambda rule: rule.name)
def test_example_is_rewritten_as_shown(rule, tmp_path):
    migrated, findings = migrate(rule, rule.example.before, tmp_path)
    assert migrated == rule.example.after
    assert any(finding.applied for finding in findings)


@pytest.mark.parametrize("rule", REPORTING, ids=lambda rule: rule.name)
def test_example_is_reported_and_left_as_it_is(rule, tmp_path):
    migrated, findings = migrate(rule, rule.example.before, tmp_path)
    assert migrated == rule.example.before
    assert findings
    assert not any(finding.fixable for finding in findings)


@pytest.mark.parametrize("rule", BY_HAND, ids=lambda rule: rule.name)
def test_edit_by_hand_settles_the_finding(rule, tmp_path):
    assert migrate(rule, rule.example.after, tmp_path) == (rule.example.after, [])


@pytest.mark.parametrize("rule", [rule for rule in REWRITING if rule.example.exact], ids=lambda rule: rule.name)
def test_example_that_asks_for_exact_needs_it(rule):
    example = rule.example
    text = in_setup(example.before, example.setup)
    assert api.migrate_source(text, api.Options(release=example.release)).text == text
