"""An optimizer step between two backward passes of one graph now raises.

0.3 did not notice the step, so its second pass ran through the updated weights. Reordering the steps would change the
numbers; running the forward pass under `saved_tensors_hooks` switches the check off and keeps them. Those gradients
are not the true ones: if you want those, run the forward pass again after the step.
"""

import ast

from torch_migrate.transforms.analysis import syntax
from torch_migrate.transforms.analysis.facts import Facts
from torch_migrate.transforms.analysis.objects import BUILDS
from torch_migrate.transforms.rewrite.edits import Code, Enclose
from torch_migrate.transforms.rewrite.rule import Report, Rule, assumed, manual

rule = Rule(
    "step-between-backwards",
    __doc__,
    example=(
        "p_fake = critic(fake)",
        "with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda t: t):\n    p_fake = critic(fake)",
    ),
    errors=(r"needed for gradient computation has been modified by an inplace operation",),
)

CHECKED_SINCE = (1, 5)
HOOKS = "with ${torch.autograd.graph.saved_tensors_hooks}(${torch.Tensor}.detach, lambda t: t):"
MESSAGE = "this backward pass runs through weights that a step has updated since the forward pass, which now raises"


def _call(statement: ast.stmt, method: str) -> ast.Call | None:
    value = statement.value if isinstance(statement, ast.Expr) else None
    return value if isinstance(value, ast.Call) and syntax.method_name(value) == method else None


def _assigned(statement: ast.stmt) -> set[str]:
    return {n.id for n in ast.walk(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}


def _live_inputs(node: ast.AST, facts: Facts) -> set[str]:
    """The variables through which a graph reaches this code."""
    reads = (n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
    cut = ("data", "detach", "size", "shape")
    return {
        n.id
        for n in reads
        if facts[n].may_be_tensor and facts[n].history is not False and getattr(facts.parents[n], "attr", "") not in cut
    }


def _sources(loss: ast.expr, statements: list[ast.stmt], facts: Facts) -> list[ast.stmt]:
    """The statements whose graphs lead to this loss, in order."""
    wanted, found = _live_inputs(loss, facts), []
    for statement in reversed(statements):
        if wanted & _assigned(statement):
            found.append(statement)
            wanted = (wanted - _assigned(statement) if isinstance(statement, ast.Assign) else wanted) | _live_inputs(
                statement, facts
            )
    return found[::-1]


@rule.on_method("backward")
def keep_old_weights(node: ast.Call, facts: Facts) -> Report | None:
    statement = facts.statement(node)
    if facts.era.release >= CHECKED_SINCE or _call(statement, "backward") is not node:
        return None
    block = facts.block(statement)
    earlier = block[: block.index(statement)]
    steps = [
        s
        for s in earlier
        if (call := _call(s, "step")) and not facts.is_a(syntax.receiver(call), "torch.optim.lr_scheduler")
    ]
    firsts = [s for s in earlier if _call(s, "backward") and steps and s.lineno < steps[-1].lineno]
    if not firsts:
        return None
    stale = [s for s in _sources(syntax.receiver(node), earlier, facts) if s.lineno < steps[-1].lineno]
    first = _call(firsts[-1], "backward")
    assert first
    shared = set(stale) & set(_sources(syntax.receiver(first), earlier[: earlier.index(firsts[-1])], facts))
    builds = {
        s
        for frame in facts.frames(facts.scope(node))
        for inner, effect in frame.effects.items()
        if effect & BUILDS
        for s in (inner, *facts.ancestors(inner))
    }
    forward = [s for s in stale if s in builds and not _is_hooked(s)]
    if not forward or not (shared or _calls_same_layer(forward, earlier[: earlier.index(firsts[-1])], facts)):
        return None
    if any(isinstance(inner, ast.Yield) for s in forward for inner in ast.walk(s)):
        return manual(node, MESSAGE, "run the forward pass again after the step")
    evidence = "the old numbers are wanted, although they came from updated weights"
    return assumed(node, MESSAGE, evidence, Enclose(forward[0], forward[-1], Code(HOOKS)))


def _is_hooked(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.With) and "saved_tensors_hooks" in ast.unparse(statement.items[0])


def _calls_same_layer(forward: list[ast.stmt], earlier: list[ast.stmt], facts: Facts) -> bool:
    """Both losses were computed before the step, each with its own pass through one network."""

    def layers(statements: list[ast.stmt]) -> set[str]:
        calls = (n for s in statements for n in ast.walk(s) if isinstance(n, ast.Call))
        return {ast.unparse(n.func) for n in calls if facts.is_a(n.func, "torch.nn.") and not facts[n].is_scalar}

    return len(layers(forward)) > 1 and bool(layers(forward) & layers([s for s in earlier if s not in forward]))
