"""The migration as a libcst codemod.

    python -m libcst.tool codemod -x torch_migrate.codemod.MigrateCommand --no-format .

libcst's runner writes each file as soon as one of its workers is done with it, whereas a file's migration needs the old
text of the others. So the project is analysed once, before the workers start, and they look their files up.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import libcst as cst
from libcst.codemod import CodemodCommand, CodemodContext, SkipFile, gather_files
from libcst.tool import _find_and_load_config

from torch_migrate import api, batch, config, refusal
from torch_migrate.pipeline import migrator_for
from torch_migrate.report.diff import file_diff
from torch_migrate.results import FileResult, shown
from torch_migrate.sources import journal, writing
from torch_migrate.sources.project import Project, find_projects
from torch_migrate.transforms.model import Kind, Options, SourceError

_USE_FIX = "use `torch-migrate fix`"


class MigrateCommand(CodemodCommand):
    """Without `prepared`, as on standard input or from Python, a module is migrated alone, as by `fix FILE`."""

    DESCRIPTION = "Rewrite code for old PyTorch so that it runs on today's torch, with the numbers that it had."

    def __init__(
        self,
        context: CodemodContext,
        select: Sequence[str] = (),
        release: str | None = None,
        prepared: Path | None = None,
    ) -> None:
        super().__init__(context)
        self._options = _options(select, release)
        self._prepared = prepared

    @staticmethod
    def add_args(arg_parser: argparse.ArgumentParser) -> None:
        arg_parser.add_argument(
            "--select", action="append", default=[], metavar="RULE,...", help="Use only these rules."
        )
        arg_parser.add_argument(
            "--from", dest="release", metavar="RELEASE", help="The torch release that the code was written for."
        )
        _prepare_after_parsing(arg_parser)

    def transform_module(self, tree: cst.Module) -> cst.Module:
        """libcst's own would first copy the tree, for metadata that is not used here."""
        return self.transform_module_impl(tree)

    def transform_module_impl(self, tree: cst.Module) -> cst.Module:
        if self._prepared and self.context.filename:
            result = _look_up(self._prepared, Path(self.context.filename), tree)
        else:
            result = api.migrate_content(tree.code, self._options, path=self.context.filename)
        for warning in _warnings(result):
            self.warn(warning)
        if result.error:
            raise SourceError(result.error.message, result.error.line)
        if result.after is None:
            return tree
        if self._prepared:
            return cst.parse_module(result.after)
        return cst.parse_module(result.after.decode()).with_changes(encoding=tree.encoding)


def _options(select: Sequence[str], release: str | None) -> Options:
    """Raises ConfigError."""
    lists = [select] if isinstance(select, str) else select
    return Options(
        select=config.parse_rules(lists, "--select"),
        release=None if release is None else config.parse_release(release, "--from"),
    )


def _warnings(result: FileResult) -> Iterator[str]:
    """Everything but the safe edits that were made."""
    yield from (warning.message for warning in result.warnings)
    for located in result.findings:
        finding = located.finding
        if finding.kind is not Kind.SAFE or not finding.applied:
            advice = f"; {finding.help}" if finding.help else ""
            yield f"line {located.place.line}: {finding.kind.value} [{finding.rule}] {finding.message}{advice}"


def _look_up(prepared: Path, path: Path, tree: cst.Module) -> FileResult:
    """Raises SkipFile, with the reason for which the runner must not write it."""
    entry = _entry(prepared, path)
    if not entry.exists():
        raise SkipFile("It is excluded, ignored, read-only or outside the project.")
    found: FileResult | str = pickle.loads(entry.read_bytes())
    if isinstance(found, str):
        raise SkipFile(found)
    content = path.read_bytes()
    if found.changed and content != found.before:
        raise SkipFile("It has changed since the project was analysed.")
    if not found.changed and not found.error and tree.bytes != content:
        raise SkipFile("It needs no edit, and libcst would not write it back as it is.")
    return found


def _entry(prepared: Path, path: Path) -> Path:
    return prepared / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


# Before the workers start


