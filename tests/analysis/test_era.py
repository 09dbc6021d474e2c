from datetime import date

import pytest

from support.rule_fixtures import migrator
from torch_migrate.transforms.model import TODAY

PLAIN = "import torch\nx = torch.ones(1)\n"
WRAPPED = PLAIN + "y = torch.autograd.Variable(x)\n"
OLD = PLAIN + "loss = x.sum()\nprint(loss.data[0])\n"
NEW = PLAIN + "print(x.item())\n"
DROPS = PLAIN + "torch.nn.functional.dropout(x)\n"
DIVIDES = "print(x.long() / 2)\n"
USES_LAYERS = "import layers\n"


def span(files, path="layers.py", pin=None, **settings):
    return migrator(files, pin=pin, **settings).era(path).span


def findings(files, path="layers.py", pin=None, **settings):
    return migrator(files, pin=pin, **settings).migrate(path).findings


@pytest.mark.parametrize(
    ("text", "pin", "expected"),
    [
        (PLAIN, (0, 3), "0.3"),
        (PLAIN, (1, 4), "1.4"),
        (PLAIN, None, "0.3 or later"),
        (OLD, (1, 4), "0.3"),
        (NEW, (0, 3), "2.0 or later"),
        (NEW, (1, 4), "1.4"),
        (NEW + "torch.compile(f)\n", (1, 4), "2.0 or later"),
        (WRAPPED, None, "0.3"),
        (WRAPPED, (1, 4), "1.4"),
        (WRAPPED + "x.item()\n", (0, 3), "0.3"),
        (WRAPPED + "x.item()\n", None, "0.4 or later"),
        (PLAIN + "from torch.autograd import Variable\n", None, "0.3"),
        (WRAPPED + "import numpy\nload().item()\n", None, "0.3 or later"),
        (OLD + "import numpy\nload().item()\n", None, "0.3"),
        (OLD + "n = x.item() if hasattr(x, 'item') else x[0]\n", None, "0.3"),
    ],
)
def test_a_files_idioms_outrank_the_pin(text, pin, expected):
    assert span({"layers.py": text}, pin=pin) == expected


def test_an_unused_import_decides_only_if_nothing_in_the_project_is_later():
    unused = {"layers.py": PLAIN + "from torch.autograd import Variable\n"}
    assert span(unused | {"train.py": NEW}) == "2.0 or later"
    assert span(unused | {"elsewhere/train.py": NEW}) == "0.3 or later"


def test_a_pin_with_one_end_bounds_that_end():
    assert span({"layers.py": NEW}, pin=(1, 4), pin_up_to=TODAY) == "1.4 or later"
    assert span({"layers.py": NEW + "torch.linalg.inv(x)\n"}, pin=(1, 4), pin_up_to=TODAY) == "1.7 or later"
    assert span({"layers.py": NEW}, pin=(0, 3), pin_up_to=(1, 99)) == "0.4 to 1.x"
    assert span({"layers.py": WRAPPED}, pin=(0, 3), pin_up_to=(1, 99)) == "0.3"


@pytest.mark.parametrize(
    ("own", "others", "expected"),
    [
        (PLAIN, [OLD], "0.3"),
        (PLAIN, [NEW], "2.0 or later"),
        (PLAIN, [OLD, OLD, NEW], "0.3"),
        (PLAIN, [OLD, NEW], "0.3 or later"),
        (WRAPPED, [NEW], "0.4 or later"),
        (OLD, [NEW], "0.3"),
        (OLD, [NEW, NEW], "0.3 or later"),
        (NEW, [OLD, OLD], "0.4 or later"),
    ],
)
def test_files_that_import_one_another_share_their_evidence(own, others, expected):
    files = {f"script{number}.py": USES_LAYERS + text for number, text in enumerate(others)}
    assert span({"layers.py": own, **files}) == expected


def test_an_old_script_stays_old_beside_a_new_one_that_uses_the_same_helper():
    files = {"layers.py": PLAIN, "old.py": USES_LAYERS + WRAPPED, "new.py": USES_LAYERS + NEW}
    assert span(files, "old.py") == "0.3"


def test_a_file_that_shows_nothing_follows_its_folder_and_no_other():
    files = {f"old/{name}.py": OLD for name in "abc"} | {"new/train.py": NEW}
    files |= {f"{folder}/layers.py": DROPS for folder in ("old", "new", "alone")}
    assert [span(files, f"{folder}/layers.py") for folder in ("old", "new", "alone")] == [
        "0.3",
        "2.0 or later",
        "0.3 or later",
    ]


def test_code_without_torch_follows_the_nearest_code_with_it():
    files = {f"old/src/{name}.py": OLD for name in "abc"} | {"new/src/train.py": NEW}
    files |= {f"{folder}/tools/plot.py": "import numpy\n" for folder in ("old", "new", "alone")}
    assert [span(files, f"{folder}/tools/plot.py") for folder in ("old", "new", "alone")] == ["0.3", "2.0", "0.3"]


