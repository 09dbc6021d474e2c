"""Find a project's root and its files, leaving out what is not the user's own code."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from torch_migrate.patterns import Matcher, matcher
from torch_migrate.sources import shebangs
from torch_migrate.sources.pins import is_requirements_file

STAGED_SUFFIX = ".torch-migrate-new"

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "environment.yml", "Pipfile")
_PACKAGE_STORES = {"site-packages", "dist-packages"}
_FOREIGN = _PACKAGE_STORES | {"__pycache__", "node_modules", "__MACOSX"}


def is_code(name: str) -> bool:
    return name.lower().endswith((".py", ".pyw", ".ipy", ".ipynb")) and not name.startswith("._")


def find_root(path: Path) -> Path:
    """The top of the project that `path` is in. It is absolute and need not exist."""
    start = path if path.is_dir() else path.parent
    folders = _upwards(start)
    if root := _marked(folders, start):
        return root
    if path != start and Path.cwd() in itertools.takewhile(lambda folder: not _is_top(folder), folders):
        start = Path.cwd()
    while _is_package(start) and start.parent != start:
        start = start.parent
    return start


def enclosing_root(root: Path) -> Path | None:
    """That of another project, whose search would reach this one."""
    return _marked(_upwards(root)[1:], root)


def _upwards(start: Path) -> list[Path]:
    """It, and the folders above it that may be part of the same project."""
    folders = [start]
    for folder in start.parents:
        if _is_shared(folder) or is_foreign(folders[-1].name, str(folders[-1])):
            break
        folders.append(folder)
    return folders


def _marked(folders: list[Path], start: Path) -> Path | None:
    """The one of them that has the surest sign of being the root for `start`."""
    top = next(filter(_is_top, folders), None)
    if top and not _is_ignored(top, start):
        return top
    below = folders[: folders.index(top)] if top else folders
    return next((folder for folder in below if any(os.path.isfile(folder / name) for name in _PROJECT_FILES)), None)


def _is_top(folder: Path) -> bool:
    return _has_settings(folder) or os.path.exists(folder / ".git")


def _is_package(folder: Path) -> bool:
    """A package's root is the folder above it, unless it is a project's top folder with a stray __init__.py."""
    return os.path.isfile(folder / "__init__.py") and not any(os.path.isfile(folder / name) for name in _PROJECT_FILES)


def _is_shared(folder: Path) -> bool:
    """Whether it holds unrelated things, so that a .git or a requirements.txt in it is not about the folders below."""
    places = ("~", "/tmp", os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp")
    return folder == folder.parent or str(folder) in {os.path.realpath(os.path.expanduser(place)) for place in places}


def is_foreign(name: str, path: str) -> bool:
    if name.startswith(".") or name in _FOREIGN or name.endswith((".egg", ".egg-info")):
        return True
    return any(os.path.exists(f"{path}/{marker}") for marker in ("pyvenv.cfg", "conda-meta", "bin/activate"))


def _has_settings(folder: Path) -> bool:
    return any("tool.torch-migrate" in line for line in _lines(folder / "pyproject.toml"))


def _is_ignored(root: Path, folder: Path) -> bool:
    if folder == root or not (lines := _lines(root / ".gitignore")):
        return False
    path = folder.relative_to(root).as_posix() + "/"
    return bool(matcher(lines)(path)) and not any(name.startswith(path) for name in _tracked(root))


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8-sig", "replace").splitlines() if path.is_file() else []
    except OSError:
        return []


def _tracked(root: Path) -> list[str]:
    """The files that Git tracks though a pattern ignores them, as happens to many a `data` package."""
    if not os.path.exists(root / ".git"):
        return []
    import subprocess

    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]
    try:
        done = subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return os.fsdecode(done.stdout).split("\0")


@dataclass
class Tree:
    """What is below a root. Paths are relative to it, with forward slashes."""

    root: Path
    code: set[str] = field(default_factory=set)
    requirements: set[str] = field(default_factory=set)
    staged: set[str] = field(default_factory=set)  # Left by a `fix` that was killed.
    unreadable: dict[str, str] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)  # Those that were searched.
    links: set[str] = field(default_factory=set)  # Those that an import may follow, even if they are ignored.

    def scan(self, wanted: Iterable[str]) -> None:
        """Walk the root, and the `wanted` folders even if they are ignored."""
        wanted = list(wanted)
        if self.root.name in _PACKAGE_STORES and "" not in wanted:  # The other installed packages are no context.
            tops = [path.partition("/")[0] for path in wanted]
        elif _is_shared(self.root) and "" not in wanted:
            tops = [path.partition("/")[0] for path in wanted]
            self._walk("", recurse=False)
        else:
            tops = [""]
        for path in [*tops, *wanted]:
            if path not in self.folders and (self.root / path).is_dir():
                self._walk(path)

    def _add(self, path: str) -> None:
        if is_code(path.rpartition("/")[2]):
            self.code.add(path)
        if is_requirements_file(path):
            self.requirements.add(path)

    def _walk(self, top: str, *, recurse: bool = True) -> None:
        excludes = _lines(self.root / ".git/info/exclude") if not top else []
        excludes = [line for line in excludes if line and not line.startswith("#")]
        pending: list[tuple[str, list[tuple[str, Matcher]]]] = [(top, [("", matcher(excludes))] if excludes else [])]
        ignored = False
        while pending:
            folder, rules = pending.pop()
            self.folders.add(folder)
            prefix = folder and folder + "/"
            try:
                entries = list(os.scandir(self.root / folder))
            except OSError as error:
                self.unreadable[folder] = f"cannot read: {error.strerror}"
                continue
            if any(entry.name == ".gitignore" for entry in entries):
                rules = [(prefix, matcher(_lines(self.root / folder / ".gitignore"))), *rules]
            suffixless, code_so_far = [], len(self.code)
            for entry in entries:
                path = prefix + entry.name
                if entry.is_dir(follow_symlinks=False):
                    if not recurse or is_foreign(entry.name, entry.path):
                        continue
                    if _matches(rules, path + "/"):
                        ignored = True
                    else:
                        pending.append((path, rules))
                elif not entry.is_file(follow_symlinks=False):
                    if _is_link_for_imports(entry):
                        self.links.add(path)
                elif entry.name.endswith(STAGED_SUFFIX):
                    self.staged.add(path)
                elif is_code(entry.name) or is_requirements_file(path):
                    if _matches(rules, path):
                        ignored = True
                    else:
                        self._add(path)
                elif shebangs.may_name_script(entry.name):
                    suffixless.append(entry)
            for entry in shebangs.scripts_among(suffixless, folder, has_code=len(self.code) > code_so_far):
                if _matches(rules, prefix + entry.name):
                    ignored = True
                else:
                    self.code.add(prefix + entry.name)
        for path in _tracked(self.root) if ignored and not top else ():
            location = self.root / path
            is_script = shebangs.is_in_usual_place(path) and shebangs.is_script(location)
            if (is_code(path) or is_script) and location.is_file() and location.resolve() == location:
                folders = location.parents[: path.count("/")]
                if not any(is_foreign(folder.name, str(folder)) for folder in folders):
                    self.code.add(path)
                    self._add(path)


def _is_link_for_imports(entry: os.DirEntry[str]) -> bool:
    """Many a data set is a folder of links, so the name is looked at before the disk."""
    if entry.name.endswith(".py"):
        return entry.is_symlink()
    return "." not in entry.name and os.path.isdir(entry.path) and not is_foreign(entry.name, entry.path)


def _matches(rules: list[tuple[str, Matcher]], path: str) -> bool:
    """The deepest .gitignore that has a say decides."""
    return next((verdict for prefix, rule in rules if (verdict := rule(path[len(prefix) :])) is not None), False)
