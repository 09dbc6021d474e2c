"""`--run` on the command line."""

import json
import os
import re
from pathlib import Path

import pytest

from support.commands import run, snapshot, write

AGREES = """\
import torch
from torch.autograd import Variable


def never_called(loss):
    return Variable(torch.ones(1)).sum().data[0]


x = torch.ones(2)
x = Variable(x)
total = x.sum().data[0]
print(total)
"""
TIES = AGREES + "w = Variable(torch.ones(2), requires_grad=True)\nw.max().backward()\n"


def with_run(command, source, *options):
    write(".", {"main.py": source})
    return run(command, ".", "--run", "main.py", *options)


def test_fix_exits_with_0_and_says_what_was_not_reached():
    result = with_run("fix", AGREES, "--report", "../page.html")
    assert result.exit_code == 0
    assert "Edits that the run never reached, by line of the migrated code:\n  main.py: 5\n" in result.stdout
    assert result.stdout.endswith("verdict: equivalent, in 3 runs of the code\n")
    assert re.findall(r'<b class="mark [^>]*>(.*?)</b>(.*?)</span>', Path("../page.html").read_text()) == [
        ("verified", "-from torch.autograd import Variable"),
        ("not reached", "+    return torch.ones(1).sum().item()"),
        ("verified", "+total = x.sum().item()"),
    ]


def test_a_difference_is_a_finding_and_the_rest_is_written():
    result = with_run("fix", TIES, "--report", "../page.html")
    assert result.exit_code == 1
    assert "main.py:12:1: manual[run-difference] the gradient that this passes to `w` was 1" in result.stdout
    assert "Variable" not in Path("main.py").read_text()
    assert ">verified<" not in Path("../page.html").read_text()


def test_if_it_could_not_tell_it_exits_with_1_and_the_reason():
    result = with_run("fix", AGREES + "open('missing.csv')\n")
    assert result.exit_code == 1
    assert "FileNotFoundError" in result.stdout
    assert result.stdout.endswith("Not verified: both sides crash.\n")


def test_diff_writes_nothing_and_prints_only_the_diff():
    result = with_run("diff", AGREES)
    assert (result.exit_code, Path("main.py").read_text()) == (1, AGREES)
    assert result.stdout.endswith("+total = x.sum().item()\n print(total)\n")
    assert "verdict: equivalent" in result.stderr


def test_check_adds_the_verdict_to_its_json():
    result = with_run("check", TIES, "--format", "json")
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["run"]["result"], answer["run"]["runs"]) == (1, "differs", 6)
    assert [finding["line"] for finding in answer["findings"] if finding["rule"] == "run-difference"] == [14]


def test_without_it_nothing_runs():
    write(".", {"main.py": AGREES + f"open({str(Path('ran').resolve())!r}, 'w')\n"})
    assert run("fix", ".").exit_code == 0
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([".", "--steps", "3"], "--steps goes with --run"),
        ([".", "--run", "absent.py"], "absent.py, which is not a file"),
        ([".", "--run", ""], "--run needs a script"),
        ([".", "--run", "main.py", "--verify"], "choose one"),
        ([".", "--run", "main.py", "--report", "absent/page.html"], "there is no such folder"),
        ([".", "--run", "main.py", "--python", "absent"], "not a program that can be run"),
        (["absent", "--run", "main.py"], "absent"),
        (["-", "--run", "main.py"], "not standard input"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(arguments, message):
    write(".", {"main.py": AGREES})
    before = snapshot(".")
    result = run("fix", *arguments, stdin=AGREES)
    assert (result.exit_code, snapshot(".")) == (2, before)
    assert message in result.stderr


def test_a_system_without_fork_is_refused(monkeypatch):
    monkeypatch.delattr(os, "fork")
    result = with_run("fix", AGREES)
    assert (result.exit_code, Path("main.py").read_text()) == (2, AGREES)
    assert "Windows" in result.stderr


@pytest.mark.parametrize("options", [(), ("--report", "../page.html")])
def test_a_refused_run_is_not_verified_and_gets_no_verdict_on_the_old_code(options):
    wrapper = "import torch\nfrom torch.autograd import Variable\ndef wrap(n):\n    return Variable(torch.ones(n))\n"
    write(".", {"wrapper.py": wrapper, "main.py": "from wrapper import wrap\nprint(wrap(3).sum().data[0])\n"})
    before = snapshot(".")
    result = run("fix", "wrapper.py", "--run", "main.py", *options)
    assert (result.exit_code, snapshot(".")) == (1, before)
    assert "torch-migrate fix main.py wrapper.py" in result.stdout and "differs" not in result.stdout
    assert result.stdout.endswith("Not verified: other files must be migrated too.\n")
