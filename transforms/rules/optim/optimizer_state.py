"""An optimizer's count of steps was an int; now it is a tensor, which each step changes in place.

A count that is read becomes an int again, or a list of them would hold the last one many times. One that is set, as by
the shared Adam of A3C, becomes a tensor. An optimizer with its own `step` keeps its own state, and is left alone.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import (
    Example,
    Releases,
    Report,
    Rule,
    safe,
)

rule = Rule(
    "optimizer-state",
    __doc__,
    example=Example(
        'counts.append(optimizer.state[weight]["step"])',
        'counts.append(int(optimizer.state[weight]["step"]))',
        setup="import torch\noptimizer = torch.optim.Adam([weight])",
    ),
    errors=(
        r"`state_steps` argument must contain a list of singleton tensors",
        r"'int' object has no attribute 'is_cpu'",
    ),
    releases=Releases(before=(1, 12)),
)

MESSAGE = "the count of steps was an int, and is now a tensor"


@rule.on(ast.Subscript)
def step_count(node: ast.Subscript, facts: Facts) -> Report | None:
    if not syntax.is_constant(node.slice, "step") or not _is_torchs_state(node.value, facts):
        return None
    user = facts.parents[node]
    if syntax.is_read(node):
        is_converted = facts.callee(user) in ("builtins.int", "builtins.float") or isinstance(user, ast.Attribute)
        return None if is_converted else safe(node, MESSAGE, Replace(node, "int($0)", node))
    if not isinstance(user, ast.Assign) or not facts[user.value].is_number:
        return None
    if syntax.is_constant(user.value, 0):
        return safe(node, MESSAGE, Replace(user.value, "${torch.tensor}(0.0)"))
    return safe(node, MESSAGE, Replace(user.value, "${torch.tensor}(float($0))", user.value))


def _is_torchs_state(state: ast.expr, facts: Facts) -> bool:
    """It is `optimizer.state[parameter]`, of an optimizer whose `step` is torch's."""
    sources = flow.origins(state, facts)
    for source in sources:
        match source:
            case ast.Subscript(ast.Attribute(owner, "state")) if facts.is_a(owner, "torch.optim."):
                if not facts.has_own(owner, "step"):
                    continue
        return False
    return bool(sources)
