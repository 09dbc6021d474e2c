"""Each folder of fixtures/wrong_ports holds 0.3 code, a right port, and the wrong port that people write."""

from pathlib import Path

import pytest

from torch_migrate.verify.model import Result, Settings

PORTS = Path(__file__).parents[2] / "fixtures" / "wrong_ports"
OLD = Settings(release=(0, 3))
FIRST_DIVERGENCE = {
    "padding_index": ("gradient", 1, "table.weight"),
    "weight_drop": ("gradient", 1, "layer.weight_raw"),
    "volatile_target": ("gradient", 1, "q.weight"),
    "floor_division": ("variable", 0, "halves"),
    "dropout_default": ("loss", 1, ""),
    "mse_broadcast": ("loss", 1, ""),
    "zero_grad_momentum": ("parameter", 2, "heads.0.weight"),
    "scheduler_ahead": ("parameter", 3, "model.weight"),
    "leaf_without_detach": ("gradient", 1, "code"),
    "long_regression_target": ("loss", 1, ""),
    "repeat_zero": ("repeat", 0, ""),
}


def port(verifier, name, which):
    return verifier.scripts(PORTS / name / "before.py", PORTS / name / f"{which}.py", OLD)


def test_every_folder_is_tested():
    assert {folder.name for folder in PORTS.iterdir()} == {*FIRST_DIVERGENCE, "indices_on_cpu"}


@pytest.mark.parametrize("name", [*FIRST_DIVERGENCE, "indices_on_cpu"])
def test_the_right_port_is_equivalent(verifier, name):
    verdict = port(verifier, name, "right")
    assert (verdict.result, verdict.exit_status) == (Result.EQUIVALENT, 0), verdict.devices


@pytest.mark.parametrize("name", FIRST_DIVERGENCE)
def test_the_wrong_port_is_caught_where_it_first_shows(verifier, name):
    verdict = port(verifier, name, "wrong")
    assert (verdict.result, verdict.exit_status) == (Result.DIFFERS, 1), verdict.devices
    found = verdict.divergence
    assert (found.what, found.step, found.name) == FIRST_DIVERGENCE[name]
    assert found.after.path == "wrong.py"


def test_the_answer_names_the_element_and_both_lines(verifier):
    found = port(verifier, "floor_division", "wrong").divergence
    assert (found.before.line, found.before.source) == (4, "halves = offsets / 2")
    assert (found.after.line, found.after.source) == (4, "halves = offsets // 2")
    mismatch = found.mismatch
    assert (mismatch.index, mismatch.before, mismatch.after, mismatch.error) == ((1,), "-3", "-4", 1)


def test_indices_left_on_the_cpu_show_only_with_a_gpu(verifier):
    verdict = port(verifier, "indices_on_cpu", "wrong")
    cpu, gpu = verdict.devices
    assert (cpu.result, gpu.result, verdict.exit_status) == (Result.EQUIVALENT, Result.DIFFERS, 1)
    assert gpu.reason == "after mixes devices"
    assert "table(noise)" in gpu.failures[0].place.source


def test_a_repeat_count_of_0_that_used_to_raise_is_not_a_repair(verifier):
    before = "import torch\nx = torch.ones(2, 2).repeat(0, 1)\nprint(x.sum())\n"
    verdict = verifier.sources(before, before, OLD)
    assert (verdict.result, verdict.divergence.what, verdict.divergence.after.line) == (Result.DIFFERS, "repeat", 2)


def test_a_repeat_count_of_0_on_both_sides_is_not_equivalent_if_it_is_trained_through(check):
    verdict = check("torch.ones(2, requires_grad=True).repeat(0, 1).sum().backward()")
    assert (verdict.result, verdict.devices[0].divergence.what) == (Result.UNKNOWN, "repeat")
    harmless = check("empty = torch.ones(2).repeat(0, 1)")
    assert harmless.result is Result.EQUIVALENT
    assert "count of 0" in harmless.devices[0].notes[0]
