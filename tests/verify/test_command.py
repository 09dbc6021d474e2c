"""The command line and the three forms of the answer."""

import json
import os
import subprocess
import sys
import venv
from html.parser import HTMLParser
from pathlib import Path

import pytest
from click.testing import CliRunner

from torch_migrate.cli.verify import verify
from torch_migrate.verify import api
from torch_migrate.verify.page import as_html
from torch_migrate.verify.text import as_json, as_text

PORT = Path(__file__).parents[2] / "fixtures" / "wrong_ports" / "mse_broadcast"
BEFORE, RIGHT, WRONG = (PORT / f"{name}.py" for name in ("before", "right", "wrong"))


@pytest.fixture
def run(verifier, monkeypatch):
    """In this process, with the server that is already running."""
    monkeypatch.setattr(api, "Bench", lambda: verifier.bench)
    monkeypatch.setattr(api.Verifier, "close", lambda self: None)
    return lambda *words: CliRunner().invoke(verify, [str(word) for word in words], catch_exceptions=False)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_text(run):
    result = run(BEFORE, WRONG, "--from", "0.3")
    assert result.exit_code == 1
    for words in ("built-in 0.3 semantics", "step 1: the value behind backward", "before.py:13  loss.backward()"):
        assert words in result.stdout
    assert "largest error 0.178" in result.stdout
    assert result.stdout.endswith("verdict: differs\n")


def test_tolerance_and_steps(run):
    assert run(BEFORE, WRONG, "--from", "0.3", "--atol", "100", "--steps", "2").exit_code == 0


def test_json_and_report(run, tmp_path):
    result = run(BEFORE, WRONG, "--from", "0.3", "--format", "json", "--report", tmp_path / "out.html")
    answer = json.loads(result.stdout)
    cpu = answer["devices"][0]
    assert (answer["result"], cpu["divergence"]["step"], len(cpu["losses_after"])) == ("differs", 1, 12)
    page = Page((tmp_path / "out.html").read_text())
    curves = {attributes["class"]: attributes["d"] for tag, attributes in page.tags if tag == "path"}
    assert curves["before"] != curves["after"]
    assert curves["before"].count("L") == 11
    assert "-from torch.autograd import Variable" in page.text
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.tags)


def test_the_users_text_stays_text(check):
    markup = "</pre><script>alert(1)</script><img src=x>"
    verdict = check("print('a')", f"print({markup!r}, '\\x1b[2J')  # \x1b[2J\nraise ValueError({markup!r})")
    page = Page(as_html(verdict))
    assert not {"script", "img"} & {tag for tag, _ in page.tags}
    assert page.text.count(markup) >= 4
    assert "\x1b[2J" not in as_text(verdict)


def test_a_loss_that_is_not_a_number(check):
    code = "for scale in (1, {}, 2):\n    (torch.ones(1, requires_grad=True) * scale).backward()"
    verdict = check(code.format(1), code.format("np.nan"))
    assert json.loads(as_json(verdict))["devices"][0]["losses_after"] == [1, "nan", 2]
    assert [a["d"].count("M") for tag, a in Page(as_html(verdict)).tags if tag == "path"] == [1, 2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([PORT], "a folder needs a command"),
        ([BEFORE, PORT], "two files or two folders"),
        ([BEFORE, "--run", "before.py"], "--run goes with folders"),
        ([PORT, "--run", "absent.py"], "absent.py, which is not a file"),
        ([PORT, "--run", "'before.py"], "cannot read --run"),
        ([PORT, "--run", ""], "--run needs a script"),
        ([BEFORE, "--from", "old"], "not a torch release"),
        ([BEFORE, "--rtol", "nan"], "not a finite number"),
        ([BEFORE, "--report", PORT / "absent" / "out.html"], "no such folder"),
        ([BEFORE, RIGHT, "--python", "no-such-python"], "not a program that can be run"),
        ([BEFORE, RIGHT, "--legacy-python", "false"], "could not start the worker"),
    ],
)
def test_misuse(run, words, message):
    result = run(*words)
    assert result.exit_code == 2
    assert message in result.stderr


def test_without_torch_it_names_the_extra(tmp_path, monkeypatch):
    venv.create(tmp_path, symlinks=True)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "bin" / "python"))
    result = CliRunner().invoke(verify, [str(BEFORE), str(RIGHT)])
    assert result.exit_code == 2
    assert "pip install '.[verify]'" in result.stderr


def test_without_fork_it_refuses(run, monkeypatch):
    monkeypatch.delattr("os.fork")
    result = run(BEFORE, RIGHT)
    assert result.exit_code == 2
    assert "on Windows, run it under WSL" in result.stderr


def test_the_help_warns_and_is_light():
    assert "is not a sandbox" in " ".join(CliRunner().invoke(verify, ["--help"]).stdout.split())
    code = "import sys, torch_migrate.cli.verify; print({'torch', 'numpy', 'libcst'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal_obeys_no_color(no_color, coloured, tmp_path):
    (tmp_path / "main.py").write_text("x = 1\n")
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "torch_migrate", "verify", tmp_path / "main.py", "--device", "cpu"]
    subprocess.run(command, stdout=terminal, env=os.environ | {"TERM": "xterm", "NO_COLOR": no_color}, check=True)
    assert (b"\x1b[" in os.read(screen, 4096)) == coloured
    os.close(screen)
    os.close(terminal)
