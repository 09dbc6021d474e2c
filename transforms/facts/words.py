"""Where code uses a name, for the questions that need no values: does anything read `.grad`, or set a default dtype?

A use is a node of the tree: a variable, an attribute, a keyword, an imported name, or a string that is just the name,
as for `getattr` or `os.environ`. Comments, prose and longer names are not uses.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.model import Parsed, SourceError
from torch_migrate.transforms.nodes import walk
from torch_migrate.transforms.project.modules import Module

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words_of(name: str) -> set[str]:
    """`use`, `cuda` and `rnn`, for `use_cudaRNN2`."""
    return {word.lower() for word in _WORD.findall(name)}


class _Index:
    """Of one file."""

    def __init__(self, tree: ast.Module) -> None:
        self.uses: dict[str, list[ast.AST]] = {}
        self.calls: dict[str, list[ast.Call]] = {}  # By the last name of what is called.
        self.keys_set: set[str] = set()
        for node in walk(tree):
            for name in _names(node):
                self.uses.setdefault(name, []).append(node)
            if type(node) is ast.Call:
                self.calls.setdefault(syntax.last_name(node.func), []).append(node)
            elif type(node) is ast.Subscript and type(node.ctx) is ast.Store:
                self.keys_set.add(syntax.string(node.slice))


def _names(node: ast.AST) -> Sequence[str]:
    """Every node of a file is asked, so this tests types and does not match patterns."""
    if type(node) is ast.Name:
        return (node.id,)
    if type(node) is ast.Attribute:
        return (node.attr,)
    if type(node) is ast.Constant and isinstance(node.value, str) and node.value.isidentifier():
        return (node.value,)
    if type(node) is ast.keyword and node.arg:
        return (node.arg,)
    if type(node) is ast.alias:
        return node.name.split(".")
    if type(node) is ast.ImportFrom and node.module:
        return node.module.split(".")
    return ()


_INDEXES: WeakKeyDictionary[Parsed, _Index] = WeakKeyDictionary()  # Every file of a group asks about the same ones.


def _index(module: Module) -> _Index | None:
    """None if it cannot be parsed."""
    try:
        parsed = module.parsed
    except SourceError:
        return None
    if parsed not in _INDEXES:
        _INDEXES[parsed] = _Index(parsed.tree)
    return _INDEXES[parsed]


def _holding(name: str, modules: Sequence[Module]) -> Iterator[tuple[Module, _Index | None]]:
    """A file whose text lacks the name cannot use it, and is spared the parsing."""
    assert name.isidentifier(), name
    return ((module, _index(module)) for module in modules if name in module.raw)


def _any_uses(names: Sequence[str], modules: Sequence[Module]) -> bool:
    return any(index is None or name in index.uses for name in names for _, index in _holding(name, modules))


class Words:
    """A module's group is the module and the files that it is joined to by imports.

    A file of it that cannot be parsed is taken to use any name that its text holds.
    """

    def __init__(self, module: Module) -> None:
        self._module = module

    def in_file(self, *names: str) -> bool:
        return _any_uses(names, [self._module])

    def in_group(self, *names: str) -> bool:
        return _any_uses(names, self._group)

    def only_in_file(self, name: str) -> bool:
        """This file uses it, and no other of the group does."""
        others = [module for module in self._group if module is not self._module]
        return self.in_file(name) and not _any_uses([name], others)

    def is_part_of_name_in_group(self, word: str) -> bool:
        """As `cuda` is of `torch.cuda` and of `use_cuda`."""
        indexes = (index for _, index in _holding(word, self._group))
        return any(index is None or any(word in words_of(name) for name in index.uses) for index in indexes)

    def uses_in_file(self, name: str) -> list[ast.AST]:
        return [node for _, index in _holding(name, [self._module]) if index for node in index.uses.get(name, ())]

    def calls_in_file(self, name: str) -> list[ast.Call]:
        """Of a function or method of this name."""
        return [call for _, index in _holding(name, [self._module]) if index for call in index.calls.get(name, ())]

    def files_that_call(self, name: str) -> list[str]:
        """The paths, in the group."""
        return [module.path for module, index in _holding(name, self._group) if index is None or name in index.calls]

    def group_sets_learning_rate(self) -> bool:
        """By hand, in an optimizer's parameter group."""
        return any(index is None or "lr" in index.keys_set for _, index in _holding("lr", self._group))

    @property
    def _group(self) -> list[Module]:
        return self._module.project.group(self._module.path)