def test_a_pin_of_03_does_not_decide_for_what_only_later_code_uses():
    assert span({"layers.py": PLAIN, "main.py": USES_LAYERS + NEW}, pin=(0, 3)) == "0.3 or later"
    assert span({"layers.py": PLAIN, "main.py": USES_LAYERS + NEW, "b.py": USES_LAYERS + OLD}, pin=(0, 3)) == "0.3"


@pytest.mark.parametrize(
    ("own", "days", "expected"),
    [
        (PLAIN, ["2018-02-01", "2018-04-01"], "0.3"),
        (NEW, ["2018-03-01", "2018-03-01"], "0.4"),
        (PLAIN, ["2019-01-01", "2019-06-01"], "0.3 to 1.1"),
        (NEW, ["2019-01-01", "2019-06-01"], "0.4 to 1.1"),
        (NEW, ["2022-12-01", "2022-12-01"], "1.8 to 1.13"),
        (NEW, ["2019-01-01", None], "0.4 or later"),
    ],
)
def test_the_last_commit_of_the_files_together_is_an_upper_bound(own, days, expected):
    files = {"layers.py": own, "main.py": USES_LAYERS + PLAIN}
    dates = {path: date.fromisoformat(day) for path, day in zip(files, days, strict=True) if day}
    assert span(files, dates=dates) == expected


def test_an_untouched_module_of_a_project_that_has_moved_on_is_not_03():
    files = {"layers.py": DROPS, "main.py": USES_LAYERS + NEW}
    assert span(files, dates={"layers.py": date(2018, 1, 1)}) == "0.4 or later"


def test_from_overrides_everything_but_the_mark():
    assert span({"layers.py": NEW}, pin=(1, 4), release=(0, 3)) == "0.3"
    assert span({"layers.py": "# torch-migrate: migrated\n" + PLAIN}, release=(0, 3)) == "2.0"
    assert span({"layers.py": OLD + "print('# torch-migrate: migrated')\n"}) == "0.3"


@pytest.mark.parametrize(
    ("first", "last", "rules"),
    [((1, 0), (1, 5), ["integer-division"]), ((1, 6), TODAY, []), ((1, 0), (1, 6), ["undecided"])],
)
def test_a_rule_applies_within_its_releases_and_asks_where_it_cannot_tell(first, last, rules):
    found = findings({"layers.py": NEW + DIVIDES}, pin=first, pin_up_to=last)
    assert [finding.rule for finding in found] == rules


def test_a_doubt_is_a_note_that_names_the_release_to_pass():
    text = DROPS + "print(torch.arange(0, 3))\n"
    outcome = migrator({"layers.py": text}, pin=None).migrate("layers.py")
    assert outcome.text == text
    assert [(finding.rule, finding.line) for finding in outcome.findings] == [("undecided", 3), ("undecided", 4)]
    assert all("--from 0.3" in finding.help for finding in outcome.findings)
    assert len({finding.origin for finding in outcome.findings}) == 1


@pytest.mark.parametrize("ignored", ["undecided", "dropout-default"])
def test_a_doubt_goes_with_either_rule(ignored):
    assert not findings({"layers.py": DROPS}, ignore=frozenset({ignored}))


def test_plainly_modern_code_raises_no_doubt():
    assert not findings({"layers.py": DROPS + DIVIDES, "main.py": USES_LAYERS + NEW})


HALVES = "def half(table):\n    return len(table) / 2, table.keys()[0]\n"
PYTHON2 = "print 'done'\n"


@pytest.mark.parametrize(
    "others",
    [
        {"main.py": USES_LAYERS + PYTHON2},
        {"main.py": "import middle\nxrange(3)\n", "middle.py": USES_LAYERS},
    ],
)
def test_a_helper_of_a_python2_script_is_python2(others):
    text = migrator({"layers.py": HALVES, **others}).migrate("layers.py").text
    assert "len(table) // 2, list(table.keys())[0]" in text


@pytest.mark.parametrize(
    "files",
    [
        {"layers.py": HALVES, "main.py": PYTHON2},
        {"layers.py": HALVES, "main.py": USES_LAYERS + PYTHON2, "new.py": USES_LAYERS + "print(f'{1}')\n"},
        {"layers.py": HALVES + "size: int = 3\n", "main.py": USES_LAYERS + PYTHON2},
        {"layers.py": "import old\n" + HALVES, "old.py": "def unused():\n    return xrange(3)\n"},
    ],
)
def test_a_file_that_python3_may_run_is_not(files):
    assert migrator(files).migrate("layers.py").text == files["layers.py"]


def test_a_script_is_python2_if_python3_could_not_load_its_import():
    assert "// 2" in migrator({"main.py": "import old\n" + HALVES, "old.py": PYTHON2}).migrate("main.py").text
