"""Whether something else takes a name from a module, so that its import must stay though the module no longer uses it.

An import that stays does no harm, and one that is missing stops the program. So in doubt, it is needed.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator

from torch_migrate.transforms import lexing
from torch_migrate.transforms.apply.names import names_used
from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.project.circle import reached
from torch_migrate.transforms.project.modules import Module

NamesAfterwards = Callable[[Module], set[str]]  # The names that a file will still use after this run.

_EVALUATORS = re.compile(r"(?:eval|exec)(?<![\w.]....)\(|timeit\(|magic\(")


def is_needed_elsewhere(module: Module, analysis: Analysis, names_afterwards: NamesAfterwards, name: str) -> bool:
    if name in module.hidden_words or _is_evaluated(module.raw, name):
        return True
    analysis = analysis.with_all_top_levels()
    for version in module.project.versions_of(module):
        if _is_imported(version, analysis, names_afterwards, name):
            return True
        if any(_lacks(other, analysis, name) and name in names_afterwards(other) for other in _run_with(version)):
            return True
        if any(_may_take(other, version, name) for other in module.project.unclear_users if other is not module):
            return True
    return False


def _is_evaluated(code: str, name: str) -> bool:
    """It is in a string that is run as code."""
    if not any(word in code for word in ("eval(", "exec(", "timeit(", "magic(")):
        return False
    for call in _EVALUATORS.finditer(code):
        arguments = code[call.start() : lexing.logical_line_end(code, call.start())]
        strings = (literal for literal in lexing.LITERAL.findall(arguments) if not lexing.is_comment(literal))
        if any(re.search(rf"(?:\b|\\n){name}\b", string) for string in strings):
            return True
    return False


def _is_imported(module: Module, analysis: Analysis, names_afterwards: NamesAfterwards, name: str) -> bool:
    for other in module.project.group(module.path):
        if other is module or not (name in other.raw or name in other.hidden_words) or not other.reaches({module}):
            continue
        if module in other.imports and _takes_by_name(other, module, name):
            return True
        if not _lacks(other, analysis, name):
            continue
        may_star_import = other in analysis.failures or module in analysis.stars_of(other)
        if may_star_import and (name in other.hidden_words or name in names_afterwards(other)):
            return True
    return False


def _lacks(module: Module, analysis: Analysis, name: str) -> bool:
    """It has no import of its own for the name."""
    return name not in analysis.module_frame(module).imported


def _takes_by_name(importer: Module, module: Module, name: str) -> bool:
    """`from module import name`, or `module.name`."""
    short = "|".join(map(re.escape, module.project.names_of(module)))
    pattern = rf"\b(?:{short})(?:\.{name}\b|[ \t]+import[ \t]+(?:\([^)]*|[^\n]*)\b{name}\b)"
    return re.search(pattern, importer.raw) is not None


def _run_with(module: Module) -> Iterator[Module]:
    """The files that may see its names through `%run`: with `-i`, and for a notebook, names go both ways."""
    for runner in module.project.runners:
        if runner.reaches({module}):
            for other in reached(runner, lambda each: module.project.files[each.path].runs):
                if other is not module:
                    yield module.project.files[other.path]


def _may_take(user: Module, module: Module, name: str) -> bool:
    """`user` loads code in a way that the analysis does not follow."""
    file_name = posixpath.basename(module.stem)
    if name in user.hidden_words and file_name in user.hidden_words:  # As in `!python -c "from file import *; name"`.
        return True
    if name not in user.raw or re.search(rf"\bimport\b.*\b{name}\b", user.raw):
        return False
    may_load_it = user.runs_unknown or (user.executes_text and file_name in user.words)
    return may_load_it and name in names_used(user.raw)
