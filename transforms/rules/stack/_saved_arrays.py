"""The files that a project saves with NumPy. The script that loads one seldom imports the one that saved it."""

import ast
import fnmatch
import posixpath
import re
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.facts.tree import Tree
from torch_migrate.transforms.rules.stack import _rows

_SAVES = ("save", "savez", "savez_compressed")
_ANY_NAME = "*"
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%[-\d.]*[sdif]")
# A path is traced through this many variables. Those may be assigned from one another, so there must be an end.
_MOST_VARIABLES = 4
_TREES: WeakKeyDictionary[object, Tree] = WeakKeyDictionary()  # Each load of a project asks about the same files.


def contents(save: ast.Call) -> list[ast.expr]:
    """What a call of `save` or `savez` writes."""
    named = [keyword.value for keyword in save.keywords if keyword.arg not in ("file", "allow_pickle", "fix_imports")]
    return [*save.args[1:], *named]


def place_that_pickles(path: ast.expr, holds_objects: bool, facts: Facts) -> str | None:
    """The file of the project that saves objects at this path. `holds_objects`: the way that it is read shows so."""
    for place, tree in _trees(".save", facts):
        for save in _numpy_calls(_SAVES, tree):
            saved_path = syntax.argument(save, 0, "file")
            if saved_path is None or not _is_same_file(path, facts, saved_path, tree, holds_objects):
                continue
            if holds_objects or any(_is_pickled(saved, save, tree, facts) for saved in contents(save)):
                return place
    return None


def may_be_ragged(saved: ast.expr, save: ast.Call, tree: Tree, facts: Facts) -> bool:
    """By what its own file shows, or by how any file takes the rows that it loads from there."""
    if _rows.may_be_ragged(saved, tree):
        return True
    path = syntax.argument(save, 0, "file")
    if path is None or syntax.method_name(save) != "save" or not isinstance(saved, ast.Name):
        return False
    if _rows.is_array(saved, tree):
        return False
    for _, reader in _trees(".load(", facts):
        for load in _numpy_calls(("load",), reader):
            match reader.parents[load], load.args:
                case ast.Assign([ast.Name() as rows]), [loaded, *_] if _rows.is_taken_row_by_row(rows, reader):
                    if _is_same_file(loaded, reader, path, tree, holds_objects=False):
                        return True
    return False


def _trees(text: str, facts: Facts) -> Iterator[tuple[str, Tree]]:
    """Of this file, and of those nearby that hold this text."""
    yield facts.path, facts
    for path, parsed in facts.project.files_near_with(text):
        if path != facts.path:
            if parsed not in _TREES:
                _TREES[parsed] = Tree(parsed.tree)
            yield path, _TREES[parsed]


def _numpy_calls(functions: tuple[str, ...], tree: Tree) -> Iterator[ast.Call]:
    names = {"np", "numpy", *(syntax.local_name(alias) for alias in tree.aliases if alias.name == "numpy")}
    for name in sorted(names):
        for mention in tree.mentions.get(name, ()):
            call = tree.parents.get(tree.parents[mention])
            if (
                isinstance(call, ast.Call)
                and syntax.method_name(call) in functions
                and syntax.receiver(call) is mention
            ):
                yield call


def _is_pickled(saved: ast.expr, save: ast.Call, tree: Tree, facts: Facts) -> bool:
    if facts[saved].is_mapping or facts.classes(saved) or may_be_ragged(saved, save, tree, facts):
        return True
    match _rows.origin(saved, tree):
        case ast.Dict() | ast.DictComp() | ast.Call(ast.Name("dict" | "Counter" | "defaultdict" | "OrderedDict")):
            return True
        case ast.Call() as call:
            dtype = syntax.argument(call, None, "dtype")
            return (syntax.last_name(dtype) or syntax.string(dtype)) in ("object", "object_", "O")
    return False


def _is_same_file(loaded: ast.expr, here: Tree, saved: ast.expr, there: Tree, holds_objects: bool) -> bool:
    """By the last part of the path. One of which nothing is known needs more than that it could be the same."""
    loaded_name, saved_name = _file_name(loaded, here), _file_name(saved, there)
    if loaded_name != _ANY_NAME and saved_name != _ANY_NAME:
        return fnmatch.fnmatchcase(loaded_name, saved_name) or fnmatch.fnmatchcase(saved_name, loaded_name)
    if loaded_name != saved_name:
        return False
    if here is there and holds_objects:
        return True
    return syntax.same(_rows.origin(loaded, here), _rows.origin(saved, there))


def _file_name(path: ast.expr, tree: Tree) -> str:
    """With `*` for what is not known, and without the ending, which `save` adds if need be."""
    name = posixpath.basename(_text(path, tree))
    return re.sub(r"\*+", _ANY_NAME, re.sub(r"\.np[yz]$", "", name))


def _text(path: ast.expr, tree: Tree, variables: int = 0) -> str:
    match path:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr(parts):
            return "".join(_text(part, tree, variables) for part in parts)
        case ast.BinOp(left, ast.Add(), right):
            return _text(left, tree, variables) + _text(right, tree, variables)
        case ast.BinOp(template, ast.Mod()) | ast.Call(ast.Attribute(template, "format")):
            return _PLACEHOLDER.sub(_ANY_NAME, _text(template, tree, variables))
        case ast.BinOp(_, ast.Div(), last) | ast.Call(ast.Attribute(attr="join"), [_, *_, last]):
            return "/" + _text(last, tree, variables)
        case ast.Call(ast.Name("open" | "str" | "Path"), [inner, *_]) | ast.FormattedValue(inner):
            return _text(inner, tree, variables)
        case ast.Name() if variables < _MOST_VARIABLES:
            return _text(_rows.origin(path, tree), tree, variables + 1)
    return _ANY_NAME
