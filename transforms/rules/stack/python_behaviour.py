"""What the standard library used to accept and now refuses.

`raise StopIteration` in a generator has been a RuntimeError since 3.7: it becomes `return`. Since 3.11,
`random.sample` wants a sequence and not a set or a dict's keys, and `open` has no mode `U`.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, safe

rule = Rule(
    "python-behaviour",
    __doc__,
    example=("random.sample(set(words), 5)", "random.sample(list(set(words)), 5)"),
    errors=(r"generator raised StopIteration", r"Population must be a sequence", r"invalid mode: '\w*U\w*'"),
)


@rule.on(ast.Raise)
def end_of_generator(node: ast.Raise, facts: Facts) -> Report | None:
    raised = node.exc.func if isinstance(node.exc, ast.Call) and not node.exc.args else node.exc
    if raised is None or facts.name(raised) != "builtins.StopIteration":
        return None
    scope = facts.scope(node)
    yields = (inner for inner in ast.walk(scope) if isinstance(inner, ast.Yield | ast.YieldFrom))
    if not any(facts.scope(inner) is scope for inner in yields):
        return None
    if any(isinstance(outer, ast.Try) and outer.handlers and _in(node, outer.body) for outer in facts.ancestors(node)):
        return None  # It may be caught before it leaves the generator.
    return safe(node, "a generator that raises StopIteration now fails", Replace(node, "return"))


def _in(node: ast.AST, body: list[ast.stmt]) -> bool:
    return any(inner is node for statement in body for inner in ast.walk(statement))


@rule.on_call("random.sample")
def sample_of_a_set(node: ast.Call, facts: Facts) -> Report | None:
    population = syntax.argument(node, 0, "population")
    if population is None:
        return None
    origins = flow.definitions(population, facts) if isinstance(population, ast.Name) else [population]
    if not any(_is_set(origin, facts) for origin in origins):
        return None
    return safe(node, "`random.sample` no longer takes a set", Replace(population, "${builtins.list}($0)", population))


def _is_set(node: ast.expr, facts: Facts) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_set(node.left, facts)
    return (
        isinstance(node, ast.Set | ast.SetComp)
        or facts.callee(node) in ("builtins.set", "builtins.frozenset")
        or syntax.method_name(node) in ("keys", "items", "difference", "intersection", "union")
    )


@rule.on_call("builtins.open", "io.open")
def universal_newlines(node: ast.Call, facts: Facts) -> Report | None:
    mode = syntax.argument(node, 1, "mode")
    if not (isinstance(mode, ast.Constant) and isinstance(mode.value, str) and "U" in mode.value):
        return None
    return safe(node, "mode `U` is gone", Replace(mode, '"rb"' if "b" in mode.value else '"r"'))
