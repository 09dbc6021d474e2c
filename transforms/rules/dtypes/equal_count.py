"""Tensors that could not be broadcast only had to have as many elements; now that raises.

It held for arithmetic, comparisons, `copy_` and assignment. Where the shapes are seen to differ, the second tensor is
given the shape of the first. So is a flat buffer that is copied into a weight.
"""

import ast
import math

from torch_migrate.transforms.domain.values import (
    Shape,
    Value,
)
from torch_migrate.transforms.facts import Facts, operations, syntax, tensors
from torch_migrate.transforms.ruleset.edits import append
from torch_migrate.transforms.ruleset.rule import (
    LEGACY_ONLY,
    Example,
    Report,
    Rule,
    fix,
    manual,
)

rule = Rule(
    "equal-count",
    __doc__,
    example=Example(
        "conv.weight.data.copy_(flat)",
        "conv.weight.data.copy_(flat.reshape_as(conv.weight))",
        setup="import torch\nconv, flat = torch.nn.Conv2d(1, 2, 2), torch.zeros(8)",
    ),
    errors=(
        r"The size of tensor a \(\d+\) must match the size of tensor b",
        r"the number of sizes provided \(\d+\) must be greater or equal to the number of dimensions",
        r"output with shape \[.*\] doesn't match the broadcast shape",
    ),
    releases=LEGACY_ONLY,
)

MESSAGE = "these tensors were paired element by element; now their shapes must agree"
_PAIRING = "add sub mul div pow fmod remainder atan2 dist max min eq ne lt le gt ge masked_fill masked_select".split()


def _reshape(node: ast.AST, first: ast.expr, second: ast.expr, doubt: str | None) -> Report | None:
    if syntax.method_name(second) in ("reshape_as", "view_as", "expand_as"):
        return None
    if isinstance(first, ast.Attribute) and first.attr == "data":
        first = first.value
    if syntax.contains(first, ast.Call):
        return manual(node, MESSAGE, "give the second the shape of the first")
    return fix(node, MESSAGE, doubt, append(second, ".reshape_as($1)", first))


def _doubt(*values: Value) -> str | None:
    return None if all(value.is_proved for value in values) else "as far as their origins are known, the shapes differ"


def _paired(node: ast.AST, first: ast.expr, second: ast.expr, facts: Facts) -> Report | None:
    one, other = facts[first], facts[second]
    if one.is_tensor and other.is_tensor and _only_counts_agree(one.shape, other.shape) and not _doubt(one, other):
        return _reshape(node, first, second, None)
    return None


def _only_counts_agree(one: Shape | None, other: Shape | None) -> bool:
    """Where the counts differ too, the old code raised, or a size is mistaken."""
    if one is None or other is None or not tensors.cannot_broadcast(one, other):
        return False
    return None in one + other or math.prod(filter(None, one)) == math.prod(filter(None, other))


def _does_not_fit(source: Value, shape: Shape | None) -> bool:
    """What is written into a tensor may not make it grow."""
    if not source.is_tensor or not source.shape or not shape:
        return False
    has_more_dimensions = len(source.shape) > len(shape) and source.shape[0] != 1 and source.shape[-1] == 1
    return has_more_dimensions or _only_counts_agree(source.shape, shape)


def _written(node: ast.AST, target: ast.expr, source: ast.expr, facts: Facts) -> Report | None:
    if facts[target].is_tensor and _does_not_fit(facts[source], facts[target].shape):
        return _reshape(node, target, source, _doubt(facts[target], facts[source]))
    return None


@rule.on(ast.BinOp)
def operator(node: ast.BinOp, facts: Facts) -> Report | None:
    return None if isinstance(node.op, ast.MatMult) else _paired(node, node.left, node.right, facts)


@rule.on(ast.Compare)
def comparison(node: ast.Compare, facts: Facts) -> Report | None:
    if isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn):
        return None
    return _paired(node, node.left, node.comparators[0], facts)


@rule.on_method(*_PAIRING)
def method(node: ast.Call, facts: Facts) -> Report | None:
    operands = operations.operands(node, facts)
    return _paired(node, operands[0], operands[1], facts) if len(operands) > 1 else None


@rule.on(ast.AugAssign)
def operator_in_place(node: ast.AugAssign, facts: Facts) -> Report | None:
    return None if isinstance(node.op, ast.MatMult) else _written(node, node.target, node.value, facts)


@rule.on_method(*(f"{name}_" for name in _PAIRING))
def method_in_place(node: ast.Call, facts: Facts) -> Report | None:
    return _written(node, syntax.receiver(node), node.args[0], facts) if node.args else None


@rule.on_method("copy_")
def copy(node: ast.Call, facts: Facts) -> Report | None:
    if not node.args:
        return None
    target, source = syntax.receiver(node), node.args[0]
    if report := _written(node, target, source, facts):
        return report
    owner = target.value if isinstance(target, ast.Attribute) and target.attr == "data" else target
    if facts[owner].rank == 1 or facts[source].rank not in (None, 1) or syntax.attribute_name(owner) != "weight":
        return None
    if (facts[source].rank == 1 and facts[owner].rank) or _is_counted(owner, facts):
        return _reshape(node, target, source, "a flat buffer holds the whole weight")
    return None


def _is_counted(tensor: ast.expr, facts: Facts) -> bool:
    """Its function asks how many elements it has, as one does to cut them from a buffer."""
    counts = (call for name in ("numel", "nelement") for call in facts.words.calls_in_file(name))
    return any(
        facts.scope(call) is facts.scope(tensor) and ast.unparse(call).startswith(ast.unparse(tensor))
        for call in counts
    )


@rule.on(ast.Assign)
def assignment(node: ast.Assign, facts: Facts) -> Report | None:
    target = node.targets[0]
    if len(node.targets) > 1 or not isinstance(target, ast.Subscript):
        return None
    shape = tensors.shape_written(target, facts)
    if not shape or not _does_not_fit(facts[node.value], shape):
        return None
    doubt = _doubt(facts[target.value], facts[node.value])
    if len(shape) == 1:
        return fix(target, MESSAGE, doubt, append(node.value, ".flatten()"))
    return _reshape(target, target, node.value, doubt)
