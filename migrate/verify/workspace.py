"""The programs to compare, and the temporary copies that they run in."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from torch_migrate.transforms.model import SourceError
from torch_migrate.verify import listing, notebooks
from torch_migrate.verify.model import VerifyError

SKIPPED = {".git", ".hg", ".svn", ".tox", ".mypy_cache", ".ruff_cache", "__pycache__", "node_modules"}
FOLDER_LIMIT = (100_000, 4 << 30)  # Files and bytes.
BESIDE_SCRIPT_LIMIT = (2_000, 256 << 20)
IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))", re.MULTILINE)
RUN_MAGIC = re.compile(rb"\.magic\(.%?run +(?:-\w+ +)*(?:\./)?(\w+)")  # As notebooks.py writes it.
COMPUTED_IMPORT = re.compile(rb"\b(?:import_module|__import__)\(")


@dataclass(frozen=True)
class Program:
    """A folder, and the command to run in a copy of it."""

    folder: Path
    files: list[Path]  # What is copied, relative to the folder.
    code: list[Path]  # The Python files among them that the command may run, and the notebook that it runs.
    script: Path | None  # Relative to the folder, or absolute if it lies outside.
    module: str | None = None
    arguments: tuple[str, ...] = ()
    replaced: dict[Path, bytes] = field(default_factory=dict)  # Contents that stand in for those on disk.
    notes: tuple[str, ...] = ()
    whole: bool = False  # The folder was named, not just a script in it.
    start: Path = Path()  # The working folder, relative to `folder`.
    home: Path = Path()  # The project's root, which is on the import path, relative to `folder`.
    converts: bool = False  # Its copies have their old checkpoints converted.

    def read(self, path: Path) -> bytes:
        try:
            return self.replaced[path] if path in self.replaced else (self.folder / path).read_bytes()
        except OSError as error:
            raise VerifyError(f"cannot read {self.folder / path}: {error.strerror}") from error

    def with_contents(self, contents: dict[Path, bytes]) -> Program:
        """These stand in for its Python files, or are new ones."""
        new = [path for path in contents if path not in self.code]
        return replace(self, files=self.files + new, code=self.code + new, replaced=self.replaced | contents)

    def mentions(self, word: bytes) -> bool:
        return any(word in self.read(path) for path in self.code)

    def copy_to(self, root: Path) -> None:
        """A link to a folder stays a link, which is how a large data set is left where it is."""
        root.mkdir(parents=True)
        for path in self.files:
            source, target = self.folder / path, root / path
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                if path in self.replaced:
                    target.write_bytes(self.replaced[path])
                elif source.is_dir() and source.is_symlink():
                    real = source.resolve()
                    inside = real.is_relative_to(self.folder)
                    target.symlink_to(root / real.relative_to(self.folder) if inside else real)
                elif source.is_dir():
                    target.mkdir(exist_ok=True)
                elif not (self.converts and _copy_converted(source, target)):
                    shutil.copyfile(source, target)
                    target.chmod(stat.S_IMODE(source.stat().st_mode) | stat.S_IWUSR)
            except OSError as error:
                raise VerifyError(f"cannot copy {source}: {error.strerror}") from error


def _copy_converted(source: Path, target: Path) -> bool:
    """False unless it is a checkpoint that `convert` would change."""
    from torch_migrate.checkpoints import archives, files, upgrading
    from torch_migrate.checkpoints.nodes import Unreadable

    try:
        checkpoint = files.read(source)
        if not upgrading.upgrade(checkpoint).changes:
            return False
        with target.open("wb") as file:
            archives.write(checkpoint, file, lambda done, total: None)
    except Unreadable:
        return False
    return True


def _walk(folder: Path, below: Path) -> Iterator[tuple[Path, int]]:
    for parent, folders, names in os.walk(below):
        here = Path(parent)
        folders[:] = sorted(
            name
            for name in folders
            if name not in SKIPPED
            and not name.startswith("torch-migrate-verify-")
            and not any(os.path.exists(here / name / sign) for sign in ("pyvenv.cfg", "conda-meta"))
        )
        for name in folders:
            yield (here / name).relative_to(folder), 0
        for name in sorted(names):
            if os.path.isfile(here / name) and os.access(here / name, os.R_OK):
                yield (here / name).relative_to(folder), (here / name).stat().st_size


def _listing(folder: Path, limit: tuple[int, int]) -> list[Path] | None:
    files, size = [], 0
    for path, length in _walk(folder, folder):
        files.append(path)
        size += length
        if len(files) > limit[0] or size > limit[1]:
            return None
    return files


def _python_files(folder: Path, files: list[Path]) -> list[Path]:
    return [path for path in files if path.suffix == ".py" and (folder / path).is_file()]


def _with_imports(folder: Path, script: Path) -> list[Path]:
    """The script, and the modules and whole packages beside it that it imports, directly or not."""
    found, seen = [script], set()
    for path in found:
        code = b"\n".join(listing.lines(path, (folder / path).read_bytes()))
        for one, several in IMPORT.findall(code) + [(name, b"") for name in RUN_MAGIC.findall(code)]:
            for name in re.findall(r"(?:^|,)\s*(\w+)", (one or several).decode()):
                if name not in seen:
                    seen.add(name)
                    near = [Path(f"{name}.py"), *(path for path, _ in _walk(folder, folder / name))]
                    found += [path for path in _python_files(folder, near) if path not in found]
    return found


def _check_notebook(path: Path) -> None:
    try:
        cells = notebooks.as_script(path.read_bytes()).cells
    except OSError as error:
        raise VerifyError(f"cannot read {path}: {error.strerror}") from error
    except SourceError as error:
        raise VerifyError(f"{path}: {error.message}") from error
    if not cells:
        raise VerifyError(f"{path} has no cell of Python code")


def of_script(path: Path) -> Program:
    """It may be a notebook."""
    if listing.is_notebook(path):
        _check_notebook(path)
    folder, script = path.absolute().parent.resolve(), Path(path.name)
    try:
        code = _with_imports(folder, script)
        may_import_anything = any(COMPUTED_IMPORT.search((folder / each).read_bytes()) for each in code)
    except OSError as error:
        raise VerifyError(f"cannot read {error.filename}: {error.strerror}") from error
    files = _listing(folder, BESIDE_SCRIPT_LIMIT)
    if files is None:
        note = f"{folder} is large, so only {script} and what it imports were copied; --run copies a whole folder"
        return Program(folder, code, code, script, notes=(note,))
    if may_import_anything:
        code += [each for each in _python_files(folder, files) if each not in code]
    return Program(folder, files, code, script)


def of_folder(path: Path, command: str, start: Path = Path()) -> Program:
    """`command` is `[python] SCRIPT [ARG...]` or `[python] -m MODULE [ARG...]`, as typed in the subfolder `start`.

    The script may be a notebook, which runs in its own folder, as it does under Jupyter.
    """
    folder = path.resolve()
    if not folder.is_dir():
        raise VerifyError(f"{path} is not a folder")
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise VerifyError(f"cannot read --run: {error}") from error
    if words and re.fullmatch(r"python[\d.]*", words[0]):
        del words[0]
    if words and words[0] in ("pytest", "py.test") and not (folder / start / words[0]).is_file():
        words[:1] = ["-m", "pytest"]
    if not words or words == ["-m"]:
        raise VerifyError('--run needs a script, as in --run "main.py --epochs 1"')
    files = _listing(folder, FOLDER_LIMIT)
    if files is None:
        limit = f"{FOLDER_LIMIT[0]:,} files or {FOLDER_LIMIT[1] >> 30} GiB"
        raise VerifyError(f"{path} is too large to copy (over {limit}): move its data out, and leave a link to it")
    code = _python_files(folder, files)
    if words[0] == "-m":
        return Program(folder, files, code, None, words[1], tuple(words[2:]), whole=True, start=start)
    script = Path(os.path.normpath(folder / start / words[0]))
    if not script.is_file():
        raise VerifyError(f"--run names {words[0]}, which is not a file in {path / start}")
    script = script.parent.resolve() / script.name
    if listing.is_notebook(script):
        _check_notebook(script)
    if script.is_relative_to(folder):
        script = script.relative_to(folder)
        start = script.parent if listing.is_notebook(script) else start
        code += [] if script in code else [script]
    return Program(folder, files, code, script, None, tuple(words[1:]), whole=True, start=start)
