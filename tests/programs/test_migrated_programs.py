"""Whole programs are migrated, run on today's torch, and held to the output that they had."""

import re
import shutil

import pytest

from support.commands import run, snapshot
from support.fastai_wheel import fastai_source
from support.legacy_runs import FIXTURES, legacy_run, same_text, training_difference, training_programs

PROGRAMS = sorted(
    path.parent
    for kind in ("recorded", "later", "programs", "once_missed", "checkpoints/programs")
    for path in FIXTURES.glob(f"{kind}/*/expected.txt")
)
ALSO_ON_A_GPU = {"core_long_targets", "core_sampled_indices", "device_hard_coded_cuda", "device_constant_ordinal"}
LEFTOVER = re.compile(rb"^from torch.* import .*\bVariable\b|autograd\.Variable|torch_migrate", re.MULTILINE)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_prints_what_it_printed(program, tmp_path):
    work = shutil.copytree(program, tmp_path / "work")
    if not (work / "requirements.txt").exists():
        (work / "requirements.txt").write_text("torch==0.3.1\n")
    result = run("fix", work)
    needs_converting = "[old-checkpoint]" in result.output
    assert result.exit_code == int(needs_converting), result.output
    if needs_converting:
        assert run("convert", work).exit_code == 0
    migrated = snapshot(work)
    assert not any(LEFTOVER.search(code) for name, code in migrated.items() if name.endswith(".py"))
    assert run("fix", work).exit_code == 0
    assert snapshot(work) == migrated

    for runner in ["pinned.py", *["pretend_gpu.py"] * (program.name in ALSO_ON_A_GPU)]:
        output = legacy_run("main.py", cwd=work, path=[FIXTURES], under=FIXTURES / runner)
        assert output.status == 0, output.stderr
        assert same_text(output.stdout, (program / "expected.txt").read_text()), output.stdout


@pytest.fixture(scope="module")
def migrated_fastai(tmp_path_factory):
    source = fastai_source(tmp_path_factory.mktemp("fastai"))
    result = run("fix", source)
    assert result.exit_code in (0, 1), result.output
    return source


@pytest.mark.parametrize("program", [p for p in training_programs() if "pypi" in p], ids=lambda p: p["name"])
def test_fastai_trains_with_its_recorded_losses(program, migrated_fastai, tmp_path):
    source = shutil.copytree(migrated_fastai, tmp_path / "source")
    assert training_difference(program, source, tmp_path, migrated=True) is None
