import ast

import pytest

from torch_migrate.transforms.domain.evidence import Cause, Gap
from torch_migrate.transforms.domain.merging import MOST_REFERENTS, join, join_all
from torch_migrate.transforms.domain.values import (
    FLOAT,
    INT,
    NONE,
    UNKNOWN,
    Cell,
    keywords_of,
    literal,
    possibly,
    sequence_of,
    thing,
    tuple_of,
)

POINT = tuple_of([INT, FLOAT])._replace(fields=("x", "y"))


@pytest.mark.parametrize(
    ("value", "truth"),
    [
        (literal(0), False),
        (literal("a"), True),
        (NONE, False),
        (INT, None),
        (keywords_of({}), False),
        (keywords_of({"a": INT}), True),
        (POINT, True),
        (join(POINT, NONE), None),
        (join(literal(1), NONE), None),
        (possibly(literal(1)), None),
    ],
)
def test_truth(value, truth):
    assert value.truth is truth


def test_items_keep_their_names_only_where_both_sides_agree():
    assert join(POINT, POINT._replace(items=(INT, INT))).fields == ("x", "y")
    assert join(POINT, UNKNOWN).fields == ("x", "y")
    assert join(POINT, tuple_of([INT, FLOAT])).fields is None
    assert join(keywords_of({"a": literal(1)}), keywords_of({"a": literal(2)})) == keywords_of({"a": INT})
    assert join(keywords_of({"a": INT}), keywords_of({"b": INT})).items is None


@pytest.mark.parametrize(
    "make", [lambda number: thing(f"name{number}"), lambda _: sequence_of(INT)._replace(cells=(Cell(),))]
)
def test_a_value_that_may_be_too_many_things_is_not_sure(make):
    assert join_all(map(make, range(MOST_REFERENTS))).is_proved
    merged = join_all(map(make, range(MOST_REFERENTS + 1)))
    assert not merged.is_proved
    assert len(merged.refs + merged.cells) == MOST_REFERENTS


def test_merges_that_differ_only_in_their_origin_keep_their_own():
    gaps = [Gap(cause, None, ast.Name("x")) for cause in (Cause.LIMIT, Cause.LIMIT, Cause.DATA)]
    merged = [join(INT, UNKNOWN._replace(gap=gap)) for gap in gaps]
    assert [value.gap.place for value in merged] == [gap.place for gap in gaps]
