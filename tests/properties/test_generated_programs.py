"""What must hold of the migration of any program. EXAMPLES=5000 SEED=1 in the environment makes a longer hunt."""

import io
import multiprocessing
import os
import re
import tokenize
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from support.legacy_runs import NUMBER
from support.programs import programs, results
from torch_migrate.api import Options, migrate_source

EXAMPLES = int(os.environ.get("EXAMPLES", 30))
SEED = int(os.environ.get("SEED", 0))
ERAS = st.sampled_from([Options(), Options(release=(0, 3))])


def examples(test):
    quick = settings(max_examples=EXAMPLES, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    return seed(SEED)(quick(test))


def comments(text):
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    found = (token.string for token in tokens if token.type == tokenize.COMMENT)
    return Counter(comment for comment in found if "torch-migrate" not in comment)


def numbers_and_rest(printed):
    parts = NUMBER.split(printed)
    return list(map(float, parts[1::2])), [part.replace(" ", "") for part in parts[::2]]


@pytest.fixture(scope="module")
def run():
    """One process with the semantics of 0.3, and one with today's."""
    forks = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, forks) as old, ProcessPoolExecutor(1, forks) as new:
        yield lambda text, legacy: (old if legacy else new).submit(results, text, legacy).result()


@examples
@given(programs(), ERAS)
def test_the_output_compiles_keeps_the_rest_and_is_final(program, options):
    migrated = migrate_source(program.text, options).text
    assert migrated != program.text
    compile(migrated, "main.py", "exec")
    assert comments(migrated) == comments(program.text)
    assert all(migrated.count(piece) >= program.text.count(piece) for piece in program.unrelated)
    assert not re.search(r"(?m)[ \t]$", migrated) or re.search(r"(?m)[ \t]$", program.text)
    assert migrate_source(migrated, options).text == migrated


@examples
@given(programs())
def test_before_and_after_compute_the_same(run, program):
    migration = migrate_source(program.text)
    assert not [found for found in migration.findings if found.is_left]
    (got, text), (want, old_text) = map(numbers_and_rest, (run(migration.text, False), run(program.text, True)))
    assert text == old_text
    assert got == pytest.approx(want, rel=1e-3, abs=0.011)  # Some are printed with two decimals.


@examples
@given(programs(), st.sampled_from(["\r\n", "\r"]), st.sampled_from(["", "\ufeff"]))
def test_line_ends_make_no_difference(program, ending, mark):
    def saved(text):
        return mark + text.replace("\n", ending)

    assert migrate_source(saved(program.text)).text == saved(migrate_source(program.text).text)


def test_a_number_that_was_unboxed_is_still_known_to_a_second_run():
    text = "import torch\nt = torch.ones(3)\ntorch.nn.functional.l1_loss(t + t[0].item(), t * 2)\n"
    assert migrate_source(text, Options(release=(0, 3))).text == text
