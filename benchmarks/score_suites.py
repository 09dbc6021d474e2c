"""Migrate public libraries with their own tests, and count the tests that pass as they did on their own release.

    python benchmarks/score_suites.py --clones DIR [--tool CMD] [--list FILE] [--observe] [--keep DIR] [NAME ...]

DIR holds a git clone of each repository, as OWNER+NAME. Run it with a Python that has pip, torch and
fixtures/suites/requirements.txt; a suite's own `packages` are installed beside it, and its `sitecustomize` stands in
for third-party code only. A suite that names its `release` is migrated with `--from`, since its Git dates are left
behind. `--keep` leaves the migrated trees and the logs there. `--tool true` scores the code as it stands.
`--observe` migrates with `fix . --run "-m pytest ARGS"`.
With `--record PYTHON`, nothing is migrated: the tests that pass on that Python's torch are written to the list.
Exit status 0 when every test passes.
"""

import argparse
import collections
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clones import ROOT, export

SUITES = ROOT / "fixtures" / "suites"
PYTEST = "-m pytest -p suite_plugin -p no:cacheprovider -q --tb=short --continue-on-collection-errors"


def prepare(suite: dict, clones: Path, scratch: Path) -> Path:
    home = scratch / suite["name"]
    shutil.rmtree(home, ignore_errors=True)
    beside = home / "site-packages"  # By this name, a `sitecustomize` tells third-party code from the suite's.
    beside.mkdir(parents=True)
    export(clones, suite["repo"], suite["commit"], home / "project", endings=("",))
    if suite["packages"]:
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", beside]
        subprocess.run([*pip, *suite["packages"]], check=True, capture_output=True)
    (beside / "sitecustomize.py").write_text(suite.get("sitecustomize", ""))
    return home


def environment(home: Path) -> dict[str, str]:
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(home / "site-packages"), str(SUITES)]),
        "PYTHONHASHSEED": "0",
        "OMP_NUM_THREADS": "1",
        "SUITE_OUTCOMES": str(home / "outcomes.json"),
    }


def outcomes(suite: dict, home: Path, python: str) -> dict[str, str]:
    """The first line of each test's error, or '' if it passed."""
    record = home / "outcomes.json"
    record.unlink(missing_ok=True)
    with open(home / "pytest.log", "w") as log:
        command = [python, *PYTEST.split(), *suite["pytest"]]
        subprocess.run(command, cwd=home / "project", env=environment(home), stdout=log, stderr=log)
    return json.loads(record.read_text()) if record.exists() else {}


def judge(suite: dict, home: Path, tool: list[str], observe: bool) -> tuple[int, list[str]]:
    """The exit status of `fix`, and the errors of the tests that fail."""
    release = ["--from", suite["release"]] if "release" in suite else []
    watching = ["--run", shlex.join([*PYTEST.split(), *suite["pytest"]])] if observe else []
    with open(home / "fix.log", "w") as log:
        command, env = [*tool, "fix", ".", *release, *watching], environment(home) if observe else None
        fix = subprocess.run(command, cwd=home / "project", env=env, stdout=log, stderr=log)
    found = outcomes(suite, home, sys.executable)
    return fix.returncode, list(filter(None, (found.get(test, "not collected") for test in suite["tests"])))


def score(suites: list[dict], homes: list[Path], tool: list[str], observe: bool) -> int:
    total = failed = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(lambda suite, home: judge(suite, home, tool, observe), suites, homes)
        for suite, (status, errors) in zip(suites, results, strict=True):
            count = len(suite["tests"])
            total, failed = total + count, failed + len(errors)
            print(f"{suite['name']:12} {count - len(errors)}/{count}, fix exited with {status}", flush=True)
            for error, times in collections.Counter(error[:110] for error in errors).most_common(3):
                print(f"    {times:4} {error}")
    print(f"{total - failed}/{total} pass")
    return 0 if total and not failed else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--clones", type=Path, required=True)
    parser.add_argument("--tool", default="torch-migrate", type=shlex.split)
    parser.add_argument("--list", type=Path, default=SUITES / "suites.jsonl")
    parser.add_argument("--observe", action="store_true")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--record", metavar="PYTHON")
    args = parser.parse_args()
    tool = shutil.which(args.tool[0])
    if tool is None:
        sys.exit(f"{args.tool[0]} is not installed")
    listed = [json.loads(line) for line in args.list.read_text().splitlines()]
    suites = [suite for suite in listed if not args.names or suite["name"] in args.names]
    with tempfile.TemporaryDirectory() as scratch:
        homes = [prepare(suite, args.clones, (args.keep or Path(scratch)).resolve()) for suite in suites]
        if not args.record:
            return score(suites, homes, [os.path.abspath(tool), *args.tool[1:]], args.observe)
        for suite, home in zip(suites, homes, strict=True):
            found = outcomes(suite, home, args.record)
            suite["tests"] = [test for test, error in found.items() if not error]
            print(f"{suite['name']:12} {len(suite['tests'])} of {len(found)} pass")
    args.list.write_text("".join(json.dumps(suite) + "\n" for suite in listed))
    return 0


if __name__ == "__main__":
    sys.exit(main())
