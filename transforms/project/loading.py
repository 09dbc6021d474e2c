"""What a file asks Python to load, and where it tells Python to look. No file is parsed as a whole for this."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from torch_migrate.transforms.project.strings import GAP, Strings, last_name

_IMPORT = re.compile(
    r"""
      from[ \t]+ (?P<dots>\.*) [ \t]* (?P<base>[\w.]*) [ \t]+import[ \t]* (?P<taken>\([^)]*\)|(?:\\\n|[^\n#;])*)
    | import[ \t]+ (?P<plain>(?:\\\n|[^\n#;])*)
    """,
    re.VERBOSE,
)
_NOT_AN_ALIAS = re.compile(r"(?:^|,)[\s\\(]*([\w.]+)")
_LOADERS = ("import_module", "__import__")
# Each starts with plain text, which is found many times faster than any of several alternatives.
_CHANGES_PATH = list(
    map(re.compile, (r"\.path(?:\.(?:insert|append|extend)\b|\s*\+?=|\[)", r"import path\b", "addsitedir"))
)
# Stands for the project's root in a path. It is deep, so that going up from it leaves the project.
_ROOT = "/outside" * 8 + "/project"


class SearchPath(NamedTuple):
    """What a file adds to `sys.path`. Each entry lists the folders that it may mean, the likeliest first."""

    front: list[list[str]]
    back: list[list[str]]


def imported_names(text: str) -> Iterator[tuple[str, int]]:
    """Each dotted name that an import may load, with the number of dots before it. `a.b` loads `a` too."""
    for statement in _IMPORT.finditer(text):
        if "#" in text[text.rfind("\n", 0, statement.start()) + 1 : statement.start()]:
            continue
        listed = _NOT_AN_ALIAS.findall(re.sub("#.*", "", statement["taken"] or statement["plain"] or ""))
        if statement["plain"] is None:  # What is taken from a package may be a module of it.
            base = statement["base"]
            listed = [base, *(f"{base}.{name}".lstrip(".") for name in listed)]
        for dotted in listed:
            for name in with_packages(dotted):
                yield name, len(statement["dots"] or "")


def with_packages(dotted: str) -> list[str]:
    parts = dotted.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]


def computed_imports(path: str, text: str) -> Iterator[tuple[str, bool]]:
    """The known start of each name that is given to `import_module` or `__import__`, and whether that is all of it."""
    loaders = [loader for loader in _LOADERS if loader in text]
    if not loaders:
        return
    strings = _strings(path, text)
    for loader in loaders:
        for node in strings.nodes_near(loader):
            if isinstance(node, ast.Call) and last_name(node.func) == loader and node.args:
                for name in _absolute_names(node, strings):
                    yield name.partition(GAP)[0], GAP not in name


def _absolute_names(call: ast.Call, strings: Strings) -> Iterator[str]:
    anchors = [*call.args[1:2], *(keyword.value for keyword in call.keywords if keyword.arg == "package")]
    for name in strings.values(call.args[0]):
        tail = name.lstrip(".")
        if tail == name:
            yield name
        elif anchors:
            levels_up = len(name) - len(tail) - 1
            yield from (f"{package.rsplit('.', levels_up)[0]}.{tail}" for package in strings.values(anchors[0]))


def search_path(path: str, text: str) -> SearchPath:
    found = SearchPath([], [])
    if not any(pattern.search(text) for pattern in _CHANGES_PATH):
        return found
    strings = _strings(path, text)
    for node in (*strings.nodes_near("path"), *strings.nodes_near("addsitedir")):
        for added, is_in_front in _additions(node):
            entries = [places(value, path) for value in strings.values(added) if GAP not in value]
            if is_in_front:
                found.front[:0] = entries
            else:
                found.back.extend(entries)
    return found


def _additions(node: ast.AST) -> Iterator[tuple[ast.expr, bool]]:
    """What it adds to `sys.path`, and whether that goes before the script's own folder."""
    match node:
        case ast.Call(func=ast.Attribute(value=owner, attr="insert"), args=[index, added]) if _is_sys_path(owner):
            yield added, isinstance(index, ast.Constant) and index.value == 0
        case ast.Call(func=ast.Attribute(value=owner, attr="append" | "extend"), args=[added]) if _is_sys_path(owner):
            yield added, False
        case ast.Call(func=function, args=[added]) if last_name(function) == "addsitedir":
            yield added, False
        case ast.AugAssign(target=owner, value=added) if _is_sys_path(owner):
            yield added, False
        case ast.Assign(targets=[ast.Subscript(value=owner)], value=added) if _is_sys_path(owner):
            yield added, True
        case ast.Assign(targets=[owner], value=ast.BinOp(left=left, right=right)) if _is_sys_path(owner):
            yield (right, False) if _is_sys_path(left) else (left, True)


def _is_sys_path(node: ast.expr) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr == "path" and last_name(node.value).lstrip("_") == "sys"
    return last_name(node) == "path"


def places(entry: str, path: str) -> list[str]:
    """Where in the project a path may lead that the file at `path` builds, the likeliest first.

    A relative one starts at the working folder, which is taken to be the file's own or one above it.
    """
    starts = [posixpath.join(_ROOT, posixpath.dirname(path)).rstrip("/")]
    while starts[-1] != _ROOT:
        starts.append(posixpath.dirname(starts[-1]))
    ends = [posixpath.normpath(posixpath.join(start, entry.replace("\\", "/"))) + "/" for start in starts]
    return [end.removeprefix(_ROOT).strip("/") for end in ends if end.startswith(_ROOT + "/")]


def _strings(path: str, text: str) -> Strings:
    return Strings(text, given_names(path))


def given_names(path: str) -> dict[str, str]:
    """What Python defines in the file at `path`."""
    package = posixpath.dirname(path).replace("/", ".")
    name = posixpath.splitext(path)[0].removesuffix("/__init__").replace("/", ".")
    return {"__file__": posixpath.join(_ROOT, path), "__name__": name, "__package__": package}
