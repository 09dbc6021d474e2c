"""Migrate each case, run it on today's torch, and compare with what torch 0.3.1 printed.

    python benchmarks/score.py [--tool CMD] [--cases DIR] [--observe] [-v] [NAME ...]

Run it with a Python that has torch and NumPy. Verdicts, best first:

    same      prints the recorded output; no Variable and no deprecation warning is left
    unclean   prints the recorded output, but one of those is left, or a second fix changes it or fails
    flagged   crashes or differs, and `fix` said that work remained (exit status 1)
    missed    crashes, though `fix` said that all was done
    WRONG     prints other numbers, though `fix` said that all was done
    broken    `fix` itself failed

`--observe` migrates with `fix . --run main.py`. A case with a .pt file also gets `convert .`, after `fix`.
Exit status 0 when every case is `same`. `--tool true` scores the code as it stands, and
`--tool "sh -c 'torchfix --select=ALL --fix .'"` scores TorchFix.
"""

import argparse
import ast
import collections
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
ALSO_ON_GPU = {"core_long_targets", "core_sampled_indices", "device_hard_coded_cuda", "device_constant_ordinal"}
NUMBER = re.compile(r"(-?\d+\.?\d*(?:e[-+]?\d+)?)")
DEPRECATION = re.compile(
    r"Warning: .*(?:deprecated|was removed|Implicit dimension|has changed to|Using a target size"
    r"|Converting a tensor).*"
)


def same_line(got, want):
    """Text must match exactly, and so must integers; floats within float32 training noise."""
    got_parts, want_parts = NUMBER.split(got), NUMBER.split(want)
    if got_parts[::2] != want_parts[::2]:
        return False
    for a, b in zip(got_parts[1::2], want_parts[1::2], strict=True):
        if re.search("[.e]", a) and re.search("[.e]", b):
            if not math.isclose(float(a), float(b), rel_tol=1e-3, abs_tol=2e-4):
                return False
        elif a != b:
            return False
    return True


def first_difference(got, want):
    got, want = got.splitlines(), want.splitlines()
    for a, b in zip(got, want, strict=False):
        if not same_line(a, b):
            return f"printed {a[:70]!r}, recorded {b[:70]!r}"
    return None if len(got) == len(want) else f"printed {len(got)} lines, recorded {len(want)}"


def last_line(text):
    return (text.strip().splitlines() or ["(nothing)"])[-1][:160]


def sources(folder):
    return {path: path.read_bytes() for path in [*folder.rglob("*.py"), folder / "requirements.txt"]}


def leftover(source):
    """Name what migrated code must not hold: torch's Variable, the tool itself, or silenced warnings."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, (ast.Import, ast.ImportFrom, ast.Attribute)):
            text = ast.unparse(node)
            if re.search(
                r"torch_migrate|^from torch.* import .*\bVariable\b|\.(Variable|simplefilter|filterwarnings)$", text
            ):
                return text
    return None


def judge(case, tool, observe):
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch, "project")
        shutil.copytree(case, work, ignore=shutil.ignore_patterns("expected.txt"), copy_function=shutil.copyfile)
        for folder in [work, *filter(Path.is_dir, work.rglob("*"))]:
            folder.chmod(0o755)
        if not (work / "requirements.txt").exists():
            (work / "requirements.txt").write_text("torch==0.3.1\n")

        def run(*command):
            env = {**os.environ, "PYTHONHASHSEED": "0", "PYTHONWARNINGS": "default"}
            try:
                return subprocess.run(command, cwd=work, env=env, capture_output=True, text=True, timeout=120)
            except subprocess.TimeoutExpired:
                return subprocess.CompletedProcess(command, 124, "", "timed out")

        fix = run(*tool, "fix", ".", *(["--run", "main.py"] if observe else []))
        if fix.returncode not in (0, 1) or "Traceback" in fix.stderr:
            return "broken", last_line(fix.stderr)
        if any(work.glob("*.pt")) and run(*tool, "convert", ".").returncode:
            fix.returncode = 1
        migrated = sources(work)
        runners = [("pinned.py", ""), ("pretend_gpu.py", "with a GPU: ")]
        for runner, where in runners if case.name in ALSO_ON_GPU else runners[:1]:
            result = run(sys.executable, str(FIXTURES / runner), "main.py")
            if result.returncode:
                return "flagged" if fix.returncode else "missed", where + last_line(result.stderr)
            if difference := first_difference(result.stdout, (case / "expected.txt").read_text()):
                return "flagged" if fix.returncode else "WRONG", where + difference
            if deprecation := DEPRECATION.search(result.stderr):
                return "unclean", deprecation[0][:160]
        left = [leftover(source) for path, source in migrated.items() if path.suffix == ".py"]
        if left := list(filter(None, left)):
            return "unclean", left[0][:160]
        again = run(*tool, "fix", ".")
        if sources(work) != migrated or again.returncode > 1 or "Traceback" in again.stderr:
            return "unclean", "a second fix changed it or failed"
        return "same", "but fix asked for a review" if fix.returncode else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="only the cases whose name holds one of these")
    parser.add_argument("--tool", default="torch-migrate")
    parser.add_argument("--cases", type=Path, default=FIXTURES / "recorded")
    parser.add_argument("--observe", action="store_true")
    parser.add_argument("-v", action="store_true", help="also list the cases that are `same`")
    args = parser.parse_args()
    tool = shlex.split(args.tool)
    if not shutil.which(tool[0]):
        sys.exit(f"{tool[0]} is not installed")
    tool[0] = os.path.abspath(shutil.which(tool[0]))
    cases = sorted(path.parent for path in args.cases.glob("*/expected.txt"))
    cases = [case for case in cases if not args.names or any(name in case.name for name in args.names)]
    tally = collections.Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = pool.map(lambda case: judge(case, tool, args.observe), cases)
        for case, (verdict, why) in zip(cases, verdicts, strict=True):
            tally[verdict] += 1
            if why and verdict == "same":
                tally["of the same asked for a review"] += 1
            if args.v or why:
                print(f"{verdict:8} {case.name:36} {why}", flush=True)
    print(
        f"{tally['same']}/{len(cases)} same",
        *(f"{n} {verdict}" for verdict, n in sorted(tally.items()) if verdict != "same"),
        sep=", ",
    )
    return 0 if cases and tally["same"] == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
