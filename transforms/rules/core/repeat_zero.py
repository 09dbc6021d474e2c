"""A `repeat` count of 0 used to raise; now it gives an empty tensor and zero gradients.

No rewrite is right, because the count itself is the fault. It is reported where it can be shown to be 0 in some call.
`torch-migrate verify` reports one that happens at run time.
"""

import ast

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.rule import Report, Rule, manual

rule = Rule(
    "repeat-zero",
    __doc__,
    example=(
        "x.repeat(width // 8, 1)  # width is 4",
        "x.repeat(max(1, width // 8), 1)  # by hand, if that is what was meant",
    ),
    errors=(r"chunk expects `chunks` to be greater than 0",),
)


@rule.on_method("repeat")
def report(node: ast.Call, facts: Facts) -> Report | None:
    if not facts[syntax.receiver(node)].is_tensor:
        return None
    for count in (part for arg in node.args for part in getattr(arg, "elts", [arg])):
        if any(value.integer == 0 for value in facts.variants(count)) or _counts_from_zero(count, facts):
            return manual(
                count,
                "this count can be 0, which silently gives an empty tensor",
                "make it at least 1, or skip this step when it is 0",
            )
    return None


def _counts_from_zero(count: ast.expr, facts: Facts) -> bool:
    """It is the variable of a `for i in range(n)`, and nothing tests it on the way."""
    for outer in facts.ancestors(count) if isinstance(count, ast.Name) else ():
        if isinstance(outer, ast.For) and syntax.same(outer.target, count) and isinstance(outer.iter, ast.Call):
            tested = any(
                syntax.names_in(count) & syntax.names_in(inner.test)
                for inner in ast.walk(outer)
                if isinstance(inner, ast.If | ast.IfExp)
            )
            from_zero = len(outer.iter.args) == 1 or facts[outer.iter.args[0]].integer == 0
            return facts.callee(outer.iter) == "builtins.range" and from_zero and not tested
    return False
