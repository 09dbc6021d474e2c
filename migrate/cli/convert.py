"""`torch-migrate convert`."""

from __future__ import annotations

import importlib.util
import os
import signal
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click

from torch_migrate.checkpoints import conversion, files, outline, placing, sniffing
from torch_migrate.checkpoints.nodes import Unreadable
from torch_migrate.cli.status import ERROR
from torch_migrate.report.conversions import ConversionReport
from torch_migrate.report.progress import progress_bar
from torch_migrate.sources.discovery import is_foreign
from torch_migrate.sources.writing import why_unwritable

# A search reports a Git LFS pointer, an empty file or a Lua model only under one of these names.
_CHECKPOINT_SUFFIXES = (".pt", ".pth", ".pth.tar", ".ckpt", ".h5", ".t7", ".th", ".model", ".weights")
_MEGABYTE = 1 << 20


@dataclass
class _Job:
    path: Path
    relative: Path  # Its name in an output folder.
    is_named: bool  # On the command line, and not found by a search.


@click.command(short_help="Upgrade old checkpoints.")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("-o", "--output", metavar="PATH", help="Write to this file or folder, and leave the original as it is.")
@click.option("--state-dict", is_flag=True, help="Write only the weights. An output named *.safetensors implies it.")
@click.option("--dry-run", is_flag=True, help="List what is inside and what would change, and write nothing.")
@click.option("-v", "--verbose", is_flag=True, help="List every change, and the files that are current.")
def convert(paths: tuple[Path, ...], output: str | None, state_dict: bool, dry_run: bool, verbose: bool) -> None:
    """Upgrade the checkpoints at or below each PATH for today's torch, and keep each original as NAME.orig.

    Checkpoints are found by their content. Nothing in them is run, and none of your modules is imported.

    Exit status: 0 done, 1 work left (with --dry-run, also a file to convert), 2 error.
    """
    is_to_folder = output is not None and _is_folder(output, paths)
    is_safetensors = output is not None and output.endswith(".safetensors")
    if is_safetensors and is_to_folder:
        raise click.UsageError("a .safetensors output takes one checkpoint")
    if not dry_run:
        _require_extra(["torch", "numpy", "safetensors"] if is_safetensors else ["torch", "numpy"])
    report = ConversionReport(is_dry_run=dry_run, is_verbose=verbose)
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So that it cleans up.
    try:
        for job in _jobs(paths, report):
            destination = None if output is None else Path(output, job.relative if is_to_folder else "")
            try:
                _convert(job, destination, state_dict, report)
            except Unreadable as error:
                report.error(job.path, str(error))
            except BrokenPipeError:
                raise
            except OSError as error:
                report.error(job.path, error.strerror or str(error))
            except MemoryError:
                report.error(job.path, "out of memory")
            except Exception as error:
                if os.environ.get("TORCH_MIGRATE_DEBUG"):
                    raise
                report.error(job.path, f"internal error: {type(error).__name__}: {error}")
    finally:
        signal.signal(signal.SIGTERM, previous)
    report.summary()
    raise SystemExit(report.exit_status)


def _is_folder(output: str, paths: tuple[Path, ...]) -> bool:
    return len(paths) > 1 or paths[0].is_dir() or os.path.isdir(output) or output.endswith(("/", os.sep))


def _require_extra(packages: list[str]) -> None:
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        click.echo(f"error: convert needs {' and '.join(missing)}: pip install 'torch-migrate[verify]'", err=True)
        raise SystemExit(ERROR)


def _jobs(paths: tuple[Path, ...], report: ConversionReport) -> list[_Job]:
    """Each file once, and all before any is written."""
    jobs: dict[str, _Job] = {}
    for path in paths:
        found = _search(path, report) if os.path.isdir(path) else [_Job(path, Path(path.name), is_named=True)]
        for job in found:
            jobs.setdefault(os.path.realpath(job.path), job)
    return list(jobs.values())


def _search(top: Path, report: ConversionReport) -> Iterator[_Job]:
    """Unlike the search for code, this looks at what Git ignores: checkpoints usually are."""
    for folder, folders, names in os.walk(top, onerror=lambda error: report.error(error.filename, error.strerror)):
        folders[:] = sorted(name for name in folders if not is_foreign(name, os.path.join(folder, name)))
        for name in sorted(names):
            path = Path(folder, name)
            is_ours = name.endswith((".orig", placing.PARTIAL_SUFFIX))
            if not is_ours and not os.path.islink(path) and os.path.isfile(path) and _is_worth_reading(path):
                yield _Job(path, path.relative_to(top), is_named=False)


def _is_worth_reading(path: Path) -> bool:
    try:
        sniffing.identify(path)
    except (sniffing.Lookalike, OSError):
        return path.name.lower().endswith(_CHECKPOINT_SUFFIXES)
    except sniffing.Foreign:
        return False
    return True


def _convert(job: _Job, output: Path | None, only_weights: bool, report: ConversionReport) -> None:
    source = job.path.resolve() if job.path.is_symlink() and job.path.exists() else job.path
    status = source.stat()
    if not source.is_file():
        raise Unreadable("not a regular file")
    checkpoint = files.read(source)
    contents = list(outline.lines(checkpoint.root)) if report.is_dry_run else []
    is_copied = only_weights or (output is not None and job.is_named)
    plan = conversion.plan(checkpoint, status, output, only_weights=only_weights, is_copied=is_copied)
    if not plan.log.changes and not (output is not None and is_copied):
        report.current(job.path, plan, contents, is_named=job.is_named)
        return
    if output is not None and os.path.lexists(output):
        raise Unreadable(f"{output} exists, and is not overwritten")
    if output is None and source.name.endswith(".orig"):
        raise Unreadable("an original is never overwritten: pass --output")
    if output is None and (reason := why_unwritable(source)):
        raise Unreadable(f"{reason}: pass --output")
    if report.is_dry_run:
        report.converted(job.path, plan, contents, backup=None)
        return
    with progress_bar(sys.stderr, f"{job.path.name}, MB written and checked") as show:
        try:
            backup = conversion.carry_out(plan, lambda done, total: show(done // _MEGABYTE, total // _MEGABYTE))
        except OSError as error:
            raise Unreadable(f"cannot write {output or 'the new file'}: {error.strerror}") from error
    report.converted(job.path, plan, contents, backup=backup)
