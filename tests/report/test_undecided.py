"""How undecided places are reported, whatever rule finds them."""

import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from support.commands import LEGACY, notebook, run, write
from torch_migrate import api
from torch_migrate.report import machine
from torch_migrate.transforms.model import UNDECIDED, Finding, Kind, Origin

HEAD = "import pickle\nimport torch\n"
ONE_ORIGIN = HEAD + "spots = pickle.load(open('spots.pkl', 'rb'))\nprint((spots / 5).tolist())\nrows = spots / 2\n"
MANY_ORIGINS = HEAD + "".join(f"v{n} = pickle.load(file)\nw{n} = v{n} / 5\n" for n in range(12)) + "z = v11 / 2\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    write(tmp_path / "my project", {"requirements.txt": "torch==0.3.1\n", "main.py": ONE_ORIGIN})
    monkeypatch.chdir(tmp_path / "my project")


def listing(output):
    return re.search(r"^Undecided.*\n(?:  .*\n)+", output, re.MULTILINE)[0].splitlines()


@pytest.mark.parametrize("command", ["check", "fix", "diff"])
def test_the_closing_line_counts_them_and_is_no_all_clear(command):
    result = run(command, ".")
    closing = result.output.splitlines()[-1]
    assert result.exit_code == 0
    assert "2 places undecided, from 1 origin" in closing and "--run" in closing
    assert "Nothing to" not in result.output
    _, line = listing(result.output)
    assert line.startswith("  main.py:3: ") and "2 places, the first at main.py:4:8" in line


def test_ten_lines_at_most_with_the_largest_origin_first():
    write(".", {"main.py": MANY_ORIGINS})
    lines = listing(run("check", ".").stdout)
    assert len(lines) == 10
    assert lines[1].startswith("  main.py:25: ")
    assert lines[-1] == "  and 4 more origins, with 4 places; --verbose lists them"
    assert len(listing(run("check", "--verbose", ".").stdout)) == 1 + 12 + 13


@pytest.mark.parametrize(("command", "status"), [("check", 1), ("fix", 1), ("diff", 0)])
def test_strict_makes_them_work_left(command, status):
    assert run(command, "--strict", ".").exit_code == status
    write(".", {"pyproject.toml": "[tool.torch-migrate]\nstrict = true\n"})
    assert run(command, ".").exit_code == status
    assert run(command, "--ignore", "undecided", ".").exit_code == 0  # The note on the pin does not count.


def test_strict_raises_their_level():
    assert "::notice file=main.py" in run("check", "--format", "github", ".").stdout
    assert "::error file=main.py" in run("check", "--format", "github", "--strict", ".").stdout


@pytest.mark.parametrize(
    ("command", "more", "status", "verdict"),
    [("check", "", 0, "equivalent"), ("fix", "", 0, "equivalent"), ("fix", LEGACY, 1, "differs")],
)
def test_the_advice_decides_it_or_shows_the_difference(command, more, status, verdict, tmp_path, monkeypatch):
    dump = "with open('spots.pkl', 'wb') as file:\n    file.write(pickle.dumps(torch.LongTensor([7])))\n"
    write(".", {"main.py": ONE_ORIGIN.replace(HEAD, HEAD + dump) + more, "spots.pkl": ""})
    monkeypatch.chdir(tmp_path)
    shutil.copytree("my project", "OLD")
    advice = re.findall("`torch-migrate (.*?)`", run(command, "my project").stdout)[-1]
    script = "main.py" if advice.startswith("verify") else "'my project/main.py'"  # `fix` starts where it is typed.
    result = run(*shlex.split(advice.replace("SCRIPT ARGS", script)), "--device", "cpu")
    assert ("OLD" in advice) is bool(more)
    assert result.exit_code == status
    assert result.stdout.splitlines()[-1].startswith(f"verdict: {verdict}")


def with_origin(origin, write=False):
    """The report, given one undecided place in main.py."""

    def add(migrator, source, outcome):
        place = Finding(UNDECIDED, Kind.NOTE, 1, 0, 1, 1, "it may differ", origin=origin)
        return replace(outcome, findings=[place] if source.path == "main.py" else []), None

    return api.migrate_paths(["."], write=write, reviewer=add, jobs=1)


def formats(report):
    (finding,) = (item for item in json.loads(machine.as_json(report))["findings"] if item["origin"])
    results = json.loads(machine.as_sarif(report))["runs"][0]["results"]
    (result,) = (item for item in results if item["ruleId"] == UNDECIDED)
    return finding["origin"], result.get("relatedLocations"), machine.as_github(report)


@pytest.mark.parametrize("written", [False, True])
def test_an_origin_in_another_file_is_placed_in_it_as_it_is_now(written):
    write(".", {"data.py": LEGACY + "spots = load()\n"})
    origin, (related,), github = formats(with_origin(Origin("a load", "data.py", 8), written))
    line = Path("data.py").read_text().splitlines().index("spots = load()") + 1
    assert (line == 8) is not written
    assert origin == {"cause": "a load", "path": "data.py", "cell": None, "line": line}
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2}
    assert related["physicalLocation"] == {"artifactLocation": {"uri": "data.py"}, "region": region}
    assert f"a load, at data.py:{line}" in github


def test_an_origin_in_a_cell():
    write(".", {"book.ipynb": notebook("a = 1", "b = 2\nspots = load()")})
    origin, (related,), github = formats(with_origin(Origin("a load", "book.ipynb", 4)))
    assert (origin["cell"], origin["line"]) == (3, 2)
    assert "spots" in Path("book.ipynb").read_text().split("\n")[related["physicalLocation"]["region"]["startLine"] - 1]
    assert related["message"]["text"] == "cell 3, line 2: a load"
    assert "book.ipynb:cell 3:2" in github


def test_an_origin_that_is_nowhere():
    origin, related, github = formats(with_origin(Origin("the release")))
    assert origin == {"cause": "the release", "path": None, "cell": None, "line": None}
    assert related is None and "not known: the release\n" in github
