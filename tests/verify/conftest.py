import textwrap
from dataclasses import replace

import pytest

from torch_migrate.verify.api import Verifier
from torch_migrate.verify.model import Settings


@pytest.fixture(scope="session")
def verifier():
    with Verifier() as shared:
        yield shared


@pytest.fixture
def check(verifier):
    """Verify two snippets, as modern code unless `release` says otherwise. One snippet is run against itself."""

    def run(before, after=None, **settings):
        header = "import numpy as np, torch, torch.nn as nn, torch.nn.functional as F\n"
        texts = [header + textwrap.dedent(text).lstrip("\n") for text in (before, before if after is None else after)]
        return verifier.sources(*texts, replace(Settings(release=(2, 0), timeout=120), **settings))

    return run
