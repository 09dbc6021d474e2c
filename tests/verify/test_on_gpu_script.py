"""The script behind `make test-cuda`, as far as it runs without a GPU."""

import os
import subprocess
import sys

from support.rule_fixtures import ROOT


def run(*words):
    command = [sys.executable, ROOT / "benchmarks" / "verify_on_gpu.py", *words]
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})


def test_without_a_gpu_it_says_so_and_counts_nothing():
    done = run()
    assert (done.returncode, done.stdout) == (2, "")
    assert "no GPU" in done.stderr


def test_the_counts_on_a_cpu():
    done = run("--device", "cpu", "device_constant_ordinal", "core_long_targets", "api_normal_std")
    device, for_gpu, others, _ = done.stdout.splitlines()
    assert done.returncode == 0
    assert device.startswith("device: CPU (CUDA not run); torch ")
    assert for_gpu.endswith("CUDA (2): 1 equivalent, 1 repaired, 0 differs, 0 could not tell, 0 not reached")
    assert others == "other programs (1): 1 equivalent, 0 repaired, 0 differs, 0 could not tell, 0 not reached"


def test_what_the_budget_leaves_out_is_counted_and_fails_the_run():
    done = run("--device", "cpu", "--budget", "0.0001", "api_normal_std")
    assert done.returncode == 1
    assert "other programs (1): 0 equivalent, 0 repaired, 0 differs, 0 could not tell, 1 not reached" in done.stdout
