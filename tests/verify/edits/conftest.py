import textwrap

import pytest

from torch_migrate import api
from torch_migrate.verify.edits.reviewer import EditVerifier

HEADER = "import torch\nimport torch.nn as nn\nimport torch.nn.functional as F\nfrom torch.autograd import Variable\n"


@pytest.fixture(scope="session")
def edit_verifier():
    shared = EditVerifier()
    yield shared
    shared.close()


@pytest.fixture
def review(edit_verifier):
    """Migrate a snippet with --verify. Gives the new text, and the verdicts on one rule's edits."""

    def run(code, rule, release=(0, 3), **options):
        text = HEADER + textwrap.dedent(code)
        result = api.migrate_content(text, api.Options(release=release, **options), reviewer=edit_verifier)
        assert result.error is None
        verdicts = [verdict for key, verdict in sorted(result.review.items()) if key[0] == rule and key[1] > 4]
        return text if result.after is None else result.after.decode(), verdicts

    return run
