"""The verifier on the tool's own output: each rule's fixtures, the recorded programs, and fastai's language model."""

import importlib.util
import json
import shutil

import pytest

from support.fastai_wheel import fastai_source
from support.rule_fixtures import CHANGED, ROOT
from torch_migrate.verify.model import Result, Settings
from torch_migrate.verify.text import as_text

RECORDED = sorted(path.parent for path in (ROOT / "fixtures" / "recorded").glob("*/main.py"))
CRASHED_THEN = {
    "core_float_ids_through_helpers",
    "core_float_indices",
    "core_int32_labels_in_dataset",
    "core_long_targets",
}


@pytest.mark.parametrize("fixture", CHANGED, ids=str)
def test_rule_fixture(verifier, fixture):
    for package in filter(None, fixture.settings.get("needs", "").split(",")):
        if importlib.util.find_spec(package) is None:
            pytest.skip(f"it needs {package}")
    settings = Settings(release=fixture.release, exact="exact" in fixture.settings)
    verdict = verifier.sources(fixture.path.read_text(), fixture.after.read_text(), settings)
    expected = Result[fixture.settings.get("verdict", "equivalent").upper()]
    assert verdict.result is expected, as_text(verdict)


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case.name)
def test_recorded_program(verifier, tmp_path, case):
    shutil.copytree(case, tmp_path, dirs_exist_ok=True)
    if not (tmp_path / "requirements.txt").exists():
        (tmp_path / "requirements.txt").write_text("torch==0.3.1\n")
    verdict = verifier.scripts(tmp_path / "main.py")
    assert verdict.result is (Result.REPAIRED if case.name in CRASHED_THEN else Result.EQUIVALENT), as_text(verdict)


def test_fastai_language_model(verifier, tmp_path):
    training = ROOT / "fixtures" / "training"
    programs = map(json.loads, (training / "programs.jsonl").read_text().splitlines())
    recorded = next(program["losses"] for program in programs if program["name"] == "fastai_lm")
    verdict = verifier.runs(fastai_source(tmp_path), None, f"'{training / 'drive_fastai.py'}' lm")
    assert [device.result for device in verdict.devices] == [Result.EQUIVALENT] * 2, as_text(verdict)
    assert verdict.devices[0].losses_after == pytest.approx(recorded, rel=2e-3)
