"""The migrated fixtures of the stack's rules run on the installed libraries, without a deprecation warning.

NAME.out is what the unmigrated NAME.py printed on Python 3.6.15 with NumPy 1.14.5, SciPy 1.0.1, pandas 0.22.0,
scikit-learn 0.19.1, Pillow 5.0.0, matplotlib 2.1.2, tqdm 4.19.9, sklearn-pandas 1.6.0, and torchtext 0.2.3 on torch
0.3.1. The rest have their output worked out below.
"""

import subprocess
import sys

import pytest

from support.real_stack import require
from support.rule_fixtures import CHANGED
from torch_migrate.transforms.rules import all_rules

EXPECTED = {
    "dead-package/idle": "3.0\n",
    "dead-package/unused": "3.0 Reviews\n",
    "dead-package/summary": "count\nunique\n2\n",
    "dead-package/word_vectors": "True\n",
    "display-names/paper": "b'PNG'\n",
    "iterator-next/batches": "[[0.0, 0.0], [1.0, 1.0]] [[2.0, 2.0], [3.0, 3.0]] [[0.0, 0.0], [1.0, 1.0]] 7\n",
    "spacy-names/tokenizer": """['It', 'is', "n't", 'over', '.']\n""",
    "spacy-names/words": "['it', 'ends', '.']\n",
    "torchtext-calls/spacy_field": """['it', 'is', "n't", 'over', '.']\n['Na', '?']\n""",
    "torchvision-names/renamed": "(4, 8) (3, 3)\n13 3\n1000\n[0.25, 0.25, 0.25]\n(2, 2)\n",
}
STACK = {rule.name for rule in all_rules().values() if rule.topic == "stack"}


@pytest.mark.parametrize("fixture", [fixture for fixture in CHANGED if fixture.rule in STACK], ids=str)
def test_prints_what_it_used_to(fixture, tmp_path):
    require(*filter(None, fixture.settings.get("needs", "").split(",")))
    (tmp_path / "main.py").write_text(fixture.migrate().text)
    python = [sys.executable, "-W", "ignore:The 'lsuffix'"]  # What replaces it came only with pandas 3.1.
    done = subprocess.run([*python, "main.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout == (EXPECTED.get(str(fixture)) or fixture.out.read_text())
    assert "deprecated" not in done.stderr
