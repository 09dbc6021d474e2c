"""A file that would parse as either Python is Python 2 if only Python 2 can have run it."""

from __future__ import annotations

from torch_migrate.transforms.model import Dialect
from torch_migrate.transforms.project.circle import Member, reached


def why_python2(file: Member) -> str:
    """The other file that shows it, in a phrase; or '' if there is none, or if a Python 3 file imports it too."""
    if file.dialect is not Dialect.EITHER:
        return ""
    reason = ""
    for user in reached(file, lambda other: other.importers):
        if user.dialect is Dialect.THREE:
            return ""
        if user.dialect is not Dialect.EITHER and not reason:
            reason = f"{user.path}, which imports it, is"
    if reason:
        return reason
    return next((f"it imports {other.path}, which is" for other in file.imports if other.dialect is Dialect.ONLY_2), "")
