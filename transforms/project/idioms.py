"""The signs of a file's age that stand in its own code.

The text only says which lines are worth a look, and a file with none is not parsed. Whether a line is a sign is
decided on the syntax tree, by what its names are bound to.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from torch_migrate.transforms import lexing
from torch_migrate.transforms.model import AFTER_LEGACY, Release
from torch_migrate.transforms.project import novelties, version_checks
from torch_migrate.transforms.project.bindings import Bindings
from torch_migrate.transforms.project.receivers import Held, Receivers, is_reduction
from torch_migrate.transforms.project.strings import last_name

# Written into a migrated file that could otherwise still be taken for 0.3 code, and so be rewritten twice.
MARK = "# torch-migrate: migrated"
# The same, in a file that was the last to show the age of a project whose other files are still to be migrated.
WITNESS = f"{MARK} from 0.3"
UNUSED_IMPORT = "import Variable"

_NO_TENSOR = (Held.FOREIGN, Held.INSTANCE)
_VARIABLE = {"torch.autograd.Variable", "torch.autograd.variable.Variable"}
# fastai 0.7 ran on nothing later.
_OLD_FASTAI = re.compile(r"fastai\.(?:conv_learner|column_data|structured|lm_rnn|nlp|torch_imports|sgdr|dataset)\b")
_OLD_FASTAI_NAMES = ("RNN_Learner", "LanguageModelData", "get_rnn_classifer")
_OLD_KEYWORDS = {"retain_variables": ("backward",), "use_clr": ("fit",), "use_clr_beta": ("fit",)}
_OLD_WORDS = (".data[0]", "._backend.", ".reinforce(", "fastai", *_OLD_KEYWORDS)
_OLD_PATTERNS = [re.compile(r"Variable\b(?<!\wVariable)"), re.compile(r"volatile\s*="), re.compile(r"async\s*=")]
_ASYNC_KEYWORD = re.compile(r"async\s*=(?!=)")
_NAMES_A_LOSS = re.compile(r"(?:^|_)(?i:loss|cost|criterion)(?:$|[_\d])|[a-z]Loss|^loss[A-Z]")

_NEW_NAMES = [(dotted, dotted.rpartition(".")[2], release) for dotted, release in novelties.NAMES.items()]
_LAST_NAMES = {last for _, last, _ in _NEW_NAMES} | set(novelties.METHODS)
_NEW_ATTRIBUTE = re.compile(r"\.(?!float\(|long\(|bool\()(\w+)")
_PACKAGES = {dotted.partition(".")[0] for dotted in novelties.NAMES} - {"__future__"}
_NEW_WORDS = (*_PACKAGES, "import *", "import annotations", ".item()", ".to(", ":=", *novelties.METHODS)


class Idioms(NamedTuple):
    """A sign of each kind, as written."""

    only_old: str = ""  # It stopped working after 0.3.
    old: str = ""  # It was needed in 0.3, and stayed a habit for years.
    faint: str = ""  # It is as often found in later code: an unused import, or `.data[0]` of who knows what.
    new: str = ""  # It did not exist in 0.3. This is the one that came last,
    since: Release = (0, 0)  # and this is when.
    maybe_new: str = ""  # `.item()` of what may be a tensor or an array.

    @property
    def any_old(self) -> str:
        return self.only_old or self.old


def mark_of(text: str) -> str:
    """WITNESS, MARK or ''."""
    comments = lexing.comments(text) if MARK in text else []
    return next((mark for mark in (WITNESS, MARK) if any(mark in comment for comment in comments)), "")


def may_be_old(text: str) -> bool:
    if any(word in text for word in _OLD_WORDS):
        return True
    found = [pattern for pattern in _OLD_PATTERNS if pattern.search(text)]
    code = lexing.code_only(text) if found else ""
    return any(pattern.search(code) for pattern in found)


def may_be_new(text: str) -> bool:
    return any(word in text for word in _NEW_WORDS)


def scan(text: str, bindings: Bindings | None) -> Idioms:
    """`text` is the code before any repair. There are no `bindings` if it does not parse."""
    if bindings is None:
        return Idioms()
    had_async = "async" in text and _ASYNC_KEYWORD.search(lexing.code_only(text)) is not None
    return _Scan(bindings, had_async).idioms()


class _Scan:
    """`had_async` says that the tree's `non_blocking=` was written `async=`."""

    def __init__(self, bindings: Bindings, had_async: bool) -> None:
        self._bindings = bindings
        self._had_async = had_async
        self._held = Receivers(bindings).held

    def idioms(self) -> Idioms:
        since, new = max(self._novelties(), key=lambda found: found[0], default=((0, 0), ""))
        maybe_new = ""
        if not new and (items := self._items()):
            if any(held.is_tensor for held in items) or (Held.UNKNOWN in items and self._has_only_tensors()):
                since, new = AFTER_LEGACY, ".item()"
            elif Held.UNKNOWN in items:
                maybe_new = ".item()"
        if only_old := next(self._only_old(), ""):
            return Idioms(only_old, "", "", new, since, maybe_new)
        old = next(self._habits(), "")
        return Idioms("", old, "" if old else self._faint(), new, since, maybe_new)

    def _only_old(self) -> Iterator[str]:
        bindings = self._bindings
        if self._had_async and any(self._calls_with("non_blocking", ("cuda", "copy_", "type"))):
            yield "async="
        for node in bindings.nodes_with("volatile"):
            match node:
                case ast.Call(keywords=keywords) if any(keyword.arg == "volatile" for keyword in keywords):
                    if bindings.dotted(node.func) in _VARIABLE or self._is_fastai_name(node.func):
                        yield "volatile="
                case ast.Attribute(value=owner, attr="volatile", ctx=ast.Store()):
                    if last_name(owner) != "self" and any(self._variables()):
                        yield ".volatile ="
        for owner in self._indexed_data():
            if self._held(owner) is Held.SCALAR or (is_reduction(owner) and self._held(owner) is Held.UNKNOWN):
                yield ".data[0]"
        for variable in self._variables():
            match bindings.parent(variable):
                case ast.Compare(left=ast.Call(func=ast.Name(id="type")), ops=[ast.Eq() | ast.Is()]):
                    yield "type(...) == Variable"
        if "torch" in bindings.text:
            yield from self._removed_attributes()
        for keyword, methods in _OLD_KEYWORDS.items():
            yield from (f"{keyword}=" for _ in self._calls_with(keyword, methods))
        if "fastai" in bindings.text:
            yield from self._old_fastai()

    def _removed_attributes(self) -> Iterator[str]:
        for node in self._bindings.nodes_with("._backend."):
            match node:
                case ast.Attribute(value=ast.Attribute(attr="_backend"), attr="Embedding" | "RNN" | "library_state"):
                    yield f"._backend.{node.attr}"
        if "def reinforce" not in self._bindings.text:
            for call in self._method_calls("reinforce"):
                if len(call.args) == 1 and isinstance(self._bindings.parent(call), ast.Expr):
                    yield ".reinforce("

    def _old_fastai(self) -> Iterator[str]:
        for node in self._bindings.nodes_with("fastai"):
            if isinstance(node, ast.Import | ast.ImportFrom):
                package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                found = (_OLD_FASTAI.match(package + alias.name) for alias in node.names)
                yield from (match[0] for match in found if match)
        for name in _OLD_FASTAI_NAMES:
            for node in self._bindings.nodes_with(name):
                if isinstance(node, ast.Name) and node.id == name and self._is_fastai_name(node):
                    yield name

    def _is_fastai_name(self, node: ast.expr) -> bool:
        """fastai is imported with stars, so its names are those that the file does not bind."""
        return isinstance(node, ast.Name) and "fastai" in self._bindings.text and not self._bindings.of(node)

    def _habits(self) -> Iterator[str]:
        yield from ("Variable" for _ in self._variables())
        for owner in self._indexed_data():
            named = owner.func if isinstance(owner, ast.Call) else owner
            if _NAMES_A_LOSS.search(last_name(named)):
                yield ".data[0]"

    def _faint(self) -> str:
        if "Variable" in self._bindings.text and any(found.dotted in _VARIABLE for found in self._bindings.imports):
            return UNUSED_IMPORT
        return ".data[0]" if any(self._indexed_data()) else ""

    def _variables(self) -> Iterator[ast.expr]:
        """The uses of torch's `Variable`, under any name. Its engine, which torch still has, is not one."""
        bindings = self._bindings
        if "Variable" not in bindings.text:
            return
        imports = (found.statement for found in bindings.imports if found.dotted in _VARIABLE)
        aliases = [alias for node in imports if isinstance(node, ast.ImportFrom) for alias in node.names]
        for name in ("Variable", *(alias.asname for alias in aliases if alias.name == "Variable" and alias.asname)):
            for node in bindings.nodes_with(name):
                if not isinstance(node, ast.Name | ast.Attribute) or last_name(node) != name:
                    continue
                if bindings.dotted(node) in _VARIABLE and not isinstance(bindings.parent(node), ast.Attribute):
                    yield node

    def _indexed_data(self) -> Iterator[ast.expr]:
        """Each x of an `x.data[0]` that could be a number: not one that is written to, or used as a row."""
        for node in self._bindings.nodes_with(".data[0]"):
            match node:
                case ast.Subscript(ast.Attribute(value=owner, attr="data"), ast.Constant(value=0), ast.Load()):
                    outer = self._bindings.parent(node)
                    is_row = isinstance(outer, ast.Attribute | ast.Subscript) and outer.value is node
                    if not is_row and last_name(owner) != "self" and self._held(owner) not in _NO_TENSOR:
                        yield owner

    def _novelties(self) -> Iterator[tuple[Release, str]]:
        """What 0.3 lacked, with its release. Nothing is looked for that is no later than what has been found."""
        bindings, best = self._bindings, (0, 0)
        for found in bindings.imports:
            if (release := _release_of(found.dotted)) > best and not self._is_guarded(found.statement):
                best = release
                yield release, found.dotted.removesuffix(".*")
        attributes = _LAST_NAMES.intersection(_NEW_ATTRIBUTE.findall(bindings.text))
        keywords = [keyword for keyword in novelties.KEYWORDS if f"{keyword}=" in bindings.text]
        searches: list[tuple[Release, Iterator[tuple[ast.AST, str]]]] = [
            *((release, self._uses(name)) for name, last, release in _NEW_NAMES if last in attributes),
            *((release, self._methods(name)) for name, release in novelties.METHODS.items() if name in attributes),
            *((novelties.KEYWORDS[keyword], self._keywords(keyword)) for keyword in keywords),
            (novelties.ASSIGNMENT_EXPRESSIONS, self._assignment_expressions()),
            (AFTER_LEGACY, self._moves()),
        ]
        for release, search in sorted(searches, key=lambda pair: pair[0], reverse=True):
            if release <= best:
                return
            for node, written in search:
                if not self._is_guarded(node):
                    yield release, written
                    return

    def _uses(self, dotted: str) -> Iterator[tuple[ast.AST, str]]:
        last = _last(dotted)
        for node in self._bindings.nodes_with(f".{last}"):
            if not isinstance(node, ast.Attribute) or node.attr != last or not isinstance(node.ctx, ast.Load):
                continue
            if self._bindings.dotted(node) == dotted and not self._is_old_module(node):
                yield node, dotted

    def _is_old_module(self, node: ast.Attribute) -> bool:
        """`torch.tensor` was a module before it was a function."""
        return node.attr == "tensor" and isinstance(self._bindings.parent(node), ast.Attribute)

    def _methods(self, name: str) -> Iterator[tuple[ast.AST, str]]:
        if f"def {name}(" not in self._bindings.text:
            yield from ((call, f".{name}()") for call in self._method_calls(name))

    def _keywords(self, keyword: str) -> Iterator[tuple[ast.AST, str]]:
        if keyword == "non_blocking" and self._had_async:
            return
        for node in self._bindings.nodes_with(f"{keyword}="):
            if isinstance(node, ast.Call) and any(given.arg == keyword for given in node.keywords):
                dotted = self._bindings.dotted(node.func)
                if keyword in novelties.FACTORY_KEYWORDS:
                    is_torch = dotted in novelties.FACTORIES
                else:
                    is_torch = dotted.startswith("torch.")
                if is_torch or last_name(node.func) in novelties.KEYWORDS_OF_METHODS.get(keyword, ()):
                    yield node, f"{keyword}="

    def _assignment_expressions(self) -> Iterator[tuple[ast.AST, str]]:
        return ((node, ":=") for node in self._bindings.nodes_with(":=") if isinstance(node, ast.NamedExpr))

    def _moves(self) -> Iterator[tuple[ast.AST, str]]:
        """`.to(...)` of what is known to be torch's, or to what is called a device."""
        if "def to(" in self._bindings.text:
            return
        for call in self._method_calls("to"):
            assert isinstance(call.func, ast.Attribute)
            is_torch = self._held(call.func.value) not in (Held.UNKNOWN, *_NO_TENSOR)
            if is_torch or any(map(_is_device, call.args)) or any(given.arg == "device" for given in call.keywords):
                yield call, ".to(device)"

    def _items(self) -> set[Held]:
        """What `.item()` is called on."""
        found = set()
        for call in self._method_calls("item"):
            assert isinstance(call.func, ast.Attribute)
            if not call.args and not self._is_guarded(call):
                found.add(self._held(call.func.value))
        return found

    def _has_only_tensors(self) -> bool:
        """It imports torch, and shows no other thing that has an `item()`."""
        text = self._bindings.text
        if any(word in text for word in ("numpy", "np.", "pandas", "scipy", "h5py", "def item(")):
            return False
        return any(found.module.partition(".")[0] == "torch" for found in self._bindings.imports)

    def _method_calls(self, name: str) -> Iterator[ast.Call]:
        for node in self._bindings.nodes_with(f".{name}("):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == name:
                yield node

    def _calls_with(self, keyword: str, methods: tuple[str, ...]) -> Iterator[ast.Call]:
        for node in self._bindings.nodes_with(keyword):
            if isinstance(node, ast.Call) and last_name(node.func) in methods:
                yield from (node for given in node.keywords if given.arg == keyword)

    def _is_guarded(self, node: ast.AST) -> bool:
        """The code allows for a release that lacks it."""
        return any(map(version_checks.allows_for_absence, self._bindings.ancestors(node)))


def _is_device(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return str(node.value).startswith(("cuda", "cpu", "mps"))
    return "device" in last_name(node).lower().split("_")


def _last(dotted: str) -> str:
    return dotted.rpartition(".")[2]


def _release_of(dotted: str) -> Release:
    """Of an imported name, or of the package that it is in."""
    if dotted.startswith("torch.tensor."):  # That was a module before it was a function.
        return (0, 0)
    while dotted and dotted not in novelties.NAMES:
        dotted = dotted.rpartition(".")[0]
    return novelties.NAMES.get(dotted, (0, 0))
