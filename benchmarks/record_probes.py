"""Record what each probe of fixtures/releases/probes.txt gives on real releases of torch.

    python benchmarks/record_probes.py PYTHON [PYTHON ...]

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
    probes = releases.probes()
    earlier = json.loads(releases.RECORDING.read_text())
    results = {
        str(probe): {version: result for run, result in earlier.get(str(probe), []) for version in run.split()}
        for probe in probes
    }
    for python in parser.parse_args().pythons:
        version, outcomes = releases.evaluate(python, [probe.program for probe in probes])
        for probe, outcome in zip(probes, outcomes, strict=True):
            results[str(probe)][version] = outcome.get("result", "raises")
    entries = (f"{json.dumps(title)}: [\n{runs_of(by_version)}\n]" for title, by_version in results.items())
    releases.RECORDING.write_text("{\n" + ",\n".join(entries) + "\n}\n")


def runs_of(by_version: dict) -> str:
    """One line for each run of releases that agree."""
    ordered = sorted(by_version, key=releases.release_of)
    runs = groupby(ordered, key=lambda version: json.dumps(by_version[version]))
    return ",\n".join(f'  ["{" ".join(versions)}", {result}]' for result, versions in runs)


if __name__ == "__main__":
    main()
