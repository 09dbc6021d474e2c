"""A `repeat` count of 0 used to raise; now it gives an empty tensor and zero gradients.

No rewrite is right, because the count itself is the fault. It is reported where it can be shown to be 0 in some call.
`torch-migrate verify` reports one that happens at run time.
"""

import ast

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, manual

rule = Rule(
    "repeat-zero",
    __doc__,
    example=Example(
        "x.repeat(width // 8, 1)  # width is 4",
        "x.repeat(max(1, width // 8), 1)",
        setup="import torch\nx = torch.ones(2, 3)\nwidth = 4",
        by_hand=True,
    ),
    errors=(r"chunk expects `chunks` to be greater than 0",),
)


@rule.on_method("repeat")
def report(node: ast.Call, facts: Facts) -> Report | None:
    if not facts[syntax.receiver(node)].is_tensor:
        return None
    for count in (part for arg in node.args for part in syntax.parts(arg)):
        if any(value.integer == 0 for value in facts.variants(count)) or _counts_from_zero(count, facts):
            message = "this count can be 0, which silently gives an empty tensor"
            return manual(count, message, "make it at least 1, or skip this step when it is 0")
    return None


def _counts_from_zero(count: ast.expr, facts: Facts) -> bool:
    """It is the variable of a `for i in range(n)`, and nothing tests it on the way."""
    if not isinstance(count, ast.Name):
        return False
    for loop in facts.ancestors(count):
        if isinstance(loop, ast.For) and syntax.same(loop.target, count) and isinstance(loop.iter, ast.Call):
            return _is_range_from_zero(loop.iter, facts) and not _is_tested(count.id, loop)
    return False


def _is_range_from_zero(call: ast.Call, facts: Facts) -> bool:
    if facts.callee(call) != "builtins.range" or not call.args:
        return False
    return len(call.args) == 1 or facts[call.args[0]].integer == 0


def _is_tested(name: str, loop: ast.For) -> bool:
    tests = (inner.test for inner in ast.walk(loop) if isinstance(inner, ast.If | ast.IfExp))
    return any(name in syntax.names_in(test) for test in tests)
