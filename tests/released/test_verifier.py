"""`verify`: its exit statuses, the fields of its JSON, and its Python interface."""

import inspect
import json
from pathlib import Path

from support.commands import run, write
from torch_migrate.verify.api import Verifier
from torch_migrate.verify.model import Settings, VerifyError

TRAINS = """\
import torch
w = torch.ones(2, requires_grad=True)
(w * 2).sum().backward()
def unused():
    return 1
"""
CRASHES = "raise ValueError('no')\n"

VERDICT = {"result", "devices", "before", "after", "diff", "notes", "not_reached"}
DEVICE = set("device result reason divergence failures compared losses_before losses_after notes".split())
DIVERGENCE = {"what", "step", "name", "mismatch", "before", "after"}
MISMATCH = {"reason", "before", "after", "path", "index", "error"}


def verify(before, after):
    write(".", {"before.py": before, "after.py": after})
    result = run("verify", "before.py", "after.py", "--from", "2.0", "--device", "cpu", "--format", "json")
    return result.exit_code, json.loads(result.stdout)


def test_equivalent():
    status, answer = verify(TRAINS, TRAINS.replace("* 2", "* 2.0").replace("return 1", "return 2"))
    assert (status, answer["result"]) == (0, "equivalent")
    (device,) = answer["devices"]
    assert set(answer) >= VERDICT and set(device) >= DEVICE
    assert (device["device"], device["losses_before"], device["losses_after"]) == ("cpu", [4.0], [4.0])
    assert device["compared"].items() >= {"loss": 1, "gradient": 1}.items()
    assert answer["not_reached"][0].items() >= {"path": "after.py", "line": 5, "source": "return 2"}.items()
    assert answer["diff"].startswith("--- before/before.py\n+++ after/after.py\n@@ -1,5 +1,5 @@\n import torch\n")


def test_differs():
    status, answer = verify(TRAINS, TRAINS.replace("* 2", "* 3"))
    assert (status, answer["result"]) == (1, "differs")
    divergence = answer["devices"][0]["divergence"]
    assert set(divergence) >= DIVERGENCE and set(divergence["mismatch"]) >= MISMATCH
    assert (divergence["what"], divergence["step"], divergence["mismatch"]["error"]) == ("loss", 1, 2.0)
    assert (divergence["before"]["path"], divergence["after"]["line"]) == ("before.py", 3)


def test_repaired():
    status, answer = verify(CRASHES, TRAINS)
    assert (status, answer["result"]) == (2, "repaired")
    (failure,) = answer["devices"][0]["failures"]
    assert (failure["side"], failure["place"]["line"]) == ("before", 1)
    assert "ValueError" in failure["message"]


def test_could_not_tell():
    status, answer = verify(CRASHES, CRASHES)
    assert (status, answer["result"]) == (2, "could not tell")


def test_from_python():
    script = "import torch\nx = torch.LongTensor([-7]) / 2\n"
    write(".", {"old.py": script, "new.py": script, "project/main.py": script})
    with Verifier(Settings(release=(0, 3))) as verifier:
        verdict = verifier.sources(script)
        assert (verdict.result, verdict.divergence) == ("equivalent", None)
        assert verifier.scripts(Path("old.py"), Path("new.py")).divergence.name == "x"
        assert verifier.runs(Path("project"), None, "main.py --epochs 1").result == "equivalent"
    assert issubclass(VerifyError, Exception)


def test_the_settings():
    names = "device tolerance exact release steps timeout memory output python legacy_python".split()
    assert set(names) <= set(inspect.signature(Settings).parameters)
