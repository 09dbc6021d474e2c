"""A file's code as it is run, and what each line of that is to the user."""

from __future__ import annotations

from pathlib import Path

from torch_migrate.sources import files
from torch_migrate.verify import notebooks
from torch_migrate.verify.model import Place


def is_notebook(path: Path | None) -> bool:
    return path is not None and files.is_notebook(path.name)


def lines(path: Path, content: bytes) -> list[bytes]:
    """Without their ends."""
    if is_notebook(path):
        content = notebooks.as_script(content).text.encode("utf-8", "replace")
    return content.splitlines()


def text(path: Path, content: bytes) -> str:
    return b"\n".join(lines(path, content)).decode("utf-8-sig", "replace")


def place(path: Path, content: bytes, line: int) -> Place:
    if is_notebook(path):
        row = notebooks.as_script(content).rows.get(line)
        return Place(path.as_posix(), row.line, row.code.strip(), row.cell) if row else Place(path.as_posix(), 0, "")
    source = content.splitlines()[line - 1 : line] if line > 0 else []
    return Place(path.as_posix(), line, b"".join(source).decode("utf-8", "replace").strip())
