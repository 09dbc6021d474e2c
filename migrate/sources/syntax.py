"""Make old syntax valid Python 3, which everything after this step needs."""

from __future__ import annotations

import ast
import contextlib
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

from torch_migrate.sources import limits, python2, stars
from torch_migrate.transforms import marks
from torch_migrate.transforms.lexing import code_only, position
from torch_migrate.transforms.model import Dialect, Finding, Kind, SourceError

ASYNC_RULE = "async-keyword"
PYTHON2_RULE = "python2"
# Ends a temporary copy of Python 2 code whose syntax is converted, and which must still run with Python 2's meaning.
ALREADY_CONVERTED = "\n# torch-migrate: Python 2, in the syntax of Python 3\n"

_TREE_BYTES = 200  # More than the parser needs for one character of ordinary code.
_ASYNC_AS_NAME = re.compile(r"async\b(?<!\wasync)(?![\s\\]+(?:def|for|with)\b)")
_ASYNC_AS_STRING = re.compile(r"""(['"])(?:--)?async\1""")


@dataclass(frozen=True)
class Repair:
    text: str
    tree: ast.Module
    python2: bool = False
    findings: tuple[Finding, ...] = ()  # Placed in `text`.


def repair(text: str, *, convert: bool = True, python2_because: str = "") -> Repair:
    """Parse `text`, which has `\\n` line ends, repairing it if need be. Raises SourceError.

    Without `convert`, Python 2 code that happens to parse is left as it is. `python2_because` is evidence from
    other files.
    """
    renamed, offsets = _rename_async(text)
    try:
        tree = _parse(renamed)
    except SyntaxError as error:
        unwrapped, removals = stars.unwrap(text)
        if removals:
            rest = repair(unwrapped, convert=convert)
            return replace(rest, findings=rest.findings + removals)
        proof = python2.Proof(error.lineno or 1, _describe(error))
        converted, tree, is_python2 = _convert_unparsable(renamed, error)
    else:
        found = python2.prove(renamed, tree)
        if found is None and python2_because and not python2.needs_python3(tree):
            return _as_helper(Repair(renamed, tree, True, _async_findings(renamed, offsets)), python2_because, convert)
        if found is None or not convert:
            return Repair(renamed, tree, found is not None, _async_findings(renamed, offsets))
        if PYTHON2_RULE in marks.held_rules(renamed):
            (held, *_) = python2.findings(PYTHON2_RULE, found, renamed, renamed)
            return Repair(
                renamed, tree, True, (*_async_findings(renamed, offsets), replace(held, help=marks.HELD_HELP))
            )
        try:
            converted = python2.convert(renamed)
            proof, tree, is_python2 = found, _parse(converted), True
        except SyntaxError:  # It also has syntax that Python 2 lacked.
            return Repair(renamed, tree, False, _async_findings(renamed, offsets))
    findings = _async_findings(converted, _renamed_offsets(converted) if offsets else [])
    return Repair(converted, tree, is_python2, findings + python2.findings(PYTHON2_RULE, proof, renamed, converted))


def _as_helper(unconverted: Repair, reason: str, convert: bool) -> Repair:
    """Most such files need no conversion, and then there is nothing to report."""
    text = unconverted.text
    if not convert or PYTHON2_RULE in marks.held_rules(text):
        return unconverted
    try:
        converted = python2.convert(text)
        tree = _parse(converted)
    except SyntaxError:  # It has syntax that Python 2 lacked.
        return replace(unconverted, python2=False)
    if converted == text:
        return unconverted
    pairs = zip(text.split("\n"), converted.split("\n"), strict=False)
    line = next((number for number, (old, new) in enumerate(pairs, 1) if old != new), 1)
    findings = _async_findings(converted, _renamed_offsets(converted) if unconverted.findings else [])
    findings += python2.findings(PYTHON2_RULE, python2.Proof(line, reason), text, converted)
    return Repair(converted, tree, True, findings)


def dialect(text: str, repaired: Callable[[], Repair]) -> Dialect:
    """`repaired` is called only if the text may be Python 2."""
    code = code_only(text)
    with contextlib.suppress(SourceError):
        if python2.may_be_python2(code) and repaired().python2:
            return Dialect.TWO if parse_as_python3(text) else Dialect.ONLY_2
    return Dialect.THREE if python2.is_for_python3(code) else Dialect.EITHER


