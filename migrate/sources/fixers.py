"""Run fissix's Python 2 fixers, amended where they would damage code. They load slowly: import this late."""

from __future__ import annotations

import functools
import logging
import re
from typing import Any

from fissix import pygram, pytree
from fissix.fixer_util import is_probably_builtin
from fissix.pgen2 import token
from fissix.pgen2.driver import Driver
from fissix.pgen2.parse import ParseError
from fissix.pgen2.tokenize import TokenError
from fissix.refactor import RefactoringTool

from torch_migrate.transforms.lexing import code_only

# Each fixer, with text that must occur for it to have work. Compiling a fixer's pattern costs more than running it.
# Left out: `input` (it would wrap a variable of that name in eval), `import` (a script's imports must stay absolute).
_FIXERS = {
    "dict": r"(?:keys|items|values)\s*\(",
    "except": r"\bexcept\b",
    "exec": r"\bexec\b",
    "execfile": r"\bexecfile\b",
    "filter": r"\bfilter\s*\(",
    "funcattrs": r"\.func_",
    "getcwdu": r"getcwdu",
    "has_key": r"has_key",
    "imports": r"\b(?:cPickle|c?StringIO|ConfigParser|Queue|__builtin__|urlparse|httplib|Tkinter|copy_reg|commands|"
    r"SocketServer|\w+HTTPServer|HTMLParser|htmlentitydefs|cookielib|xmlrpclib|UserList|UserString)\b",
    "map": r"\bmap\s*\(",
    "metaclass": r"__metaclass__",
    "methodattrs": r"\.im_",
    "ne": r"<>",
    "next": r"\bnext\s*\(",
    "nonzero": r"__nonzero__",
    "numliterals": r"\b0\d|[\da-fA-F][lL]\b",
    "paren": r"\bfor\b",
    "print": r"\bprint\b",
    "raise": r"\braise\b",
    "reduce": r"\breduce\s*\(",
    "reload": r"\breload\s*\(",
    "renames": r"\bmaxint\b",
    "repr": r"`",
    "sorted": r"\bcmp\s*=",
    "tuple_params": r"\blambda[\s\\]*\(|\bdef\b[^(]*\([^)]*\(",
    "urllib": r"\burllib2?\b(?!\.(?:request|parse|error)\b)",
    "xrange": r"range\s*\(",
    "xreadlines": r"xreadlines",
    "zip": r"\bzip\s*\(",
    # Last, so that the lazy `zip` which replaces `izip` is not made a list.
    "itertools": r"\bi(?:zip|map|filter)",
    "itertools_imports": r"\bi(?:zip|map|filter)",
}
_BUILTINS = {
    "xrange": "range",
    "raw_input": "input",
    "unichr": "chr",
    "unicode": "str",
    "basestring": "str",
    "long": "int",
    "StandardError": "Exception",
}


def refactor(text: str) -> str:
    """Raises SyntaxError."""
    code = code_only(text)
    tree = _parse(text + "\n")
    _keep_print_calls(tree)
    for name, needle in _FIXERS.items():
        if re.search(needle, code) and not _binds(code, name):
            for node in _nodes(tree):
                node.was_checked = False  # Or the matcher skips what the last fixer looked at.
            _tool(name).refactor_tree(tree, "<python2>")
    renames = {old: new for old, new in _BUILTINS.items() if old in code and not _binds(code, old)}
    for leaf in tree.leaves():
        if leaf.type == token.NAME and leaf.value in renames and _is_use(leaf):
            leaf.value = renames[leaf.value]
        elif leaf.type == token.STRING:
            leaf.value = _string(leaf.value, "unicode_literals" in code)
    return re.sub(r"(?m)^([ \t]*import (\w+)) as \2\b", r"\1", str(tree)[:-1])  # From `cPickle as pickle`.


def _nodes(tree: Any) -> list[Any]:
    """fissix's own walks hand each node up through a generator for every level above it."""
    nodes = [tree]
    for node in nodes:  # It grows while it is walked.
        nodes += node.children
    return nodes


@functools.cache
def _tool(name: str) -> Any:
    tool = RefactoringTool([f"fissix.fixes.fix_{name}"])
    if not tool.bmi_pre_order and not tool.bmi_post_order:  # Or it walks the whole tree twice, with no fixer to try.
        tool.bmi_pre_order_heads = tool.bmi_post_order_heads = {}
    return tool


def _parse(text: str) -> Any:
    grammars = [pygram.python_grammar_no_print_statement]
    if not re.search(r"__future__\s+import[\s\w,(\\]*\bprint_function", text):
        grammars.insert(0, pygram.python_grammar)
    errors = []
    for grammar in grammars:
        try:
            tree = Driver(grammar, convert=pytree.convert, logger=logging.getLogger(__name__)).parse_string(text)
        except ParseError as error:
            errors.append(SyntaxError("invalid syntax", ("", error.context[1][0], 0, "")))
        except (TokenError, SyntaxError):
            errors.append(SyntaxError("invalid syntax"))
        else:
            tree.future_features = frozenset()
            return tree
    raise max(errors, key=lambda error: error.lineno or 0)


def _keep_print_calls(tree: Any) -> None:
    """Hide `print(a, b)` from the print fixer, which would make it `print((a, b))`."""
    for node in _nodes(tree):
        if node.type == pygram.python_symbols.print_stmt and len(node.children) == 2:
            argument = node.children[1]
            if argument.type == pygram.python_symbols.atom and argument.children[0].type == token.LPAR:
                node.type = pygram.python_symbols.power


def _binds(code: str, name: str) -> bool:
    """Whether the file has a `name` of its own, which is then not the builtin."""
    if name not in (*_BUILTINS, "filter", "map", "zip", "reduce", "reload") or name == "xrange":
        return False
    binding = (
        rf"\b(?:def|class|import|as|for)\s+{name}\b|^\s*{name}\s*=(?!=)"
        rf"|\b(?:def|import)\s.*[(,]\s*{name}\s*(?:[,)=]|$)"
    )
    return re.search(binding, code, re.MULTILINE) is not None


def _is_use(leaf: Any) -> bool:
    is_keyword = leaf.parent.type == pygram.python_symbols.argument and leaf.prev_sibling is None
    is_imported = leaf.parent.type in (pygram.python_symbols.import_from, pygram.python_symbols.import_as_names)
    return (
        bool(is_probably_builtin(leaf))
        and not is_imported
        and not (is_keyword and leaf.next_sibling.type == token.EQUAL)
    )


def _string(literal: str, unicode_literals: bool) -> str:
    """Drop the `u` of `ur`, and keep `\\u` in a plain string two characters, as it was."""
    if literal[:2].lower() == "ur":
        return literal[1:]
    if literal[0] in "'\"" and not unicode_literals:
        return re.sub(r"\\(.)", _as_two_characters, literal)
    return literal


def _as_two_characters(escape: re.Match[str]) -> str:
    """Double the backslash of an escape that a plain string of Python 2 did not have."""
    if escape[1] in "uUN":
        return "\\" + escape[0]
    return escape[0]
