"""How closely `legacy-run` reproduces the recordings of real torch 0.3.1, on unmigrated code.

    python benchmarks/legacy_fidelity.py [--clones DIR] [NAME ...]

DIR holds a git clone of each repository in fixtures/training/programs.jsonl, as OWNER+NAME; fastai comes from PyPI.
The training runs also need SciPy, Matplotlib and tqdm. Exit status 0 when everything that was run matches.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from clones import export as export_commit

from support import legacy_runs
from support.fastai_wheel import fastai_source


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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="only the programs whose name holds one of these")
    parser.add_argument("--clones", type=Path)
    args = parser.parse_args()

    def wanted(name: str) -> bool:
        return not args.names or any(part in name for part in args.names)

    passed = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        probes = legacy_runs.probe_results(scratch)
        for title, raises in (("probes with a result", False), ("probes that raise", True)):
            chosen = [probe for probe in probes if (probe["result"]["kind"] == "raises") == raises]
            passed.append(report(title, {p["expr"]: None if p["same"] else str(p["got"]) for p in chosen}))
        recorded = {
            name: legacy_runs.recorded_difference(name, scratch) for name in filter(wanted, legacy_runs.MODELLED)
        }
        passed.append(report("recorded programs", recorded))
        rare = {
            name: legacy_runs.recorded_difference(name, scratch, group="rare")
            for name in filter(wanted, legacy_runs.RARE)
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
