"""Migrate every repository of the corpus, and check what must hold of any code.

    python benchmarks/corpus.py --clones DIR [--keep DIR] [--sample N]

No file may fail; what compiled must compile; no name may become undefined; notebooks that were valid must stay so and
differ only in their sources; a second run must change nothing; and no Variable, volatile or .data[0] may be left
without a finding. Exit status 0 when all of that holds.
"""

import argparse
import ast
import collections
import json
import random
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import nbformat
from clones import CORPUS, export

from torch_migrate import api

ENDINGS = (".py", ".ipynb", "requirements.txt", "environment.yml", ".gitignore")


def snapshot(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.suffix in (".py", ".ipynb")}


def parse(code: bytes) -> ast.Module | None:
    try:
        compile(code, "file", "exec")
    except (SyntaxError, ValueError):
        return None
    return ast.parse(code)


def undefined_names(folder: Path) -> set[tuple[str, str]]:
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F821", "--output-format=json"]
    found = json.loads(subprocess.run([*ruff, folder], capture_output=True, text=True).stdout)
    return {(item["filename"], item["message"]) for item in found if item["code"] == "F821"}


def is_valid(notebook: bytes) -> bool:
    try:
        nbformat.validate(json.loads(notebook))
    except (ValueError, nbformat.ValidationError):
        return False
    return True


def without_sources(notebook: bytes) -> object:
    def blank(item: dict) -> dict:
        return {**item, "source": None} if "cell_type" in item else item

    return json.loads(notebook, strict=False, object_hook=blank)


def leftovers(tree: ast.Module, old: bytes) -> list[ast.AST]:
    def is_left(node: ast.AST) -> bool:
        match node:
            case ast.Attribute(owner, "volatile"):  # As a keyword of torch's, it stands in a call of Variable.
                return ast.unparse(owner) != "self"
            case ast.Call(ast.Name("Variable") | ast.Attribute(ast.Name("autograd") | ast.Attribute(), "Variable")):
                return True
            case ast.Subscript(
                ast.Attribute(owner, "data"), ast.Constant(0), ast.Load()
            ):  # Unless a dataset's, just renamed.
                return ast.unparse(owner) != "self" and ast.unparse(node)[-12:].encode() in old
        return False

    return [node for node in ast.walk(tree) if is_left(node)]


def check(folder: Path, tally: collections.Counter, assumed: list[str]) -> list[str]:
    before, undefined = snapshot(folder), undefined_names(folder)
    first = api.migrate_paths([folder], write=True)
    after = snapshot(folder)
    faults = [f"{file.path}: {file.error.message}" for file in first.files if file.error]
    broken = {str(path) for path, old in before.items() if path.suffix == ".py" and not parse(old)}
    faults += [f"{path}: {why}" for path, why in undefined_names(folder) - undefined if path not in broken]
    for file in first.files:
        for located in file.findings:
            tally[located.finding.kind.value] += 1
            if located.finding.kind is api.Kind.ASSUMED:
                where = f"{file.path.relative_to(folder.parent)}:{located.place.line}"
                assumed.append(f"{where} [{located.finding.rule}] {located.place.code.strip()}")
            tally["manual in .py files"] += located.finding.kind is api.Kind.MANUAL and file.path.suffix == ".py"
    reported = {(file.path, at.place.line) for file in first.files for at in file.findings if not at.finding.applied}
    for path, old in before.items():
        tally[f"{path.suffix} files"] += 1
        tally[f"{path.suffix} files changed"] += after[path] != old
        if path.suffix == ".ipynb":
            if (is_valid(old) and not is_valid(after[path])) or without_sources(old) != without_sources(after[path]):
                faults.append(f"{path}: more than its sources changed")
            continue
        tally["lines"] += old.count(b"\n")
        if tree := parse(after[path]):
            left = [node for node in leftovers(tree, old) if (path, node.lineno) not in reported]
            faults += [f"{path}:{node.lineno}: left without a finding: {ast.unparse(node)}" for node in left]
        elif parse(old):
            faults.append(f"{path}: no longer compiles")
    api.migrate_paths([folder], write=True)
    return faults + [f"{path}: a second run changed it" for path, new in snapshot(folder).items() if new != after[path]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--clones", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="leave the migrated repositories in this new folder")
    parser.add_argument("--sample", type=int, default=0, help="print this many assumed edits, drawn with a fixed seed")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    tally: collections.Counter = collections.Counter()
    faults: list[str] = []
    assumed: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        for row in CORPUS:
            folder = Path(args.keep or scratch, row["repo"].replace("/", "+")).resolve()
            export(args.clones, row["repo"], row["commit"], folder, ENDINGS)
            faults += check(folder, tally, assumed)
    print(*sorted(random.Random(0).sample(assumed, args.sample)), sep="\n")
    print(*faults, *(f"{name}: {count}" for name, count in sorted(tally.items())), sep="\n")
    print(f"manual findings per 1,000 lines of .py files: {1000 * tally['manual in .py files'] / tally['lines']:.2f}")
    print(f"faults: {len(faults)}")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
