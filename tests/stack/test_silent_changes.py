"""Today's pandas gives old code other results without a crash. The edit that restores them is no difference."""

import pytest

from support.real_stack import require
from torch_migrate.verify.api import Verifier
from torch_migrate.verify.model import Result, Settings
from torch_migrate.verify.text import as_text

DUMMIES = """
import pandas as pd

table = pd.get_dummies(pd.DataFrame({"band": ["low", "high"]}))
print((table.band_low + table.band_low).tolist())
"""


@pytest.fixture(scope="module")
def verifier():
    require("pandas")
    with Verifier(Settings(release=(0, 3))) as shared:
        yield shared


def test_the_migration_is_equivalent(verifier):
    verdict = verifier.sources(DUMMIES)
    assert verdict.result is Result.EQUIVALENT, as_text(verdict)
    assert any("pandas-dummies" in note and "on both sides" in note for note in verdict.notes)


def test_a_port_without_the_edit_differs(verifier):
    mismatch = verifier.sources(DUMMIES, DUMMIES).divergence.mismatch
    assert (mismatch.before, mismatch.after) == ("[2, 0]", "[True, False]")
