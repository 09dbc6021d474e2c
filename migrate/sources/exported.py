"""The calls that nbconvert writes in place of magics, such as `get_ipython().run_line_magic('time', 'y = f(x)')`."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass

from torch_migrate.sources.syntax import parse_as_python3

SIGN = "get_ipython()"

_CALL = re.compile(
    r"(?P<indent>[ \t]*)(?P<target>[\w.,\[\]() \t]+?=[ \t]*)?(?P<code>get_ipython\(\)\.\w+\(.*)", re.DOTALL
)
_OPENING = re.compile(r"""([uU]?)[rR]?(['"])""")


@dataclass(frozen=True)
class Call:
    indent: str
    target: str  # What is assigned its result, with the `=`.
    code: str  # The call, and any comment after it.
    lead: str  # How the magic began, up to the text of the last argument.
    last: ast.Constant  # That argument, placed in `code`.

    @property
    def magic(self) -> str:
        """As it stood in the notebook."""
        return f"{self.lead}{self.last.value!s}"

    def spell(self, magic: str) -> str:
        """The call for a new version of the magic. Only its last argument changes."""
        if magic == self.magic:
            return self.code
        lines = self.code.encode().splitlines(keepends=True)
        start = sum(map(len, lines[: self.last.lineno - 1])) + self.last.col_offset
        end = sum(map(len, lines[: (self.last.end_lineno or 1) - 1])) + (self.last.end_col_offset or 0)
        data = b"".join(lines)
        literal = _literal(magic.removeprefix(self.lead), like=data[start:end].decode())
        return data[:start].decode() + literal + data[end:].decode()


def read(statement: str) -> Call | None:
    """None unless the statement is just such a call, with literals for arguments."""
    found = _CALL.fullmatch(statement) if SIGN in statement else None
    tree = parse_as_python3(found["code"]) if found else None
    if found is None or tree is None:
        return None
    match tree.body:
        case [
            ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name()), method), [*first, ast.Constant(str()) as last], []))
        ]:
            lead = _lead(
                method, [node.value if isinstance(node, ast.Constant) else None for node in first], str(last.value)
            )
            if lead is not None:
                return Call(found["indent"], found["target"] or "", found["code"], lead, last)
    return None


def _lead(method: str, first: list[object], last: str) -> str | None:
    match method, first:
        case "run_line_magic", [str(name)]:
            return f"%{name} "
        case "run_cell_magic", [str(name), str(line)]:
            return f"%%{name} {line}".rstrip() + "\n"
        case "magic", []:
            return "" if last.startswith("%") else "%"
        case "system" | "getoutput", []:
            return "!"
    return None


def _literal(text: str, like: str) -> str:
    """With the prefix and, where that takes no escapes, the quotes of the old one."""
    new = ascii(text) if like.isascii() else repr(text)
    opening = _OPENING.match(like)
    prefix, quote = opening.groups() if opening else ("", new[0])
    return prefix + (new if quote in text else quote + new[1:-1] + quote)
