"""What the standard library used to accept and now refuses.

`raise StopIteration` in a generator has been a RuntimeError since 3.7: it becomes `return`. Since 3.11,
`random.sample` wants a sequence and not a set or a dict's keys, and `open` has no mode `U`.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, safe

rule = Rule(
    "python-behaviour",
    __doc__,
    example=Example("random.sample(set(words), 5)", "random.sample(list(set(words)), 5)", setup="import random"),
    errors=(r"generator raised StopIteration", r"Population must be a sequence", r"invalid mode: '\w*U\w*'"),
)


@rule.on(ast.Raise)
def end_of_generator(node: ast.Raise, facts: Facts) -> Report | None:
    raised = node.exc
    if isinstance(raised, ast.Call) and not raised.args:
        raised = raised.func
    if raised is None or facts.name(raised) != "builtins.StopIteration":
        return None
    if not _is_generator(facts.scope(node), facts) or _may_be_caught(node, facts):
        return None
    return safe(node, "a generator that raises StopIteration now fails", Replace(node, "return"))


def _is_generator(scope: ast.AST, facts: Facts) -> bool:
    yields = (inner for inner in ast.walk(scope) if isinstance(inner, ast.Yield | ast.YieldFrom))
    return any(facts.scope(inner) is scope for inner in yields)


def _may_be_caught(node: ast.Raise, facts: Facts) -> bool:
    inner: ast.AST = node
    for outer in facts.ancestors(node):
        if isinstance(outer, ast.Try) and outer.handlers and inner in outer.body:
            return True
        inner = outer
    return False


@rule.on_call("random.sample")
def sample_of_a_set(node: ast.Call, facts: Facts) -> Report | None:
    population = syntax.argument(node, 0, "population")
    if population is None:
        return None
    if not any(_is_set(origin, facts) for origin in flow.origins(population, facts)):
        return None
    return safe(node, "`random.sample` no longer takes a set", Replace(population, "${builtins.list}($0)", population))


def _is_set(node: ast.expr, facts: Facts) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_set(node.left, facts)
    if isinstance(node, ast.Set | ast.SetComp) or facts.callee(node) in ("builtins.set", "builtins.frozenset"):
        return True
    return syntax.method_name(node) in ("keys", "items", "difference", "intersection", "union")


@rule.on_call("builtins.open", "io.open")
def universal_newlines(node: ast.Call, facts: Facts) -> Report | None:
    mode = syntax.argument(node, 1, "mode")
    letters = syntax.string(mode)
    if mode is None or "U" not in letters:
        return None
    return safe(node, "mode `U` is gone", Replace(mode, '"rb"' if "b" in letters else '"r"'))
