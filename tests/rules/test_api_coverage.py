"""Everything recorded as differing between torch 0.3.1 and today is rewritten, reported, or explained in the manual."""

import csv
import json
import math
import re
import warnings

import pytest
import torch

from support.rule_fixtures import ROOT, migrate
from torch_migrate.transforms.model import Kind

RECORDED = ROOT / "fixtures" / "torch031"
MANUAL = (ROOT / "docs" / "api-coverage.md").read_text()
ROWS = [row["name"] for row in csv.DictReader((RECORDED / "api_changes.tsv").open(), delimiter="\t")]
USES = dict(line.split("\t") for line in (ROOT / "fixtures" / "api_uses.tsv").read_text().splitlines()[1:])
PROBES = [
    probe
    for probe in map(json.loads, (RECORDED / "probes.jsonl").open())
    if probe["on_2.13"] in ("values", "raises", "dtype", "kind", "shape")
]
IMPORTS = "import torch\nimport torch.nn as nn\nimport torch.nn.functional as F\nfrom torch.autograd import Variable\n"
PLAIN = dict(re.findall(r'^ +"(\w+)": (torch\..*),$', (RECORDED / "probe.py").read_text(), re.MULTILINE))
OPERANDS = {
    **PLAIN,
    **{f"v{name}": f"Variable({value})" for name, value in PLAIN.items()},
    "leaf": f"Variable({PLAIN['vec']}, requires_grad=True)",
    "frozen": f"Variable({PLAIN['vec']}, volatile=True)",
}


def listed(heading):
    """The code in the first column of a section's table."""
    section = MANUAL.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return {code for cell in re.findall(r"^\| (.*?) \|", section, re.MULTILINE) for code in re.findall("`(.*?)`", cell)}


def program(expression):
    words = set(re.findall(r"\w+", expression))
    operands = "".join(f"{name} = {value}\n" for name, value in OPERANDS.items() if name in words)
    return f"{IMPORTS}{operands}result = {expression}\n"


def on_last_line(source, outcome):
    return [finding for finding in outcome.findings if finding.line == source.count("\n")]


def run(source):
    """Its result. A deprecation is an error."""
    names = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "(?s).*(deprecated|has changed to)")
        exec(source, names)
    return names["result"]


def numbers(value):
    if isinstance(value, dict):  # As recorded.
        return numbers(value.get("items", value.get("values", value.get("value"))))
    if isinstance(value, torch.Tensor):
        return value.flatten().tolist()
    if isinstance(value, list | tuple):
        return [number for item in value for number in numbers(item)]
    return [math.nan if value == "nan" else value]


def agrees(source, recorded):
    try:
        result = run(source)
    except Exception:
        return False
    if isinstance(result, torch.Tensor) and result.numel() > 1 and list(result.shape) != recorded.get("shape"):
        return False
    found, wanted = numbers(result), numbers(recorded)
    if not all(isinstance(item, int | float) for item in found + wanted):
        return found == wanted
    return list(map(float, found)) == pytest.approx(list(map(float, wanted)), rel=1e-4, abs=1e-5, nan_ok=True)


def test_every_row_is_accounted_for_once():
    assert sorted([*USES, *listed("Harmless")]) == sorted(ROWS)


@pytest.mark.parametrize("name", USES)
def test_row_is_rewritten_or_reported(name):
    source = program(USES[name])
    outcome = migrate(source)
    findings = on_last_line(source, outcome)
    reported = [finding for finding in findings if finding.kind is Kind.MANUAL]
    assert bool(reported) == (name in listed("Reported"))
    if reported:
        assert all(finding.help for finding in reported)
        return
    assert any(finding.applied for finding in findings)
    assert migrate(outcome.text).text == outcome.text
    if "cuda." not in name and "onnx" not in name:  # Those need a GPU, or another package.
        run(outcome.text)


@pytest.mark.parametrize("probe", PROBES, ids=lambda probe: probe["expr"])
def test_probe_agrees_or_is_reported_or_listed(probe):
    source = program(probe["expr"])
    outcome = migrate(source)
    is_reported = any(not finding.fixable for finding in on_last_line(source, outcome))
    is_covered = agrees(outcome.text, probe["result"]) or is_reported
    assert is_covered != (probe["expr"] in listed("Differences that remain"))
