"""Writes `with torch.serialization.safe_globals([...]):` for the classes that a checkpoint names."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterable

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.edits import Code, Enclose

# Each of these is known by a shorter name, and some can be reached by no other.
_SHORTER = {
    r"torch\.nn\.modules\.\w+\.(?!NonDynamically)([A-Z]\w*)": "torch.nn",
    r"torch\.nn\.parallel\.data_parallel\.(DataParallel)": "torch.nn",
    r"torch\.optim\.(?!lr_scheduler\.|swa_utils\.)\w+\.([A-Z]\w*)": "torch.optim",
}
_AS_THEY_ARE = re.compile(
    r"""torch\.nn\.functional\.\w+ | torch\.nn\.modules\.\w+\.\w+ | torch\.optim\.lr_scheduler\.\w+ | torch\.\w+
    | torchvision\.(models|ops|transforms)\.[\w.]+ | numpy\.(\w+|dtypes\.\w+|_core\.multiarray\.\w+)""",
    re.VERBOSE,
)
_HEADER = "with ${torch.serialization.safe_globals}([%s]):"
# In characters, with each name in full.
_LONGEST_BESIDE_HEADER = 50
_LONGEST_ROW = 88


def around(load: ast.Call, classes: Iterable[str], facts: Facts) -> Enclose | None:
    """None if this file cannot name them all, or the load is not done by a simple statement as it runs."""
    statement = facts.statement(load)
    is_put_off = any(isinstance(outer, ast.Lambda | ast.GeneratorExp) for outer in facts.ancestors(load))
    if hasattr(statement, "body") or is_put_off:
        return None
    names = sorted((_name(dotted, load, facts) for dotted in classes), key=_order)
    if not all(names):
        return None
    listing = ", ".join(names)
    if _width(listing) > _LONGEST_BESIDE_HEADER:
        listing = "".join(f"\n    {row}," for row in _rows(names)) + "\n"
    return Enclose(statement, statement, Code(_HEADER % listing))


def _name(dotted: str, load: ast.Call, facts: Facts) -> str:
    """A template for it, or ''."""
    module, _, name = dotted.rpartition(".")
    if facts.project.is_own_class(module, name):
        return name if _is_defined_by_then(name, load, facts) else ""
    if facts.project.can_import_class(module, name):
        return f"${{{dotted}}}"
    for pattern, home in _SHORTER.items():
        if re.fullmatch(pattern, dotted):
            return f"${{{home}.{name}}}"
    is_standard = module in sys.stdlib_module_names and not module.startswith("_")
    return f"${{{dotted}}}" if is_standard or _AS_THEY_ARE.fullmatch(dotted) else ""


def _is_defined_by_then(name: str, load: ast.Call, facts: Facts) -> bool:
    if facts.scope(load) is not facts.tree:
        return True
    return any(node.name == name and node.lineno < load.lineno for node in syntax.find(ast.ClassDef, facts.tree))


def _order(name: str) -> tuple[bool, str]:
    """The project's own come first."""
    return name.startswith(("${torch", "${numpy")), name.rstrip("}")


def _rows(names: list[str]) -> list[str]:
    rows = [names[0]]
    for name in names[1:]:
        longer = f"{rows[-1]}, {name}"
        if _width(longer) <= _LONGEST_ROW:
            rows[-1] = longer
        else:
            rows.append(name)
    return rows


def _width(template: str) -> int:
    return len(re.sub("[${}]", "", template))
