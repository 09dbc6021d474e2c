"""Run `legacy-run` on the recorded programs, and compare with the recordings.

Each run is forked from one process that has imported torch.
"""

import json
import math
import multiprocessing
import os
import random
import re
import runpy
import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support import releases

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
NOT_RUN_ON_03 = {
    "core_float_ids_through_helpers",
    "core_int32_labels_in_dataset",
    "core_float_indices",
    "core_long_targets",
    "syntax_python2",
    "syntax_python2_helper",
}
RECORDED = sorted(path.name for path in (FIXTURES / "recorded").iterdir() if path.name not in NOT_RUN_ON_03)
CHECKPOINT_PROGRAMS = sorted((FIXTURES / "checkpoints/programs").iterdir())
# A program that pins no release was recorded on 0.3.1.
RARE = sorted((FIXTURES / "rare").iterdir()) + [
    folder for folder in CHECKPOINT_PROGRAMS if not (folder / "requirements.txt").exists()
]
LATER = sorted([*FIXTURES.glob("later/later_*"), *FIXTURES.glob("rare_later/later_*")])
NUMBER = re.compile(r"(-?\d+\.?\d*(?:e[-+]?\d+)?)")
PROBE_SCRIPT = """import json, sys
import probe
print(json.dumps([probe.evaluate(json.loads(line)["expr"]) for line in open(sys.argv[1])]))
"""
LATER_PROBE_SCRIPT = """import json, multiprocessing, runpy, sys
from torch_migrate import legacy
multiprocessing.set_start_method("fork", force=True)
evaluate, results = runpy.run_path(sys.argv[1])["evaluate"], {}
for title, program in json.load(open("probes.json")).items():
    try:
        results[title] = evaluate(legacy.compile_source(program, "probe.py"))
    except legacy.NotModelled:
        results[title] = {"result": "not modelled"}
print(json.dumps(results))
"""

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["torch_migrate.legacy", "torch_migrate.cli.legacy_run"])


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str


def _child(args, cwd, path, logs, under):
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(Path(logs, name), os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(cwd)
    os.environ["MPLBACKEND"] = "Agg"
    sys.path[:0] = path
    sys.dont_write_bytecode = True
    if under:
        sys.argv = [under, *args]
        runpy.run_path(under, run_name="__main__")
    else:
        from torch_migrate.cli.legacy_run import legacy_run

        legacy_run(args)


def legacy_run(*args, cwd, path=(), under=None, timeout=300):
    """`torch-migrate legacy-run ARGS`; or, with `under`, `python UNDER ARGS` on today's torch."""
    with tempfile.TemporaryDirectory() as logs:
        job = ([str(arg) for arg in args], cwd, [str(entry) for entry in path], logs, under and str(under))
        process = _forks.Process(target=_child, args=job)
        process.start()
        process.join(timeout)
        process.kill()
        process.join()
        return Run(process.exitcode, *(Path(logs, name).read_text() for name in ("stdout", "stderr")))


def same_text(got, want):
    """Text and integers match exactly, and floats within the noise of float32 training."""
    ours, theirs = NUMBER.split(got), NUMBER.split(want)
    return ours[::2] == theirs[::2] and all(
        math.isclose(float(a), float(b), rel_tol=1e-3, abs_tol=2e-4)
        if re.search("[.e]", a) and re.search("[.e]", b)
        else a == b
        for a, b in zip(ours[1::2], theirs[1::2], strict=True)
    )


def recorded_difference(name, scratch, options=("--pin-random", "--no-exact"), group="recorded"):
    """What went wrong with one recorded program, or None."""
    folder = shutil.copytree(FIXTURES / group / name, scratch / name)
    run, expected = legacy_run(*options, "main.py", cwd=folder), (folder / "expected.txt").read_text()
    if run.status:
        return run.stderr
    return None if same_text(run.stdout, expected) else f"printed\n{run.stdout}recorded\n{expected}"


def rare_difference(program, scratch):
    """The same for a folder of RARE."""
    return recorded_difference(program.name, scratch, group=program.parent)


def later_difference(program, scratch):
    """The same for a folder of LATER, under the release that it pins."""
    release = re.search(r"torch==(\S+)", (program / "requirements.txt").read_text())[1]
    options = ("--pin-random", "--no-exact", "--from", release)
    return recorded_difference(program.name, scratch, options, group=program.parent.name)


def later_probe_outcomes(version, scratch):
    """By title, what each probe of fixtures/releases gives under the model of a release."""
    programs = {str(probe): probe.program for name in releases.SETS for probe in releases.probes(name)}
    (scratch / "main.py").write_text(LATER_PROBE_SCRIPT)
    (scratch / "probes.json").write_text(json.dumps(programs))
    run = legacy_run("--from", version, "main.py", releases.FOLDER / "evaluate.py", cwd=scratch)
    assert run.status == 0, run.stderr
    return json.loads(run.stdout)


def _same_result(got, want):
    """The recordings keep six digits, and the last may differ."""
    if type(got) is not type(want):
        return False
    if isinstance(want, dict):
        return got.keys() == want.keys() and all(_same_result(got[key], want[key]) for key in want)
    if isinstance(want, list):
        return len(got) == len(want) and all(map(_same_result, got, want))
    return math.isclose(got, want, rel_tol=2e-5) if isinstance(want, float) else got == want


def probe_results(scratch):
    """Each probe's record, with what the model gave as `got` and whether that agrees as `same`."""
    recording = FIXTURES / "torch031" / "probes.jsonl"
    (scratch / "probes.py").write_text(PROBE_SCRIPT)
    run = legacy_run("probes.py", recording, cwd=scratch, path=[recording.parent])
    assert run.status == 0, run.stderr
    pairs = zip(map(json.loads, recording.read_text().splitlines()), json.loads(run.stdout), strict=True)
    return [{**probe, "got": got, "same": _same_result(got, probe["result"])} for probe, got in pairs]


def training_programs():
    return [json.loads(line) for line in (FIXTURES / "training" / "programs.jsonl").read_text().splitlines()]


def write_text(folder):
    """The made-up corpus on which the language models were recorded."""
    rng = random.Random(0)
    folder.mkdir()
    for name in ("train", "valid", "test"):
        lines = (" ".join(f"w{start + i}" for i in range(9)) for start in rng.choices(range(12), k=60))
        (folder / f"{name}.txt").write_text("\n".join(lines) + "\n")


def training_difference(program, source, scratch, migrated=False):
    """Train the code in `source` as it was recorded. What went wrong, or None."""
    drivers, log = FIXTURES / "training", scratch / "losses"
    write_text(scratch / "text")
    words = [word.format(text=scratch / "text", drivers=drivers) for word in shlex.split(program["run"])]
    folder = source / program.get("in", ".")
    logger, args = drivers / "log_losses.py", [log, program["stop"], *words]
    if migrated:
        run = legacy_run(*args, cwd=folder, path=[drivers, source], under=logger)
    else:
        run = legacy_run(logger, *args, cwd=folder, path=[source])
    if run.status:
        return run.stderr
    losses = [float(line) for line in log.read_text().split()]
    for step, want in enumerate(program["losses"]):
        if step >= len(losses) or not math.isclose(losses[step], want, rel_tol=2e-3, abs_tol=1e-4):
            return f"loss {step} is {losses[step : step + 1]}, recorded {want}"
    return None
