"""The edits that a rule can ask for. They are plain data, which `apply` hands to libcst.

In a template, `$0` is the first hole, shown with any edits inside it and in parentheses where they are needed.
`${torch.nn.init.normal_}` is that object, spelled as the file spells it and imported if need be. `${helper}` is
the name of a Helper among the holes. Write strings in double quotes: they follow the file's habit.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Helper:
    """A small definition that is added to the user's module. `source` is a template with `$name` for its name."""

    name: str
    source: str

    @property
    def is_function(self) -> bool:
        return self.source.lstrip().startswith(("def ", "@"))

    @property
    def is_definition(self) -> bool:
        """Of a function or a class, and not of a variable."""
        return self.is_function or self.source.lstrip().startswith("class ")


class Code:
    def __init__(self, template: str, *holes: ast.AST | Helper | Code) -> None:
        self.template = template
        self.holes = holes


class Replace:
    """Replace an expression or a statement. With the node among its own holes, it wraps whatever the node becomes."""

    def __init__(self, node: ast.AST, template: str, *holes: ast.AST | Helper | Code) -> None:
        assert isinstance(node, ast.expr | ast.stmt)
        self.node = node
        self.code = Code(template, *holes)


def append(node: ast.AST, suffix: str, *holes: ast.AST | Helper | Code) -> Replace:
    """Add `.item()` or the like to an expression. Further holes count from `$1`."""
    return Replace(node, "$0" + suffix, node, *holes)


@dataclass(frozen=True, eq=False)
class Rename:
    """Change the last name of `a.b`, or the name of a parameter."""

    node: ast.Attribute | ast.arg
    name: str


@dataclass(frozen=True, eq=False)
class Arguments:
    """Change a call's arguments and keep the layout of the others."""

    node: ast.Call
    drop: Sequence[ast.AST] = ()  # Arguments, keywords or keywords' values.
    name: Mapping[ast.AST, str] = field(default_factory=dict)  # Pass this argument under this keyword.
    add: Sequence[str | Code] = ()  # Such as "dim=1". Those without a keyword go after the positional ones.


@dataclass(frozen=True, eq=False)
class Operator:
    """Change the operator of `a / b` or `a /= b`."""

    node: ast.BinOp | ast.AugAssign
    text: str


@dataclass(frozen=True, eq=False)
class AddParameters:
    """Add parameters after a function's positional ones. `source` is not a template: `scale, shift=0`."""

    node: ast.arguments
    source: str


@dataclass(frozen=True, eq=False)
class AddItems:
    """Add items to the end of a tuple. `source` is not a template: `None, None`."""

    node: ast.Tuple
    source: str


@dataclass(frozen=True, eq=False)
class Decorate:
    """Give a function a decorator, above any others."""

    node: ast.FunctionDef
    name: str


@dataclass(frozen=True, eq=False)
class Examples:
    """Change lines of the examples in a docstring. `lines` has the new code for the old, without prompts."""

    node: ast.Constant
    lines: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Insert:
    """Add lines before or after a statement."""

    node: ast.stmt
    code: Code
    after: bool = False


@dataclass(frozen=True, eq=False)
class Delete:
    node: ast.stmt


@dataclass(frozen=True, eq=False)
class Enclose:
    """Put neighbouring statements of one block under a header, such as `with torch.no_grad():`."""

    node: ast.stmt
    last: ast.stmt
    header: Code


@dataclass(frozen=True, eq=False)
class DropImport:
    """Remove an imported name, unless this file or one that imports it still needs it."""

    node: ast.alias
    rebound: bool = False  # Another edit binds the name, so it goes in any case.
    instead: Helper | None = None  # This gets the name. It goes with `rebound`.


@dataclass(frozen=True, eq=False)
class MoveImport:
    """Bind the same local name to something else, given by its dotted name."""

    node: ast.alias
    target: str


Edit = (
    Replace
    | Rename
    | Arguments
    | Operator
    | AddParameters
    | AddItems
    | Decorate
    | Examples
    | Insert
    | Delete
    | Enclose
    | DropImport
    | MoveImport
)


def holes(edit: Edit) -> Iterator[ast.AST]:
    """The user's code that an edit carries over."""
    waiting: list[object] = []
    match edit:
        case Replace() | Insert():
            waiting = [edit.code]
        case Enclose():
            waiting = [edit.header]
        case Arguments():
            waiting = list(edit.add)
    for item in waiting:
        if isinstance(item, Code):
            waiting += item.holes
        elif isinstance(item, ast.AST):
            yield item


def is_wrapper(edit: Edit) -> bool:
    """It adds to whatever its node becomes, so that several can apply to one node."""
    return isinstance(edit, Replace) and edit.node in edit.code.holes
