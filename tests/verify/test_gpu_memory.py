"""A GPU may hold only one side, and it is no fault of a migration that it is full.

These need no GPU: the jobs are set up as for one, and the programs raise the errors that torch raises there.
"""

import pytest

from torch_migrate.verify import workspace
from torch_migrate.verify.bench import Side
from torch_migrate.verify.judge import judge
from torch_migrate.verify.model import Result, Settings, Tolerance
from torch_migrate.verify.runner import Server

FULL = "raise torch.cuda.OutOfMemoryError('Tried to allocate 2.00 GiB')"


@pytest.fixture
def judged(verifier, tmp_path):
    def run(before, after, device="cuda", command="test_it.py"):
        sides = []
        for name, code in (("before", before), ("after", after)):
            (tmp_path / name).mkdir()
            (tmp_path / name / "test_it.py").write_text(f"import torch\n{code}\n")
            sides.append(Side(name, workspace.of_folder(tmp_path / name, command), verifier.bench.server()))
        return judge(device, *verifier.bench.run(sides, device, Settings()), Tolerance())

    yield run
    verifier.bench.clear()


@pytest.mark.parametrize(("device", "rounds"), [("cuda", [["before"], ["after"]]), ("cpu", [["before", "after"]])])
def test_the_sides_take_turns_only_on_a_gpu(judged, monkeypatch, device, rounds):
    started, run_together = [], Server.run

    def noted(server, jobs, settings):
        started.append([job.side for job in jobs])
        return run_together(server, jobs, settings)

    monkeypatch.setattr(Server, "run", noted)
    assert (judged("x = 1", "x = 1", device).result, started) == (Result.EQUIVALENT, rounds)


@pytest.mark.parametrize(
    "error",
    [
        FULL,
        "raise RuntimeError('CUDA out of memory. Tried to allocate 20.00 MiB')",
        "raise RuntimeError('cuda runtime error (2) : out of memory at THCStorage.cu:58')",
        "raise RuntimeError('CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`')",
    ],
)
def test_after_runs_out(judged, error):
    verdict = judged("x = 1", error)
    assert (verdict.result, verdict.reason) == (Result.UNKNOWN, "after ran out of GPU memory; try smaller batches")


def test_that_before_ran_out_is_no_repair(judged):
    verdict = judged(FULL, "x = 1")
    assert (verdict.result, verdict.reason) == (Result.UNKNOWN, "before ran out of GPU memory; try smaller batches")


@pytest.mark.parametrize(("errors", "result"), [(1, Result.UNKNOWN), (0, Result.DIFFERS)])
def test_a_batch_that_was_skipped_after_a_caught_error(judged, errors, result):
    after = f"torch.cuda.memory_stats = lambda: {{'num_ooms': {errors}}}\nbatches = 9"
    assert judged("batches = 10", after).result is result


def test_in_one_test_of_a_suite(judged):
    code = "def test_small():\n    pass\ndef test_large():\n    {}"
    verdict = judged(code.format("pass"), code.format(FULL), command="-m pytest")
    assert (verdict.result, verdict.differing_parts) == (Result.UNKNOWN, [])
    assert verdict.reason.startswith("test_it.py::test_large: after ran out of GPU memory")


def test_while_a_suite_is_collected(judged):
    code = "def test_it():\n    pass\n"
    verdict = judged(code, code + FULL, command="-m pytest")
    assert (verdict.result, verdict.reason) == (Result.UNKNOWN, "test_it.py::test_it: after ran out of GPU memory")
