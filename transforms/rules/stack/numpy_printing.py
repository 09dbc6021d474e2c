"""Since NumPy 2, one of its scalars in a list, tuple or dict prints as `np.float64(0.5)`, and not as `0.5`.

That changes logs, and breaks whatever reads them. Where such a container is printed or formatted, the file gets one
line that brings the old form back. It holds for the whole process, and needs NumPy 1.22 or later.
"""

import ast

from torch_migrate.transforms.domain.values import NUMPY, Sort
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.edits import Code, Insert
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Report, Rule, safe

rule = Rule(
    "numpy-printing",
    __doc__,
    example=Example(
        "import numpy as np\n\nprint([np.mean(losses)])",
        'import numpy as np\nnp.set_printoptions(legacy="1.21")\n\nprint([np.mean(losses)])',
    ),
    releases=LEGACY_ONLY,
)

_SHOWING = ("builtins.print", "builtins.str", "builtins.repr")


@rule.on(ast.BinOp, ast.FormattedValue)
@rule.on_call(*_SHOWING)
@rule.on_method("format")
def shown(node: ast.expr, facts: Facts) -> Report | None:
    if not _shows_scalars(node, facts):
        return None
    is_first = node is next(other for other in facts.nodes if _shows_scalars(other, facts))
    if not is_first or any(map(_sets_the_form, facts.nodes)):
        return None
    return safe(node, "NumPy's scalars in a container now print as `np.float64(...)`", _setting(node, facts))


def _shows_scalars(node: ast.AST, facts: Facts) -> bool:
    containers = (part for part in _shown_parts(node, facts) if facts[part].is_sequence or facts[part].is_mapping)
    return any(value.is_number and value.tags & NUMPY for part in containers for value in facts.held(part))


def _shown_parts(node: ast.AST, facts: Facts) -> list[ast.expr]:
    if isinstance(node, ast.FormattedValue):
        return [node.value]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod) and facts[node.left].sort is Sort.TEXT:
        is_filler_itself = isinstance(node.right, ast.Tuple) or facts[node.right].cells
        return syntax.parts(node.right) if is_filler_itself and not facts[node.right].is_mapping else []
    if isinstance(node, ast.Call) and (facts.callee(node) in _SHOWING or syntax.method_name(node) == "format"):
        return node.args
    return []


def _sets_the_form(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call) or syntax.last_name(node.func) != "set_printoptions":
        return False
    return syntax.argument(node, None, "legacy") is not None


def _setting(node: ast.AST, facts: Facts) -> Insert:
    """It goes below the imports, or else right before the statement."""
    code = Code('${numpy.set_printoptions}(legacy="1.21")')
    body = facts.tree.body
    position = next(at for at, statement in enumerate(body) if statement in facts.ancestors(node))
    imports = [statement for statement in body[:position] if isinstance(statement, ast.Import | ast.ImportFrom)]
    if imports and "numpy" in (facts.name(alias) for statement in imports for alias in statement.names):
        return Insert(imports[-1], code, after=True)
    return Insert(facts.statement(node), code)  # NumPy's import is yet to be added.
