"""Prove that a file is Python 2, and convert it.

Conversion damages Python 3 code, so a hint is not enough: the file must hold something that only Python 2 could run.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from torch_migrate.transforms.lexing import code_only, logical_lines, position
from torch_migrate.transforms.model import Finding, Kind
from torch_migrate.transforms.nodes import walk

_BUILTINS = {"xrange", "raw_input", "unichr", "basestring", "unicode", "execfile"}
_MODULES = {"cPickle", "cStringIO", "ConfigParser", "urllib2", "__builtin__", "urlparse", "httplib", "Tkinter"}
_ITERTOOLS = {"izip", "imap", "ifilter", "izip_longest"}
_WORDS = sorted(_BUILTINS | _MODULES | _ITERTOOLS)
_WORD = re.compile(rf"\b(?:{'|'.join(_WORDS)})\b")
_ONLY_PYTHON3 = {ast.JoinedStr, ast.AnnAssign, ast.NamedExpr, ast.Nonlocal, ast.Await}
_CHEVRON = re.compile(r"print[ \t]*>>")
_KNOWS_BOTH = re.compile(
    r"\b(?:version_info|python_version\w*|sys\.version|hexversion|(?i:(?:is_?)?py(?:thon)?[23]k?))\b"
)
_UNCONVERTED = re.compile(r"(?<![\w.])(?:cmp|file|coerce)(?=\()|(?<=\bdef )__(?:cmp|div|rdiv|idiv|getslice)__\b")


_HINT_OF_SYNTAX = re.compile(
    r"""print[ \t]+[\w"'\[{>]|print[ \t]*\n|except[ \t][^:\n]*,|raise \w+,|`|<>|exec[ \t]+[\w"']"""
)
# What Python 2 could not run, or what is there to let Python 3 run it too.
# Each starts with plain text, which is found many times faster than any of several alternatives.
_FOR_PYTHON3 = [
    re.compile(pattern)
    for pattern in (
        r"\) ?->",
        r'f"(?<=[\s(=]f")',
        r"super\(\)",
        r"def \w+\((?:self, )?\w+: ",
        r"nonlocal ",
        r"import (?:six|builtins|future|past)\b",
        r"from (?:six|builtins|future|past)\b",
        r"version_info",
    )
]


class Proof(NamedTuple):
    line: int
    reason: str


def prove(text: str, tree: ast.Module) -> Proof | None:
    """Evidence that code which Python 3 parses is Python 2 all the same."""
    if not any(word in text for word in _WORDS) and not _CHEVRON.search(text):
        return None
    code = code_only(text)
    if not (_WORD.search(code) or _CHEVRON.search(code)) or _KNOWS_BOTH.search(code):
        return None
    if needs_python3(tree):
        return None
    bound: set[str | None] = set()
    for node in walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            bound.add(node.id)
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler):
            bound.add(node.name)
        elif isinstance(node, ast.ImportFrom) and re.match(r"(six|past|future)\b", node.module or ""):
            bound.update(_BUILTINS if node.names[0].name == "*" else ())
    return min((proof for node in _unguarded(tree) if (proof := _proof(node, _BUILTINS - bound))), default=None)


def may_be_python2(code: str) -> bool:
    """A look at a text without its comments and strings, which saves parsing most files to find out."""
    return bool(_HINT_OF_SYNTAX.search(code)) or any(word in code for word in _WORDS)


def is_for_python3(code: str) -> bool:
    """The same kind of look, for a sign that it was meant to run on Python 3."""
    return any(pattern.search(code) for pattern in _FOR_PYTHON3)


def needs_python3(tree: ast.Module) -> bool:
    """Whether it has syntax that Python 2 lacked."""
    for node in walk(tree):
        if type(node) in _ONLY_PYTHON3 or type(getattr(node, "op", None)) is ast.MatMult:
            return True
        if (type(node) is ast.arg and node.annotation) or (type(node) is ast.arguments and node.kwonlyargs):
            return True
    return False


def _unguarded(tree: ast.Module) -> Iterator[ast.AST]:
    """All nodes but those of a `try` that is there to find out which Python runs it."""
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Try) and any(
            handler.type is None or re.search(r"(Import|Name|NotFound)Error|\bException", ast.unparse(handler.type))
            for handler in node.handlers
        ):
            continue
        yield node
        pending.extend(ast.iter_child_nodes(node))


def _proof(node: ast.AST, unbound: set[str]) -> Proof | None:
    match node:
        case ast.Name(id=name) if name in unbound:
            return Proof(node.lineno, f"it uses `{name}`")
        case ast.BinOp(left=ast.Name(id="print"), op=ast.RShift()):
            return Proof(node.lineno, "it has a print statement")
        case ast.Import(names=names) if old := _MODULES.intersection(alias.name for alias in names):
            return Proof(node.lineno, f"it imports `{min(old)}`")
        case ast.ImportFrom(module=module, level=0) if module in _MODULES:
            return Proof(node.lineno, f"it imports `{module}`")
        case ast.ImportFrom(module="itertools", names=names) if old := _ITERTOOLS.intersection(a.name for a in names):
            return Proof(node.lineno, f"it imports `itertools.{min(old)}`")
    return None


def convert(text: str) -> str:
    """Python 2 to Python 3, division apart. Raises SyntaxError if it is not Python 2 either."""
    from torch_migrate.sources.fixers import refactor

    return refactor(expand_mixed_tabs(text))


def expand_mixed_tabs(text: str) -> str:
    """Indent with spaces alone if the blocks depend on a tab being 8 columns, as it was in Python 2."""
    if "\t" not in text:
        return text
    lines = [(line[: len(line) - len(line.lstrip(" \t"))], line.lstrip(" \t")) for line in logical_lines(text)]
    blocks = [(0, 0)]
    for indent, rest in lines:
        if not rest or rest[0] == "#":
            continue
        columns, characters = len(indent.expandtabs()), len(indent)
        while columns < blocks[-1][0]:
            blocks.pop()
        if columns > blocks[-1][0] and characters > blocks[-1][1]:
            blocks.append((columns, characters))
        elif (columns, characters) != blocks[-1]:
            return "\n".join((indent.expandtabs() if rest else indent) + rest for indent, rest in lines)
    return text


def findings(rule: str, proof: Proof, before: str, after: str) -> tuple[Finding, ...]:
    """One finding for the whole conversion, at its proof, and one for each thing that is left to a person."""
    old, new = before.split("\n"), after.split("\n")
    changed = len(new) - sum(map(set(old).__contains__, new))
    line = min(max(1, proof.line + len(new) - len(old)), len(new))  # Imports may have been added above it.
    code = new[line - 1]
    place = (line, len(code) - len(code.lstrip()), line, len(code.rstrip()))
    message = f"this file is Python 2: {proof.reason}"
    if changed:
        noun = "line" if changed == 1 else "lines"
        help = f"convert it to Python 3 ({changed} {noun})"
        found = [Finding(rule, Kind.SAFE, *place, message, help, True, True)]
    else:
        found = [Finding(rule, Kind.MANUAL, *place, message, "port this line to Python 3")]
    blanked = code_only(after)
    for match in _UNCONVERTED.finditer(blanked):
        name = match[0]
        if name.startswith("__") or not re.search(rf"(?:def|import|as)\s+{name}\b|\b{name}\s*[=,)]", blanked):
            line, column = position(after, match.start())
            message = f"Python 3 has no `{name}`"
            found.append(Finding(rule, Kind.MANUAL, line, column, line, column + len(name), message, "port it by hand"))
    return tuple(found)
