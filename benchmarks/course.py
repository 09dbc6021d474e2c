"""Migrate fastai's course of 2018, run its notebooks in a kernel on made-up data, and list the cells that raise.

    python benchmarks/course.py --clones DIR [--tool CMD] [--keep DIR] [NAME ...]

DIR holds a git clone of the course, as fastai+fastai1. Run it with a Python that has the packages of `make course`.
`fix` sees the notebooks as they were written; only then are their sizes and paths changed. After a cell that raises,
the next ones are still run. `--keep` leaves the migrated trees and the executed notebooks there.
Exit status 0 when each cell that raises had a manual finding or is a bug of the course's own.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import nbformat
import numpy as np
import torch
from clones import export, git_in
from course_notebooks import NOTEBOOKS, REPO, Notebook
from nbclient import NotebookClient

CELL_TIMEOUT = 600


class Stop(NamedTuple):
    cell: int  # From 1, as the tool counts.
    error: str
    traceback: str


def migrate(commit: str, notebooks: list[Notebook], clones: Path, tree: Path, tool: list[str]) -> list[dict]:
    """Check out the course and `fix` it. Returns the manual findings, each with its line as `source`."""
    shutil.rmtree(tree, ignore_errors=True)
    export(clones, REPO, commit, tree, endings=(".py", ".ipynb", ".yml", ".txt"))
    for notebook in notebooks:
        path = tree / notebook.path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(subprocess.check_output([*git_in(clones, REPO), "show", f"{notebook.commit}:{notebook.path}"]))
    for course in (tree / "courses").iterdir():
        (course / "fastai").symlink_to("../../fastai")

    report = subprocess.run([*tool, "check", ".", "--format", "json"], cwd=tree, capture_output=True, text=True)
    findings = [finding for finding in json.loads(report.stdout)["findings"] if finding["kind"] == "manual"]
    for finding in findings:
        if finding["cell"] is None:
            finding["source"] = (tree / finding["path"]).read_text().split("\n")[finding["line"] - 1].strip()
    fixed = subprocess.run([*tool, "fix", "."], cwd=tree, capture_output=True, text=True)
    if fixed.returncode not in (0, 1):
        sys.exit(fixed.stderr)
    return findings


def shrink(document: nbformat.NotebookNode, notebook: Notebook) -> None:
    cells = [cell for cell in document.cells if cell.cell_type == "code"]
    for pattern, replacement in notebook.changes.items():
        if not any(re.search(pattern, cell.source) for cell in cells):
            sys.exit(f"{notebook.name}: nothing matches {pattern}")
        for cell in cells:
            cell.source = re.sub(pattern, replacement, cell.source)


def run(notebook: Notebook, tree: Path, home: Path) -> tuple[int, list[Stop]]:
    """The number of cells that were run, and those that raised."""
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    (home / "fastai").symlink_to(tree / "fastai")
    torch.manual_seed(0)
    notebook.make_data(home, np.random.default_rng(0))
    document = nbformat.read(tree / notebook.path, as_version=4)
    shrink(document, notebook)

    client = NotebookClient(document, kernel_name="python3", allow_errors=True, timeout=CELL_TIMEOUT)
    client.config.KernelManager.transport = "ipc"
    client.config.KernelManager.ip = str(home / "kernel")
    with client.setup_kernel(cwd=home, env={**os.environ, "TORCH_HOME": str(home), "OMP_NUM_THREADS": "1"}):
        client.kc.execute("import numpy.random, torch; numpy.random.seed(0); torch.manual_seed(0)", silent=True)
        for index, cell in enumerate(document.cells):
            client.execute_cell(cell, index)
    nbformat.write(document, home / "executed.ipynb")

    stops = []
    for number, cell in enumerate(document.cells, 1):
        for error in (output for output in cell.get("outputs", []) if output.output_type == "error"):
            traceback = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))
            stops.append(Stop(number, f"{error.ename}: {error.evalue}".splitlines()[0], traceback))
    return client.code_cells_executed, stops


def excuse(stop: Stop, notebook: Notebook, findings: list[dict]) -> str | None:
    for error, reason in notebook.own_bugs.items():
        if error in stop.error:
            return f"the course's own bug: {reason}"
    for finding in findings:
        if is_at(finding, stop, notebook):
            return f"had a manual finding: {finding['rule']}"
    return None


def is_at(finding: dict, stop: Stop, notebook: Notebook) -> bool:
    """It is in the cell, or on a line of the library that the traceback goes through."""
    if finding["cell"] is not None:
        return (finding["path"], finding["cell"]) == (notebook.path, stop.cell)
    marked_line = rf"-> +\d+ +{re.escape(finding['source'])}"
    return finding["path"] in stop.traceback and bool(re.search(marked_line, stop.traceback))


def score(notebooks: list[Notebook], clones: Path, scratch: Path, tool: list[str]) -> int:
    """Prints the stops, and returns the number of those that came with no warning."""
    unwarned = 0
    for commit in dict.fromkeys(notebook.library_commit for notebook in notebooks):
        together = [notebook for notebook in notebooks if notebook.library_commit == commit]
        tree = scratch / commit[:7]
        findings = migrate(commit, together, clones, tree, tool)
        for notebook in together:
            start = time.monotonic()
            cells, stops = run(notebook, tree, scratch / notebook.name)
            print(f"{notebook.name}: {len(stops)} of {cells} cells raise ({time.monotonic() - start:.0f} s)")
            for stop in stops:
                reason = excuse(stop, notebook, findings)
                unwarned += reason is None
                print(f"  cell {stop.cell}: {stop.error[:120]} [{reason or 'NO FINDING'}]")
            sys.stdout.flush()
    return unwarned


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clones", type=Path, required=True)
    parser.add_argument("--tool", type=shlex.split, default=[sys.executable, "-m", "torch_migrate"])
    parser.add_argument("--keep", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME")
    args = parser.parse_args()
    if unknown := set(args.names) - {notebook.name for notebook in NOTEBOOKS}:
        parser.error(f"no such notebook: {', '.join(sorted(unknown))}")
    chosen = [notebook for notebook in NOTEBOOKS if notebook.name in args.names or not args.names]
    with tempfile.TemporaryDirectory() as temporary:
        unwarned = score(chosen, args.clones, Path(args.keep or temporary).resolve(), args.tool)
    print(f"{unwarned} cells raise with no finding")
    return int(unwarned > 0)


if __name__ == "__main__":
    sys.exit(main())
