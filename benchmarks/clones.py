"""The public repositories that the benchmarks run on. Each is a git clone in one folder, as OWNER+NAME."""

import csv
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CORPUS = list(csv.DictReader((ROOT / "fixtures/training/corpus.tsv").read_text().splitlines(), delimiter="\t"))


def git_in(clones: Path, repo: str) -> list[str | Path]:
    """The start of a git command for this repository."""
    clone = clones / repo.replace("/", "+")
    return ["git", "-C", clone / "repo" if (clone / "repo").exists() else clone]


def export(clones: Path, repo: str, commit: str, dest: Path, endings: tuple[str, ...] = (".py",)) -> None:
    """Write out the commit's files that have one of these endings."""
    git = git_in(clones, repo)
    for entry in subprocess.check_output([*git, "ls-tree", "-rz", commit], text=True).split("\0")[:-1]:
        details, name = entry.split("\t", 1)
        if details.startswith("100") and name.endswith(endings):
            blob = subprocess.run([*git, "cat-file", "blob", details.split()[2]], capture_output=True)
            if not blob.returncode:  # A partial clone lacks the largest files.
                (dest / name).parent.mkdir(parents=True, exist_ok=True)
                (dest / name).write_bytes(blob.stdout)
