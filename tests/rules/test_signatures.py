"""The engine for signatures, in each of the ways in which a function is given its arguments."""

import pytest

from support.rule_fixtures import migrate
from torch_migrate.transforms.model import Kind

IMPORTS = """\
import functools
import pandas as pd
from sklearn.manifold import TSNE
from sklearn.metrics import confusion_matrix
from torch.distributions import Normal
"""
SUBCLASS = """\
class Projection(TSNE):
    def __init__(self):
        %s
"""


def migrated(code):
    return migrate(IMPORTS + code).text.removeprefix(IMPORTS)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("TSNE(2, n_iter=500)", "TSNE(2, max_iter=500)"),
        ("functools.partial(TSNE, n_iter=500)", "functools.partial(TSNE, max_iter=500)"),
        ("functools.partial(TSNE, 2, 30.0)", "functools.partial(TSNE, 2, perplexity=30.0)"),
        ("functools.partial(Normal, std=1.0)", "functools.partial(Normal, scale=1.0)"),
        ("functools.partial(project, n_iter=500)", "functools.partial(project, n_iter=500)"),
    ],
)
def test_call_or_partial(old, new):
    assert migrated(f"{old}\n") == f"{new}\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("super().__init__(2, n_iter=500)", "super().__init__(2, max_iter=500)"),
        ("super(Projection, self).__init__(2, 30.0)", "super(Projection, self).__init__(2, perplexity=30.0)"),
        ("TSNE.__init__(self, 2, 30.0)", "TSNE.__init__(self, 2, perplexity=30.0)"),
    ],
)
def test_subclass_calls_the_constructor(old, new):
    assert migrated(SUBCLASS % old) == SUBCLASS % new


def test_constructor_of_the_projects_own_keeps_its_keywords():
    code = """\
class Base(TSNE):
    def __init__(self, n_iter):
        self.rounds = n_iter

class Projection(Base):
    def __init__(self):
        super().__init__(n_iter=500)
"""
    assert migrated(code) == code


@pytest.mark.parametrize(
    ("code", "message", "help"),
    [
        (
            "confusion_matrix(truth, guess, labels, weights, normalize)",
            "`confusion_matrix` takes fewer arguments by position now",
            "pass them by keyword",
        ),
        (
            "functools.partial(TSNE, 2, 30.0, 12.0)",
            "`TSNE` takes fewer arguments by position now",
            "pass them by keyword",
        ),
        ("TSNE(n_iter=500, max_iter=500)", "`TSNE` no longer takes `n_iter`", "pass only `max_iter`"),
        (
            "pd.read_csv(path, error_bad_lines=strict)",
            "`read_csv` no longer takes `error_bad_lines`",
            "say it with `on_bad_lines`",
        ),
    ],
)
def test_what_no_edit_can_pass_on_is_reported(code, message, help):
    source = f"{IMPORTS}{code}\n"
    outcome = migrate(source)
    assert outcome.text == source
    assert [(found.kind, found.message, found.help) for found in outcome.findings] == [(Kind.MANUAL, message, help)]
