"""What the source says of a final variable: where it is bound, and whether it is any result of the program's."""

from __future__ import annotations

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from torch_migrate.sources.syntax import parse_as_python3, repair
from torch_migrate.transforms.model import SourceError

ASKS_FOR_RELEASE = re.compile(r"\btorch\.(?:__version__|version\b)|\bhasattr\(torch\b")
READS_VERSIONS = {"torch", "re", "version", "packaging", "distutils", "pkg_resources", "parse", "parse_version"}
READS_VERSIONS |= {"Version", "LooseVersion", "StrictVersion", *vars(builtins)}

Binding = tuple[int, list[ast.expr] | None]  # Its line, and the expressions that decide its value if those are known.


def _bindings(node: ast.AST, conditions: list[ast.expr]) -> Iterator[tuple[str, Binding]]:
    """Those of globals, outside functions and classes."""
    if isinstance(node, ast.Assign):
        targets = (name for target in node.targets for name in ast.walk(target) if isinstance(name, ast.Name))
        for name in targets:
            if isinstance(name.ctx, ast.Store):
                yield name.id, (name.lineno, [*conditions, node.value])
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id, (node.lineno, None)
    elif not isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)):
        for child in ast.iter_child_nodes(node):
            yield from _bindings(child, [*conditions, node.test] if isinstance(node, ast.If) else conditions)


def names(tree: ast.Module) -> list[str]:
    return sorted({name for name, _ in _bindings(tree, [])})


def lines(text: str, name: str) -> set[int]:
    """Those that bind the name."""
    if tree := parse_as_python3(text):
        return {line for bound, (line, _) in _bindings(tree, []) if bound == name}
    numbered = enumerate(text.split("\n"), 1)  # Python 2.
    return {number for number, line in numbered if re.match(rf"\s*{re.escape(name)}\s*[-+*/]?=[^=]", line)}


def is_loop_variable(name: str, text: str) -> bool:
    """Only `for` binds it, so what it holds at the end is left over. `+=` may change that in place."""
    tree = parse_as_python3(text)
    nodes = list(ast.walk(tree)) if tree else []

    def bound_by(kind: type[ast.For | ast.AugAssign]) -> set[int]:
        targets = (node.target for node in nodes if isinstance(node, kind))
        return {line for target in targets for bound, (line, _) in _bindings(target, []) if bound == name}

    return set() < lines(text, name) - bound_by(ast.AugAssign) <= bound_by(ast.For)


def _is_of_release(expressions: list[ast.expr] | None, known: set[str]) -> bool:
    """Whether they read the release, and nothing of the program's own."""
    if expressions is None:
        return False
    nodes = [node for expression in expressions for node in ast.walk(expression)]
    used = [node for node in nodes if isinstance(node, ast.Name)]
    read = {name.id for name in used} - {name.id for name in used if isinstance(name.ctx, ast.Store)}
    called = (ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call))
    if any(name.startswith("torch.") and not ASKS_FOR_RELEASE.match(name) for name in called):
        return False
    asks = bool(read & known) or any(ASKS_FOR_RELEASE.search(ast.unparse(each)) for each in expressions)
    return asks and read <= known | READS_VERSIONS


def release_flags(text: str) -> set[str]:
    """The globals that are made from the release alone, as `NEW = torch.__version__ >= "0.4"` is."""
    if not ASKS_FOR_RELEASE.search(text):
        return set()
    try:
        tree = repair(text).tree
    except SourceError:
        return set()
    by_name = defaultdict(list)
    for name, (_, expressions) in _bindings(tree, []):
        by_name[name].append(expressions)
    flags: set[str] = set()
    for name, bound in by_name.items():
        if all(_is_of_release(expressions, flags) for expressions in bound):
            flags.add(name)
    return flags


def is_release_flag(name: str, script: str, modules: Iterable[str]) -> bool:
    """A name that the script does not bind may have come from one of its modules."""
    texts = [script] if lines(script, name) else modules
    return any(name in text and name in release_flags(text) for text in texts)
