"""The fields of `check --format json`, with their meanings."""

import json

import pytest

from support.commands import LEGACY, notebook, run, write


@pytest.fixture
def answer():
    files = {
        "old.py": LEGACY + "def unknown(loss):\n    loss.reinforce(1)\n    return loss.data[0]\n",
        "book.ipynb": notebook("a = 1\nf(async=1)", "what ? is : this"),
        "broken.py": "x = 1\ndef (\n",
        "requirements.txt": "torch==0.3.1\n",
    }
    write(".", files)
    return json.loads(run("check", "--format", "json", ".").stdout)


def entry(entries, **fields):
    (found,) = (entry for entry in entries if fields.items() <= entry.items())
    return found


def test_a_finding(answer):
    found = entry(answer["findings"], path="old.py", cell=None, line=7, column=12, end_line=7, end_column=27)
    assert (found["rule"], found["kind"], found["fixable"]) == ("data-index", "safe", True)
    assert found["code"] == "    return x.sum().data[0]"
    assert found["message"] and ".item()" in found["help"]


def test_a_finding_in_a_notebook(answer):
    assert entry(answer["findings"], path="book.ipynb", cell=2, line=2, column=3)["rule"] == "async-keyword"


def test_the_kinds(answer):
    assert {"safe", "assumed", "manual", "note"} <= {finding["kind"] for finding in answer["findings"]}


def test_a_file(answer):
    assert ".data[0]" in entry(answer["files"], path="old.py", release="0.3")["evidence"]


def test_an_error_and_a_warning(answer):
    assert "parse" in entry(answer["errors"], path="broken.py", cell=None, line=2)["message"]
    assert "parse" in entry(answer["warnings"], path="book.ipynb", cell=3, line=1)["message"]
