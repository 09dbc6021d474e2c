"""How closely `legacy-run` reproduces the recordings of real torch, on unmigrated code.

    python benchmarks/legacy_fidelity.py [--clones DIR] [NAME ...]
    python benchmarks/legacy_fidelity.py --clones DIR --suites [--keep DIR] [NAME ...]
    python benchmarks/legacy_fidelity.py --later

DIR holds a git clone of each repository in fixtures/training/programs.jsonl, as OWNER+NAME; fastai comes from PyPI.
The training runs also need SciPy, Matplotlib and tqdm. With `--suites`, it instead runs the libraries' own tests
of fixtures/suites/suites.jsonl, which pass on real 0.3.1. That needs a clone of each, pip, and
fixtures/suites/requirements.txt; `--keep` leaves their trees and logs there.
All of that is for 0.3.1. With `--later`, it runs the probes and programs that were recorded on 1.0 to 1.13.
Exit status 0 when everything that was run matches.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from clones import export as export_commit
from score_suites import SUITES, prepare

from support import legacy_runs, releases
from support.fastai_wheel import fastai_source

UNDER_THE_MODEL = "from torch_migrate import legacy; legacy.install(); import pytest; pytest.main()"
# pytest's rewriting of assertions would load the tests itself, and so give them today's torch.
PYTEST_OPTIONS = "--assert=plain -p suite_plugin -p no:cacheprovider -q --tb=short --continue-on-collection-errors"


def export(program: dict, clones: Path | None, dest: Path) -> bool:
    """Write the program's Python files into `dest`. False if there is no clone to take them from."""
    if "pypi" in program:
        fastai_source(dest)
        return True
    if clones is None or not (clones / program["repo"].replace("/", "+")).exists():
        return False
    export_commit(clones, program["repo"], program["commit"], dest)
    return True


def report(title: str, differences: dict[str, str | None]) -> bool:
    for name, difference in differences.items():
        if difference:
            print(f"  differs: {name}: {difference.strip()}")
    same = sum(difference is None for difference in differences.values())
    print(f"{title}: {same}/{len(differences)}", flush=True)
    return same == len(differences)


def suite_failures(suite: dict, home: Path) -> dict[str, str | None]:
    """For each test that passes on real 0.3.1, the first line of its error under the model, or None."""
    record = home / "outcomes.json"
    env = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(home / "project"), str(home / "site-packages"), str(SUITES)]),
        "PYTHONHASHSEED": "0",
        "OMP_NUM_THREADS": "1",
        "SUITE_OUTCOMES": str(record),
    }
    with open(home / "pytest.log", "w") as log:
        command = [sys.executable, "-c", UNDER_THE_MODEL, *PYTEST_OPTIONS.split(), *suite["pytest"]]
        subprocess.run(command, cwd=home / "project", env=env, stdout=log, stderr=log)
    found = json.loads(record.read_text()) if record.exists() else {}
    return {test: found.get(test, "not run") or None for test in suite["tests"]}


def check_suites(suites: list[dict], clones: Path, scratch: Path) -> bool:
    errors = []
    for suite in suites:
        failures = suite_failures(suite, prepare(suite, clones, scratch))
        report(suite["name"], failures)
        errors += failures.values()
    print(f"libraries' own tests: {errors.count(None)}/{len(errors)}")
    return bool(errors) and not any(errors)


def standing(recorded: object, result: object) -> str:
    """Of one probe on one release."""
    if releases.agree(recorded, result):
        return "raises too" if recorded == "raises" else "same result"
    if result == "not modelled":
        return "refused"
    return "runs, and raised then" if recorded == "raises" else "differs"


def check_later(scratch: Path) -> bool:
    recorded, total = releases.all_recorded(), Counter[str]()
    for version in releases.modelled_versions():
        for title, outcome in legacy_runs.later_probe_outcomes(version, scratch).items():
            found = standing(recorded[title][version], outcome.get("result", "raises"))
            total[found] += 1
            if found == "differs":
                print(f"  differs on {version}: {title}")
    print(f"{len(recorded)} probes on {len(releases.modelled_versions())} releases: {dict(total.most_common())}")
    programs = {program.name: legacy_runs.later_difference(program, scratch) for program in legacy_runs.LATER}
    return report("recorded programs", programs) and not total["differs"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="only the programs whose name holds one of these")
    parser.add_argument("--clones", type=Path)
    parser.add_argument("--suites", action="store_true")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--later", action="store_true")
    args = parser.parse_args()
    if args.suites and args.clones is None:
        parser.error("--suites needs --clones")

    def wanted(name: str) -> bool:
        return not args.names or any(part in name for part in args.names)

    passed = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if args.later:
            return 0 if check_later(scratch) else 1
        if args.suites:
            listed = map(json.loads, (SUITES / "suites.jsonl").read_text().splitlines())
            suites = [suite for suite in listed if wanted(suite["name"])]
            return 0 if check_suites(suites, args.clones, (args.keep or scratch).resolve()) else 1
        probes = legacy_runs.probe_results(scratch)
        for title, raises in (("probes with a result", False), ("probes that raise", True)):
            chosen = [probe for probe in probes if (probe["result"]["kind"] == "raises") == raises]
            passed.append(report(title, {p["expr"]: None if p["same"] else str(p["got"]) for p in chosen}))
        recorded = {
            name: legacy_runs.recorded_difference(name, scratch) for name in filter(wanted, legacy_runs.RECORDED)
        }
        passed.append(report("recorded programs", recorded))
        rare = {
            program.name: legacy_runs.rare_difference(program, scratch)
            for program in legacy_runs.RARE
            if wanted(program.name)
        }
        passed.append(report("programs with unusual data", rare))
        trained = {}
        for program in legacy_runs.training_programs():
            name, source = program["name"], scratch / program["name"] / "source"
            if wanted(name) and export(program, args.clones, source):
                trained[name] = legacy_runs.training_difference(program, source, source.parent)
            elif wanted(name):
                print(f"  not run, for want of a clone: {name}")
        passed.append(report("training runs", trained))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
