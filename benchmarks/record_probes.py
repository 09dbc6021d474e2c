"""Record what each probe of fixtures/releases/SET.txt gives on real releases of torch.

    python benchmarks/record_probes.py [--set SET] PYTHON [PYTHON ...]

Each PYTHON has one release installed, with NumPy. The recordings of other releases are kept.
"""

import argparse
import json
import sys
from itertools import groupby

from clones import ROOT

sys.path.insert(0, str(ROOT / "tests"))

from support import releases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pythons", nargs="+")
    parser.add_argument("--set", choices=releases.SETS, default="probes")
    given = parser.parse_args()
    probes, earlier = releases.probes(given.set), releases.recorded(given.set)
    results = {str(probe): earlier.get(str(probe), {}) for probe in probes}
    for python in given.pythons:
        version, outcomes = releases.evaluate(python, [probe.program for probe in probes])
        for probe, outcome in zip(probes, outcomes, strict=True):
            results[str(probe)][version] = outcome.get("result", "raises")
    entries = (f"{json.dumps(title)}: [\n{runs_of(by_version)}\n]" for title, by_version in results.items())
    (releases.FOLDER / f"{given.set}.json").write_text("{\n" + ",\n".join(entries) + "\n}\n")


def runs_of(by_version: dict) -> str:
    """One line for each run of releases that agree."""
    ordered = sorted(by_version, key=releases.release_of)
    runs = groupby(ordered, key=lambda version: json.dumps(by_version[version]))
    return ",\n".join(f'  ["{" ".join(versions)}", {result}]' for result, versions in runs)


if __name__ == "__main__":
    main()
