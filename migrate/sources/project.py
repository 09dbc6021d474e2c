"""Turn the paths that a user names into projects: what to rewrite, what is context, and with which settings."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from torch_migrate import config
from torch_migrate.checkpoints.catalog import Catalog
from torch_migrate.patterns import Matcher, matcher
from torch_migrate.sources import discovery, limits, linked, nesting, pins, shebangs
from torch_migrate.sources.document import Remark
from torch_migrate.sources.files import SourceFile, size_of_project
from torch_migrate.sources.history import History
from torch_migrate.sources.syntax import PYTHON2_RULE
from torch_migrate.transforms.model import Options, Pin
from torch_migrate.transforms.observed import Observations

StrPath = str | os.PathLike[str]


@dataclass
class Project:
    """Paths are relative to `root`, with forward slashes."""

    root: Path
    options: Options
    sources: dict[str, SourceFile] = field(default_factory=dict)  # Every file, as context.
    targets: list[str] = field(default_factory=list)  # Those that were asked for and are not excluded.
    pins: list[Pin] = field(default_factory=list)
    requirements: dict[str, str] = field(default_factory=dict)  # The text of such files among those asked for.
    staged: list[str] = field(default_factory=list)
    errors: dict[str, Remark] = field(default_factory=dict)
    warnings: dict[str, Remark] = field(default_factory=dict)
    history: History = field(default_factory=History)
    checkpoints: Catalog | None = None
    excluded: Matcher | None = None
    links: dict[str, str] = field(default_factory=dict)  # Each with the path that it leads to.
    outside: frozenset[str] = frozenset()  # The sources that only a link leads to. They are never written.
    observed: dict[str, Observations] = field(default_factory=dict)  # What a run showed of these very texts.

    def is_excluded(self, path: str) -> bool:
        return path in self.outside or bool(self.excluded and self.excluded(path))

    def add(self, path: str, content: bytes | str | None = None) -> SourceFile:
        """Make a file part of the project, with `content` in place of what is on disk."""
        convert = self.options.enables(PYTHON2_RULE)
        self.sources[path] = SourceFile(
            path,
            self.root,
            content,
            convert=convert,
            history=self.history,
            checkpoints=self.checkpoints,
            links=self.links,
        )
        return self.sources[path]


def find_projects(paths: Iterable[StrPath], options: Options, exclude: Iterable[str] = ()) -> list[Project]:
    """Raises ConfigError."""
    return [load_project(root, named, options, exclude) for root, named in paths_by_root(paths).items()]


def paths_by_root(paths: Iterable[StrPath]) -> dict[Path, list[Path]]:
    """The paths, made absolute, under the root of the project that each belongs to. Raises ConfigError."""
    by_root: dict[Path, list[Path]] = {}
    roots: dict[tuple[Path, bool], Path] = {}
    widened = functools.cache(nesting.widened)
    for path in map(_absolute, paths):
        key = (path, True) if os.path.isdir(path) else (path.parent, False)
        if key not in roots:
            roots[key] = widened(discovery.find_root(path))
        by_root.setdefault(roots[key], []).append(path)
    for root in sorted(by_root, reverse=True):  # One file must not be rewritten by two projects.
        outer = next((folder for folder in root.parents if folder in by_root), None)
        if outer and not (_stands_alone(root) and not any(root.is_relative_to(path) for path in by_root[outer])):
            by_root[outer] += by_root.pop(root)
    return by_root


def root_of(path: Path) -> Path:
    """The folder whose files are the context of `path`, which is absolute and need not exist."""
    return nesting.widened(discovery.find_root(path))


def project_of(path: StrPath, content: bytes | str | None, options: Options, exclude: Iterable[str] = ()) -> Project:
    """The project around one file, which need not exist if it has `content`. Raises ConfigError."""
    location = Path(os.path.realpath(path))
    return load_project(root_of(location), [location], options, exclude, content)


def load_project(
    root: Path, named: Iterable[Path], options: Options, exclude: Iterable[str] = (), content: bytes | str | None = None
) -> Project:
    """`named` are absolute, and in or at `root`. Raises ConfigError."""
    named = list(named)
    own_root = _own_root(root, named)
    home = own_root if own_root != root and config.load(own_root) != config.Settings() else root
    settings = config.load(home)
    project = Project(root, settings.under(options), checkpoints=Catalog(root))
    if not project.options.release:
        project.history = History.read(root)
        if own_root != root:
            project.history = History(project.history.dates | History.read(own_root).dates)
    wanted = [_relative(path, root) for path in named]
    tree = discovery.Tree(root)
    tree.scan(wanted)
    reached = linked.follow(tree)
    _check_size(root, [*tree.code, *reached.code])
    project.links, project.outside = reached.targets, frozenset(reached.code)
    for path in sorted(tree.code | project.outside):
        project.add(path)

    chosen: set[str] = set()
    for path in wanted:
        if content is not None:
            chosen.add(project.add(path, content).path)
        elif os.path.isdir(root / path):
            found = tree.code | tree.requirements | set(tree.unreadable)
            chosen.update(name for name in found if not path or f"{name}/".startswith(path + "/"))
        elif (file := _named_file(project, tree, path)) is not None:
            chosen.add(file)
    if patterns := [*settings.exclude, *_anchored(exclude, home)]:
        excluded = project.excluded = matcher(patterns) if home == root else _exclusion(patterns, _relative(home, root))
        chosen = {
            path for path in chosen if not excluded(path) and not (path in tree.unreadable and excluded(path + "/"))
        }

    for path in sorted(tree.requirements):
        text = _read_requirements(root / path)
        project.pins += pins.pins(path, text)
        if path in chosen and content is None:
            project.requirements[path] = text
    project.targets = sorted(chosen & set(project.sources))
    project.errors.update({path: Remark(why) for path, why in tree.unreadable.items() if path in chosen})
    project.staged = sorted(tree.staged)
    return project


def _check_size(root: Path, paths: list[str]) -> None:
    total = size_of_project(root, paths)
    if total > limits.MAX_PROJECT_BYTES:
        raise config.ConfigError(
            f"{root} has {total / 2**20:,.0f} MiB of Python, and the limit for a project is"
            f" {limits.MAX_PROJECT_BYTES // 2**20} MiB: make a folder a project of its own, with a pyproject.toml that"
            " has a [tool.torch-migrate] table, or list what is not yours in .gitignore"
        )


def _named_file(project: Project, tree: discovery.Tree, path: str) -> str | None:
    """Admit a file that was named outright, even if it is ignored. A link gives its target."""
    location = Path(os.path.realpath(project.root / path))
    if not os.path.exists(location):
        project.errors[path] = Remark("no such file or folder")
    elif not location.is_relative_to(project.root):
        project.warnings[path] = Remark(f"skipped: it is a link that leaves the project, to {location}")
    elif discovery.is_code(location.name) or shebangs.is_script(location):
        return project.add(_relative(location, project.root)).path
    elif pins.is_requirements_file(path):
        tree.requirements.add(path)
        return path
    else:
        project.errors[path] = Remark("not a Python file or a notebook")
    return None


def _own_root(root: Path, named: list[Path]) -> Path:
    """That of a project inside this one, if all the paths are in it. It has its own settings and history."""
    own = discovery.find_root(Path(os.path.commonpath(named))) if named else root
    return own if own.is_relative_to(root) else root


def _exclusion(patterns: Sequence[str], folder: str) -> Matcher:
    """The patterns of a project that is in this folder of the root."""
    matches, prefix = matcher(patterns), folder + "/"
    return lambda path: matches(path.removeprefix(prefix)) if path.startswith(prefix) else None


def _anchored(patterns: Iterable[str], root: Path) -> list[str]:
    """On the command line, a pattern with a slash that names an existing path means that path."""
    result = []
    for pattern in patterns:
        config.check_pattern(pattern, "--exclude")
        path = Path(os.path.realpath(pattern))
        is_path = "/" in pattern.rstrip("/") and os.path.exists(path) and path.is_relative_to(root)
        result.append("/" + _relative(path, root) if is_path else pattern)
    return result


def _stands_alone(root: Path) -> bool:
    return os.path.exists(root / ".git") or config.load(root) != config.Settings()


def _absolute(path: StrPath) -> Path:
    """Links are resolved, except for a file's own."""
    if os.path.isdir(path):
        return Path(os.path.realpath(path))
    folder, name = os.path.split(os.path.abspath(path))
    return Path(os.path.realpath(folder), name)


def _relative(path: Path, root: Path) -> str:
    return "" if path == root else path.relative_to(root).as_posix()


def _read_requirements(location: Path) -> str:
    try:
        with location.open("rb") as file:
            data = file.read(limits.MAX_CODE_BYTES)
    except OSError:
        return ""
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"  # PowerShell's `pip freeze >`.
    return data.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")
