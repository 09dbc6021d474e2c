"""The model against what real torch 0.3.1 did."""

import pytest

from support import legacy_runs
from support.fastai_wheel import fastai_source

FASTAI = [program for program in legacy_runs.training_programs() if "pypi" in program]


def test_every_probe_gives_its_recorded_result_or_raises_as_recorded(tmp_path):
    probes = legacy_runs.probe_results(tmp_path)
    assert len(probes) == 711
    assert [(p["expr"], p["got"], p["result"]) for p in probes if not p["same"]] == []


@pytest.mark.parametrize("name", legacy_runs.RECORDED)
def test_a_recorded_program_prints_what_it_printed(name, tmp_path):
    assert legacy_runs.recorded_difference(name, tmp_path) is None


@pytest.mark.parametrize("program", legacy_runs.RARE, ids=lambda program: program.name)
def test_a_program_with_unusual_data_prints_what_it_printed(program, tmp_path):
    assert legacy_runs.rare_difference(program, tmp_path) is None


@pytest.mark.parametrize("name", ["core_weight_drop", "data_tensor_dataset", "device_hard_coded_cuda"])
def test_the_script_that_made_the_recordings_runs_as_it_did_on_the_old_release(name, tmp_path):
    assert legacy_runs.recorded_difference(name, tmp_path, options=[legacy_runs.FIXTURES / "pinned.py"]) is None


@pytest.mark.parametrize("name", ["syntax_python2", "syntax_python2_helper"])
def test_python_2_gives_the_output_that_was_meant(name, tmp_path):
    assert legacy_runs.recorded_difference(name, tmp_path) is None


def test_float_indices_fail_as_they_did(tmp_path):
    assert "torch.LongTensor" in legacy_runs.recorded_difference("core_float_indices", tmp_path)


@pytest.mark.parametrize("program", FASTAI, ids=lambda program: program["name"])
def test_unmigrated_fastai_has_its_recorded_losses(program, tmp_path):
    assert legacy_runs.training_difference(program, fastai_source(tmp_path / "source"), tmp_path) is None
