"""The text of the module in which a package keeps its helpers."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterable

from torch_migrate.transforms.apply.spelling import CUSTOMS, Need, modules_that_reach
from torch_migrate.transforms.model import SharedHelper
from torch_migrate.transforms.project.packages import DOCSTRING
from torch_migrate.transforms.ruleset.edits import Helper

_DOTTED = re.compile(r"\$\{([\w.]+)\}")


def written_out(helper: Helper) -> SharedHelper:
    """With the customary names, so that it is the same whichever file needs it."""
    needs: set[Need] = set()

    def spell(marker: re.Match[str]) -> str:
        dotted = marker[1]
        if dotted.startswith("builtins."):
            return dotted.removeprefix("builtins.")
        modules = modules_that_reach(dotted)
        module = next((each for each in modules if each in CUSTOMS), modules[-1])
        needs.add(Need(module, alias=CUSTOMS.get(module, "")))
        return CUSTOMS.get(module, module) + dotted.removeprefix(module)

    code = _DOTTED.sub(spell, helper.source.strip().replace("$name", helper.name))
    for need in sorted(needs):
        if not _is_always_there(need) and (moved := _imported_inside(code, need)):
            code = moved
            needs.remove(need)
    return SharedHelper(helper.name, code, frozenset(map(str, needs)))


def _is_always_there(need: Need) -> bool:
    """Any other must not stand at the top, since not every file that imports the module has a use for it."""
    return need.module.partition(".")[0] in {"torch", "numpy", *sys.stdlib_module_names}


def _imported_inside(code: str, need: Need) -> str | None:
    """With the import at the start of each function that uses it. None if it is used outside them too."""
    definition = ast.parse(code).body[0]
    name = need.alias or need.module.partition(".")[0]
    members = definition.body if isinstance(definition, ast.ClassDef) else [definition]
    users = [each for each in members if isinstance(each, ast.FunctionDef) and _uses(name, *each.body)]
    if sum(_uses(name, *user.body) for user in users) != _uses(name, definition):
        return None
    lines = code.split("\n")
    for user in reversed(users):
        first = user.body[1 if ast.get_docstring(user) else 0]
        lines.insert(first.lineno - 1, " " * first.col_offset + str(need))
    return "\n".join(lines)


def _uses(name: str, *trees: ast.AST) -> int:
    return sum(isinstance(node, ast.Name) and node.id == name for tree in trees for node in ast.walk(tree))


def has(text: str, helper: SharedHelper) -> bool:
    """The module defines it, though its owner may have formatted it."""
    wanted = ast.dump(ast.parse(helper.code).body[0])
    return any(ast.dump(statement) == wanted for statement in _statements(text))


def has_room_for(text: str, helper: SharedHelper) -> bool:
    """It does not use that name for something else."""
    return has(text, helper) or not re.search(rf"\b{helper.name}\b", text)


def extended(text: str, helpers: Iterable[SharedHelper]) -> str:
    """The module with these too. What it has already stays as it is."""
    missing = sorted((helper for helper in set(helpers) if not has(text, helper)), key=lambda helper: helper.name)
    if not missing:
        return text
    lines = (text or DOCSTRING).rstrip("\n").split("\n")
    imports = sorted({line for helper in missing for line in helper.imports}.difference(lines))
    heading = [node for node in _statements("\n".join(lines)) if isinstance(node, ast.Import | ast.Expr)]
    if imports:
        last = heading[-1]
        gap = [] if isinstance(last, ast.Import) else [""]
        lines[last.end_lineno : last.end_lineno] = [*gap, *imports]
    return "\n\n\n".join(["\n".join(lines), *(helper.code for helper in missing)]) + "\n"


def _statements(text: str) -> list[ast.stmt]:
    return ast.parse(text).body