def _prepare_after_parsing(parser: argparse.ArgumentParser) -> None:
    """The runner tells a command neither its paths nor when it starts. Its parser is the one thing that sees both."""
    parse = parser.parse_args
    folders = []  # Each is deleted when the runner is done, and lets go of its parser.

    def parse_and_prepare(*args: Any, **kwargs: Any) -> Any:
        arguments = parse(*args, **kwargs)
        try:
            options = _options(arguments.select, arguments.release)
            if "-" not in arguments.path:
                folders.append(tempfile.TemporaryDirectory(prefix="torch-migrate-"))
                arguments.prepared = Path(folders[-1].name)
                _prepare(arguments, options)
        except config.ConfigError as error:
            parser.error(str(error))
        return arguments

    vars(parser)["parse_args"] = parse_and_prepare


def _prepare(arguments: argparse.Namespace, options: Options) -> None:
    """Store each file's result, or why it is refused. Workers that are spawned share no memory with this process."""
    offered = set(_files_of_runner(arguments))
    for project in find_projects(arguments.path, options):
        if (project.root / journal.NAME).exists():
            raise config.ConfigError(f"a `fix` in {project.root} was interrupted: {_USE_FIX} to finish it")
        # The others, notebooks among them, stay as they are, and so keep what they import from these.
        project.targets = [path for path in project.targets if project.root / path in offered]
        for path, found in _migrated(project).items():
            if isinstance(found, FileResult) and found.is_new:
                _create(found, only_shows=bool(arguments.unified_diff))
                found = FileResult(path, project.root)
            _entry(arguments.prepared, path).write_bytes(pickle.dumps(found))


def _create(file: FileResult, only_shows: bool) -> None:
    """The runner only rewrites files, so a package's module of helpers is made before it starts. Raises ConfigError."""
    if only_shows:
        sys.stdout.buffer.write(file_diff(file))
        sys.stdout.buffer.flush()
        return
    path = file.path.relative_to(file.root).as_posix()
    if failures := writing.commit(file.root, [[writing.Change(path, None, file.after or b"")]]):
        raise config.ConfigError(f"{file.name}: {failures[path]}")
    print(f"Created {file.name}.", file=sys.stderr)


def _files_of_runner(arguments: argparse.Namespace) -> Iterator[Path]:
    """Those that the runner is going to hand over, and can write."""
    settings = _find_and_load_config("libcst.tool")
    marker = settings["generated_code_marker"].encode()
    for name in map(os.path.abspath, gather_files(arguments.path)):
        path = Path(name).resolve()
        if any(re.fullmatch(pattern, name) for pattern in settings["blacklist_patterns"]):
            continue
        if not os.access(path, os.R_OK) or writing.why_unwritable(path):
            continue
        if arguments.include_generated or marker not in path.read_bytes():
            yield path


def _migrated(project: Project) -> dict[Path, FileResult | str]:
    """A group is migrated whole or not at all: one file's edits may remove what another's old code needs."""
    refusals: dict[Path, str] = {}
    while True:
        results = {file.path: file for file in batch.migrate_project(project, False, None, lambda: None, None)}
        refused = set()
        for group in migrator_for(project, project.targets).groups(project.targets):
            files = [results[project.root / path] for path in group]
            if obstacle := _obstacle(files):
                print(obstacle, file=sys.stderr)  # The runner never gets to ask about a file that it cannot parse.
                refusals.update(dict.fromkeys((file.path for file in files), obstacle))
                refused.update(group)
        if not refused:
            return {**results, **refusals}
        project.targets = [path for path in project.targets if path not in refused]


def _obstacle(group: Iterable[FileResult]) -> str | None:
    """Why the runner could not make all the group's changes, and nothing else."""
    files = list(group)
    if refusal.is_refused(files):
        return (
            f"{shown(files[0].path)} must be migrated with files that libcst is not given, so it is left: {_USE_FIX}."
        )
    if not any(file.changed for file in files):
        return None
    for file in (file for file in files if not file.error):
        try:
            cst.parse_module(file.before or file.path.read_bytes())
            is_faithful = file.after is None or cst.parse_module(file.after).bytes == file.after
        except (cst.ParserSyntaxError, SyntaxError, UnicodeError, RecursionError):
            fault = "cannot parse"
        else:
            if is_faithful:
                continue
            fault = "would change the layout of"
        return f"libcst {fault} {shown(file.path)}, so it and the files joined to it by imports are left: {_USE_FIX}."
    return None
