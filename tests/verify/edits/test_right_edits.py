"""No right edit is withheld, and nothing counts as verified that did not run."""

from collections import Counter

import pytest

from support.fastai_wheel import fastai_source
from support.rule_fixtures import CHANGED, migrator
from torch_migrate import api
from torch_migrate.verify.edits.model import Status
from torch_migrate.verify.edits.runnable import Untriable
from torch_migrate.verify.edits.trial import Trials


def test_most_edits_of_fastai_are_verified_and_none_is_withheld(edit_verifier, tmp_path):
    report = api.migrate_paths([fastai_source(tmp_path)], jobs=1, reviewer=edit_verifier)
    counts = Counter(verdict.status for file in report.files for verdict in (file.review or {}).values())
    edits = sum(located.finding.applied for _, located in report.findings())
    assert not report.errors
    assert counts[Status.DIFFERS] == 0
    assert counts[Status.VERIFIED] >= 0.7 * edits > 100


def test_no_edit_of_a_rules_fixture_differs(edit_verifier):
    trials = {}
    for fixture in CHANGED:
        migration = migrator({"main.py": fixture.path.read_text()}, fixture.release, exact="exact" in fixture.settings)
        plan = migration.plan("main.py")
        for finding in migration.migrate("main.py").findings:
            if finding.applied and finding.key in plan.reports:
                try:
                    trials[f"{fixture}:{finding.line}:{finding.column} {finding.rule}"] = Trials(plan).of(finding.key)
                except Untriable:
                    continue
    verdicts = dict(zip(trials, edit_verifier.run(list(trials.values())), strict=True))
    assert {place: verdict for place, verdict in verdicts.items() if verdict.status is Status.DIFFERS} == {}
    assert sum(verdict.status is Status.VERIFIED for verdict in verdicts.values()) > len(verdicts) / 2


def test_a_guess_that_contradicts_the_evidence_is_no_difference(review):
    """`.item()` refuses the matrix and the vector that are guessed first."""
    text, verdicts = review("def add(total, loss):\n    return total + float(loss.data[0])", "data-index")
    assert "loss.item()" in text
    assert [verdict.status for verdict in verdicts] == [Status.VERIFIED]


@pytest.mark.parametrize(
    "code, rule, reason",
    [
        ("torch.cuda.set_device(0)", "cuda", "torch.cuda.set_device, which is not run"),
        ("from torch.autograd import Variable as V", "variable", "drops or guards an import"),
        (
            "import numpy as np\ndef loss(x): return F.nll_loss(x, Variable(torch.from_numpy(np.ones(4, 'int32'))))",
            "long-indices",
            "ran on no generated input",
        ),
    ],
)
def test_what_cannot_be_run_is_still_edited_but_not_verified(review, code, rule, reason):
    text, verdicts = review(code, rule)
    assert f"\n{code}" not in text
    assert [verdict.status for verdict in verdicts] == [Status.NOT_EXERCISED]
    assert reason in verdicts[0].reason


def test_a_loss_layer_is_not_blamed_for_shapes_that_are_aligned_where_it_is_called(review):
    verdicts = review("criterion = nn.MSELoss(size_average=False)", "loss-reduction")[1]
    assert [verdict.status for verdict in verdicts] == [Status.VERIFIED]


def test_nothing_but_the_edit_is_run(review, tmp_path):
    path = str(tmp_path / "written")
    code = f"""
        open({path!r}, "w")
        def keep(x):
            torch.save(F.sigmoid(x), {path!r})
            return F.sigmoid(open({path!r}, "w"))
    """
    assert len(review(code, "torch-renamed")[1]) == 2
    assert list(tmp_path.iterdir()) == []
