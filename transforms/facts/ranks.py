"""The ranks that a tensor can have, whatever its origin: `x.view(-1, n)` is a matrix, be `x` what it may.

A value has one level of evidence for all its facts, so the analysis forgets that a rank is certain where the rest is a
guess. This follows the code backwards, within one function.
"""

from __future__ import annotations

import ast
import re

from torch_migrate.transforms.facts import Facts, assignments, syntax

Ranks = frozenset[int]

# These match a function's name and its layer's alike.
KEEPS_RANK = re.compile(
    r"torch\.(nn\.(functional\.)?)?"
    r"(linear|(leaky_?|p)?relu6?|s?elu|sigmoid|tanh|softplus|dropout(\dd)?|batch_?norm(\dd)?)",
    re.IGNORECASE,
)
_METHODS_THAT_KEEP_RANK = frozenset("contiguous clone cpu cuda float double detach exp log tanh sigmoid".split())
_EMBEDDED_IN_LEGACY = frozenset({2, 3})  # 0.3 took only vectors and matrices of indices.
_MOST_STEPS = 12  # Further back, the rank counts as unknown.


def certain(node: ast.expr, facts: Facts, steps: int = 0) -> Ranks | None:
    """None if it may have any."""
    variants = facts.variants(node)
    if all(value.is_proved and value.is_number for value in variants):
        return frozenset({0})
    if all(value.is_proved and value.is_tensor and value.rank is not None for value in variants):
        return frozenset(value.rank or 0 for value in variants)
    if steps >= _MOST_STEPS:
        return None
    if isinstance(node, ast.Name):
        definition = assignments.sole_definition(node, facts)
        return certain(definition, facts, steps + 1) if definition else None
    if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.MatMult):
        return _broadcast(certain(node.left, facts, steps + 1), certain(node.right, facts, steps + 1))
    if isinstance(node, ast.Call) and not syntax.has_stars(node):
        return _of_call(node, facts, steps + 1)
    return None


def _broadcast(left: Ranks | None, right: Ranks | None) -> Ranks | None:
    if left is None or right is None:
        return None
    return frozenset(max(one, other) for one in left for other in right)


def _of_call(call: ast.Call, facts: Facts, steps: int) -> Ranks | None:
    names = _outside_names(call, facts)
    if names and all(map(KEEPS_RANK.fullmatch, names)) and call.args:
        return certain(call.args[0], facts, steps)
    if names == {"torch.nn.Embedding"} and facts.era.legacy:
        return _EMBEDDED_IN_LEGACY
    if names == {"torch.mm"}:
        return frozenset({2})
    if syntax.method_name(call) and facts[syntax.receiver(call)].is_tensor:
        return _of_method(call, facts, steps)
    return None


def _outside_names(call: ast.Call, facts: Facts) -> set[str]:
    """Of the function that is called, or of the layer's class. There are none if it may be anything else."""
    callee, layers = facts[call.func], facts.made(call.func)
    if not callee.is_proved:
        return set()
    if layers and len(layers) == len(callee.refs):
        return {layer.name for layer in layers}
    return {facts.callee(call)} - {""}


def _of_method(call: ast.Call, facts: Facts, steps: int) -> Ranks | None:
    name = syntax.method_name(call)
    if name in ("view", "reshape") and len(call.args) > 1:
        return frozenset({len(call.args)})
    if name == "mm":
        return frozenset({2})
    if name in _METHODS_THAT_KEEP_RANK:
        return certain(syntax.receiver(call), facts, steps)
    dim = syntax.argument(call, 0, "dim")
    if name in ("sum", "mean") and syntax.argument_count(call) == 1 and dim and facts[dim].integer is not None:
        before = certain(syntax.receiver(call), facts, steps)
        return frozenset(rank - 1 for rank in before) if before and min(before) > 1 else None
    return None