def parse_as_python3(text: str) -> ast.Module | None:
    """The tree of `text` if it needs no more repair than `async`."""
    try:
        return _parse(_rename_async(text)[0])
    except (SyntaxError, SourceError):
        return None


def _convert_unparsable(text: str, error: SyntaxError) -> tuple[str, ast.Module, bool]:
    try:
        converted = python2.convert(text)
        tree = _parse(converted)
    except SyntaxError as later:
        if (later.lineno or 0) > (error.lineno or 0):  # Python 2 gets further, so its complaint is the real fault.
            error = later
    else:
        if not python2.needs_python3(tree):
            return converted, tree, True
    spaced = python2.expand_mixed_tabs(text)
    if spaced != text and (modern := parse_as_python3(spaced)):
        return spaced, modern, False
    raise SourceError(f"cannot parse: {error.msg}", error.lineno)


def restore_async(original: str, migrated: str) -> str | None:
    """Undo the renaming of `async` in `migrated`. None if that cannot be told from the code's own `non_blocking`."""
    if _renamed_offsets(original):
        return None
    for offset in reversed(_renamed_offsets(migrated)):
        migrated = f"{migrated[:offset]}async{migrated[offset + len('non_blocking') :]}"
    return migrated


def compile_error(text: str) -> SyntaxError | None:
    """Why the compiler refuses `text`, if it does. Nothing is run."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(text, "<migrated>", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        return error
    return None


def _parse(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Old code is full of "\d".
            tree = ast.parse(text)
    except RecursionError:
        raise limits.too_deep() from None
    except MemoryError:  # The parser raises it when its own stack is full, too.
        bytes(_TREE_BYTES * len(text) + 2**24)  # This raises it again only if memory is short.
        raise limits.too_deep() from None
    except ValueError as error:
        raise SourceError(f"cannot parse: {error}") from None
    except SyntaxError as error:
        if error.msg.startswith("too many"):
            raise SourceError(f"nested too deeply for Python: {error.msg}", error.lineno) from None
        raise
    limits.check_depth(tree, text)
    return tree


def _describe(error: SyntaxError) -> str:
    if isinstance(error, TabError | IndentationError):
        return "it counts a tab as 8 spaces"
    if re.search(r"\bprint\b", error.text or ""):
        return "it has a print statement"
    return "it has syntax that only Python 2 accepts"


def _rename_async(text: str) -> tuple[str, list[int]]:
    """Rename every use as a name, so that `def f(async): g(async=async)` stays consistent."""
    if not _ASYNC_AS_NAME.search(text):
        return text, []
    starts = [match.start() for match in _ASYNC_AS_NAME.finditer(code_only(text))]
    pieces = [text[a:b] for a, b in zip([0, *(s + len("async") for s in starts)], [*starts, len(text)], strict=True)]
    growth = len("non_blocking") - len("async")
    return "non_blocking".join(pieces), [start + index * growth for index, start in enumerate(starts)]


def _renamed_offsets(text: str) -> list[int]:
    return [match.start() for match in re.finditer(r"\bnon_blocking\b", code_only(text))]


def _async_findings(text: str, offsets: list[int]) -> tuple[Finding, ...]:
    findings = []
    for offset in offsets:
        line, column = position(text, offset)
        place = (line, column, line, column + len("non_blocking"))
        message = "`async` is a keyword since Python 3.7"
        findings.append(Finding(ASYNC_RULE, Kind.SAFE, *place, message, "write `non_blocking`", True, True))
    for match in _ASYNC_AS_STRING.finditer(text) if offsets else ():
        line, column = position(text, match.start())
        place = (line, column, line, column + len(match[0]))
        message = "this string may stand for the name `async`, which became `non_blocking` in this file"
        help = "rename it too if it is a keyword's or an attribute's name (for an option, pass `dest='non_blocking'`)"
        findings.append(Finding(ASYNC_RULE, Kind.MANUAL, *place, message, help))
    return tuple(findings)
