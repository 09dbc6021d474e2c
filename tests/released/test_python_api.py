"""`torch_migrate.api`, called in every way that the manual shows."""

import inspect
from pathlib import Path

import pytest

from support.commands import LEGACY, write
from torch_migrate import api

# The parameters that may be given by position, in order; then those that only have a name.
SIGNATURES = {
    "migrate_source": ("text options", "path"),
    "migrate_content": ("content options", "path"),
    "migrate_paths": ("paths options write", "exclude jobs progress"),
    "era_of": ("path options", ""),
    "facts_of": ("path options", ""),
    "Options": ("select ignore release exact safe_only", ""),
}
CLASSES = "ConfigError Era FileResult Finding Kind Located Migration Options Place Report SourceError".split()


@pytest.fixture(autouse=True)
def project(in_an_empty_folder):
    write(".", {"old.py": LEGACY, "broken.py": "x = 1\ndef (\n"})


def test_the_names():
    assert {*SIGNATURES, *CLASSES} <= set(api.__all__) & set(vars(api))


@pytest.mark.parametrize("name", SIGNATURES)
def test_the_parameters(name):
    positional, named = (words.split() for words in SIGNATURES[name])
    signature = inspect.signature(getattr(api, name))
    given = signature.bind(*positional, **{word: word for word in named})
    assert given.arguments == {word: word for word in positional + named}
    signature.bind(**given.arguments)
    signature.bind(positional[0])


def test_migrate_source():
    migration = api.migrate_source("x = x.cuda(async=True)\n", api.Options(release=(0, 3), ignore=frozenset({"cuda"})))
    assert isinstance(migration, api.Migration)
    assert migration.text == "x = x.cuda(non_blocking=True)\n"
    assert (migration.era.release, migration.warnings) == ((0, 3), [])
    (located,) = migration.findings
    place, finding = located.place, located.finding
    assert (place.cell, place.line, place.column, place.end_line, place.end_column) == (None, 1, 11, 1, 16)
    assert place.code == "x = x.cuda(async=True)"
    assert (finding.rule, finding.kind, finding.fixable, finding.applied) == (
        "async-keyword",
        api.Kind.SAFE,
        True,
        True,
    )
    assert "async" in finding.message and "non_blocking" in finding.help


def test_the_kinds():
    kinds = (api.Kind.SAFE, api.Kind.ASSUMED, api.Kind.MANUAL, api.Kind.NOTE)
    assert [kind.value for kind in kinds] == ["safe", "assumed", "manual", "note"]


def test_the_errors():
    with pytest.raises(api.SourceError) as raised:
        api.migrate_source("x = 1\ndef (\n")
    assert raised.value.line == 2 and "parse" in raised.value.message
    with pytest.raises(api.ConfigError):
        api.migrate_paths(["."], api.Options(select=frozenset({"no-such-rule"})))


@pytest.mark.parametrize("content", [LEGACY, LEGACY.encode()])
def test_migrate_content(content):
    file = api.migrate_content(content, path="old.py")
    assert isinstance(file, api.FileResult)
    assert file.before == LEGACY.encode() and b".item()" in file.after


def test_migrate_paths_writes_nothing_by_default():
    calls = []
    report = api.migrate_paths(["."], jobs=1, progress=lambda done, total: calls.append((done, total)))
    broken, old = report.files
    assert (old.path, old.name, old.era.release) == (Path("old.py").resolve(), "old.py", (0, 3))
    assert (old.before, old.written, old.error, old.warnings) == (LEGACY.encode(), False, None, [])
    assert b".item()" in old.after and old.path.read_text() == LEGACY
    assert list(report.findings()) == [(old, located) for located in old.findings] != []
    assert (broken.before, broken.after, broken.error.line, broken.error.cell) == (None, None, 2, None)
    assert "parse" in broken.error.message
    assert calls[-1] == (2, 2)


def test_migrate_paths_writes_on_request():
    (old,) = api.migrate_paths(["."], write=True, exclude=["broken.py"]).files
    assert old.written and old.path.read_bytes() == old.after


def test_era_of_and_facts_of():
    era = api.era_of("old.py")
    assert era.release == (0, 3) and ".data[0]" in era.evidence
    same_era, facts = api.facts_of("old.py")
    assert same_era == era
    assert any(place.line == 6 and code == "x" and "Variable" in belief for place, code, belief in facts)
