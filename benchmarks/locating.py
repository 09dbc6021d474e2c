"""How well `--run` finds a fault that no rule knows.

    python benchmarks/locating.py [--cases DIR] [NAME ...]

Each recorded program is migrated with a run, once for each rule that edits it, with that rule switched off. Outcomes:

    no difference  the run agrees without the rule
    mended         it agrees after the rewrites that `run-difference` tried
    at the line    it differs, and a manual finding is in a statement that the rule would have edited
    elsewhere      the finding is in another statement, such as the one that uses the value
    no finding     it differs or cannot tell, and no line is named
"""

import argparse
import ast
import collections
import os
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from clones import ROOT

from torch_migrate import api
from torch_migrate.observe.api import migrate_with_run
from torch_migrate.transforms.observed import DIFFERENCE_RULE
from torch_migrate.transforms.rules import all_rules
from torch_migrate.verify.api import Verifier
from torch_migrate.verify.model import Settings


def statement_of(file, line):
    """Its file and first line."""
    try:
        statements = [node for node in ast.walk(ast.parse(file.path.read_bytes())) if isinstance(node, ast.stmt)]
    except SyntaxError:
        statements = []
    return file.path, max((node.lineno for node in statements if node.lineno <= line <= node.end_lineno), default=line)


def edited_statements(folder):
    """By rule. Those that repair syntax or other libraries are left on."""
    found = collections.defaultdict(set)
    for file, located in api.migrate_paths([folder], jobs=1).findings():
        if located.finding.applied and all_rules()[located.finding.rule].topic not in ("source", "stack"):
            found[located.finding.rule].add(statement_of(file, located.place.line))
    return found


def outcome(run, at_fault):
    own = [(file, each) for file, each in run.report.findings() if each.finding.rule == DIFFERENCE_RULE]
    if run.is_verified:
        return "mended" if own else "no difference", ""
    left = [(file, each) for file, each in own if each.is_left]
    if not left:
        return "no finding", run.verdict.result.value
    if any(statement_of(file, each.place.line) in at_fault for file, each in left):
        return "at the line", ""
    return "elsewhere", f"line {left[0][1].place.line}: {left[0][1].finding.message[:150]}"


def trials(cases):
    results = []
    with Verifier(Settings(device="cpu")) as verifier:
        for case in cases:
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(shutil.copytree(case, Path(scratch, "project"))).resolve()
                if not (folder / "requirements.txt").exists():
                    (folder / "requirements.txt").write_text("torch==0.3.1\n")
                for rule, at_fault in edited_statements(folder).items():
                    options = api.Options(ignore=frozenset({rule}))
                    run = migrate_with_run(verifier, [folder], "main.py", options, most_runs=30, start=folder, jobs=1)
                    kind, detail = outcome(run, at_fault)
                    results.append(kind)
                    if detail:
                        print(f"{kind:10} {case.name} without {rule}: {detail}", flush=True)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="only the cases whose name holds one of these")
    parser.add_argument("--cases", type=Path, default=ROOT / "fixtures/recorded")
    args = parser.parse_args()
    cases = sorted(path.parent for path in args.cases.glob("*/main.py"))
    cases = [case for case in cases if not args.names or any(name in case.name for name in args.names)]
    workers = os.cpu_count()
    with ProcessPoolExecutor(workers) as pool:
        shares = pool.map(trials, [cases[start::workers] for start in range(workers)])
        tally = collections.Counter(kind for share in shares for kind in share)
    print(*(f"{count} {kind}" for kind, count in tally.most_common()), sep=", ")


if __name__ == "__main__":
    main()
