"""Search for changes in torch that the rules miss, by running generated calls on real old releases.

    python benchmarks/differential.py [--only KIND] [--all] PYTHON [PYTHON ...]

Each PYTHON has an old release installed, with NumPy. Every call that runs there is migrated for that release, and run
on this Python's torch. A call is missed if it then raises or gives other numbers, with no manual finding or note to
say so. Kinds that docs/api-coverage.md lists under "What the search still finds" are only counted, without --all.
Exit status 0 when no other kind is missed.
"""

import argparse
import collections
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from functools import partial

from calls import all_cases
from clones import ROOT

sys.path.insert(0, str(ROOT / "tests"))

from support import releases
from support.rule_fixtures import migrate

MOST_SHOWN = 2  # Of the missed calls of one kind, for each release.
LONGEST_RESULT = 110
# The calls fill their weights and avoid the edges, so these rules' notes would only hide other differences.
BESIDE_THE_POINT = frozenset({"norm-weights", "conv-weights", "edge-cases"})


def listed_kinds() -> set[str]:
    """As patterns, in which a star stands for anything."""
    section = (ROOT / "docs/api-coverage.md").read_text().partition("## What the search still finds")[2]
    cells = re.findall(r"^\| (.*?) \|", section, re.MULTILINE)
    return {kind.replace("\\|", "|") for cell in cells for kind in re.findall(r"`(.*?)`", cell)}


def migrated(release: tuple[int, int], program: str) -> tuple[str, bool]:
    """The new text, and whether anything is reported that no edit deals with."""
    outcome = migrate(program, pin=release, ignore=BESIDE_THE_POINT)
    return outcome.text, any(not finding.applied for finding in outcome.findings)


def search(python: str, cases: list, most_shown: int, known: set[str]) -> bool:
    """Whether all that is missed on this interpreter's release is of a known kind."""
    version, before = releases.evaluate(python, [releases.IMPORTS + case.code for case in cases])
    valid = [(case, old) for case, old in zip(cases, before, strict=True) if "result" in old]
    with ProcessPoolExecutor() as pool:
        programs = [releases.IMPORTS + case.code for case, _ in valid]
        outcomes = list(pool.map(partial(migrated, releases.release_of(version)), programs, chunksize=50))
    _, after = releases.evaluate(sys.executable, [text for text, _ in outcomes])

    tally, missed = collections.Counter(), collections.defaultdict(list)
    for (case, old), (text, is_reported), new in zip(valid, outcomes, after, strict=True):
        if releases.agree(old, new):
            tally["agree"] += 1
        elif is_reported:
            tally["differ and are reported"] += 1
        else:
            tally["are missed and raise" if "error" in new else "are missed and give other results"] += 1
            missed[case.kind].append((text, old, new))
    print(f"torch {version}: {len(valid)} calls run;", ", ".join(f"{n} {what}" for what, n in sorted(tally.items())))
    unlisted = [kind for kind in sorted(missed) if not any(fnmatchcase(kind, pattern) for pattern in known)]
    for kind in unlisted:
        print(f"  {kind}: {len(missed[kind])}")
        for text, old, new in missed[kind][:most_shown]:
            print("    " + "; ".join(line for line in text.splitlines() if line and not re.match("import|from", line)))
            print(f"      was {str(old['result'])[:LONGEST_RESULT]}")
            print(f"      now {str(new.get('result', new.get('error')))[:LONGEST_RESULT]}", flush=True)
    return not unlisted


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pythons", nargs="+")
    parser.add_argument("--only", default="", help="only the kinds that match this regular expression")
    parser.add_argument("--all", action="store_true", help="show every missed call, of listed kinds too")
    args = parser.parse_args()
    cases = [case for case in dict.fromkeys(all_cases()) if re.search(args.only, case.kind)]
    most_shown, known = (len(cases), set()) if args.all else (MOST_SHOWN, listed_kinds())
    results = [search(python, cases, most_shown, known) for python in args.pythons]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
